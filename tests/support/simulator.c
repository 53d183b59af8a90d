#include "support/simulator.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "schedule/schedule.h"
#include "support/simulated_hardware.h"

const char *const sim_design_names[SIM_DESIGN_COUNT] = {"switch",    "mesh", "bridge",
                                                        "cube-mesh", "pcie", "no-peer"};
const char *const sim_rails_names[SIM_RAILS_COUNT] = {"none", "joined", "separate"};
const char *const sim_fault_names[SIM_FAULT_KIND_COUNT] = {
    "gpu",      "gpu-within",    "sender",        "receiver",        "nic",
    "node",     "node-all-over", "link",          "direction",       "node-pair",
    "uplink",   "lost-nvlink",   "swapped-rails", "late-gpu",        "late-node",
    "dead-gpu", "corrupt-gpu",   "corrupt-link",  "unreachable-node"};

typedef struct {
    Simulation simulation;
    Result *result;
    uint64_t random;
    SimPlace *places; /* by endpoint */
    int *leaves;      /* by node */
    Metric *bandwidth;
    Metric *bidirectional;
    Metric *latency;
} Sweep;

/* One direction of a pair as it really is. */
typedef struct {
    SimPath path;
    CellStatus status;
} Transfer;

Simulation simulation_completed(const Simulation *simulation)
{
    Simulation full = *simulation;
    full.gpus = full.gpus ? full.gpus : 8;
    full.gpus_per_nic = full.gpus_per_nic ? full.gpus_per_nic : 1;
    full.other_nic_share = full.other_nic_share > 0 ? full.other_nic_share : 1;
    full.tiers = full.tiers ? full.tiers : 1;
    full.leaf_nodes = full.leaf_nodes ? full.leaf_nodes : 4;
    full.pod_leaves = full.pod_leaves ? full.pod_leaves : 2;
    return full;
}

/* A seeded permutation of [0, count): an invertible mix, repeated until it lands in range. */
static int permuted(uint64_t seed, int count, int position)
{
    unsigned bits = 2;
    while (1 << bits < count)
        bits++;
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    uint64_t value = (uint64_t)position;
    do {
        for (uint64_t step = 0; step < 3; step++) {
            uint64_t key = random_mix(seed * 3 + step + 1);
            value = (value * (key | 1) + (key >> 32)) & mask;
            value ^= value >> (bits / 2);
        }
    } while (value >= (uint64_t)count);
    return (int)value;
}

int simulation_leaf(const Simulation *simulation, int node)
{
    if (simulation->shuffled_nodes)
        node = permuted(simulation->seed, simulation->nodes, node);
    return simulation->tiers > 1 ? node / simulation->leaf_nodes : 0;
}

static int pod_of_leaf(const Simulation *simulation, int leaf)
{
    return simulation->tiers > 2 ? leaf / simulation->pod_leaves : 0;
}

int simulation_pod(const Simulation *simulation, int node)
{
    return pod_of_leaf(simulation, simulation_leaf(simulation, node));
}

SimDesign simulation_design(const Simulation *simulation, int node)
{
    bool other = node >= simulation->nodes - simulation->other_nodes;
    return other ? simulation->other_design : simulation->design;
}

void simulation_node_name(int node, char name[NAME_SIZE])
{
    text_format(name, NAME_SIZE, "n%d", node + 1);
}

static bool is_at(SimPlace place, int node, int gpu)
{
    return place.node == node && place.gpu == gpu;
}

/* The rail that a GPU's NIC is really plugged into. */
static int rail_of(const Simulation *simulation, SimPlace place)
{
    int rail = place.gpu / simulation->gpus_per_nic;
    for (size_t i = 0; i < simulation->fault_count; i++) {
        const SimFault *fault = &simulation->faults[i];
        int one = fault->gpu / simulation->gpus_per_nic;
        int other = fault->other_gpu / simulation->gpus_per_nic;
        if (fault->kind == SIM_SWAPPED_RAILS && fault->node == place.node)
            rail = rail == one ? other : rail == other ? one : rail;
    }
    return rail;
}

