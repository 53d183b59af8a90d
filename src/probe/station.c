#include "probe/station.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "device/trace.h"
#include "probe/probe.h"

struct Station {
    Host *host;
    Endpoint endpoint;
    Device *device;
    Buffers buffers;
    bool broken;
    const char *_Atomic stage;
};

Station *station_open(Host *host, const Seat *seat, Error *error)
{
    Station *station = memory_array(1, sizeof *station, error);
    if (!station)
        return NULL;
    *station = (Station){.host = host, .endpoint = seat->endpoint, .stage = "connect"};
    station->device = seat->endpoint.kind == ENDPOINT_GPU ? gpu_device_open(seat->ordinal, error)
                                                          : host_device_open(error);
    if (!station->device || buffers_reserve(&station->buffers, station->device, 0, error)) {
        station_close(station);
        return NULL;
    }
    return station;
}

int station_attach_thread(Station *station, Error *error)
{
    return DEVICE_CALL(station->device, attach, error);
}

int station_offers(Station *station, Transport transport, Error *error)
{
    return link_offered(transport, station->device, error);
}

/* A pair that has no way for the transport asked for is not broken, and the visit goes on. */
static int report_refusal(Session *session, const Probe *probe, Error *error)
{
    const Visit *visit = session->visit;
    Reading reading = reading_of(probe->metric, session_endpoint(session, visit->self),
                                 session_endpoint(session, 1 - visit->self), visit->transport);
    reading_refuse(&reading, error);
    session->refused = false;
    for (; reading.metric <= probe->metric + probe->more_metrics; reading.metric++)
        if (session_report(session, &reading, error))
            return -1;
    return 0;
}

static int run_probes(Session *session, Error *error)
{
    const Visit *visit = session->visit;
    ProbeSet probes =
        probes_for_visit(visit->probes, visit->kind, session->site.device->kind, visit->same_node);
    int status = 0;
    const Probe *probe;
    for (size_t i = 0; !status && (probe = probe_at(i)); i++) {
        if (!(probes >> i & 1))
            continue;
        trace_begin(probe_name(probe));
        status = probe->run(session, probe, error);
        if (status && session->refused)
            status = report_refusal(session, probe, error);
        trace_end();
    }
    return status;
}

void station_visit(Station *station, const Visit *visit, Outcome *outcome)
{
    memset(outcome, 0, offsetof(Outcome, readings));
    outcome->link_under_load = pcie_link_unknown;
    Session session = {.visit = visit,
                       .outcome = outcome,
                       .site = {.device = station->device, .buffers = &station->buffers},
                       .host = station->host,
                       .endpoint = &station->endpoint,
                       .stage = &station->stage};
    Error error;
    if (session_begin(&session, &error) || run_probes(&session, &error) ||
        session_end(&session, &error))
        session_abandon(&session, &error);
    station->broken |= outcome->broken;
}

const char *station_stage(const Station *station)
{
    return station->stage;
}

/* What a broken device holds is left to the end of the process: releasing would wait for it. */
void station_close(Station *station)
{
    Device *device = station->device;
    if (device && !station->broken) {
        links_finish();
        buffers_release(&station->buffers, device);
        device->type->close(device);
    } else {
        free(device);
    }
    free(station);
}
