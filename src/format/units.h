/* The units of rates and times, as people spell them. */
#pragma once

#include <stdbool.h>

/* What turns a figure in `unit` into one in `wanted`; NAN if either is unknown or ambiguous, or if
 * they measure different things. */
double unit_factor(const char *unit, const char *wanted);
/* True for a rate or a time, whose measurements are above 0. */
bool unit_is_positive(const char *unit);
