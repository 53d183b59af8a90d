/* The memory that a running kernel touches: whether it may, and what that costs. */
#pragma once

#include "stream.h"

enum { AREA_LIMIT = 24, GUESS_COUNT = 512, GUESS_GRAIN = 1 << 16, PRIVATE = -1 };

typedef struct {
    uintptr_t base;
    size_t bytes;
    int place; /* a GPU, HOST, or PRIVATE for stacks, arguments and shared memory */
    double round_trip;
    size_t loaded, stored; /* bytes */
    char *last_store;
    ptrdiff_t to_view;
} Area;

typedef struct {
    int gpu;
    size_t count;
    Area areas[AREA_LIMIT];
    Area *guesses[GUESS_COUNT];
} Footprint;

void footprint_begin(Footprint *footprint, int gpu, const void *arguments, size_t argument_bytes);
/* NULL after recording a violation and raising a sticky error. */
Area *footprint_find(Footprint *footprint, const void *address, size_t bytes);
/* Applies the machine's corruption. The time is that of the busiest link. */
Effect footprint_end(const Footprint *footprint);

static inline bool area_holds(const Area *area, const void *address, size_t bytes)
{
    size_t offset = (uintptr_t)address - area->base;
    return offset < area->bytes && offset + bytes <= area->bytes;
}

/* Where to look first for the area of that address. */
static inline Area **footprint_guess(Footprint *footprint, const void *address)
{
    return &footprint->guesses[(uintptr_t)address / GUESS_GRAIN % GUESS_COUNT];
}
