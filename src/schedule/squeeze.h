/* A local search for fewer rounds. */
#pragma once

#include "schedule/agenda.h"

/* Empties the last round of an agenda without conflicts again and again, until `bound` rounds are
 * left or a fixed effort is spent. It leaves the agenda without conflicts, but unsorted. */
int squeeze_rounds(Agenda *agenda, const Sharing *sharing, uint32_t bound, Error *error);