static bool touches(const Sweep *sweep, const SimFault *fault, SimPlace a, SimPlace b)
{
    int per_nic = sweep->simulation.gpus_per_nic;
    bool network = a.node != b.node;
    bool sends = is_at(a, fault->node, fault->gpu);
    bool receives = is_at(b, fault->node, fault->gpu);
    bool forth = sends && is_at(b, fault->other_node, fault->other_gpu);
    switch (fault->kind) {
    case SIM_SLOW_GPU:
    case SIM_LATE_GPU:
    case SIM_DEAD_GPU:
    case SIM_CORRUPT_GPU:
        return sends || receives;
    case SIM_SLOW_GPU_WITHIN_NODE:
    case SIM_LOST_NVLINK:
        return !network && (sends || receives);
    case SIM_SLOW_SENDER:
        return sends;
    case SIM_SLOW_RECEIVER:
        return receives;
    case SIM_SLOW_NIC:
        return network && ((a.node == fault->node && a.gpu / per_nic == fault->gpu / per_nic) ||
                           (b.node == fault->node && b.gpu / per_nic == fault->gpu / per_nic));
    case SIM_SLOW_NODE:
    case SIM_LATE_NODE:
    case SIM_UNREACHABLE_NODE:
        return network && (a.node == fault->node || b.node == fault->node);
    case SIM_SLOW_NODE_ALL_OVER:
        return a.node == fault->node || b.node == fault->node;
    case SIM_SLOW_LINK:
    case SIM_CORRUPT_LINK:
        return forth || (receives && is_at(a, fault->other_node, fault->other_gpu));
    case SIM_SLOW_DIRECTION:
        return forth;
    case SIM_SLOW_NODE_PAIR:
        return (a.node == fault->node && b.node == fault->other_node) ||
               (b.node == fault->node && a.node == fault->other_node);
    case SIM_SLOW_UPLINK:
        return (sweep->leaves[a.node] == sweep->leaves[fault->node]) !=
               (sweep->leaves[b.node] == sweep->leaves[fault->node]);
    default:
        return false;
    }
}

static Transfer healthy_transfer(const Sweep *sweep, SimPlace a, SimPlace b)
{
    const Simulation *simulation = &sweep->simulation;
    if (a.node == b.node)
        return (Transfer){simulated_path_within(simulation, a, b), CELL_OK};
    int a_leaf = sweep->leaves[a.node];
    int b_leaf = sweep->leaves[b.node];
    int tier =
        (a_leaf != b_leaf) + (pod_of_leaf(simulation, a_leaf) != pod_of_leaf(simulation, b_leaf));
    bool same_rail = rail_of(simulation, a) == rail_of(simulation, b);
    bool cut = simulation->rails == SIM_SEPARATE_RAILS && !same_rail;
    return (Transfer){simulated_path_between(simulation, a, b, tier, same_rail),
                      cut ? CELL_UNREACHABLE : CELL_OK};
}

static Transfer transfer_between(const Sweep *sweep, SimPlace a, SimPlace b)
{
    Transfer transfer = healthy_transfer(sweep, a, b);
    double share = 1;
    for (size_t i = 0; i < sweep->simulation.fault_count; i++) {
        const SimFault *fault = &sweep->simulation.faults[i];
        if (!touches(sweep, fault, a, b))
            continue;
        double left = 1 - fault->loss;
        if (fault->kind == SIM_LOST_NVLINK)
            left = --transfer.path.class.nvlinks / 18.0;
        if (fault->kind == SIM_DEAD_GPU)
            transfer.status = CELL_TIMEOUT;
        else if (fault->kind == SIM_CORRUPT_GPU || fault->kind == SIM_CORRUPT_LINK)
            transfer.status = CELL_CORRUPT;
        else if (fault->kind == SIM_UNREACHABLE_NODE)
            transfer.status = CELL_UNREACHABLE;
        else if (fault->kind == SIM_LATE_GPU || fault->kind == SIM_LATE_NODE)
            transfer.path.latency /= left;
        else
            share = sweep->simulation.bottlenecks ? fmin(share, left) : share * left;
    }
    transfer.path.bandwidth *= share;
    return transfer;
}

static double noisy(Sweep *sweep, double value, double scale)
{
    double radius = sqrt(-2 * log(1 - random_unit(&sweep->random)));
    double normal = radius * cos(2 * M_PI * random_unit(&sweep->random));
    return value * exp(normal * sweep->simulation.noise * scale);
}

