#include "sweep/estimate.h"

#include <math.h>

#include "base/text.h"
#include "format/result/matrix_json.h"

/* Nominal costs in seconds, fitted as those in model/sweep/transport.c are. */
typedef struct {
    double start;
    double start_of_rank; /* a node's ranks create their contexts one after the other */
    double solo_task;
    double solo_probe;   /* with one NUMA node */
    double loaded_probe; /* for each rank of a node */
    double group_start, group_start_of_rank;
    double collective;
} DeviceCosts;

static const DeviceCosts device_costs[] = {
    [ENDPOINT_GPU] = {0.25, 0.21, 0.02, 0.019, 0.065, 0.93, 0.056, 0.45},
    [ENDPOINT_HOST] = {0.3, 0.02, 0.02, 0.019, 0.05, 0, 0.005, 0.4},
};
static const double default_pair_probes = 3;
/* Of one NVLink domain: those that join its nodes, and those of each NIC with its neighbours. */
static const double domain_trial_rounds = 2, nic_rounds = 3;
/* The coordinator's orders, reports and matrix, and the files at the end. */
static const double seconds_to_record_a_cell = 2.8e-6;

typedef struct {
    ProbeSet probes;
    ScheduleOptions options;
} Method;

/* Between nodes, what an earlier sweep of them found to be there; else the best that there could
 * be. */
static Transport likely_transport(const Matrix *matrix, PathScope scope)
{
    for (size_t i = 0; scope != WITHIN_NODE && i < matrix->class_count; i++)
        if (path_scope(matrix->classes[i].path) == scope && matrix->classes[i].transport)
            return matrix->classes[i].transport;
    Transport own = transport_choose(matrix_device(matrix), scope, OWNS_PORTS, 0);
    bool has_ports = matrix->endpoint_count > 0 && matrix->endpoints[0].nic[0];
    return transport_choose(matrix_device(matrix), scope, 0, has_ports ? 0 : 1U << own);
}

void estimate_transports(const Matrix *matrix, Transport wanted, ScheduleOptions *options)
{
    bool applies = transport_serves(wanted, matrix_device(matrix));
    for (PathScope scope = 0; scope < PATH_SCOPE_COUNT; scope++)
        options->transports[scope] =
            applies && transport_reaches(wanted, scope) ? wanted : likely_transport(matrix, scope);
}

/* Whether it has several nodes, and all pairs between them go over NVLink by these transports. */
static bool is_one_domain(const Result *cluster, const Transport transports[PATH_SCOPE_COUNT])
{
    bool one = cluster->matrix.node_count > 1 &&
               transport_has(transports[WITHIN_NVLINK_DOMAIN], CAN_MAP_PEER);
    for (uint32_t i = 0; one && i < cluster->matrix.endpoint_count; i++)
        one = gpus_share_domain(result_gpu(cluster, 0), result_gpu(cluster, i));
    return one;
}

static bool find_earlier_method(const Matrix *matrix, Method *method)
{
    Error unused;
    int wanted = text_find(transport_names, TRANSPORT_COUNT, matrix->run.transport);
    estimate_transports(matrix, wanted < 0 ? TRANSPORT_UNKNOWN : (Transport)wanted,
                        &method->options);
    return probes_parse(matrix->run.probes, &method->probes, &unused) == 0;
}

static unsigned probe_count(const Matrix *matrix, ProbeSet probes, Phase phase, bool same_node)
{
    return (unsigned)__builtin_popcountll(probes_for_task(probes, phase, matrix_device(matrix),
                                                          same_node ? WITHIN_NODE : OVER_NETWORK));
}

static size_t most_endpoints_on_a_node(const Matrix *matrix)
{
    size_t most = 0;
    for (size_t i = 0; i < matrix->node_count; i++)
        if (matrix->nodes[i].endpoint_count > most)
            most = matrix->nodes[i].endpoint_count;
    return most;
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
    return (uint64_t)(probe_count(matrix, probes, PHASE_NODE, true) > 0) +
           (probe_count(matrix, probes, PHASE_BISECTION, matrix->node_count == 1) > 0);
}

/* One for each kind of group that the cluster has. The leaves are known only from its pairs. */
static uint64_t group_rounds(const Result *cluster, ProbeSet probes)
{
    enum { NODES_ON_A_LEAF = 32 };
    const Matrix *matrix = &cluster->matrix;
    const Gpu *first = matrix->endpoint_count ? result_gpu(cluster, 0) : NULL;
    const Gpu *last = first ? result_gpu(cluster, (uint32_t)matrix->endpoint_count - 1) : NULL;
    bool domains = last && gpu_domain(first) && !gpus_share_domain(first, last);
    bool leaves = matrix->node_count > NODES_ON_A_LEAF;
    for (size_t i = 0; i < matrix->group_count; i++)
        leaves |= matrix->groups[i].kind == GROUP_LEAF;
    uint64_t wide = (uint64_t)domains + leaves + (matrix->node_count > 1);
    return (most_endpoints_on_a_node(matrix) > 1) + (probes_between_nodes(probes) ? wide : 0);
}

static double pair_seconds(const Matrix *matrix, const Method *method, PathScope scope)
{
    Transport transport = method->options.transports[scope];
    bool maps = scope == WITHIN_NODE || transport_has(transport, CAN_MAP_PEER);
    ProbeSet probes = probes_for_task(method->probes, PHASE_PAIR, matrix_device(matrix),
                                      maps ? scope : OVER_NETWORK);
    return transport_table[transport].pair_seconds * fmax(1, __builtin_popcountll(probes)) /
           default_pair_probes;
}

