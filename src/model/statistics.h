/* Robust statistics. Each function reorders its values, and gives NAN for none. */
#pragma once

#include <stddef.h>

/* A qsort comparator of doubles, none of which is NAN. */
int statistics_ascending(const void *a, const void *b);
/* Interpolated; `fraction` is in [0, 1]. Linear time. */
double statistics_quantile(double *values, size_t count, double fraction);
/* The value that sorting would put at `rank`, which is below `count`. */
double statistics_ranked(double *values, size_t count, size_t rank);
double statistics_median(double *values, size_t count);
/* The median absolute deviation from `centre`, scaled to estimate a normal distribution's standard
 * deviation. Overwrites the values. */
double statistics_spread(double *values, size_t count, double centre);
