/* Groups that are healthy within and slow with all others, though no tier shows their switch. */
#pragma once

#include "analysis/attribute/search.h"

int search_cuts(PartSearch *search, Error *error);

/* Groups the endpoints that healthy cells join, as whole nodes or each by itself: a switch serves
 * whole nodes, or one rail of them. Makes no groups if too few cells are bad for an uplink. */
int cuts_group(PartSearch *search, bool whole_nodes, Partition *groups, Error *error);
/* Whether the picked cells lead to a group that is healthy within, and no smaller. */
bool cuts_is_smaller_side(const PartSearch *search, const Partition *groups, size_t own);
