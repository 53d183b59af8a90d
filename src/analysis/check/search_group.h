/* Parts that are sound among themselves and bad towards all others: those behind one uplink. */
#pragma once

#include "analysis/check/search.h"

/* Extends a node or an endpoint that shows `loss` by all others of its kind that are on its side of
 * the cut. Only endpoints that are `low` are tried. Returns the group's members, which the caller
 * frees. */
uint32_t *group_grow(Search *search, const Suspect *seed, double loss, const bool *low,
                     Suspect *group, Error *error);
/* Convicts the group, or takes it for a small tier of the design and allows for its loss. */
int group_judge(Search *search, const Suspect *group, const Tally *tally, Error *error);

/* The group's usual latency to the rest, over the longest that is common among the rest; NAN
 * without latencies. One more hop adds at least GROUP_FARTHER_RATIO. */
double group_distance_ratio(Search *search, const Suspect *group);
#define GROUP_FARTHER_RATIO 1.04
