#include "schedule/agenda.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "schedule/squeeze.h"

enum {
    AGENDA_LIMIT = CELL_LIMIT / 2,
    /* The search for fewer rounds ends after placing this many pairs, or this many idle passes. */
    SEARCH_PLACEMENTS = 1 << 20,
    SEARCH_PATIENCE = 24,
};

/* The rounds in which one resource is taken, a bit each. */
typedef struct {
    uint64_t *words;
    size_t count;
    size_t first_open; /* the words before it are full */
} Calendar;

static int append(Agenda *agenda, Booking booking, Error *error)
{
    if (agenda->count == AGENDA_LIMIT)
        return error_set(error, "the plan lists more than the limit of %d pairs", AGENDA_LIMIT);
    Booking *added = APPEND(agenda->items, agenda->count, error);
    if (!added)
        return -1;
    *added = booking;
    return 0;
}

int agenda_add(Agenda *agenda, const Sharing *sharing, Pair pair, uint32_t round, Error *error)
{
    return append(agenda, (Booking){pair, round, sharing_route(sharing, pair)}, error);
}

int agenda_merge(Agenda *agenda, const Agenda *other, uint32_t first, uint32_t stride, Error *error)
{
    for (size_t i = 0; i < other->count; i++) {
        Booking booking = other->items[i];
        booking.round = first + booking.round * stride;
        if (append(agenda, booking, error) < 0)
            return -1;
    }
    return 0;
}

uint32_t agenda_span(const Agenda *agenda)
{
    uint32_t span = 0;
    for (size_t i = 0; i < agenda->count; i++)
        if (agenda->items[i].round >= span)
            span = agenda->items[i].round + 1;
    return span;
}

int agenda_sort(Agenda *agenda, Error *error)
{
    uint32_t span = agenda_span(agenda);
    size_t *starts = memory_array((size_t)span + 1, sizeof *starts, error);
    Booking *unsorted = memory_copy(agenda->items, agenda->count, sizeof *unsorted, error);
    int status = starts && unsorted ? 0 : -1;
    if (status == 0) {
        for (size_t i = 0; i < agenda->count; i++)
            starts[unsorted[i].round + 1]++;
        for (uint32_t round = 1; round < span; round++)
            starts[round] += starts[round - 1];
        for (size_t i = 0; i < agenda->count; i++)
            agenda->items[starts[unsorted[i].round]++] = unsorted[i];
    }
    free(starts);
    free(unsorted);
    return status;
}

static uint32_t first_free_round(const Calendar *calendars, const uint32_t *ids, size_t count)
{
    size_t word = 0;
    for (size_t i = 0; i < count; i++)
        if (calendars[ids[i]].first_open > word)
            word = calendars[ids[i]].first_open;
    for (;; word++) {
        uint64_t taken = 0;
        for (size_t i = 0; i < count; i++)
            if (word < calendars[ids[i]].count)
                taken |= calendars[ids[i]].words[word];
        if (~taken)
            return (uint32_t)(64 * word) + (uint32_t)__builtin_ctzll(~taken);
    }
}

static int take(Calendar *calendar, uint32_t round, Error *error)
{
    while (calendar->count <= round / 64)
        if (!APPEND(calendar->words, calendar->count, error))
            return -1;
    calendar->words[round / 64] |= UINT64_C(1) << round % 64;
    while (calendar->first_open < calendar->count && !~calendar->words[calendar->first_open])
        calendar->first_open++;
    return 0;
}

static int fit_each(Agenda *agenda, const Sharing *sharing, Error *error)
{
    Calendar *calendars = memory_array(sharing->resource_count, sizeof *calendars, error);
    if (!calendars)
        return -1;
    int status = 0;
    for (size_t i = 0; i < agenda->count && status == 0; i++) {
        Booking *booking = &agenda->items[i];
        uint32_t ids[PAIR_RESOURCE_LIMIT];
        size_t count = sharing_resources(sharing, booking->pair, booking->route, ids);
        booking->round = first_free_round(calendars, ids, count);
        for (size_t k = 0; k < count && status == 0; k++)
            status = take(&calendars[ids[k]], booking->round, error);
    }
    for (uint32_t id = 0; id < sharing->resource_count; id++)
        free(calendars[id].words);
    free(calendars);
    return status;
}

