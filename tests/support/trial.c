#include "support/trial.h"

#include "analysis/check.h"
#include "base/memory.h"
#include "base/random.h"

static int below(uint64_t *random, int bound)
{
    return (int)random_below(random, (uint64_t)bound);
}

static double between(uint64_t *random, double low, double high)
{
    return low + (high - low) * random_unit(random);
}

/* Every switch has a sibling of its size. What a lone node or a part-filled pod reads can't be told
 * from a fault by any figure. */
static void draw_fabric(uint64_t *random, Simulation *simulation)
{
    int nodes = simulation->nodes;
    simulation->tiers = 1 + below(random, nodes >= 8 ? 3 : nodes >= 4 ? 2 : 1);
    simulation->leaf_nodes = nodes;
    for (int tier = 1; tier < simulation->tiers; tier++)
        simulation->leaf_nodes /= 2;
    while (simulation->leaf_nodes > 2 && simulation->tiers > 1 && below(random, 2))
        simulation->leaf_nodes /= 2;
    int leaves = nodes / simulation->leaf_nodes;
    simulation->pod_leaves = leaves >= 8 && below(random, 2) ? leaves / 4 : leaves / 2;
    simulation->tier_cost = below(random, 4) ? between(random, 0.03, 0.35) : 0;
    simulation->rails = (SimRails)below(random, SIM_RAILS_COUNT);
    simulation->rail_cost = between(random, 0.03, 0.25);
    simulation->shuffled_nodes = !simulation->quick && below(random, 3) == 0;
}

static bool is_taken(const Simulation *simulation, int node, bool whole_leaf)
{
    for (const SimFault *fault = simulation->faults;
         fault < simulation->faults + simulation->fault_count; fault++)
        for (int end = 0; end < 2; end++) {
            int other = end ? fault->other_node : fault->node;
            if (other == node ||
                ((whole_leaf || fault->kind == SIM_SLOW_UPLINK) &&
                 simulation_leaf(simulation, other) == simulation_leaf(simulation, node)))
                return true;
        }
    return false;
}

/* A culprit needs sound partners to stand out: at most a quarter of the nodes are slow as a whole.
 */
static bool is_decidable(const Simulation *simulation, const SimFault *fault)
{
    int whole = 0;
    for (size_t i = 0; i < simulation->fault_count; i++) {
        SimFaultKind kind = simulation->faults[i].kind;
        whole += kind == SIM_SLOW_UPLINK ? simulation->leaf_nodes
                                         : kind == SIM_SLOW_NODE || kind == SIM_SLOW_NODE_ALL_OVER;
    }
    bool alone = simulation->nodes == 1;
    for (size_t i = 0; alone && i < simulation->fault_count; i++) {
        const SimFault *other = &simulation->faults[i];
        if (other->gpu == fault->gpu || other->gpu == fault->other_gpu ||
            other->other_gpu == fault->gpu || other->other_gpu == fault->other_gpu)
            return false;
    }
    if (!alone && (is_taken(simulation, fault->node, fault->kind == SIM_SLOW_UPLINK) ||
                   is_taken(simulation, fault->other_node, false)))
        return false;
    bool crosses = fault->node != fault->other_node;
    bool planned = !simulation->quick && (simulation->rails != SIM_SEPARATE_RAILS ||
                                          fault->gpu / simulation->gpus_per_nic ==
                                              fault->other_gpu / simulation->gpus_per_nic);
    switch (fault->kind) {
    case SIM_SLOW_NIC:
        return simulation->nodes >= 4;
    case SIM_SLOW_NODE:
    case SIM_SLOW_NODE_ALL_OVER:
        return 4 * (whole + 1) <= simulation->nodes;
    case SIM_SLOW_UPLINK:
        return simulation->tiers > 1 && 4 * (whole + simulation->leaf_nodes) <= simulation->nodes &&
               !simulation->bandwidth_only && !simulation->quick;
    case SIM_SLOW_NODE_PAIR:
        return crosses && !simulation->quick && simulation->nodes >= 4 &&
               (simulation->leaf_nodes >= 4 || simulation->nodes >= 16);
    case SIM_SLOW_LINK:
    case SIM_SLOW_DIRECTION:
        return crosses ? planned : fault->gpu != fault->other_gpu;
    default:
        return simulation->nodes != 2 || simulation->rails != SIM_SEPARATE_RAILS;
    }
}