static int record(Sweep *sweep, Metric *metric, Cell cell, CellStatus status, Error *error)
{
    if (!metric)
        return 0;
    if (status != CELL_OK)
        return cells_add(&metric->failures, cell.from, cell.to, status, error);
    double value = noisy(sweep, cell.value, metric == sweep->latency ? 2 : 1);
    return cells_add(&metric->values, cell.from, cell.to, value, error);
}

static int measure_direction(Sweep *sweep, uint32_t from, uint32_t to, Error *error)
{
    SimPlace a = sweep->places[from];
    SimPlace b = sweep->places[to];
    Transfer forth = transfer_between(sweep, a, b);
    Cell cell = {from, to, forth.path.bandwidth};
    if (sweep->simulation.oversubscribed && sweep->leaves[a.node] != sweep->leaves[b.node] &&
        forth.status == CELL_OK && random_below(&sweep->random, 3) == 0) {
        if (cells_add(&sweep->bandwidth->alone, from, to, noisy(sweep, cell.value, 1), error) < 0)
            return -1;
        cell.value *= 0.4 + 0.4 * random_unit(&sweep->random);
    }
    if (record(sweep, sweep->bandwidth, cell, forth.status, error) < 0)
        return -1;
    if (sweep->bidirectional) {
        cell.value = 0.97 * (forth.path.bandwidth + transfer_between(sweep, b, a).path.bandwidth);
        if (record(sweep, sweep->bidirectional, cell, forth.status, error) < 0 ||
            record(sweep, sweep->latency, (Cell){from, to, forth.path.latency}, forth.status,
                   error) < 0)
            return -1;
    }
    if (!sweep->simulation.classes)
        return 0;
    return matrix_set_class(&sweep->result->matrix, from, to, forth.path.class, error);
}

static int measure_all(Sweep *sweep, Error *error)
{
    const Simulation *simulation = &sweep->simulation;
    uint32_t count = (uint32_t)sweep->result->matrix.endpoint_count;
    for (uint32_t from = 0; from < count; from++)
        for (uint32_t to = 0; to < count; to++) {
            SimPlace a = sweep->places[from];
            SimPlace b = sweep->places[to];
            bool planned = simulation->rails != SIM_SEPARATE_RAILS || a.node == b.node ||
                           a.gpu / simulation->gpus_per_nic == b.gpu / simulation->gpus_per_nic;
            if (from != to && planned && measure_direction(sweep, from, to, error) < 0)
                return -1;
        }
    return 0;
}

static int measure_sample(Sweep *sweep, Error *error)
{
    ScheduleOptions options = {.quick = true,
                               .same_rail = sweep->simulation.rails == SIM_SEPARATE_RAILS};
    Schedule *schedule = schedule_create(sweep->result, &options, error);
    int status = schedule ? 0 : -1;
    for (Round round; status == 0 && schedule_next(schedule, &round);)
        for (const Pair *pair = round.pairs; pair < round.pairs + round.count; pair++)
            if (measure_direction(sweep, pair->a, pair->b, error) < 0 ||
                measure_direction(sweep, pair->b, pair->a, error) < 0)
                status = -1;
    schedule_destroy(schedule);
    return status;
}

static int measure_host(Sweep *sweep, MetricId id, Error *error)
{
    const Simulation *simulation = &sweep->simulation;
    Metric *metric = matrix_add_metric(&sweep->result->matrix, &metric_catalogue[id], error);
    if (!metric)
        return -1;
    for (uint32_t i = 0; i < sweep->result->matrix.endpoint_count; i++) {
        SimPlace place = sweep->places[i];
        double rate = simulation_design(simulation, place.node) == SIM_SWITCH ? 55 : 26;
        for (int numa = 0; numa <= simulated_socket(simulation, simulation->gpus - 1); numa++) {
            double share = numa == simulated_socket(simulation, place.gpu) ? 1 : 0.8;
            if (record(sweep, metric, (Cell){i, (uint32_t)numa, rate * share}, CELL_OK, error) < 0)
                return -1;
        }
    }
    return 0;
}

