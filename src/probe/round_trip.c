/* A plain copy from one GPU to the other and back, timed by the host as an application would. */
#include <math.h>

#include "base/clock.h"
#include "probe/carry.h"
#include "probe/probe.h"
#include "probe/samples.h"

enum { USUAL_BYTES = 1 << 20, WARM_UPS = 2, USUAL_REPEATS = 20 };

/* With peer access the origin makes both copies, and the other GPU's host has no part. */
static int make_trip(Link *link, size_t origin, size_t bytes, Error *error)
{
    Site *site = link->site;
    const Buffers *buffers = site->buffers;
    if (!link->their_inbox)
        return carry_across(link, origin, buffers->outbox, bytes, error) ||
               carry_across(link, 1 - origin, buffers->inbox, bytes, error);
    return origin == site->channel.self &&
           (DEVICE_CALL(site->device, copy, LANE_OUT, ENGINE_COPY, link->their_inbox,
                        buffers->outbox, bytes, error) ||
            carry_copy(site, buffers->inbox, link->their_inbox, bytes, error));
}

static int sample(Session *session, Link *link, size_t origin, size_t bytes, Samples *samples,
                  Error *error)
{
    const Visit *visit = session->visit;
    unsigned trips = visit->count ? visit->count : 1;
    unsigned repeats = visit->repeats ? visit->repeats : USUAL_REPEATS;
    for (unsigned i = 0; i < WARM_UPS; i++)
        if (make_trip(link, origin, bytes, error))
            return -1;
    *session->stage = "measure";
    for (unsigned i = 0; i < repeats; i++) {
        double start = clock_now();
        for (unsigned trip = 0; trip < trips; trip++)
            if (make_trip(link, origin, bytes, error))
                return -1;
        double seconds = clock_now() - start;
        if (origin == visit->self &&
            samples_add(samples, visit, (Sample){1e6 * seconds / trips, seconds, NAN, trips},
                        error))
            return -1;
    }
    return 0;
}

/* The mean, the minimum and the maximum follow each other in the catalogue. */
static int report(Session *session, const Samples *samples, Reading reading, uint64_t wrong,
                  Error *error)
{
    double figures[3] = {0, INFINITY, 0};
    for (const Sample *taken = samples->items; taken < samples->items + samples->count; taken++) {
        figures[0] += taken->value / (double)samples->count;
        figures[1] = fmin(figures[1], taken->value);
        figures[2] = fmax(figures[2], taken->value);
    }
    if (samples_summarize(samples, &reading, error))
        return -1;
    for (size_t i = 0; i < 3; i++, reading.metric++) {
        reading.value = figures[i];
        reading_judge(&reading, wrong);
        if (i == 0)
            samples_hand_out(samples, session->visit, &reading);
        if (session_report(session, &reading, error))
            return -1;
    }
    return 0;
}

/* Both GPUs check what they got: a fault on the way back could undo one on the way out. */
static int measure_from(Session *session, const Probe *probe, Link *link, size_t origin,
                        Samples *samples, Error *error)
{
    Site *site = &session->site;
    bool leads = origin == session->visit->self;
    Reading reading = reading_of(probe->metric, session_endpoint(session, origin),
                                 session_endpoint(session, 1 - origin), link->transport);
    size_t bytes = reading.bytes = carry_size(session, origin, USUAL_BYTES);
    uint64_t seed = session_seed(session), wrong = 0, both[2];
    *session->stage = "warm-up";
    if (site_fill(site, (Place){.memory = leads ? site->buffers->outbox : NULL}, bytes, seed,
                  error) ||
        channel_meet(&site->channel, error) ||
        sample(session, link, origin, bytes, samples, error) || channel_meet(&site->channel, error))
        return -1;
    *session->stage = "verify";
    if (site_check(site, (Place){.memory = site->buffers->inbox}, bytes, 1, seed, &wrong, error) ||
        channel_exchange(&site->channel, &wrong, both, sizeof wrong, error))
        return -1;
    return leads ? report(session, samples, reading, both[!both[0]], error) : 0;
}

static int run(Session *session, const Probe *probe, Error *error)
{
    Link *link = probe->metric == METRIC_ROUND_TRIP_STAGED
                     ? session_link(session, TRANSPORT_PINNED_HOST, error)
                     : session_memory_link(session, error);
    int status = link ? 0 : -1;
    for (size_t origin = 0; !status && origin < 2; origin++) {
        Samples samples = {0};
        status = measure_from(session, probe, link, origin, &samples, error);
        samples_free(&samples);
    }
    return status;
}

#define WITH_MIN_AND_MAX                                                                           \
    .more_metrics = 2, .kind = VISIT_PAIR, .run = run, .needs = NEEDS_GPUS_OF_ONE_NODE

const Probe round_trip_probes[] = {
    {METRIC_ROUND_TRIP, WITH_MIN_AND_MAX,
     .definition = "A plain copy to the other GPU and back, host-timed: mean, minimum and maximum"},
    {METRIC_ROUND_TRIP_STAGED, WITH_MIN_AND_MAX,
     .definition = "The same round trip without peer access, staged through pinned host memory"},
    {0},
};
