/* Bandwidth between a GPU and pinned memory on each NUMA node. */
#include "probe/host_copy.h"

#include "probe/probe.h"

enum { TO_DEVICE = 1, TO_HOST = 2, KERNEL = 4 };

enum { COPIES_UNDER_LOAD = 4, ONE_KERNEL_COUNT = 16 };

Stream host_copy_stream(Session *session, CopyFlow *copy, const NumaArea *area, Lane lane,
                        Engine engine, MetricId metric)
{
    const Buffers *buffers = session->site.buffers;
    const Pinned *host = &area->memory;
    size_t box = host->bytes / 2;
    bool out = lane == LANE_OUT;
    Flow *flow = copy_flow_init(copy, &session->site, lane, engine,
                                out ? host->device + box : buffers->inbox,
                                out ? buffers->outbox : host->device, box);
    flow->source = (Place){out ? buffers->outbox : host->host, .on_host = !out, .uncached = true};
    flow->target = (Place){out ? host->host + box : buffers->inbox, .on_host = out};
    return (Stream){.flow = flow,
                    .bytes = session->visit->bytes[0],
                    .reading = reading_of(metric, session_endpoint(session, session->visit->self),
                                          (uint32_t)area->numa, TRANSPORT_PINNED_HOST)};
}

/* An idle GPU slows its link down to save power, so the link is read while copies run. */
static int read_link_under_load(Session *session, const CopyFlow *copy, Error *error)
{
    for (int i = 0; i < COPIES_UNDER_LOAD; i++)
        if (DEVICE_CALL(session->site.device, copy, copy->lane, copy->engine, copy->to, copy->from,
                        copy->size.bytes, error))
            return -1;
    session->outcome->link_under_load = host_read_link(session->host, session->endpoint->pci);
    return site_drain(&session->site, copy->lane, error);
}

/* One kernel moves both payloads, so the second stream only fills and verifies its own. */
static int measure_in_one_kernel(Session *session, CopyFlow copies[2], Stream streams[2],
                                 Error *error)
{
    copies[0].carried = (Copy){copies[1].to, copies[1].from};
    copies[1].flow.type = NULL;
    copies[1].flow.timed = false;
    for (size_t i = 0; i < 2; i++)
        streams[i].fitted = (Size){copies[i].flow.pace.most, ONE_KERNEL_COUNT};
    if (streams_measure(session, streams, 2, error))
        return -1;
    if (streams[1].reading.status == CELL_OK) {
        streams[1].reading.value = streams[0].reading.value;
        streams[1].reading.spread = streams[0].reading.spread;
    }
    return 0;
}

static int measure(Session *session, const Probe *probe, const NumaArea *area, Error *error)
{
    Engine engine = probe->variant & KERNEL ? ENGINE_KERNEL : ENGINE_COPY;
    CopyFlow copies[2];
    Stream streams[2];
    size_t count = 0;
    for (Lane lane = LANE_OUT; lane <= LANE_IN; lane++)
        if (probe->variant & (lane == LANE_OUT ? TO_HOST : TO_DEVICE))
            streams[count++] =
                host_copy_stream(session, &copies[lane], area, lane, engine, probe->metric);
    if (count == 2 && engine == ENGINE_KERNEL
            ? measure_in_one_kernel(session, copies, streams, error)
            : streams_measure(session, streams, count, error))
        return -1;
    Reading reading = count == 2 ? streams_sum(streams) : streams[0].reading;
    bool link_is_read = session->link_is_read;
    session->link_is_read = true;
    if (session_report(session, &reading, error))
        return -1;
    return link_is_read ? 0 : read_link_under_load(session, (CopyFlow *)streams[0].flow, error);
}

static int run(Session *session, const Probe *probe, Error *error)
{
    return session_each_numa(session, probe, measure, error);
}

#define WITH_HOST .kind = VISIT_SOLO, .run = run, .needs = NEEDS_GPU

const Probe host_copy_probes[] = {
    {METRIC_HOST_TO_DEVICE, WITH_HOST, .variant = TO_DEVICE, .by_default = true,
     .definition = "A stream from each NUMA node's pinned memory, read by the copy engine"},
    {METRIC_DEVICE_TO_HOST, WITH_HOST, .variant = TO_HOST, .by_default = true,
     .definition = "A stream to each NUMA node's pinned memory, written by the copy engine"},
    {METRIC_HOST_BIDIRECTIONAL, WITH_HOST, .variant = TO_DEVICE | TO_HOST,
     .definition = "The sum of copy-engine streams to and from each NUMA node at once"},
    {METRIC_HOST_TO_DEVICE_KERNEL, WITH_HOST, .variant = TO_DEVICE | KERNEL,
     .definition = "A stream from each NUMA node's pinned memory, read by a kernel"},
    {METRIC_DEVICE_TO_HOST_KERNEL, WITH_HOST, .variant = TO_HOST | KERNEL,
     .definition = "A stream to each NUMA node's pinned memory, written by a kernel"},
    {METRIC_HOST_KERNEL_BIDIRECTIONAL, WITH_HOST, .variant = TO_DEVICE | TO_HOST | KERNEL,
     .definition = "The sum of streams to and from each NUMA node at once, by one kernel"},
    {0},
};
