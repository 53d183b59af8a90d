#include "analysis/place/links.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static int add_both_ways(Cells *links, uint32_t a, uint32_t b, double strength, Error *error)
{
    if (cells_add(links, a, b, strength, error) < 0)
        return -1;
    return cells_add(links, b, a, strength, error);
}

static double strength_of(bool is_time, double value)
{
    return value > 0 && is_time ? 1 / value : value;
}

/* A matrix that gives no pair in both directions is a triangle, and means both. */
static int add_measured(const Metric *metric, Cells *links, Error *error)
{
    const Cells *values = &metric->values;
    bool is_time = metric_lower_is_better(metric);
    Cells back = {0};
    int status = 0;
    for (const Cell *cell = values->items; cell < values->items + values->count && status == 0;
         cell++)
        status = cells_add(&back, cell->to, cell->from, cell->value, error);
    if (status == 0)
        status = cells_finish(&back, error);
    for (size_t i = 0, j = 0; i < values->count && j < back.count && status == 0;) {
        Cell a = values->items[i];
        Cell b = back.items[j];
        int64_t order = a.from != b.from ? (int64_t)a.from - b.from : (int64_t)a.to - b.to;
        double strength = fmin(strength_of(is_time, a.value), strength_of(is_time, b.value));
        if (order == 0 && a.from != a.to && strength > 0)
            status = cells_add(links, a.from, a.to, strength, error);
        i += order <= 0;
        j += order >= 0;
    }
    cells_free(&back);
    bool triangle = links->count == 0 && metric->failures.count == 0;
    for (size_t i = 0; triangle && i < values->count && status == 0; i++) {
        Cell cell = values->items[i];
        if (cell.from != cell.to && cell.value > 0)
            status =
                add_both_ways(links, cell.from, cell.to, strength_of(is_time, cell.value), error);
    }
    return status;
}

/* Wrong bytes under any probe condemn a link. An unreachable pair may be on separate rails. */
static int add_failed(const Metric *metric, bool chosen, Cells *links, Error *error)
{
    for (size_t i = 0; metric->shape == SHAPE_PAIR && i < metric->failures.count; i++) {
        Cell cell = metric->failures.items[i];
        CellStatus status = (CellStatus)cell.value;
        bool failed =
            status == CELL_CORRUPT || (chosen && (status == CELL_TIMEOUT || status == CELL_ERROR));
        if (failed && cell.from != cell.to &&
            add_both_ways(links, cell.from, cell.to, LINK_FAULTY, error) < 0)
            return -1;
    }
    return 0;
}

/* A link is between two endpoints, or between all those of two nodes. */
static int add_faulted(const Matrix *matrix, const Finding *finding, Cells *links, Error *error)
{
    if (finding->endpoint_count == 2)
        return add_both_ways(links, finding->endpoints[0], finding->endpoints[1], LINK_FAULTY,
                             error);
    if (finding->node_count != 2)
        return 0;
    int a = matrix_find_node(matrix, finding->nodes[0]);
    int b = matrix_find_node(matrix, finding->nodes[1]);
    for (size_t i = 0; a >= 0 && b >= 0 && i < matrix->nodes[a].endpoint_count; i++)
        for (size_t j = 0; j < matrix->nodes[b].endpoint_count; j++)
            if (add_both_ways(links, matrix->nodes[a].endpoints[i], matrix->nodes[b].endpoints[j],
                              LINK_FAULTY, error) < 0)
                return -1;
    return 0;
}

int links_build(const Matrix *matrix, const Metric *metric, const Findings *findings,
                bool keep_slow, Cells *links, Error *error)
{
    if (add_measured(metric, links, error) < 0)
        return -1;
    for (size_t i = 0; i < matrix->metric_count; i++)
        if (add_failed(matrix->metrics[i], matrix->metrics[i] == metric, links, error) < 0)
            return -1;
    for (size_t i = 0; findings && i < findings->count; i++) {
        const Finding *finding = &findings->items[i];
        bool slow =
            strcmp(finding->code, "slow-link") == 0 || strcmp(finding->code, "late-link") == 0;
        if (finding->severity == SEVERITY_FAULT && finding->scope == SCOPE_LINK &&
            !(slow && keep_slow) && add_faulted(matrix, finding, links, error) < 0)
            return -1;
    }
    return cells_finish(links, error);
}

double links_get(const Cells *links, uint32_t a, uint32_t b)
{
    double strength = cells_get(links, a, b);
    return isnan(strength) ? LINK_UNMEASURED : strength;
}

int links_among(const Matrix *matrix, const Cells *links, const uint32_t *members, size_t count,
                Cells *among, Error *error)
{
    uint32_t *numbers = memory_array(matrix->endpoint_count, sizeof *numbers, error);
    if (!numbers)
        return -1;
    for (uint32_t i = 0; i < count; i++)
        numbers[members[i]] = i + 1;
    int status = 0;
    for (uint32_t i = 0; i < count; i++) {
        Cells row = cells_row(links, members[i]);
        for (size_t j = 0; j < row.count && status == 0; j++)
            if (numbers[row.items[j].to])
                status =
                    cells_add(among, i, numbers[row.items[j].to] - 1, row.items[j].value, error);
    }
    free(numbers);
    return status < 0 ? -1 : cells_finish(among, error);
}

typedef struct {
    double strength;
    size_t count;
} Bundle;

int links_merge(const Cells *links, const uint32_t *starts, uint32_t group_count, bool strongest,
                Cells *merged, Error *error)
{
    uint32_t *group_of = memory_array(starts[group_count], sizeof *group_of, error);
    Bundle *bundles = memory_array(group_count, sizeof *bundles, error);
    int status = group_of && bundles ? 0 : -1;
    for (uint32_t group = 0; group < group_count && status == 0; group++)
        for (uint32_t i = starts[group]; i < starts[group + 1]; i++)
            group_of[i] = group;
    for (size_t first = 0, end = 0; first < links->count && status == 0; first = end) {
        uint32_t from = group_of[links->items[first].from];
        for (; end < links->count && links->items[end].from < starts[from + 1]; end++) {
            Bundle *bundle = &bundles[group_of[links->items[end].to]];
            double strength = links->items[end].value;
            if (bundle->count++ == 0 || (strength > bundle->strength) == strongest)
                bundle->strength = strength;
        }
        for (size_t i = first; i < end && status == 0; i++) {
            uint32_t to = group_of[links->items[i].to];
            size_t all = (size_t)(starts[from + 1] - starts[from]) * (starts[to + 1] - starts[to]);
            if (to != from && bundles[to].count >= (strongest ? 1 : all))
                status = cells_add(merged, from, to, bundles[to].strength, error);
            bundles[to].count = 0;
        }
    }
    free(group_of);
    free(bundles);
    return status < 0 ? -1 : cells_finish(merged, error);
}

int placement_links(const Matrix *matrix, const Placement *placement, Cells *links, Error *error)
{
    Cells all = {0};
    int status = links_build(matrix, placement->metric, NULL, true, &all, error);
    if (status == 0)
        status = links_among(matrix, &all, placement->endpoints, placement->count, links, error);
    cells_free(&all);
    return status;
}
