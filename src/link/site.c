#include "link/site.h"

#include "base/clock.h"
#include "device/pattern.h"

static const double drain_spin = 100e-6;

int site_await(Site *site, Lane lane, double spin, Error *error)
{
    int idle;
    for (double since = clock_now(); !(idle = DEVICE_CALL(site->device, idle, lane, error));)
        if (channel_pause(&site->channel, since, spin, error))
            return -1;
    return idle < 0 ? -1 : 0;
}

int site_drain(Site *site, Lane lane, Error *error)
{
    return site_await(site, lane, drain_spin, error);
}

int site_fill(Site *site, Place place, size_t bytes, uint64_t seed, Error *error)
{
    if (!place.memory)
        return 0;
    if (place.on_host) {
        (place.uncached ? pattern_fill_uncached : pattern_fill)(place.memory, bytes, seed);
        return 0;
    }
    if (DEVICE_CALL(site->device, fill, LANE_COMPUTE, place.memory, bytes, seed, error))
        return -1;
    return site_drain(site, LANE_COMPUTE, error);
}

int site_check(Site *site, Place place, size_t bytes, unsigned slots, uint64_t seed,
               uint64_t *wrong, Error *error)
{
    if (!place.memory)
        return 0;
    volatile Board *board = site->device->board;
    board->wrong = 0;
    for (unsigned slot = 0; slot < slots && !board->wrong; slot++) {
        const char *memory = place.memory + slot * slot_stride(bytes);
        if (place.on_host)
            board->wrong = pattern_check(memory, bytes, seed);
        else if (DEVICE_CALL(site->device, check, LANE_COMPUTE, memory, bytes, seed, error))
            return -1;
    }
    if (site_drain(site, LANE_COMPUTE, error))
        return -1;
    if (board->wrong)
        *wrong = board->wrong;
    return 0;
}