static void draw_fault(uint64_t *random, Simulation *simulation)
{
    static const SimFaultKind kinds[] = {
        SIM_SLOW_GPU,    SIM_SLOW_GPU,       SIM_SLOW_GPU_WITHIN_NODE,
        SIM_SLOW_SENDER, SIM_SLOW_RECEIVER,  SIM_SLOW_NIC,
        SIM_SLOW_NIC,    SIM_SLOW_NODE,      SIM_SLOW_NODE_ALL_OVER,
        SIM_SLOW_LINK,   SIM_SLOW_DIRECTION, SIM_SLOW_NODE_PAIR,
        SIM_SLOW_UPLINK};
    for (int attempt = 0; attempt < 50; attempt++) {
        SimFault fault = {.kind = kinds[below(random, COUNT_OF(kinds))]};
        fault.node = fault.other_node = below(random, simulation->nodes);
        fault.gpu = fault.other_gpu = below(random, simulation->gpus);
        fault.loss = between(random, 0.1, 0.6);
        if (fault.kind >= SIM_SLOW_LINK && fault.kind <= SIM_SLOW_NODE_PAIR) {
            fault.other_gpu = below(random, simulation->gpus);
            fault.other_node = below(random, 2) ? fault.node : below(random, simulation->nodes);
        }
        if (is_decidable(simulation, &fault)) {
            simulation->faults[simulation->fault_count++] = fault;
            return;
        }
    }
}

Simulation trial_draw(uint64_t seed, int gpu_limit, bool healthy, bool quick)
{
    static const SimDesign designs[] = {SIM_SWITCH, SIM_SWITCH, SIM_BRIDGE,
                                        SIM_PCIE,   SIM_MESH,   SIM_CUBE_MESH};
    uint64_t random = random_mix(seed);
    Simulation simulation = {.seed = seed, .quick = quick};
    simulation.design = designs[below(&random, COUNT_OF(designs))];
    bool small = simulation.design == SIM_MESH ||
                 (simulation.design != SIM_CUBE_MESH && below(&random, 4) == 0);
    simulation.gpus = small ? 4 : 8;
    simulation.gpus_per_nic = below(&random, 4) ? 1 : 2;
    int sizes = 1;
    while (8 << sizes <= gpu_limit)
        sizes++;
    simulation.nodes = (8 << below(&random, sizes)) / simulation.gpus;
    draw_fabric(&random, &simulation);
    simulation.noise = between(&random, 0.01, 0.02);
    simulation.inventories = simulation.classes = below(&random, 3) == 0;
    simulation.bandwidth_only = below(&random, 3) == 0;
    simulation.shuffled_endpoints = below(&random, 4) == 0;
    simulation.bottlenecks = below(&random, 2);
    simulation = simulation_completed(&simulation);
    for (int count = healthy ? 0 : 1 + below(&random, 3); count > 0; count--)
        draw_fault(&random, &simulation);
    return simulation;
}

static Scope scope_of(const Simulation *simulation, const SimFault *fault)
{
    switch (fault->kind) {
    case SIM_SLOW_NIC:
        return simulation->gpus_per_nic == simulation->gpus ? SCOPE_NODE : SCOPE_NIC;
    case SIM_SWAPPED_RAILS:
        return SCOPE_NIC;
    case SIM_SLOW_NODE:
    case SIM_SLOW_NODE_ALL_OVER:
    case SIM_LATE_NODE:
    case SIM_UNREACHABLE_NODE:
        return SCOPE_NODE;
    case SIM_SLOW_LINK:
    case SIM_SLOW_DIRECTION:
    case SIM_SLOW_NODE_PAIR:
    case SIM_CORRUPT_LINK:
        return SCOPE_LINK;
    case SIM_SLOW_UPLINK:
        return SCOPE_GROUP;
    default:
        return SCOPE_GPU;
    }
}

