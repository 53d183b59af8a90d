#include "sweep/forecast.h"

#include <math.h>

#include "format/matrix_json.h"

/* Nominal costs in seconds; docs/performance.md says where they were measured. A probe spends a
 * time rather than moving a size, so its cost depends little on the link. */
typedef struct {
    double start;
    double round;                   /* orders, reports and a visit's set-up */
    double probe[ROUND_KIND_COUNT]; /* in one round; a solo one for each NUMA node */
} Costs;

static const Costs nominal_costs[] = {
    [ENDPOINT_GPU] = {1.5, 0.002, {0.005, 0.004, 0.004, 0, 0.02}},
    [ENDPOINT_HOST] = {0.5, 0.002, {0.005, 0.004, 0.004, 0, 0.02}},
};
static const double seconds_to_record_a_cell = 2e-6;

static unsigned probe_count(const Matrix *matrix, ProbeSet probes, VisitKind kind, bool same_node)
{
    return (unsigned)__builtin_popcountll(
        probes_for_visit(probes, kind, matrix_device(matrix), same_node));
}

static size_t most_numa_nodes(const Result *cluster)
{
    size_t most = 1;
    for (size_t n = 0; n < cluster->inventory_count; n++) {
        size_t with_cpus = 0;
        for (size_t i = 0; i < cluster->inventories[n]->numa_count; i++)
            with_cpus += cluster->inventories[n]->numa_nodes[i].cpus[0] != '\0';
        most = with_cpus > most ? with_cpus : most;
    }
    return most;
}

static uint64_t loaded_rounds(const Matrix *matrix, ProbeSet probes)
{
    return (uint64_t)(probe_count(matrix, probes, VISIT_NODE, true) > 0) +
           (probe_count(matrix, probes, VISIT_BISECTION, matrix->node_count == 1) > 0);
}

static double nominal_pace(const Result *cluster, ProbeSet probes, RoundKind kind)
{
    const Matrix *matrix = &cluster->matrix;
    const Costs *costs = &nominal_costs[matrix_device(matrix)];
    double count = probe_count(matrix, probes, VISIT_PAIR, kind == ROUND_LOCAL);
    if (kind == ROUND_SOLO)
        count = probe_count(matrix, probes, VISIT_SOLO, true) * (double)most_numa_nodes(cluster);
    if (kind == ROUND_LOADED)
        count = (probe_count(matrix, probes, VISIT_NODE, true) +
                 probe_count(matrix, probes, VISIT_BISECTION, matrix->node_count == 1)) /
                fmax(1, (double)loaded_rounds(matrix, probes));
    return costs->round + count * costs->probe[kind];
}

size_t forecast_solo_rounds(const Matrix *matrix, ProbeSet probes)
{
    size_t rounds = 0;
    for (size_t i = 0; i < matrix->node_count; i++)
        if (matrix->nodes[i].endpoint_count > rounds)
            rounds = matrix->nodes[i].endpoint_count;
    return probe_count(matrix, probes, VISIT_SOLO, true) ? rounds : 0;
}

static unsigned long long pair_metrics(const Matrix *matrix, ProbeSet probes)
{
    ProbeSet of_pairs = probes_for_visit(probes, VISIT_PAIR, matrix_device(matrix), false);
    return (unsigned)__builtin_popcountll(probes_metrics(of_pairs));
}

int forecast_check_size(const Matrix *matrix, ScheduleSize size, ProbeSet probes, Error *error)
{
    unsigned long long cells = 2 * size.pairs;
    unsigned long long metrics = pair_metrics(matrix, probes);
    if (cells <= CELL_LIMIT && cells * (metrics + 1) <= MATRIX_TOTAL_CELL_LIMIT)
        return 0;
    return error_set(
        error,
        "%zu endpoints give %llu cells for each of %llu metrics, more than a result holds "
        "(%d a metric, %d in all); sample them with --quick",
        matrix->endpoint_count, cells, metrics, CELL_LIMIT, MATRIX_TOTAL_CELL_LIMIT);
}

Forecast forecast_sweep(const Result *cluster, ScheduleSize size, ProbeSet probes)
{
    const Matrix *matrix = &cluster->matrix;
    const RoundTime *earlier = matrix->run.times;
    Forecast forecast = {.pairs = size.pairs};
    RoundTime *times = forecast.times;
    times[ROUND_SOLO].rounds = forecast_solo_rounds(matrix, probes);
    if (probe_count(matrix, probes, VISIT_PAIR, true))
        times[ROUND_LOCAL].rounds = size.rounds - size.network_rounds;
    if (probe_count(matrix, probes, VISIT_PAIR, false))
        times[ROUND_NETWORK].rounds = size.network_rounds;
    /* What was slow before is taken to be slow again. */
    times[ROUND_RETEST].rounds = earlier[ROUND_RETEST].rounds;
    times[ROUND_LOADED].rounds = loaded_rounds(matrix, probes);

    ProbeSet earlier_probes;
    Error unused;
    bool timed = probes_parse(matrix->run.probes, &earlier_probes, &unused) == 0;
    forecast.other_seconds =
        nominal_costs[matrix_device(matrix)].start +
        seconds_to_record_a_cell * (double)(2 * size.pairs * pair_metrics(matrix, probes));
    forecast.seconds = forecast.other_seconds;
    for (RoundKind kind = 0; kind < ROUND_KIND_COUNT; kind++) {
        double pace = nominal_pace(cluster, probes, kind);
        forecast.measured[kind] = timed && earlier[kind].rounds > 0;
        if (forecast.measured[kind])
            pace *= earlier[kind].seconds / (double)earlier[kind].rounds /
                    nominal_pace(cluster, earlier_probes, kind);
        times[kind].seconds = pace * (double)times[kind].rounds;
        forecast.seconds += times[kind].seconds;
    }
    (void)forecast_check_size(matrix, size, probes, &forecast.refusal);
    return forecast;
}
