/* Pointer chases: the time of one load that has to wait for the one before. */
#include "probe/probe.h"
#include "probe/samples.h"

enum {
    HOPS = 128,
    SPAN = 2 << 20, /* one GPU page, so that the TLB plays no part */
    TURNS = 12,     /* multiprocessors that take a turn at least */
    TURN_STEP = 37, /* spreads the turns over the chip */
};

static int take_turns(Session *session, Chase *chase, Samples *samples, uint64_t *wrong,
                      Error *error)
{
    const Visit *visit = session->visit;
    Device *device = session->site.device;
    device->board->wrong = 0;
    /* Turn 0 is the warm-up. */
    for (unsigned turn = 0; (!visit->repeats && turn <= TURNS) || !samples_suffice(samples, visit);
         turn++) {
        chase->processor = turn * TURN_STEP % device->processors;
        chase->first_line = (size_t)turn * (chase->hops + 1);
        if (DEVICE_CALL(device, chase, LANE_COMPUTE, chase, error) ||
            site_drain(&session->site, LANE_COMPUTE, error))
            return -1;
        if ((*wrong = device->board->wrong))
            return 0;
        double seconds = (double)device->board->laps[0].ticks * device->tick_seconds;
        Sample sample = {1e6 * seconds / chase->hops, seconds,
                         (double)device->board->laps[0].cycles, chase->hops};
        if (turn > 0 && samples_add(samples, visit, sample, error))
            return -1;
    }
    return 0;
}

static int measure(Session *session, const void *memory, size_t bytes, uint64_t seed,
                   Reading reading, Error *error)
{
    const Visit *visit = session->visit;
    Chase chase = {memory, bytes, seed, .hops = visit->count ? visit->count : HOPS};
    Samples samples = {0};
    uint64_t wrong = 0;
    *session->stage = "measure";
    int status = take_turns(session, &chase, &samples, &wrong, error) ||
                 samples_summarize(&samples, &reading, error);
    if (!status) {
        reading.bytes = sizeof(uint64_t);
        reading_judge(&reading, wrong);
        samples_hand_out(&samples, visit, &reading);
        status = session_report(session, &reading, error);
    }
    samples_free(&samples);
    return status ? -1 : 0;
}

static int chase_partner(Session *session, const Probe *probe, Error *error)
{
    const Link *link = session_memory_link(session, error);
    if (!link)
        return -1;
    Site *site = &session->site;
    size_t self = session->visit->self, bytes = size_min(link->memory.bytes, SPAN);
    uint64_t seed = session_seed(session);
    Reading reading = reading_of(probe->metric, session_endpoint(session, 1 - self),
                                 session_endpoint(session, self), link->transport);
    *session->stage = "warm-up";
    if (site_fill(site, link->memory.offered, bytes, seed + self, error))
        return -1;
    for (size_t chaser = 0; chaser < 2; chaser++)
        if (channel_meet(&site->channel, error) ||
            (chaser == self &&
             measure(session, link->memory.remote, bytes, seed + 1 - self, reading, error)))
            return -1;
    return channel_meet(&site->channel, error);
}

static int chase_numa_node(Session *session, const Probe *probe, const NumaArea *area, Error *error)
{
    size_t bytes = size_min(area->memory.bytes, SPAN);
    uint64_t seed = session_seed(session);
    if (site_fill(&session->site, (Place){area->memory.host, .on_host = true}, bytes, seed, error))
        return -1;
    return measure(session, area->memory.device, bytes, seed,
                   reading_of(probe->metric, session_endpoint(session, 0), (uint32_t)area->numa,
                              TRANSPORT_PINNED_HOST),
                   error);
}

static int chase_host(Session *session, const Probe *probe, Error *error)
{
    return session_each_numa(session, probe, chase_numa_node, error);
}

const Probe chase_probes[] = {
    {METRIC_LATENCY_CHASE, .kind = VISIT_PAIR, .run = chase_partner,
     .needs = NEEDS_GPUS_OF_ONE_NODE, .one_size = true,
     .definition = "One load from the other GPU's memory, there and back, in a pointer chase"},
    {METRIC_HOST_LATENCY_CHASE, .kind = VISIT_SOLO, .run = chase_host, .needs = NEEDS_GPU,
     .one_size = true,
     .definition = "One load from each NUMA node's memory, there and back, in a pointer chase"},
    {0},
};
