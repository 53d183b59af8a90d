#pragma once

#include "analysis/check/search.h"

/* True if a slow node or group may just share its switch with nodes of another type alone. Ask
 * before its cells are set aside. */
bool hidden_neighbours_explain(Search *search, const Culprit *culprit);