static double nominal_pace(const Result *cluster, const Method *method, RoundKind kind)
{
    const Matrix *matrix = &cluster->matrix;
    const DeviceCosts *costs = &device_costs[matrix_device(matrix)];
    ProbeSet probes = method->probes;
    if (kind == ROUND_SOLO)
        return costs->solo_task + costs->solo_probe *
                                      probe_count(matrix, probes, PHASE_SOLO, true) *
                                      (double)most_numa_nodes(cluster);
    if (kind == ROUND_GROUP)
        return costs->group_start +
               costs->group_start_of_rank * (double)most_endpoints_on_a_node(matrix) +
               costs->collective * probe_count(matrix, probes, PHASE_GROUP, true);
    if (kind == ROUND_LOADED) {
        unsigned count = probe_count(matrix, probes, PHASE_NODE, true) +
                         probe_count(matrix, probes, PHASE_BISECTION, matrix->node_count == 1);
        return costs->loaded_probe * (double)most_endpoints_on_a_node(matrix) * fmax(1, count) /
               fmax(1, (double)loaded_rounds(matrix, probes));
    }
    if (kind == ROUND_LOCAL)
        return pair_seconds(matrix, method, WITHIN_NODE);
    /* A round lasts as long as its slowest pair. */
    return fmax(result_has_domain(cluster) ? pair_seconds(matrix, method, WITHIN_NVLINK_DOMAIN) : 0,
                is_one_domain(cluster, method->options.transports)
                    ? 0
                    : pair_seconds(matrix, method, OVER_NETWORK));
}

size_t estimate_solo_rounds(const Matrix *matrix, ProbeSet probes)
{
    return probe_count(matrix, probes, PHASE_SOLO, true) ? most_endpoints_on_a_node(matrix) : 0;
}

static unsigned long long pair_metrics(const Matrix *matrix, ProbeSet probes)
{
    ProbeSet of_pairs = probes_for_task(probes, PHASE_PAIR, matrix_device(matrix), OVER_NETWORK);
    return (unsigned)__builtin_popcountll(probes_metrics(of_pairs));
}

int estimate_check_size(const Matrix *matrix, ScheduleSize size, ProbeSet probes, Error *error)
{
    unsigned long long cells = 2 * size.pairs;
    unsigned long long metrics = pair_metrics(matrix, probes);
    if (cells <= CELL_LIMIT && cells * (metrics + 1) <= MATRIX_TOTAL_CELL_LIMIT)
        return 0;
    return error_set(
        error,
        "%zu GPUs give %.1f million values for each of %llu metrics, more than a result holds "
        "(%.1f million a metric, %.1f million in all); sample them with --quick",
        matrix->endpoint_count, (double)cells / 1e6, metrics, CELL_LIMIT / 1e6,
        MATRIX_TOTAL_CELL_LIMIT / 1e6);
}

Forecast estimate_sweep(const Result *cluster, const ScheduleOptions *options, ScheduleSize size,
                        ProbeSet probes)
{
    const Matrix *matrix = &cluster->matrix;
    const RoundTime *earlier = matrix->run.times;
    Forecast forecast = {.pairs = size.pairs};
    RoundTime *times = forecast.times;
    times[ROUND_SOLO].rounds = estimate_solo_rounds(matrix, probes);
    if (probe_count(matrix, probes, PHASE_PAIR, true))
        times[ROUND_LOCAL].rounds = size.rounds - size.network_rounds;
    bool one_domain = is_one_domain(cluster, options->transports);
    if (probe_count(matrix, probes, PHASE_PAIR, one_domain))
        times[ROUND_NETWORK].rounds = size.network_rounds;
    /* What was slow before is taken to be slow again. */
    times[ROUND_RETEST].rounds = earlier[ROUND_RETEST].rounds;
    times[ROUND_LOADED].rounds = loaded_rounds(matrix, probes);
    if (probe_count(matrix, probes, PHASE_GROUP, true))
        times[ROUND_GROUP].rounds = group_rounds(cluster, probes);

    const Method method = {probes, *options};
    Method earlier_method;
    bool timed = find_earlier_method(matrix, &earlier_method);
    const DeviceCosts *costs = &device_costs[matrix_device(matrix)];
    forecast.start_seconds =
        costs->start + costs->start_of_rank * (double)most_endpoints_on_a_node(matrix);
    forecast.other_seconds =
        forecast.start_seconds +
        seconds_to_record_a_cell * (double)(2 * size.pairs * pair_metrics(matrix, probes));
    if (one_domain)
        forecast.other_seconds +=
            domain_trial_rounds *
                transport_table[options->transports[WITHIN_NVLINK_DOMAIN]].pair_seconds +
            nic_rounds * transport_table[options->transports[OVER_NETWORK]].pair_seconds;
    forecast.seconds = forecast.other_seconds;
    for (RoundKind kind = 0; kind < ROUND_KIND_COUNT; kind++) {
        double pace = nominal_pace(cluster, &method, kind);
        forecast.measured[kind] = timed && earlier[kind].rounds > 0;
        if (forecast.measured[kind])
            pace *= earlier[kind].seconds / (double)earlier[kind].rounds /
                    nominal_pace(cluster, &earlier_method, kind);
        times[kind].seconds = pace * (double)times[kind].rounds;
        forecast.seconds += times[kind].seconds;
    }
    (void)estimate_check_size(matrix, size, probes, &forecast.refusal);
    return forecast;
}
