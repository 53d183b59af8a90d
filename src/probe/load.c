/* Bandwidth while many endpoints move data at once. */
#include <math.h>

#include "base/clock.h"
#include "probe/guests.h"
#include "probe/host_copy.h"
#include "probe/probe.h"

/* The pairs of a bisection are started by one order and don't wait for each other, so they stream
 * for much longer than their starts differ. */
static const double bisection_in_a_node = 0.2, bisection_between_nodes = 1;
static const double most_of_the_time_left = 0.2;

static int all_to_host(Session *session, const Probe *probe, Error *error)
{
    const NumaArea *area = session_near_area(session, session_host_box(session), error);
    if (!area)
        return -1;
    CopyFlow copy;
    Stream stream = host_copy_stream(session, &copy, area, LANE_OUT, ENGINE_COPY, probe->metric);
    stream.reading.to = stream.reading.from;
    stream_under_load(&stream);
    if (streams_measure(session, &stream, 1, error))
        return -1;
    return session_report(session, &stream.reading, error);
}

/* Each guest writes to a slice of its own, which the owner checks and reports. */
static int all_write_to_owner(Session *session, const Wave *wave, Error *error)
{
    Site *site = &session->site;
    size_t self = session->visit->self, slice = site->capacity;
    while (slice * wave->seats > site->capacity)
        slice /= 2;
    uint64_t seed = session_seed(session);
    Place source = {.memory = wave->inbox ? site->buffers->outbox : NULL};
    CopyFlow copy;
    Stream stream = {.bytes = size_min(session->visit->bytes[0], slice),
                     .reading = reading_of(METRIC_ALL_TO_ONE, session_endpoint(session, self),
                                           session_endpoint(session, wave->owner), TRANSPORT_PEER)};
    if (wave->inbox) {
        stream.flow = copy_flow_init(&copy, site, LANE_OUT, ENGINE_COPY,
                                     wave->inbox + wave->seat * slice, source.memory, slice);
        stream_under_load(&stream);
    }
    Reading all[GPU_LIMIT];
    if (site_fill(site, source, slice, seed + self, error) ||
        streams_measure(session, &stream, wave->inbox ? 1 : 0, error) ||
        channel_exchange(&site->channel, &stream.reading, all, sizeof(Reading), error))
        return -1;
    for (size_t i = 0; self == wave->owner && i < site->channel.count; i++) {
        if (all[i].samples == 0)
            continue;
        uint64_t wrong = 0;
        Place target = {.memory = site->buffers->inbox + guests_seat(wave, i) * slice};
        if (site_check(site, target, all[i].bytes, 1, seed + i, &wrong, error))
            return -1;
        reading_judge(&all[i], wrong);
        if (session_report(session, &all[i], error))
            return -1;
    }
    return 0;
}

static int all_to_one(Session *session, const Probe *probe, Error *error)
{
    (void)probe;
    for (size_t owner = 0; owner < session->visit->member_count; owner++)
        if (guests_each_wave(session, owner, all_write_to_owner, error))
            return -1;
    return 0;
}

/* Both ways at once: in turns, the pairs of a cluster would not keep in step. */
static int bisection(Session *session, const Probe *probe, Error *error)
{
    const Visit *visit = session->visit;
    Link *link = session_link(session, visit->transport, error);
    if (!link)
        return -1;
    Stream streams[2];
    for (size_t sender = 0; sender < 2; sender++) {
        Route route = {sender == visit->self ? LANE_OUT : LANE_IN, ENGINE_COPY, .both_ways = true};
        streams[sender] = stream_over_link(session, link, &route, probe->metric);
        stream_under_load(&streams[sender]);
        streams[sender].duration =
            fmin(visit->same_node ? bisection_in_a_node : bisection_between_nodes,
                 most_of_the_time_left * (session->site.channel.deadline - clock_now()));
    }
    if (streams_measure(session, streams, 2, error))
        return -1;
    return session_report(session, &streams[visit->self].reading, error);
}

const Probe load_probes[] = {
    {METRIC_ALL_TO_HOST, .kind = VISIT_NODE, .run = all_to_host, .needs = NEEDS_GPU,
     .definition = "Each GPU's stream to its NUMA node, while all GPUs of the node do the same"},
    {METRIC_ALL_TO_ONE, .kind = VISIT_NODE, .run = all_to_one, .needs = NEEDS_GPUS_OF_ONE_NODE,
     .definition = "Each GPU's stream to one GPU, while all GPUs of the node write to that one"},
    {METRIC_BISECTION, .kind = VISIT_BISECTION, .run = bisection,
     .definition = "Each endpoint's stream to the other half of the cluster, all at once"},
    {0},
};
