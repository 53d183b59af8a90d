/* The network pairs of a full plan, computed round by round in memory that grows with the
 * endpoints.
 *
 * Endpoints whose network paths share something form a group, and groups are packed into teams of
 * the largest group's size. Teams meet by the circle method, one pair of their members a round.
 * Without cross-rail pairs, rails that share nothing are leagues of their own and play at once. */
#pragma once

#include "schedule/agenda.h"

typedef struct Tournament Tournament;

/* It leaves out the pairs of `done`, which is sorted by pair. Both arguments must outlive it. */
Tournament *tournament_create(const Sharing *sharing, const Agenda *done, Error *error);
/* Adds the plan's pairs that the tournament can't hold: those within a team and, unless nothing at
 * all is shared, those within a domain. */
int tournament_list_rest(const Tournament *tournament, Agenda *agenda, Error *error);
/* Writes the next round's pairs, at most half as many as there are endpoints. 0 after the last. */
size_t tournament_next(Tournament *tournament, Pair *pairs);
/* Adds its rounds, from the first, to those of `size`. */
void tournament_count_rounds(const Tournament *tournament, ScheduleSize *size);
void tournament_destroy(Tournament *tournament);
