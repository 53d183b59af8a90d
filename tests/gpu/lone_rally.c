/* A ping-pong kernel whose partner never starts ends by itself at its deadline, or when it is
 * cancelled, and leaves the GPU usable. */
#include <stdio.h>

#include "base/clock.h"
#include "link/site.h"

static const double short_patience = 0.3, long_patience = 60;

static int wait_alone(Site *site, double patience, double *seconds, Error *error)
{
    Rally rally = {.key = 12345, .laps = 1, .trips = 1, .serves = true};
    uint64_t *ours = (uint64_t *)site->buffers->inbox, *theirs = (uint64_t *)site->buffers->outbox;
    double start = clock_now();
    if (DEVICE_CALL(site->device, rally, LANE_COMPUTE, &rally, ours, theirs, patience, error) ||
        site_drain(site, LANE_COMPUTE, error))
        return -1;
    *seconds = clock_now() - start;
    return site->device->board->finished ? error_set(error, "it finished without a partner") : 0;
}

static int expect_usable(Site *site, Error *error)
{
    const Buffers *buffers = site->buffers;
    Place source = {.memory = buffers->outbox}, target = {.memory = buffers->inbox};
    uint64_t wrong = 0, wrong_seed = 0;
    if (site_fill(site, source, buffers->bytes, 7, error) ||
        DEVICE_CALL(site->device, copy, LANE_COMPUTE, ENGINE_KERNEL, target.memory, source.memory,
                    buffers->bytes, error) ||
        site_check(site, target, buffers->bytes, 1, 7, &wrong, error) ||
        site_check(site, target, buffers->bytes, 1, 8, &wrong_seed, error))
        return -1;
    return wrong || !wrong_seed ? error_set(error, "a copy afterwards was misjudged") : 0;
}

static int test(Site *site, Error *error)
{
    double expired, cancelled;
    if (buffers_reserve(site->buffers, site->device, 0, error) ||
        site_fill(site, (Place){.memory = site->buffers->inbox}, 8, 1, error) ||
        wait_alone(site, short_patience, &expired, error))
        return -1;
    if (expired < 0.9 * short_patience)
        return error_set(error, "it gave up after only %g s", expired);
    site->device->board->cancelled = 1;
    if (wait_alone(site, long_patience, &cancelled, error))
        return -1;
    printf("with %g s of patience it ended after %.3f s; cancelled, after %.3f s\n", short_patience,
           expired, cancelled);
    return expect_usable(site, error);
}

int main(void)
{
    Error error;
    Buffers buffers = {0};
    Site site = {.device = gpu_device_open(0, &error), .buffers = &buffers};
    site.channel = (Channel){.count = 1, .deadline = clock_now() + long_patience / 2};
    if (!site.device || test(&site, &error)) {
        fprintf(stderr, "lone_rally: %s\n", error.text);
        return 1;
    }
    buffers_release(&buffers, site.device);
    site.device->type->close(site.device);
    return 0;
}