static int add_endpoint(Sweep *sweep, SimPlace place, Error *error)
{
    char name[NAME_SIZE];
    simulation_node_name(place.node, name);
    Endpoint *endpoint = matrix_add_endpoint(&sweep->result->matrix, name, place.gpu, error);
    if (!endpoint)
        return -1;
    endpoint->rail = place.gpu / sweep->simulation.gpus_per_nic;
    text_format(endpoint->nic, sizeof endpoint->nic, "mlx5_%d", endpoint->rail);
    const Gpu *gpu = inventory_gpu_of(result_inventory(sweep->result, name), endpoint);
    if (gpu && sweep->simulation.inventories) {
        TEXT_COPY(endpoint->pci, gpu->pci);
        TEXT_COPY(endpoint->uuid, gpu->uuid);
        TEXT_COPY(endpoint->model, gpu->model);
        TEXT_COPY(endpoint->cpus, gpu->cpus);
        endpoint->numa = gpu->numa;
    }
    return 0;
}

/* A quick plan needs the inventories and the rails, even if the result is to be bare. */
static int build_cluster(Sweep *sweep, Error *error)
{
    const Simulation *simulation = &sweep->simulation;
    for (int node = 0; node < simulation->nodes; node++) {
        sweep->leaves[node] = simulation_leaf(simulation, node);
        if (!simulation->inventories && !simulation->quick)
            continue;
        Inventory *inventory = simulated_inventory(simulation, node, error);
        if (!inventory || result_add_inventory(sweep->result, inventory, error) < 0)
            return -1;
    }
    int count = simulation->nodes * simulation->gpus;
    for (int i = 0; i < count; i++) {
        int at = simulation->shuffled_endpoints ? permuted(simulation->seed + 1, count, i) : i;
        sweep->places[i] = (SimPlace){at / simulation->gpus, at % simulation->gpus};
        if (add_endpoint(sweep, sweep->places[i], error) < 0)
            return -1;
    }
    return matrix_finish(&sweep->result->matrix, error);
}

static void keep_what_was_asked_for(const Simulation *simulation, Result *result)
{
    Matrix *matrix = &result->matrix;
    while (!simulation->inventories && result->inventory_count > 0)
        inventory_destroy(result->inventories[--result->inventory_count]);
    if (simulation->classes || simulation->inventories) {
        TEXT_COPY(matrix->run.source, "simulator");
        TEXT_COPY(matrix->run.plan, simulation->quick ? "quick" : "full");
        matrix->run.rails = simulation->rails == SIM_SEPARATE_RAILS ? RAILS_SEPARATE : RAILS_JOINED;
        return;
    }
    for (size_t i = 0; i < matrix->endpoint_count; i++) {
        matrix->endpoints[i].rail = UNKNOWN;
        matrix->endpoints[i].nic[0] = '\0';
    }
}

static int run_sweep(Sweep *sweep, Error *error)
{
    const Simulation *simulation = &sweep->simulation;
    Matrix *matrix = &sweep->result->matrix;
    Metric **metrics[] = {&sweep->bandwidth, &sweep->bidirectional, &sweep->latency};
    const MetricId ids[] = {METRIC_BANDWIDTH, METRIC_BANDWIDTH_BIDIRECTIONAL, METRIC_LATENCY};
    for (size_t i = 0; i < (simulation->bandwidth_only ? 1 : COUNT_OF(ids)); i++)
        if (!(*metrics[i] = matrix_add_metric(matrix, &metric_catalogue[ids[i]], error)))
            return -1;
    if (build_cluster(sweep, error) < 0 ||
        (simulation->quick ? measure_sample(sweep, error) : measure_all(sweep, error)) < 0)
        return -1;
    if (simulation->inventories && !simulation->bandwidth_only &&
        (measure_host(sweep, METRIC_HOST_TO_DEVICE, error) < 0 ||
         measure_host(sweep, METRIC_DEVICE_TO_HOST, error) < 0))
        return -1;
    keep_what_was_asked_for(simulation, sweep->result);
    return matrix_finish(matrix, error);
}

int simulate(const Simulation *simulation, Result *result, Error *error)
{
    Sweep sweep = {.simulation = simulation_completed(simulation),
                   .result = result,
                   .random = random_mix(simulation->seed)};
    size_t nodes = (size_t)simulation->nodes;
    sweep.leaves = memory_array(nodes, sizeof *sweep.leaves, error);
    sweep.places = memory_array(nodes * (size_t)sweep.simulation.gpus, sizeof *sweep.places, error);
    int status = sweep.leaves && sweep.places ? run_sweep(&sweep, error) : -1;
    free(sweep.leaves);
    free(sweep.places);
    return status;
}