static bool is_culprit(const Simulation *simulation, const SimFault *fault, int node, int gpu)
{
    int per_nic = simulation->gpus_per_nic;
    switch (scope_of(simulation, fault)) {
    case SCOPE_NIC:
        return node == fault->node &&
               (gpu / per_nic == fault->gpu / per_nic ||
                (fault->kind == SIM_SWAPPED_RAILS && gpu / per_nic == fault->other_gpu / per_nic));
    case SCOPE_NODE:
        return node == fault->node;
    case SCOPE_GROUP:
        return simulation_leaf(simulation, node) == simulation_leaf(simulation, fault->node);
    case SCOPE_LINK:
        if (fault->kind == SIM_SLOW_NODE_PAIR)
            return node == fault->node || node == fault->other_node;
        return (node == fault->node && gpu == fault->gpu) ||
               (node == fault->other_node && gpu == fault->other_gpu);
    default:
        return node == fault->node && gpu == fault->gpu;
    }
}

static bool names(const Simulation *simulation, const Matrix *matrix, const Finding *finding,
                  const SimFault *fault)
{
    size_t culprits = 0;
    for (int at = 0; at < simulation->nodes * simulation->gpus; at++)
        culprits += is_culprit(simulation, fault, at / simulation->gpus, at % simulation->gpus);
    for (size_t i = 0; i < finding->endpoint_count; i++) {
        const Endpoint *endpoint = &matrix->endpoints[finding->endpoints[i]];
        if (!is_culprit(simulation, fault, (int)endpoint->node_id, endpoint->index))
            return false;
    }
    const Endpoint *from = finding->from == UNKNOWN ? NULL : &matrix->endpoints[finding->from];
    if (fault->kind == SIM_SLOW_DIRECTION &&
        !(from && (int)from->node_id == fault->node && from->index == fault->gpu))
        return false;
    return finding->scope == scope_of(simulation, fault) && finding->endpoint_count == culprits;
}

static void explain(const Simulation *s, const Findings *findings, FILE *report)
{
    fprintf(report,
            "simulate seed=%llu nodes=%d gpus=%d gpus-per-nic=%d design=%s tiers=%d leaf-nodes=%d "
            "pod-leaves=%d tier-cost=%.3f rails=%s rail-cost=%.3f noise=%.4f%s%s%s%s%s%s",
            (unsigned long long)s->seed, s->nodes, s->gpus, s->gpus_per_nic,
            sim_design_names[s->design], s->tiers, s->leaf_nodes, s->pod_leaves, s->tier_cost,
            sim_rails_names[s->rails], s->rail_cost, s->noise, s->quick ? " quick" : "",
            s->inventories ? " inventories classes" : "",
            s->bandwidth_only ? " bandwidth-only" : "", s->shuffled_nodes ? " shuffled-nodes" : "",
            s->shuffled_endpoints ? " shuffled-endpoints" : "",
            s->bottlenecks ? " bottlenecks" : "");
    for (const SimFault *fault = s->faults; fault < s->faults + s->fault_count; fault++)
        fprintf(report, " fault=%s,%d,%d,%.3f,%d,%d", sim_fault_names[fault->kind], fault->node,
                fault->gpu, fault->loss, fault->other_node, fault->other_gpu);
    fputc('\n', report);
    for (size_t i = 0; i < findings->count && i < 6; i++)
        fprintf(report, "    %s %s %s\n", severity_names[findings->items[i].severity],
                findings->items[i].code, findings->items[i].summary);
}

int trial_run(const Simulation *given, FILE *report, Error *error)
{
    Simulation simulation = simulation_completed(given);
    Result result = {0};
    Verdict verdict;
    if (simulate(&simulation, &result, error) < 0 ||
        check_result(&result, &(CheckOptions){0}, &verdict, error) < 0) {
        result_free(&result);
        return -1;
    }
    size_t faults = findings_fault_count(&verdict.findings);
    bool exact = faults == simulation.fault_count;
    for (size_t i = 0; i < simulation.fault_count && exact; i++) {
        exact = false;
        for (size_t k = 0; k < faults; k++)
            exact |= names(&simulation, &result.matrix, &verdict.findings.items[k],
                           &simulation.faults[i]);
    }
    if (!exact && report)
        explain(&simulation, &verdict.findings, report);
    findings_free(&verdict.findings);
    result_free(&result);
    return exact;
}
