/* Latency between two endpoints: half the round trip of a ping-pong. */
#include <math.h>

#include "base/text.h"
#include "probe/probe.h"
#include "probe/samples.h"
#include "probe/time_slices.h"

enum {
    /* GPU timers before Hopper step by a microsecond, so a lap must last some dozens of them. */
    TRIPS = 24,
    PILOT_TRIPS = 6,
    LAPS = 6, /* of which the first is the warm-up */
};

static const double longest_lap = 5e-3;

/* What the serving member decides after each rally. */
typedef struct {
    bool enough;
    unsigned trips; /* of a lap in the next rally */
    uint64_t wrong;
    double value, spread;
    uint32_t samples;
} Verdict;

static int share_verdict(Session *session, Verdict *verdict, Error *error)
{
    Verdict both[2];
    if (channel_exchange(&session->site.channel, verdict, both, sizeof *verdict, error))
        return -1;
    *verdict = both[0];
    verdict->wrong = both[!both[0].wrong].wrong;
    return 0;
}

/* Messages may take milliseconds, on a bad path or a starved host. Laps are then kept short. */
static int fit_laps(Session *session, Link *link, Verdict *verdict, Error *error)
{
    Rally rally = {session_seed(session), 1, PILOT_TRIPS, .serves = session->visit->self == 0};
    LapTime lap = {0};
    if (link->type->rally(link, &rally, &lap, error))
        return -1;
    if (lap.seconds / PILOT_TRIPS * TRIPS > longest_lap)
        verdict->trips = (unsigned)ceil(longest_lap * PILOT_TRIPS / lap.seconds);
    return share_verdict(session, verdict, error);
}

static int sample(Session *session, Link *link, Samples *samples, Verdict *verdict, Error *error)
{
    const Visit *visit = session->visit;
    unsigned trips = visit->count ? visit->count : verdict->trips;
    unsigned laps = visit->repeats ? (unsigned)size_min(visit->repeats, LAP_LIMIT - 1) + 1 : LAPS;
    LapTime times[LAP_LIMIT];
    Rally rally = {session_seed(session), laps, trips, .serves = visit->self == 0};
    if (link->type->rally(link, &rally, times, error))
        return -1;
    for (const LapTime *lap = times + 1; visit->self == 0 && lap < times + laps; lap++) {
        Sample taken = {1e6 * lap->seconds / trips / 2, lap->seconds, lap->cycles, trips};
        if (samples_add(samples, visit, taken, error))
            return -1;
    }
    Reading summary;
    if (samples_summarize(samples, &summary, error))
        return -1;
    *verdict = (Verdict){.enough = samples_suffice(samples, visit),
                         .trips = trips,
                         .value = summary.value,
                         .spread = summary.spread,
                         .samples = summary.samples};
    return share_verdict(session, verdict, error);
}

/* A flag is waited for by its value, so only messages have a payload to fill and verify. */
static int measure(Session *session, Link *link, Samples *samples, Verdict *verdict, Error *error)
{
    Site *site = &session->site;
    size_t self = session->visit->self;
    bool has_payload = !link->memory.our_flag;
    Place outbox = {.memory = has_payload ? site->buffers->outbox : NULL};
    Place inbox = {.memory = has_payload ? site->buffers->inbox : NULL};
    uint64_t seed = session_seed(session);
    *session->stage = "warm-up";
    if (site_fill(site, outbox, RALLY_BYTES, seed + self, error) ||
        (has_payload && fit_laps(session, link, verdict, error)))
        return -1;
    *session->stage = "measure";
    while (!verdict->enough)
        if (sample(session, link, samples, verdict, error))
            return -1;
    *session->stage = "verify";
    if (site_check(site, inbox, RALLY_BYTES, 1, seed + 1 - self, &verdict->wrong, error))
        return -1;
    return share_verdict(session, verdict, error);
}

static int run(Session *session, const Probe *probe, Error *error)
{
    const Visit *visit = session->visit;
    bool through_host = probe->metric == METRIC_LATENCY_HOST_FLAG;
    Link *link =
        session_link(session, through_host ? TRANSPORT_PINNED_HOST : visit->transport, error);
    int sliced = link ? is_time_sliced(session, link, error) : -1;
    if (sliced < 0)
        return -1;
    Samples samples = {0};
    Verdict verdict = {.trips = TRIPS, .value = NAN, .spread = NAN};
    int status = sliced ? 0 : measure(session, link, &samples, &verdict, error);
    if (!status) {
        Reading reading = reading_of(probe->metric, session_endpoint(session, visit->self),
                                     session_endpoint(session, 1 - visit->self), link->transport);
        reading.bytes = RALLY_BYTES;
        reading.value = verdict.value;
        reading.spread = verdict.spread;
        reading.samples = verdict.samples;
        if (sliced) {
            reading.status = CELL_TIME_SLICED;
            TEXT_COPY(reading.stage, "warm-up");
            TEXT_COPY(reading.cause, "the two ranks take turns on one GPU; start MPS");
        }
        reading_judge(&reading, verdict.wrong);
        samples_hand_out(&samples, visit, &reading);
        status = session_report(session, &reading, error);
    }
    samples_free(&samples);
    return status;
}

const Probe latency_probes[] = {
    {METRIC_LATENCY, .kind = VISIT_PAIR, .run = run, .by_default = true, .one_size = true,
     .definition = "Half a round trip: of a flag between two kernels, or of an 8-byte message"},
    {METRIC_LATENCY_HOST_FLAG, .kind = VISIT_PAIR, .run = run, .needs = NEEDS_GPUS_OF_ONE_NODE,
     .one_size = true,
     .definition = "Half a round trip of a flag between two kernels, through mapped host memory"},
    {0},
};
