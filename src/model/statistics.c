#include "model/statistics.h"

#include <math.h>

#include "base/random.h"

int statistics_ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Moves the values below `limit` to the front, and returns how many they are. It has no branch on
 * the values, since noise would make that unpredictable. */
static size_t gather_below(double *values, size_t count, double limit)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = values[below];
        values[below] = value;
        below += value < limit;
    }
    return below;
}

/* Puts the value of that rank in its sorted place, with none larger before it or smaller after. */
static void select_rank(double *values, size_t count, size_t rank)
{
    for (uint64_t seed = 1; count > 1;) {
        double pivot = values[random_below(&seed, count)];
        size_t smaller = gather_below(values, count, pivot);
        if (rank < smaller) {
            count = smaller;
            continue;
        }
        if (smaller == 0) { /* the pivot is the least, and there may be many of it */
            smaller = gather_below(values, count, nextafter(pivot, INFINITY));
            if (rank < smaller || smaller == 0)
                return;
        }
        values += smaller;
        count -= smaller;
        rank -= smaller;
    }
}

double statistics_quantile(double *values, size_t count, double fraction)
{
    if (count == 0)
        return NAN;
    double position = fraction * (double)(count - 1);
    size_t rank = (size_t)position;
    select_rank(values, count, rank);
    double weight = position - (double)rank;
    if (weight == 0)
        return values[rank];
    double next = INFINITY;
    for (size_t i = rank + 1; i < count; i++)
        next = values[i] < next ? values[i] : next;
    return values[rank] + weight * (next - values[rank]);
}

double statistics_ranked(double *values, size_t count, size_t rank)
{
    select_rank(values, count, rank);
    return values[rank];
}

double statistics_median(double *values, size_t count)
{
    return statistics_quantile(values, count, 0.5);
}

double statistics_spread(double *values, size_t count, double centre)
{
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - centre);
    return 1.4826 * statistics_median(values, count);
}
