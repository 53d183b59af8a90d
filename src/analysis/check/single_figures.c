/* Figures of one GPU: with its host's memory, or by itself. Each GPU is judged by its best NUMA
 * node, against the GPUs of its model. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/check/culprit.h"
#include "base/memory.h"
#include "model/statistics.h"

static const double host_copy_floor = 0.12;
static const double sweep_floor = 0.29;
/* Other tools leave the host's buffer where it falls, and a far NUMA node can cost 40%. */
static const double unbound_floor = 0.6;
enum { SIBLINGS_NEEDED = 3 };

typedef struct {
    const Cluster *cluster;
    const Metric *metric;
    double *best;   /* by endpoint, as a score; NAN if it has no cell */
    double *like;   /* by endpoint; NAN if it has none */
    double *spread; /* by endpoint, of its like */
    double *scratch;
} Figures;

static uint64_t type_key(const void *context, size_t endpoint)
{
    const Cluster *cluster = context;
    uint64_t hash = cluster->type_of[cluster->node_of[endpoint]];
    for (const char *letter = cluster->matrix->endpoints[endpoint].model; *letter; letter++)
        hash = hash * 65599 + (unsigned char)*letter;
    return hash;
}

static uint64_t slot_key(const void *context, size_t endpoint)
{
    const Cluster *cluster = context;
    return (uint64_t)cluster->type_of[cluster->node_of[endpoint]] << 32 |
           cluster->slot_of[endpoint];
}

/* A figure that a third of the GPUs share is a design. The same slot on enough sibling nodes is the
 * closer like, and comes second to overrule. */
static int find_likes(Figures *figures, PartitionKey *key, size_t needed, Error *error)
{
    Partition groups;
    int status = partition_create(&groups, figures->cluster->matrix->endpoint_count, key,
                                  figures->cluster, error);
    for (size_t i = 0; i < groups.count; i++) {
        Group group = partition_group(&groups, i);
        size_t count = 0;
        for (size_t k = 0; k < group.count; k++)
            if (!isnan(figures->best[group.members[k]]))
                figures->scratch[count++] = figures->best[group.members[k]];
        if (count < needed)
            continue;
        double last = (double)(count - 1);
        double like = statistics_quantile(figures->scratch, count, ceil(0.3 * last) / last);
        double spread = count >= 8 ? statistics_spread(figures->scratch, count, like) : 0;
        for (size_t k = 0; k < group.count; k++) {
            figures->like[group.members[k]] = like;
            figures->spread[group.members[k]] = spread;
        }
    }
    partition_free(&groups);
    return status;
}

/* The caller frees `best`, after a failure too. */
static int compare_figures(Figures *figures, const Cluster *cluster, const Metric *metric,
                           Error *error)
{
    size_t count = cluster->matrix->endpoint_count;
    double *values = memory_array(4 * count, sizeof *values, error);
    *figures = (Figures){.cluster = cluster, .metric = metric, .best = values};
    if (!values)
        return -1;
    figures->like = values + count;
    figures->spread = values + 2 * count;
    figures->scratch = values + 3 * count;
    for (size_t i = 0; i < 2 * count; i++)
        values[i] = NAN;
    for (size_t i = 0; i < metric->values.count; i++) {
        const Cell *cell = &metric->values.items[i];
        if (cell->value > 0)
            values[cell->from] = fmax(values[cell->from], survey_score(metric, cell->value));
    }
    if (find_likes(figures, type_key, 2, error) < 0)
        return -1;
    return find_likes(figures, slot_key, SIBLINGS_NEEDED, error);
}

int single_figures_expect(const Cluster *cluster, const Metric *metric, double *expected,
                          Error *error)
{
    Figures figures;
    int status = compare_figures(&figures, cluster, metric, error);
    for (size_t i = 0; i < metric->values.count && status == 0; i++) {
        const Cell *cell = &metric->values.items[i];
        double loss = figures.like[cell->from] - figures.best[cell->from];
        expected[i] = survey_value(metric, survey_score(metric, cell->value) + loss);
        expected[i] = isnan(loss) ? NAN : expected[i];
    }
    free(figures.best);
    return status;
}

