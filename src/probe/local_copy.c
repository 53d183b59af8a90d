/* The rate of a copy within an endpoint's own memory, with each byte counted once. */
#include "probe/probe.h"
#include "probe/stream.h"

static int run(Session *session, const Probe *probe, Error *error)
{
    Site *site = &session->site;
    const Buffers *buffers = site->buffers;
    uint32_t endpoint = session_endpoint(session, 0);
    CopyFlow copy;
    Flow *flow = copy_flow_init(&copy, site, LANE_OUT, (Engine)probe->variant, buffers->inbox,
                                buffers->outbox, site->device->ample_bytes);
    flow->pace.least = flow->pace.most; /* anything less would show the cache */
    flow->source.memory = buffers->outbox;
    flow->target.memory = buffers->inbox;
    Stream stream = {.flow = flow,
                     .bytes = session->visit->bytes[0],
                     .reading = reading_of(probe->metric, endpoint, endpoint, TRANSPORT_UNKNOWN)};
    if (streams_measure(session, &stream, 1, error))
        return -1;
    return session_report(session, &stream.reading, error);
}

const Probe local_copy_probes[] = {
    {METRIC_LOCAL_COPY, .kind = VISIT_SOLO, .run = run, .variant = ENGINE_COPY, .by_default = true,
     .definition = "A copy within the device's own memory, each byte counted once"},
    {METRIC_LOCAL_COPY_KERNEL, .kind = VISIT_SOLO, .run = run, .variant = ENGINE_WIDE_KERNEL,
     .needs = NEEDS_GPU, .definition = "The same copy within the GPU's memory, by a kernel"},
    {0},
};
