/* A matrix is transposed on one GPU, copied, transposed back on the other, and checked by the CPU.
 */
#include <math.h>

#include "base/clock.h"
#include "probe/carry.h"
#include "probe/probe.h"
#include "probe/samples.h"

enum { USUAL_BYTES = 4 << 20 };

typedef struct {
    size_t rows, columns; /* of 8-byte words */
    size_t bytes;
} Shape;

/* An odd width leaves tiles at the edge partly filled. */
static Shape shape_within(size_t bytes)
{
    size_t words = bytes < sizeof(uint64_t) ? 1 : bytes / sizeof(uint64_t);
    size_t columns = (size_t)sqrt((double)words) | 1, rows = words / columns;
    return (Shape){rows, columns, rows * columns * sizeof(uint64_t)};
}

static int transpose_inbox(Site *site, size_t rows, size_t columns, Error *error)
{
    if (DEVICE_CALL(site->device, transpose, LANE_COMPUTE, site->buffers->outbox,
                    site->buffers->inbox, rows, columns, error))
        return -1;
    return site_drain(site, LANE_COMPUTE, error);
}

static int send_matrix(Session *session, Link *link, Shape shape, uint64_t seed, Error *error)
{
    Site *site = &session->site;
    if (site_fill(site, (Place){.memory = site->buffers->inbox}, shape.bytes, seed, error) ||
        transpose_inbox(site, shape.rows, shape.columns, error))
        return -1;
    return carry_across(link, site->channel.self, site->buffers->outbox, shape.bytes, error);
}

static int receive_matrix(Session *session, Link *link, Shape shape, uint64_t seed, uint64_t *wrong,
                          Error *error)
{
    Site *site = &session->site;
    const NumaArea *area = session_near_area(session, shape.bytes, error);
    if (!area || carry_across(link, 1 - site->channel.self, NULL, shape.bytes, error))
        return -1;
    *session->stage = "verify";
    if (transpose_inbox(site, shape.columns, shape.rows, error) ||
        carry_copy(site, area->memory.device, site->buffers->outbox, shape.bytes, error))
        return -1;
    return site_check(site, (Place){area->memory.host, .on_host = true}, shape.bytes, 1, seed,
                      wrong, error);
}

/* A sample is 1 for a pass and 0 for a failure. */
static int test_from(Session *session, Link *link, size_t sender, Samples *samples, Error *error)
{
    const Visit *visit = session->visit;
    Shape shape = shape_within(carry_size(session, sender, USUAL_BYTES));
    Reading reading = reading_of(METRIC_INTEGRITY, session_endpoint(session, sender),
                                 session_endpoint(session, 1 - sender), link->transport);
    reading.bytes = shape.bytes;
    reading.samples = visit->repeats ? visit->repeats : 1;
    reading.value = 1;
    for (uint32_t i = 0; i < reading.samples; i++) {
        uint64_t seed = session_seed(session), wrong = 0;
        *session->stage = "measure";
        if (channel_meet(&session->site.channel, error))
            return -1;
        double start = clock_now();
        if (sender == visit->self
                ? send_matrix(session, link, shape, seed, error)
                : receive_matrix(session, link, shape, seed, &wrong, error) ||
                      samples_add(samples, visit, (Sample){!wrong, clock_now() - start, NAN, 1},
                                  error))
            return -1;
        reading_judge(&reading, wrong);
    }
    samples_hand_out(samples, visit, &reading);
    return sender == visit->self ? 0 : session_report(session, &reading, error);
}

static int run(Session *session, const Probe *probe, Error *error)
{
    (void)probe;
    Link *link = session_memory_link(session, error);
    int status = link ? 0 : -1;
    for (size_t sender = 0; !status && sender < 2; sender++) {
        Samples samples = {0};
        status = test_from(session, link, sender, &samples, error);
        samples_free(&samples);
    }
    return status ? -1 : channel_meet(&session->site.channel, error);
}

const Probe integrity_probes[] = {
    {METRIC_INTEGRITY, .kind = VISIT_PAIR, .run = run, .needs = NEEDS_GPUS_OF_ONE_NODE,
     .definition =
         "A matrix transposed on one GPU, copied, transposed back and compared: 1 passes"},
    {0},
};