static bool is_host_copy(const Metric *metric)
{
    int id = metric_catalogue_find(metric->name);
    return id == METRIC_HOST_TO_DEVICE || id == METRIC_DEVICE_TO_HOST;
}

static Culprit *add_endpoint(const Metric *metric, uint32_t endpoint, Culprits *culprits,
                             Error *error)
{
    Suspect suspect = {UNIT_ENDPOINT, WAY_BOTH, {&endpoint, 1}, {0}};
    Culprit *culprit = culprits_add(culprits, &suspect, error);
    if (culprit) {
        culprit->metric = metric;
        culprit->zones = ZONE_SINGLE;
        culprit->tally = (Tally){.cells = 1, .bad = 1, .typical = {.from = endpoint}};
    }
    return culprit;
}

static int blame_slow(const Figures *figures, Culprits *culprits, size_t *judged, Error *error)
{
    const Cluster *cluster = figures->cluster;
    const Metric *metric = figures->metric;
    bool advisory = metric_rank(metric) == RANK_ADVISORY;
    double floor = cluster->origin == ORIGIN_IMPORT || advisory ? unbound_floor : sweep_floor;
    for (uint32_t i = 0; i < cluster->matrix->endpoint_count; i++) {
        const Endpoint *endpoint = &cluster->matrix->endpoints[i];
        double loss = figures->like[i] - figures->best[i];
        judged[i] += isnan(loss) ? 0 : 1;
        /* What a host endpoint or a shared card reads by itself follows the node's load. */
        if (endpoint->kind == ENDPOINT_HOST || endpoint->shared ||
            !(loss > (is_host_copy(metric) ? host_copy_floor : floor)) ||
            loss < 5 * figures->spread[i])
            continue;
        Culprit *culprit = add_endpoint(metric, i, culprits, error);
        if (!culprit)
            return -1;
        culprit->symptom = metric_lower_is_better(metric) ? SYMPTOM_LATE : SYMPTOM_SLOW;
        culprit->tally.loss = loss;
        culprit->tally.typical.expected = (float)figures->like[i];
        culprit->noise = figures->spread[i];
        if (advisory)
            culprit->remark = "staged and loaded figures vary on healthy machines";

        else if (cluster->origin == ORIGIN_IMPORT && loss < unbound_floor &&
                 metric->shape == SHAPE_NUMA)
            culprit->remark = "the host's buffer may have been on a far NUMA node";
        culprit->severity = culprit->remark ? SEVERITY_NOTE : SEVERITY_FAULT;
    }
    return 0;
}

static int blame_failed(const Metric *metric, Culprits *culprits, Error *error)
{
    for (size_t i = 0; i < metric->failures.count; i++) {
        const Cell *cell = &metric->failures.items[i];
        if (cell->value == CELL_TIME_SLICED)
            continue;
        Culprit *culprit = add_endpoint(metric, cell->from, culprits, error);
        if (!culprit)
            return -1;
        culprit->symptom = cell->value == CELL_CORRUPT ? SYMPTOM_CORRUPT : SYMPTOM_FAILED;
        culprit->tally.typical.status = (uint8_t)cell->value;
    }
    return 0;
}

int blame_single_figures(const Cluster *cluster, Culprits *culprits, size_t *judged, Error *error)
{
    int status = 0;
    for (size_t i = 0; i < cluster->matrix->metric_count && status == 0; i++) {
        const Metric *metric = cluster->matrix->metrics[i];
        if (metric->shape == SHAPE_PAIR)
            continue;
        Figures figures = {0};
        if (blame_failed(metric, culprits, error) < 0 ||
            (strcmp(metric->unit, "%") != 0 &&
             (compare_figures(&figures, cluster, metric, error) < 0 ||
              blame_slow(&figures, culprits, judged, error) < 0)))
            status = -1;
        free(figures.best);
    }
    return status;
}
