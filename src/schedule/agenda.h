/* An explicit list of pairs, and their packing into rounds. A zeroed Agenda is empty. */
#pragma once

#include "schedule/sharing.h"

typedef struct {
    Pair pair;      /* first, so that pair_compare sorts bookings */
    uint32_t round; /* before packing, a suggestion that need not be free of conflicts */
    Route route;
} Booking;

typedef struct {
    Booking *items;
    size_t count;
} Agenda;

int agenda_add(Agenda *agenda, const Sharing *sharing, Pair pair, uint32_t round, Error *error);
/* Adds all of `other`, with round r as round first + r * stride. */
int agenda_merge(Agenda *agenda, const Agenda *other, uint32_t first, uint32_t stride,
                 Error *error);
/* By round, and otherwise in the order that they had. */
int agenda_sort(Agenda *agenda, Error *error);
/* One more than the highest round. */
uint32_t agenda_span(const Agenda *agenda);

/* Both leave the agenda sorted, with no round empty or in conflict, and never need more rounds than
 * a suggestion without conflicts. This one gives each pair in turn the first round that has room.
 */
int agenda_pack_in_order(Agenda *agenda, const Sharing *sharing, Error *error);
/* This one looks for the fewest rounds, in any order. */
int agenda_pack_tightly(Agenda *agenda, const Sharing *sharing, Error *error);