int agenda_pack_in_order(Agenda *agenda, const Sharing *sharing, Error *error)
{
    if (agenda_sort(agenda, error) < 0 || fit_each(agenda, sharing, error) < 0)
        return -1;
    return agenda_sort(agenda, error);
}

/* Suggests the pairs of the busiest resources first. `bound` gets the busiest one's load, which no
 * packing can beat. */
static int suggest_busiest_first(Agenda *agenda, const Sharing *sharing, uint32_t *bound,
                                 Error *error)
{
    uint32_t *loads = memory_array(sharing->resource_count, sizeof *loads, error);
    if (!loads)
        return -1;
    uint32_t ids[PAIR_RESOURCE_LIMIT];
    *bound = 0;
    for (size_t i = 0; i < agenda->count; i++) {
        const Booking *booking = &agenda->items[i];
        for (size_t k = sharing_resources(sharing, booking->pair, booking->route, ids); k-- > 0;)
            if (++loads[ids[k]] > *bound)
                *bound = loads[ids[k]];
    }
    for (size_t i = 0; i < agenda->count; i++) {
        Booking *booking = &agenda->items[i];
        booking->round = *bound;
        for (size_t k = sharing_resources(sharing, booking->pair, booking->route, ids); k-- > 0;)
            if (*bound - loads[ids[k]] < booking->round)
                booking->round = *bound - loads[ids[k]];
    }
    free(loads);
    return 0;
}

/* Packs a copy with the busiest resources first, and keeps it if it is shorter. */
static int try_busiest_first(Agenda *agenda, const Sharing *sharing, uint32_t *bound, Error *error)
{
    Agenda trial = {memory_copy(agenda->items, agenda->count, sizeof(Booking), error),
                    agenda->count};
    int status = trial.items ? suggest_busiest_first(&trial, sharing, bound, error) : -1;
    if (status == 0 && agenda_span(agenda) > *bound) {
        status = agenda_pack_in_order(&trial, sharing, error);
        if (status == 0 && agenda_span(&trial) < agenda_span(agenda))
            memcpy(agenda->items, trial.items, trial.count * sizeof(Booking));
    }
    free(trial.items);
    return status;
}

/* Reverses the order of the rounds and, given a random state, shuffles them. */
static int reorder_rounds(Agenda *agenda, uint32_t span, uint64_t *random, Error *error)
{
    uint32_t *order = memory_array(span, sizeof *order, error);
    if (!order)
        return -1;
    for (uint32_t round = 0; round < span; round++) {
        uint32_t other = random ? (uint32_t)random_below(random, round + 1) : round;
        order[round] = order[other];
        order[other] = span - 1 - round;
    }
    for (size_t i = 0; i < agenda->count; i++)
        agenda->items[i].round = order[agenda->items[i].round];
    free(order);
    return 0;
}

/* Iterated greedy colouring: packing whole rounds again in another order never adds one, and often
 * empties one. The seed is fixed, so that the same cluster always gets the same rounds. */
int agenda_pack_tightly(Agenda *agenda, const Sharing *sharing, Error *error)
{
    uint32_t bound;
    if (agenda_pack_in_order(agenda, sharing, error) < 0 ||
        try_busiest_first(agenda, sharing, &bound, error) < 0)
        return -1;
    uint64_t random = 0;
    uint32_t span = agenda_span(agenda);
    for (size_t pass = 1, idle = 0;
         span > bound && idle < SEARCH_PATIENCE && pass * agenda->count <= SEARCH_PLACEMENTS;
         pass++) {
        if (reorder_rounds(agenda, span, pass % 3 ? NULL : &random, error) < 0 ||
            agenda_pack_in_order(agenda, sharing, error) < 0)
            return -1;
        uint32_t shorter = agenda_span(agenda);
        idle = shorter < span ? 0 : idle + 1;
        span = shorter;
    }
    if (squeeze_rounds(agenda, sharing, bound, error) < 0)
        return -1;
    return agenda_sort(agenda, error);
}
