#include "analysis/check/cluster.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static Origin origin_of(const RunInfo *run)
{
    if (!run->source[0])
        return ORIGIN_BARE;
    return strcmp(run->source, "sweep") == 0 ? ORIGIN_SWEEP : ORIGIN_IMPORT;
}

int cluster_create(Cluster *cluster, const Result *result, Error *error)
{
    const Matrix *matrix = &result->matrix;
    *cluster = (Cluster){result,
                         matrix,
                         origin_of(&matrix->run),
                         memory_array(matrix->endpoint_count, sizeof(uint32_t), error),
                         memory_array(matrix->endpoint_count, sizeof(uint32_t), error),
                         memory_array(matrix->node_count, sizeof(uint32_t), error),
                         memory_array(matrix->node_count, sizeof(uint32_t), error)};
    if (!cluster->node_of || !cluster->slot_of || !cluster->type_of || !cluster->type_sizes)
        return -1;
    for (size_t i = 0; i < matrix->endpoint_count; i++) {
        cluster->node_of[i] = matrix->endpoints[i].node_id;
        cluster->slot_of[i] = (uint16_t)matrix->endpoints[i].index;
    }
    return cluster_find_types(cluster, error);
}

void cluster_free(Cluster *cluster)
{
    free(cluster->node_of);
    free(cluster->slot_of);
    free(cluster->type_of);
    free(cluster->type_sizes);
    *cluster = (Cluster){0};
}

int metric_rank(const Metric *metric)
{
    if (metric->advisory || strstr(metric->name, "staged"))
        return RANK_ADVISORY;
    if (metric_lower_is_better(metric))
        return RANK_TIME;
    if (strstr(metric->name, "bidirectional"))
        return RANK_BIDIRECTIONAL;
    return strcmp(metric->name, "bandwidth") == 0 ? RANK_MAIN : RANK_RATE;
}

const Metric *cluster_main_metric(const Cluster *cluster)
{
    const Metric *best = NULL;
    for (size_t i = 0; i < cluster->matrix->metric_count; i++) {
        const Metric *metric = cluster->matrix->metrics[i];
        if (metric->shape == SHAPE_PAIR && metric->values.count > 0 &&
            strcmp(metric->unit, "pass") != 0 && (!best || metric_rank(metric) < metric_rank(best)))
            best = metric;
    }
    return best;
}

const Metric *cluster_latency(const Cluster *cluster)
{
    const Metric *latency = matrix_metric(cluster->matrix, metric_catalogue[METRIC_LATENCY].name);
    return latency && latency->shape == SHAPE_PAIR && latency->values.count > 0 ? latency : NULL;
}
