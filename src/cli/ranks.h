/* The life of a command that runs as several ranks. */
#pragma once

#include "sweep/meeting.h"

/* What the first rank does once all have met. It returns the exit status. */
typedef int Coordinate(Rank *rank, Meeting *meeting, void *context);

/* Starts this rank, coordinates or obeys, and ends it. Only the first rank's status can be other
 * than 0 while the ranks work together: a launcher ends them all at the first failure. */
int ranks_run(const Launch *launch, const Settings *settings, Coordinate *coordinate,
              void *context);
