#include "analysis/check.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/statistics.h"

static bool is_within_node(const Matrix *matrix, const Metric *metric, const Cell *cell)
{
    return metric->shape != SHAPE_PAIR ||
           matrix->endpoints[cell->from].node_id == matrix->endpoints[cell->to].node_id;
}

double *check_expected_values(const Result *result, const Metric *metric, Error *error)
{
    const Cells *cells = &metric->values;
    double *expected = memory_array(cells->count, sizeof *expected, error);
    double medians[2];
    for (int within = 0; expected && within < 2; within++) {
        size_t count = 0;
        for (size_t i = 0; i < cells->count; i++)
            if (is_within_node(&result->matrix, metric, &cells->items[i]) == within)
                expected[count++] = cells->items[i].value;
        medians[within] = statistics_median(expected, count);
    }
    for (size_t i = 0; expected && i < cells->count; i++)
        expected[i] = medians[is_within_node(&result->matrix, metric, &cells->items[i])];
    return expected;
}

int check_result(const Result *result, const CheckOptions *options, Verdict *verdict, Error *error)
{
    (void)options;
    *verdict = (Verdict){0};
    const Matrix *matrix = &result->matrix;
    const Metric *metric = matrix_metric(matrix, "bandwidth");
    double *expected = metric ? check_expected_values(result, metric, error) : NULL;
    if (!expected)
        return metric ? -1 : 0;
    verdict->judged_cells = metric->values.count;
    int status = 0;
    for (uint32_t i = 0; i < matrix->endpoint_count && status == 0; i++) {
        Cells row = cells_row(&metric->values, i);
        size_t slow = 0;
        for (size_t k = 0; k < row.count; k++)
            slow += row.items[k].value < 0.92 * expected[row.items + k - metric->values.items];
        if (4 * slow <= 3 * row.count)
            continue;
        const Endpoint *endpoint = &matrix->endpoints[i];
        Finding *finding =
            findings_add(&verdict->findings, SEVERITY_FAULT, SCOPE_GPU, "slow-gpu", error);
        if (!finding || finding_add_node(finding, endpoint->node, error) < 0 ||
            finding_add_endpoint(finding, i, error) < 0)
            status = -1;
        else
            text_format(finding->summary, sizeof finding->summary, "%s GPU %d: below its like",
                        endpoint->node, endpoint->index);
    }
    free(expected);
    return status;
}
