/* What only all runs together show, before outdated cells are dropped. Each step takes one metric's
 * cells in one zone, and its ages. */
#pragma once

#include "analysis/residuals/residuals.h"
#include "model/ages/ages.h"

/* On the network. Corrects the conditions of runs that could not tell an uplink from a node or from
 * distance, and sets `uplink_bad_until` and `uplink_bad_since`. */
int review_uplinks(Residuals *residuals, MetricAges *ages, Error *error);
/* Sets `superseded`. */
int review_levels(const Residuals *residuals, MetricAges *ages, Error *error);
