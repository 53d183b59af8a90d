#include "model/statistics.h"

#include <math.h>

#include "base/random.h"

int statistics_ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Puts the value of that rank in its sorted place, with none larger before it or smaller after. */
static void select_rank(double *values, ptrdiff_t count, ptrdiff_t rank)
{
    uint64_t seed = 1;
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        double pivot = values[low + (ptrdiff_t)random_below(&seed, (uint64_t)(high - low + 1))];
        ptrdiff_t left = low;
        ptrdiff_t right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                double swapped = values[left];
                values[left++] = values[right];
                values[right--] = swapped;
            }
        }
        if (right < rank)
            low = left;
        if (rank < left)
            high = right;
    }
}

double statistics_quantile(double *values, size_t count, double fraction)
{
    if (count == 0)
        return NAN;
    double position = fraction * (double)(count - 1);
    size_t rank = (size_t)position;
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)rank);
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
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)rank);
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
