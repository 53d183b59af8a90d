#include "model/ages/ages.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/text.h"

const char *const condition_names[CONDITION_COUNT] = {
    "unknown",  "uncompared", "healthy",   "suspect", "bad-fabric", "bad-uplink",
    "bad-rail", "slow",       "very-slow", "failed",  "corrupt",    "bad-link"};

MetricAges *ages_metric(const Ages *ages, const char *name)
{
    for (size_t i = 0; ages && i < ages->metric_count; i++)
        if (strcmp(ages->metrics[i]->name, name) == 0)
            return ages->metrics[i];
    return NULL;
}

MetricAges *ages_judged_at(Ages *ages, size_t position)
{
    return position < ages->metric_count    ? ages->metrics[position]
           : position == ages->metric_count ? &ages->soak
                                            : NULL;
}

MetricAges *ages_add_metric(Ages *ages, const char *name, Error *error)
{
    MetricAges *metric = ages_metric(ages, name);
    if (metric || !(metric = memory_array(1, sizeof *metric, error)))
        return metric;
    MetricAges **slot =
        memory_append(&ages->metrics, &ages->metric_count, sizeof(MetricAges *), error);
    if (!slot) {
        free(metric);
        return NULL;
    }
    TEXT_COPY(metric->name, name);
    return *slot = metric;
}

AgedNode *ages_add_node(Ages *ages, const char *name, Error *error)
{
    AgedNode *node = APPEND(ages->nodes, ages->node_count, error);
    if (!node)
        return NULL;
    TEXT_COPY(node->name, name);
    for (NodeTime kind = 0; kind < NODE_TIME_COUNT; kind++)
        node->times[kind] = NEVER;
    return node;
}

/* A node begins with its name. */
static int compare_nodes(const void *a, const void *b)
{
    return text_compare_natural(a, b);
}

void ages_sort_nodes(Ages *ages)
{
    ages->node_count =
        memory_sort_uniquely(ages->nodes, ages->node_count, sizeof(AgedNode), compare_nodes);
}

AgedNode *ages_node(const Ages *ages, const char *name)
{
    return ages && ages->node_count
               ? bsearch(name, ages->nodes, ages->node_count, sizeof(AgedNode), compare_nodes)
               : NULL;
}

static int compare_time_to_run(const void *time, const void *run)
{
    double wanted = *(const double *)time, own = ((const AgedRun *)run)->time;
    return (wanted < own) - (wanted > own);
}

AgedRun *ages_run(const Ages *ages, double time)
{
    return ages && ages->run_count
               ? bsearch(&time, ages->runs, ages->run_count, sizeof(AgedRun), compare_time_to_run)
               : NULL;
}

static void free_metric(MetricAges *metric)
{
    cells_free(&metric->times);
    cells_free(&metric->uplink_bad_until);
    cells_free(&metric->uplink_bad_since);
    for (PathScope scope = 0; scope < PATH_SCOPE_COUNT; scope++) {
        free(metric->superseded[scope]);
        free(metric->standings[scope]);
        for (Condition condition = 0; condition < CONDITION_COUNT; condition++)
            cells_free(&metric->last[scope][condition]);
    }
}

void ages_destroy(Ages *ages)
{
    if (!ages)
        return;
    for (size_t i = 0; i < ages->metric_count; i++) {
        free_metric(ages->metrics[i]);
        free(ages->metrics[i]);
    }
    free_metric(&ages->classes);
    free_metric(&ages->soak);
    for (EndpointTime kind = 0; kind < ENDPOINT_TIME_COUNT; kind++)
        cells_free(&ages->endpoints[kind]);
    free((void *)ages->metrics);
    free(ages->runs);
    free(ages->nodes);
    free(ages);
}

TimeText ages_text(double time)
{
    TimeText text = {""};
    if (time > 0 && time < 1e11)
        clock_format(time, text.text);
    return text;
}

double ages_time_of(const Cells *by_endpoint, uint32_t endpoint)
{
    return fmax(cells_get(by_endpoint, endpoint, endpoint), NEVER);
}

double ages_found_last(const MetricAges *metric, PathScope scope, Condition first, Condition last,
                       uint32_t endpoint)
{
    double time = NEVER;
    for (Condition condition = first; condition <= last; condition++)
        time = fmax(time, ages_time_of(&metric->last[scope][condition], endpoint));
    return time;
}

double ages_cell_time(const Ages *ages, const MetricAges *metric, uint32_t from, uint32_t to)
{
    double time = metric ? cells_get_preceding(&metric->times, from, to) : NAN;
    return isnan(time) ? ages->time : time;
}

bool ages_mark_link(const MetricAges *metric, uint32_t a, uint32_t b, double time)
{
    for (PathScope scope = 0; metric && scope < PATH_SCOPE_COUNT; scope++) {
        const Cells *ends = &metric->last[scope][CONDITION_BAD_LINK];
        if (ends->count > 0 && fmin(ages_time_of(ends, a), ages_time_of(ends, b)) >= time)
            return true;
    }
    return false;
}

double matrix_node_time(const Matrix *matrix, const char *node)
{
    const AgedNode *aged = ages_node(matrix->ages, node);
    return aged                                 ? aged->times[NODE_MEASURED]
           : matrix_find_node(matrix, node) < 0 ? NEVER
                                                : fmax(run_time(&matrix->run), NEVER);
}

double matrix_cell_time(const Matrix *matrix, const Metric *metric, uint32_t from, uint32_t to)
{
    const Ages *ages = matrix->ages;
    if (isnan(cells_get(&metric->values, from, to)) &&
        isnan(cells_get(&metric->failures, from, to)))
        return NEVER;
    return !ages ? fmax(run_time(&matrix->run), NEVER)
           : metric->shape == SHAPE_GROUP
               ? matrix->groups[from].time
               : ages_cell_time(ages, ages_metric(ages, metric->name), from, to);
}

double matrix_age(const Matrix *matrix, const uint32_t *nodes, size_t count)
{
    double oldest = run_time(&matrix->run);
    for (size_t i = 0; matrix->ages && i < count; i++)
        oldest = fmin(oldest, matrix_node_time(matrix, matrix->nodes[nodes[i]].name));
    return fdim((double)time(NULL), oldest);
}

bool matrix_was_cut_off(const Matrix *matrix, const Metric *metric, uint32_t from, uint32_t to)
{
    if (!matrix->ages)
        return matrix->incomplete;
    for (size_t i = 0; i < matrix->metric_count; i++) {
        const Metric *own = matrix->metrics[i];
        if (metric && own != metric)
            continue;
        Cells row = cells_row(&own->values, from);
        uint32_t column = own->shape == SHAPE_NUMA && row.count > 0 ? row.items->to : to;
        const AgedRun *run = ages_run(matrix->ages, matrix_cell_time(matrix, own, from, column));
        if (run && run->incomplete)
            return true;
    }
    return false;
}

const RunInfo *matrix_run_of(const Matrix *matrix, const char *node)
{
    const AgedNode *aged = ages_node(matrix->ages, node);
    const AgedRun *run = aged ? ages_run(matrix->ages, aged->times[NODE_INVENTORIED]) : NULL;
    return run ? &run->info : &matrix->run;
}
