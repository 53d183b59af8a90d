/* One rank's side of a visit: what links and probes work with. */
#pragma once

#include "link/buffers.h"
#include "link/channel.h"

typedef struct {
    Device *device;
    Buffers *buffers;
    Channel channel;
    size_t capacity; /* the smallest box among the members */
    bool exposed;    /* others know of the buffers: a failure from here on retires them */
} Site;

/* Where a payload lies on this rank. */
typedef struct {
    char *memory;  /* NULL if it lies with another member */
    bool on_host;  /* the CPU fills and checks it, so that only the transfer crosses the link */
    bool uncached; /* on the host: it is filled past the CPU's caches */
} Place;

/* Waits until the lane has done its work. */
int site_drain(Site *site, Lane lane, Error *error);
/* The same, keeping the CPU for `spin` seconds. */
int site_await(Site *site, Lane lane, double spin, Error *error);
/* Each waits for its end, and does nothing for a place that is elsewhere. `wrong` is left alone, or
 * becomes 1 more than the offset of a wrong word. Checking covers `slots` copies of the payload. */
int site_fill(Site *site, Place place, size_t bytes, uint64_t seed, Error *error);
int site_check(Site *site, Place place, size_t bytes, unsigned slots, uint64_t seed,
               uint64_t *wrong, Error *error);

/* How far apart the slots for transfers of that size lie. */
static inline size_t slot_stride(size_t bytes)
{
    return (bytes + 255) / 256 * 256;
}

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}
