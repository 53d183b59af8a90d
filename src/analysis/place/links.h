/* Links as Cells: each is there in both directions, with its strength or LINK_FAULTY. */
#pragma once

#include "analysis/place.h"

/* Links that `findings` (or NULL) fault are marked. With `keep_slow`, those that do carry data are
 * not, and count with what they measured. */
int links_build(const Matrix *matrix, const Metric *metric, const Findings *findings,
                bool keep_slow, Cells *links, Error *error);
/* LINK_UNMEASURED where there is none. */
double links_get(const Cells *links, uint32_t a, uint32_t b);
/* The links among `members`, numbered by their positions there. */
int links_among(const Matrix *matrix, const Cells *links, const uint32_t *members, size_t count,
                Cells *among, Error *error);

/* Links between groups of consecutive numbers; group g starts at starts[g] and ends before
 * starts[g + 1]. Each is the strongest of its members' links, or else the weakest, in which case
 * they must all have been measured. */
int links_merge(const Cells *links, const uint32_t *starts, uint32_t group_count, bool strongest,
                Cells *merged, Error *error);
