/* Leaves that serve part of an NVLink domain. The pairs of their nodes take NVLink, so no healthy
 * cell shows that those share a switch, and behind a bad uplink each looks slow by itself. */
#pragma once

#include "analysis/attribute/search.h"

/* Takes parts of one domain that lose the same for one uplink, before they are blamed one by one.
 */
int search_rack_leaves(PartSearch *search, Error *error);
