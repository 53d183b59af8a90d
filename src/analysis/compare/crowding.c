#include "analysis/compare/crowding.h"

#include <math.h>

#include "base/memory.h"

enum { FEWEST_RECOVERED = 6 };

/* Sharing leaves both ends some cells at their full rate. A slow node or NIC has none, so its cells
 * stay above this share of its best. */
static const double SHARE_OF_BEST = 0.85;

static void raise_best(const Matrix *matrix, const Cells *cells, double *best)
{
    for (size_t i = 0; i < cells->count; i++) {
        const Cell *cell = &cells->items[i];
        size_t ends[] = {2 * (size_t)cell->from, 2 * (size_t)cell->to + 1};
        for (size_t k = 0; k < COUNT_OF(ends) && matrix_crosses_nodes(matrix, cell); k++)
            best[ends[k]] = fmax(best[ends[k]], cell->value);
    }
}

/* A few cells recover by chance. */
static bool is_crowded(const Matrix *matrix, const Metric *metric)
{
    size_t recovered = 0;
    for (size_t i = 0; i < metric->alone.count; i++) {
        const Cell *cell = &metric->alone.items[i];
        recovered += matrix_crosses_nodes(matrix, cell) &&
                     metric_recovers_alone(metric, cell->from, cell->to);
    }
    return recovered >= FEWEST_RECOVERED;
}

int crowding_find(const Matrix *matrix, const Metric *metric, Crowding *crowding, Error *error)
{
    *crowding = (Crowding){metric, NULL};
    if (metric->shape != SHAPE_PAIR || metric_lower_is_better(metric) ||
        !is_crowded(matrix, metric))
        return 0;
    if (!(crowding->best = memory_array(2 * matrix->endpoint_count, sizeof(double), error)))
        return -1;
    raise_best(matrix, &metric->values, crowding->best);
    raise_best(matrix, &metric->alone, crowding->best);
    return 0;
}

bool crowding_doubts(const Crowding *crowding, Cell cell)
{
    const double *best = crowding->best;
    return best &&
           cell.value <
               SHARE_OF_BEST * fmin(best[2 * (size_t)cell.from], best[2 * (size_t)cell.to + 1]) &&
           isnan(cells_get(&crowding->metric->alone, cell.from, cell.to));
}
