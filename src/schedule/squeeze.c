#include "schedule/squeeze.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

enum {
    PAIR_LIMIT = 2048, /* of more, greedy packing wastes only a few rounds in a hundred */
    TABLE_LIMIT = 1 << 20,
    EFFORT = 1 << 18,     /* rounds looked at */
    MOVES_PER_PAIR = 200, /* ends a small search that can't succeed sooner */
};

typedef struct {
    const Sharing *sharing;
    Booking *bookings; /* of a waiting pair, the round is the one that it had to leave */
    uint32_t stride;
    uint32_t *holders; /* by resource * stride + round: the booking's position + 1, or 0 */
    uint32_t *waiting;
    size_t waiting_count;
    uint64_t random; /* with a fixed seed, so that one cluster always gets the same rounds */
} Search;

static size_t resources_of(const Search *search, uint32_t position, uint32_t *ids)
{
    const Booking *booking = &search->bookings[position];
    return sharing_resources(search->sharing, booking->pair, booking->route, ids);
}

static uint32_t *holder_of(const Search *search, uint32_t resource, uint32_t round)
{
    return &search->holders[(size_t)resource * search->stride + round];
}

static void set_holder(Search *search, uint32_t position, uint32_t holder)
{
    uint32_t ids[PAIR_RESOURCE_LIMIT];
    for (size_t i = resources_of(search, position, ids); i-- > 0;)
        *holder_of(search, ids[i], search->bookings[position].round) = holder;
}

static void evict(Search *search, uint32_t position)
{
    set_holder(search, position, 0);
    search->waiting[search->waiting_count++] = position;
}

static size_t rivals_in(const Search *search, const uint32_t *ids, size_t count, uint32_t round)
{
    size_t rivals = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t holder = *holder_of(search, ids[i], round);
        bool is_new = holder != 0;
        for (size_t k = 0; k < i && is_new; k++)
            is_new = *holder_of(search, ids[k], round) != holder;
        rivals += is_new;
    }
    return rivals;
}

/* Puts a waiting pair into the round where it displaces the fewest, other than the one it left. */
static void move_one(Search *search, uint32_t rounds)
{
    uint32_t *slot = &search->waiting[random_below(&search->random, search->waiting_count)];
    uint32_t position = *slot;
    *slot = search->waiting[--search->waiting_count];
    Booking *booking = &search->bookings[position];
    uint32_t ids[PAIR_RESOURCE_LIMIT];
    size_t count = resources_of(search, position, ids);

    uint32_t best = 0;
    size_t fewest = SIZE_MAX;
    for (uint32_t round = 0, ties = 0; round < rounds && fewest > 0; round++) {
        size_t rivals = rivals_in(search, ids, count, round);
        if (rivals > fewest || (rivals > 0 && round == booking->round))
            continue;
        ties = rivals < fewest ? 1 : ties + 1;
        fewest = rivals;
        if (random_below(&search->random, ties) == 0)
            best = round;
    }
    for (size_t i = 0; i < count; i++)
        if (*holder_of(search, ids[i], best))
            evict(search, *holder_of(search, ids[i], best) - 1);
    booking->round = best;
    set_holder(search, position, position + 1);
}

static void search_rounds(Search *search, Agenda *agenda, uint32_t bound)
{
    for (uint32_t i = 0; i < agenda->count; i++)
        set_holder(search, i, i + 1);
    size_t moves = EFFORT / search->stride;
    if (moves > MOVES_PER_PAIR * agenda->count)
        moves = MOVES_PER_PAIR * agenda->count;
    for (uint32_t rounds = search->stride - 1; rounds >= bound; rounds--) {
        for (uint32_t i = 0; i < agenda->count; i++)
            if (search->bookings[i].round == rounds)
                evict(search, i);
        for (; search->waiting_count > 0; moves--) {
            if (moves == 0)
                return;
            move_one(search, rounds);
        }
        memcpy(agenda->items, search->bookings, agenda->count * sizeof(Booking));
    }
}

int squeeze_rounds(Agenda *agenda, const Sharing *sharing, uint32_t bound, Error *error)
{
    uint32_t span = agenda_span(agenda);
    size_t table_size = (size_t)sharing->resource_count * span;
    if (span <= bound || agenda->count > PAIR_LIMIT || table_size > TABLE_LIMIT)
        return 0;
    Search search = {
        .sharing = sharing,
        .bookings = memory_copy(agenda->items, agenda->count, sizeof(Booking), error),
        .stride = span,
        .holders = memory_array(table_size, sizeof(uint32_t), error),
        .waiting = memory_array(agenda->count, sizeof(uint32_t), error),
    };
    bool ready = search.bookings && search.holders && search.waiting;
    if (ready)
        search_rounds(&search, agenda, bound);
    free(search.bookings);
    free(search.holders);
    free(search.waiting);
    return ready ? 0 : -1;
}
