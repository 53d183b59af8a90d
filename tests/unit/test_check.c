/* The analysis on simulated clusters. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/check.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "support/trial.h"
#include "support/unit.h"

static Result result;
static Verdict verdict;
static Error error;

static int release(void **state)
{
    (void)state;
    result_free(&result);
    findings_free(&verdict.findings);
    return 0;
}

static void build(Simulation simulation)
{
    release(NULL);
    simulation.noise = simulation.noise > 0 ? simulation.noise : 0.005;
    assert_ok(simulate(&simulation, &result, &error), &error);
}

/* The codes of all findings: "fault:slow-gpu note:congestion". */
static const char *judge(void)
{
    static char codes[1024];
    findings_free(&verdict.findings);
    assert_ok(matrix_finish(&result.matrix, &error), &error);
    assert_ok(check_result(&result, &(CheckOptions){0}, &verdict, &error), &error);
    codes[0] = '\0';
    for (size_t i = 0; i < verdict.findings.count; i++)
        text_append(codes, sizeof codes, "%s%s:%s", i ? " " : "",
                    severity_names[verdict.findings.items[i].severity],
                    verdict.findings.items[i].code);
    return codes;
}

#define assert_findings(codes) assert_string_equal(judge(), codes)
#define assert_summary(part) assert_contains(verdict.findings.items[0].summary, part)

static void assert_exact(Simulation simulation)
{
    assert_int_equal(trial_run(&simulation, stderr, &error), 1);
}

static Metric *metric(MetricId id)
{
    return matrix_add_metric(&result.matrix, &metric_catalogue[id], &error);
}

typedef bool Chooser(uint32_t from, uint32_t to);

static void scale(MetricId id, Chooser *chosen, double factor)
{
    Cells *cells = &metric(id)->values;
    for (Cell *cell = cells->items; cell < cells->items + cells->count; cell++)
        cell->value *= chosen(cell->from, cell->to) ? factor : 1;
}

static bool every_cell(uint32_t from, uint32_t to)
{
    return from != to;
}

static bool neighbours(uint32_t from, uint32_t to)
{
    return from / 2 == to / 2;
}

static bool of_gpu_2(uint32_t from, uint32_t to)
{
    return from == 2 || to == 2;
}

static bool from_gpu_2(uint32_t from, uint32_t to)
{
    (void)to;
    return from == 2;
}

static void random_clusters_are_judged_right(void **state)
{
    (void)state;
    int right[2] = {0, 0};
    for (uint64_t seed = 1; seed <= 300; seed++)
        for (int healthy = 0; healthy < 2; healthy++) {
            Simulation simulation = trial_draw(seed, 64, healthy, false);
            right[healthy] += trial_run(&simulation, NULL, &error) == 1;
        }
    assert_in_range(right[0], 297, 300);
    assert_in_range(right[1], 297, 300);
}

static void every_design_is_silent(void **state)
{
    (void)state;
    for (SimDesign design = 0; design < SIM_DESIGN_COUNT; design++)
        for (int variant = 0; variant < 8; variant++) {
            build((Simulation){.nodes = variant & 1 ? 1 : 8,
                               .design = design,
                               .noise = 0.01,
                               .tiers = 3,
                               .leaf_nodes = 2,
                               .tier_cost = 0.2,
                               .rails = SIM_JOINED_RAILS,
                               .rail_cost = 0.1,
                               .inventories = variant & 2,
                               .classes = variant & 4});
            assert_findings("");
            assert_true(verdict.judged_cells > 0);
        }
}

static void mixed_node_types_are_design(void **state)
{
    (void)state;
    for (SimDesign other = SIM_MESH; other < SIM_DESIGN_COUNT; other++)
        for (int recorded = 0; recorded < 2; recorded++) {
            Simulation simulation = {.nodes = 9,
                                     .other_nodes = 3,
                                     .other_design = other,
                                     .other_nic_share = 0.5,
                                     .noise = 0.01,
                                     .inventories = recorded,
                                     .classes = recorded};
            assert_exact(simulation);
            simulation.faults[simulation.fault_count++] =
                (SimFault){SIM_SLOW_NIC, 7, 2, .loss = 0.2};
            simulation.faults[simulation.fault_count++] = (SimFault){SIM_SLOW_NODE, 1, .loss = 0.5};
            assert_exact(simulation);
        }
}

static void unbridged_nodes_among_bridged_ones_are_design(void **state)
{
    (void)state;
    for (int others = 1; others <= 4; others++)
        for (SimDesign design = SIM_SWITCH; design <= SIM_BRIDGE; design += 2)
            assert_exact((Simulation){.nodes = 8,
                                      .design = design,
                                      .other_nodes = others,
                                      .other_design = SIM_PCIE,
                                      .noise = 0.01});
}

static void a_few_nodes_of_another_type_share_the_tiers(void **state)
{
    (void)state;
    for (int seed = 0; seed < 24; seed++)
        assert_exact((Simulation){.seed = (uint64_t)seed,
                                  .nodes = 8,
                                  .other_nodes = 2 + seed % 3,
                                  .other_design = SIM_PCIE,
                                  .other_nic_share = seed % 2 ? 0.5 : 1,
                                  .tiers = 2,
                                  .leaf_nodes = 2 + 2 * (seed / 12),
                                  .tier_cost = 0.3,
                                  .shuffled_nodes = true});
}

static void a_failed_part_does_not_put_its_neighbour_in_the_wrong(void **state)
{
    (void)state;
    build((Simulation){.nodes = 4,
                       .tiers = 2,
                       .leaf_nodes = 2,
                       .tier_cost = 0.3,
                       .fault_count = 1,
                       .faults = {{SIM_UNREACHABLE_NODE, 1, .loss = 0}}});
    assert_findings("fault:failed-node note:slow-node");
    build((Simulation){
        .nodes = 4,
        .fault_count = 2,
        .faults = {{SIM_UNREACHABLE_NODE, 1, .loss = 0}, {SIM_SLOW_NODE, .loss = 0.3}}});
    assert_findings("fault:slow-node fault:failed-node");
}

static void a_part_explains_its_only_link_in_a_zone(void **state)
{
    (void)state;
    assert_exact((Simulation){.nodes = 6,
                              .gpus = 2,
                              .fault_count = 1,
                              .faults = {{SIM_SLOW_NODE_ALL_OVER, 1, .loss = 0.2}}});
    assert_exact((Simulation){.nodes = 2,
                              .rails = SIM_SEPARATE_RAILS,
                              .fault_count = 1,
                              .faults = {{SIM_SLOW_GPU, 1, 3, .loss = 0.2}}});
}

/* Each pair's bandwidth becomes one measurement, written twice. */
static void mirror(void)
{
    Cells *cells = &metric(METRIC_BANDWIDTH)->values;
    for (Cell *cell = cells->items; cell < cells->items + cells->count; cell++)
        if (cell->from > cell->to)
            cell->value = cells_get(cells, cell->to, cell->from);
}

static void tiers_are_not_taken_for_noise_in_a_mirrored_matrix(void **state)
{
    (void)state;
    for (int seed = 0; seed < 16; seed++) {
        build((Simulation){.seed = (uint64_t)seed,
                           .nodes = 8,
                           .gpus = 1,
                           .tiers = 3,
                           .leaf_nodes = 2,
                           .tier_cost = 0.25,
                           .shuffled_nodes = true,
                           .bandwidth_only = true,
                           .fault_count = 1,
                           .faults = {{SIM_SLOW_NODE, seed % 8, .loss = 0.12}}});
        mirror();
        assert_findings("fault:slow-node");
    }
}

static void a_few_cells_do_not_show_a_quiet_machine(void **state)
{
    (void)state;
    build((Simulation){.nodes = 1, .gpus = 3, .noise = 1e-6, .bandwidth_only = true});
    scale(METRIC_BANDWIDTH, neighbours, 0.935);
    mirror();
    assert_findings("");
    scale(METRIC_BANDWIDTH, neighbours, 0.9);
    assert_findings("fault:slow-link");
}

static void a_dead_gpu_leaves_the_rest_of_its_design_sound(void **state)
{
    (void)state;
    for (int gpu = 0; gpu < 8; gpu++) {
        Simulation simulation = {.nodes = 1,
                                 .design = SIM_CUBE_MESH,
                                 .fault_count = 1,
                                 .faults = {{SIM_DEAD_GPU, 0, gpu, .loss = 0}}};
        assert_exact(simulation);
        simulation.nodes = 1 + gpu / 4;
        simulation.design = SIM_BRIDGE;
        simulation.gpus = 4;
        simulation.faults[0].gpu = gpu % 4;
        assert_exact(simulation);
    }
}

static void one_slow_link_of_two_near_pairs_is_found(void **state)
{
    (void)state;
    Simulation simulation = {.nodes = 1,
                             .gpus = 4,
                             .design = SIM_BRIDGE,
                             .fault_count = 1,
                             .faults = {{SIM_SLOW_LINK, 0, 2, 0, 3, 0.3}}};
    assert_exact(simulation);
    simulation.nodes = 2;
    simulation.design = SIM_PCIE;
    for (int percent = 10; percent < 40; percent += 2) {
        simulation.faults[0].loss = percent / 100.0;
        assert_exact(simulation);
    }
}

static void a_random_sample_of_sound_cells_has_no_fault(void **state)
{
    (void)state;
    static const SimDesign designs[] = {SIM_BRIDGE, SIM_CUBE_MESH, SIM_PCIE};
    for (uint64_t seed = 0; seed < 45; seed++) {
        build((Simulation){.seed = seed,
                           .nodes = 8,
                           .design = designs[seed % 3],
                           .tiers = 2,
                           .tier_cost = 0.2,
                           .bandwidth_only = true});
        for (size_t i = 0; i < result.matrix.endpoint_count && seed % 3 == 1; i++)
            TEXT_COPY(result.matrix.endpoints[i].model, "Tesla V100-SXM2-32GB");
        Cells *cells = &metric(METRIC_BANDWIDTH)->values;
        for (Cell *cell = cells->items; cell < cells->items + cells->count; cell++) {
            uint64_t pair = random_mix(cell->from) + random_mix(cell->to);
            cell->value = random_mix(seed + pair) % 10 < 6 ? cell->value : NAN;
        }
        assert_null(strstr(judge(), "fault:"));
    }
}

static void a_dead_gpu_and_a_slow_one_leave_their_socket_sound(void **state)
{
    (void)state;
    for (int gpu = 5; gpu < 8; gpu++)
        for (int percent = 20; percent <= 60; percent += 10)
            assert_exact((Simulation){.nodes = 1,
                                      .design = SIM_PCIE,
                                      .fault_count = 2,
                                      .faults = {{SIM_DEAD_GPU, 0, 4, .loss = 0},
                                                 {SIM_SLOW_GPU, 0, gpu, .loss = percent / 100.0}}});
}

static void noise_lifts_no_pair_to_the_next_tier(void **state)
{
    (void)state;
    int silent = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        Simulation simulation = {.seed = seed,
                                 .nodes = 64,
                                 .gpus = 1,
                                 .tiers = 3,
                                 .tier_cost = 0.1,
                                 .noise = 0.02,
                                 .bandwidth_only = true};
        silent += trial_run(&simulation, NULL, &error) == 1;
    }
    assert_in_range(silent, 99, 100);
}

static void a_slow_node_of_two_of_its_type_is_named_whole(void **state)
{
    (void)state;
    for (int node = 0; node < 4; node++)
        assert_exact((Simulation){.nodes = 4,
                                  .other_nodes = 2,
                                  .other_design = SIM_PCIE,
                                  .fault_count = 1,
                                  .faults = {{SIM_SLOW_NODE, node, .loss = 0.3}}});
}

static bool across_four_and_two(uint32_t from, uint32_t to)
{
    return from / 16 != to / 16;
}

static bool of_node_5(uint32_t from, uint32_t to)
{
    return (from / 4 == 4) != (to / 4 == 4);
}

static void two_unequal_switches_need_not_show_in_latency(void **state)
{
    (void)state;
    build((Simulation){.nodes = 6, .gpus = 4});
    scale(METRIC_BANDWIDTH, across_four_and_two, 0.7);
    assert_findings("note:slow-uplink");
}

static void slower_nics_may_hide_a_nodes_neighbours(void **state)
{
    (void)state;
    for (int variant = 0; variant < 4; variant++) {
        bool hidden = variant & 1;
        bool timed = variant & 2;
        build((Simulation){.nodes = 8,
                           .gpus = 4,
                           .other_nodes = 3,
                           .other_design = SIM_PCIE,
                           .other_nic_share = 0.5,
                           .tiers = 2,
                           .bandwidth_only = !timed});
        Cells *cells = &metric(METRIC_BANDWIDTH)->values;
        for (Cell *cell = cells->items; cell < cells->items + cells->count; cell++)
            if (of_node_5(cell->from, cell->to) &&
                (!hidden || across_four_and_two(cell->from, cell->to)))
                cell->value *= 0.7;
        assert_findings(hidden ? "note:slow-node" : "fault:slow-node");
    }
}

static void a_sampled_gpu_that_reads_a_sound_level_is_a_note(void **state)
{
    (void)state;
    for (int on_level = 0; on_level < 2; on_level++) {
        build((Simulation){.nodes = 4, .design = SIM_PCIE, .bandwidth_only = true});
        Cells *cells = &metric(METRIC_BANDWIDTH)->values;
        double slow = cells_get(cells, 0, 7) * (on_level ? 1 : 0.7);
        for (Cell *cell = cells->items; cell < cells->items + cells->count; cell++)
            if (of_gpu_2(cell->from, cell->to) && cell->from < 8 && cell->to < 8)
                cell->value = cell->from + cell->to <= 3 ? slow : NAN;
        assert_findings(on_level ? "note:slow-gpu" : "fault:slow-gpu");
    }
}

static void a_gpu_of_two_is_told_from_its_link(void **state)
{
    (void)state;
    assert_exact((Simulation){
        .nodes = 6,
        .gpus = 2,
        .noise = 0.01,
        .fault_count = 2,
        .faults = {{SIM_SLOW_GPU, 1, 1, .loss = 0.2}, {SIM_SLOW_LINK, 4, 0, 4, 1, 0.3}}});
}

static void unequal_switches_are_no_fault(void **state)
{
    (void)state;
    for (int nodes = 6; nodes <= 23; nodes++)
        for (int tiers = 2; tiers <= 3; tiers++)
            assert_exact((Simulation){.nodes = nodes,
                                      .gpus = 4,
                                      .tiers = tiers,
                                      .noise = 0.01,
                                      .tier_cost = nodes % 4 == 1 ? 0 : 0.2});
}

static void one_lost_nvlink_of_18_is_found(void **state)
{
    (void)state;
    for (int seed = 0; seed < 60; seed++)
        assert_exact((Simulation){.seed = (uint64_t)seed,
                                  .nodes = 1 + seed % 5,
                                  .noise = 0.005,
                                  .bandwidth_only = seed % 2,
                                  .inventories = seed % 3 == 0,
                                  .fault_count = 1,
                                  .faults = {{SIM_LOST_NVLINK, seed % 5, seed % 8, .loss = 0}}});
    build((Simulation){.nodes = 1,
                       .inventories = true,
                       .fault_count = 1,
                       .faults = {{SIM_LOST_NVLINK, 0, 3, .loss = 0}}});
    assert_findings("fault:slow-gpu");
    assert_summary("n1 GPU 3: 6% below its like in both directions; 17 of 18 NVLinks are active");
}

static void swapped_rail_cables_are_found(void **state)
{
    (void)state;
    for (int seed = 0; seed < 48; seed++) {
        bool separate = seed % 4 == 3;
        assert_exact((Simulation){
            .seed = (uint64_t)seed,
            .nodes = seed % 3 ? 8 : 16,
            .noise = 0.005,
            .tiers = 1 + seed % 2,
            .tier_cost = 0.15,
            .rails = separate ? SIM_SEPARATE_RAILS : SIM_JOINED_RAILS,
            .rail_cost = seed % 5 ? 0.1 : 0,
            .inventories = separate,
            .classes = separate || seed % 7 == 0,
            .bottlenecks = seed % 3 == 1,
            .fault_count = 1,
            .faults = {{SIM_SWAPPED_RAILS, seed % 8, seed % 3, 0, 3 + seed % 5, .loss = 0}}});
    }
}

static void each_kind_of_fault_has_its_code(void **state)
{
    (void)state;
    static const struct {
        SimFault fault;
        const char *findings;
        const char *summary;
    } cases[] = {
        {{SIM_SLOW_GPU, 1, 3, .loss = 0.24},
         "fault:slow-gpu",
         "n2 GPU 3: 24% below its like in both directions"},
        {{SIM_SLOW_SENDER, 1, 3, .loss = 0.2}, "fault:slow-gpu", "when sending"},
        {{SIM_SLOW_NIC, 1, 3, .loss = 0.2}, "fault:slow-nic", "n2 NIC mlx5_1 of GPUs 2, 3: 20%"},
        {{SIM_SLOW_NODE, 1, .loss = 0.2},
         "fault:slow-node",
         "n2: 20% below its like on the network"},
        {{SIM_SLOW_DIRECTION, 1, 3, 4, 0, 0.5}, "fault:slow-link", "n2 GPU 3 to n5 GPU 0"},
        {{SIM_SLOW_NODE_PAIR, 1, 0, 4, 0, 0.2}, "fault:slow-link", "n2 and n5"},
        {{SIM_SLOW_UPLINK, 5, .loss = 0.3},
         "fault:slow-uplink",
         "n[5-8]: 30% below its like towards all others"},
        {{SIM_LATE_GPU, 1, 3, .loss = 0.5}, "fault:late-gpu", "n2 GPU 3: latency"},
        {{SIM_LATE_NODE, 1, .loss = 0.5}, "fault:late-node", "n2: latency"},
        {{SIM_DEAD_GPU, 1, 3, .loss = 0}, "fault:failed-gpu", "n2 GPU 3: transfers time out"},
        {{SIM_CORRUPT_GPU, 1, 3, .loss = 0}, "fault:corrupt-gpu", "corrupt data"},
        {{SIM_CORRUPT_LINK, 1, 3, 1, 2, .loss = 0}, "fault:corrupt-link", "n2 GPU 2 and n2 GPU 3"},
        {{SIM_UNREACHABLE_NODE, 1, .loss = 0}, "fault:failed-node", "n2: transfers can't connect"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        build((Simulation){.nodes = 16,
                           .gpus = 4,
                           .gpus_per_nic = 2,
                           .tiers = 2,
                           .classes = true,
                           .fault_count = 1,
                           .faults = {cases[i].fault}});
        assert_findings(cases[i].findings);
        assert_summary(cases[i].summary);
    }
}

static void congestion_is_a_note_and_hides_no_culprit(void **state)
{
    (void)state;
    Simulation simulation = {.nodes = 16, .tiers = 2, .oversubscribed = true, .noise = 0.01};
    for (int sampled = 0; sampled < 2; sampled++)
        for (simulation.fault_count = 0; simulation.fault_count < 2; simulation.fault_count++) {
            simulation.faults[0] = (SimFault){SIM_SLOW_NIC, 9, 2, .loss = 0.3};
            build(simulation);
            Cells *alone = &metric(METRIC_BANDWIDTH)->alone;
            for (size_t i = 0; i < alone->count && sampled; i++)
                alone->items[i].value = random_mix(i) % 50 ? NAN : alone->items[i].value;
            assert_findings(simulation.fault_count ? "fault:slow-nic note:congestion"
                                                   : "note:congestion");
        }
}

static void a_cell_that_recovers_alone_is_no_fault(void **state)
{
    (void)state;
    build((Simulation){
        .nodes = 2, .fault_count = 1, .faults = {{SIM_SLOW_DIRECTION, 0, 1, 0, 5, 0.4}}});
    assert_findings("fault:slow-link");
    assert_ok(cells_add(&metric(METRIC_BANDWIDTH)->alone, 1, 5, 394, &error), &error);
    assert_findings("note:congestion");
}

static void noisy_figures_raise_no_alarm(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++)
        assert_exact((Simulation){
            .seed = seed, .nodes = 1 + (int)seed % 6, .noise = 0.04 + 0.004 * (double)seed});
}

static void a_loss_explains_its_failed_cells(void **state)
{
    (void)state;
    build((Simulation){
        .nodes = 4, .fault_count = 1, .faults = {{SIM_UNREACHABLE_NODE, 2, .loss = 0}}});
    assert_ok(matrix_add_loss(&result.matrix, "n3", UNKNOWN, "it stopped answering", &error),
              &error);
    assert_ok(matrix_add_loss(&result.matrix, "n9", UNKNOWN, "it never started", &error), &error);
    assert_findings("fault:lost-node fault:lost-node");
    assert_summary("n3: lost during the sweep: it stopped answering");
}

static void fail_cells(Chooser *chosen, CellStatus status)
{
    Metric *bandwidth = metric(METRIC_BANDWIDTH);
    for (Cell *cell = bandwidth->values.items;
         cell < bandwidth->values.items + bandwidth->values.count; cell++)
        if (chosen(cell->from, cell->to)) {
            assert_ok(cells_add(&bandwidth->failures, cell->from, cell->to, status, &error),
                      &error);
            cell->value = NAN;
        }
}

static bool between_nodes(uint32_t from, uint32_t to)
{
    return from / 8 != to / 8;
}

static bool across_rails(uint32_t from, uint32_t to)
{
    return from / 8 != to / 8 && from % 8 != to % 8;
}

static bool of_n1_with_the_last_nodes(uint32_t from, uint32_t to)
{
    return (from < 8 && to >= 40) || (to < 8 && from >= 40);
}

static void failures_have_the_fewest_culprits(void **state)
{
    (void)state;
    Simulation simulation = {.nodes = 8, .bandwidth_only = true};
    build(simulation);
    fail_cells(across_rails, CELL_UNREACHABLE);
    assert_findings("note:separate-rails");
    build(simulation);
    fail_cells(of_n1_with_the_last_nodes, CELL_TIMEOUT);
    assert_findings("fault:failed-node");
    build(simulation);
    fail_cells(neighbours, CELL_TIME_SLICED);
    assert_findings("note:time-sliced");
    build(simulation);
    fail_cells(between_nodes, CELL_ERROR);
    assert_findings("fault:failed-cells");
    build((Simulation){.nodes = 1, .bandwidth_only = true});
    fail_cells(every_cell, CELL_CORRUPT);
    assert_findings("fault:corrupt-node");
}

static void ratings_need_no_sibling(void **state)
{
    (void)state;
    Simulation simulation = {.nodes = 1, .inventories = true, .classes = true};
    build(simulation);
    scale(METRIC_BANDWIDTH, every_cell, 0.13);
    assert_findings("fault:below-rated");
    assert_summary("over NVLink rated at 450");
    for (size_t i = 0; i < result.inventories[0]->gpu_count; i++)
        result.inventories[0]->gpus[i].model[0] = '\0';
    assert_findings("fault:below-rated");
    inventory_destroy(result.inventories[--result.inventory_count]);
    cells_free(&result.matrix.pair_classes);
    assert_findings("fault:below-rated");

    simulation.design = SIM_PCIE;
    build(simulation);
    scale(METRIC_BANDWIDTH, neighbours, 0.45);
    assert_findings("fault:near-slower-than-far");
    build(simulation);
    scale(METRIC_BANDWIDTH, every_cell, 0.1);
    assert_findings("fault:peer-slower-than-staged");

    simulation.nodes = 2;
    simulation.fault_count = 1;
    simulation.faults[0] = (SimFault){SIM_SLOW_NODE, .loss = 0.45};
    build(simulation);
    assert_findings("fault:below-rated fault:below-rated");
    assert_summary("over NICs rated at");
}

static void xgmi_links_have_no_rating(void **state)
{
    (void)state;
    build((Simulation){
        .nodes = 1, .gpus = 4, .design = SIM_MESH, .inventories = true, .classes = true});
    scale(METRIC_BANDWIDTH, every_cell, 0.5);
    assert_findings("fault:below-rated");
    for (size_t i = 0; i < 4; i++)
        TEXT_COPY(result.inventories[0]->gpus[i].model, "AMD Instinct MI250X");
    result.inventories[0]->gpus[1].nvlinks[0].active = 0;
    assert_findings("");
}

static void a_cause_joins_its_culprit(void **state)
{
    (void)state;
    build((Simulation){.nodes = 1, .design = SIM_BRIDGE, .inventories = true});
    Gpu *gpu = &result.inventories[0]->gpus[2];
    gpu->pcie.hops[0].speed = 2.5;
    assert_findings(""); /* it was idle then */
    gpu->link_under_load.width = 8;
    assert_findings("fault:degraded-pcie");
    scale(METRIC_BANDWIDTH, of_gpu_2, 0.76);
    scale(METRIC_HOST_TO_DEVICE, from_gpu_2, 0.55);
    gpu->after.other_processes = 1;
    assert_findings("fault:slow-gpu");
    assert_summary("n1 GPU 2: 24% below its like in both directions; PCIe link at x8 of x16; in "
                   "use by 1 other");
}

static void inventories_show_faults(void **state)
{
    (void)state;
    static const char *const expected[] = {"fault:degraded-pcie", "",
                                           "fault:rising-errors", "note:rising-errors",
                                           "note:gpu-in-use",     "note:throttled",
                                           "fault:unusable-gpu",  "fault:lost-nvlink",
                                           "fault:nic-down",      "fault:degraded-nic",
                                           "note:no-peermem",     "note:odd-nic-map",
                                           "fault:missing-gpu",   "note:no-peer-access"};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        build((Simulation){.nodes = 4, .inventories = true, .classes = true});
        Inventory *inventory = result.inventories[1];
        Gpu *gpu = &inventory->gpus[2];
        gpu->link_under_load.speed /= i == 0 ? 2 : 1;
        gpu->link_under_load.width = gpu->pcie.hops[1].max_width = i == 1 ? 8 : 16;
        gpu->after.nvlink_errors = i == 2 ? 500 : i == 3;
        gpu->before.other_processes = i == 4;
        gpu->after.throttle_reasons = i == 5 ? 0x40 : 0x4;
        TEXT_COPY(gpu->problem, i == 6 ? "it has fallen off the bus" : "");
        gpu->nvlinks[4].active = i != 7;
        TEXT_COPY(inventory->nics[5].state, i == 8 ? "down" : "active");
        inventory->nics[5].rate_gbit /= i == 9 ? 2 : 1;
        inventory->peermem_loaded = i != 10;
        gpu->nic += i == 11;
        inventory->gpu_count -= i == 12;
        memset(gpu->peer_access, i != 13, sizeof gpu->peer_access);
        assert_findings(expected[i]);
        if (verdict.findings.count > 0)
            assert_string_equal(verdict.findings.items[0].nodes[0], "n2");
    }
}

static void expected_values_follow_the_design(void **state)
{
    (void)state;
    build((Simulation){.nodes = 2,
                       .design = SIM_BRIDGE,
                       .fault_count = 1,
                       .faults = {{SIM_SLOW_GPU, 0, 0, .loss = 0.5}}});
    double *expected = check_expected_values(&result, metric(METRIC_BANDWIDTH), &error);
    assert_non_null(expected);
    assert_float_equal(expected[0], 279, 4);
    assert_float_equal(expected[1], 23.9, 0.4);
    assert_float_equal(expected[3], 18.4, 0.3);
    assert_float_equal(expected[7], 24.5, 0.4);
    free(expected);
}

static void scatter_that_is_alike_both_ways_seldom_has_a_culprit(void **state)
{
    (void)state;
    int faulted[2] = {0, 0}; /* with one figure for both directions; with noise between them */
    for (uint64_t seed = 0; seed < 24; seed++) {
        int nodes = 1 + (int)(seed % 3);
        build((Simulation){.nodes = nodes, .gpus = 12 / nodes, .bandwidth_only = true});
        Cells *cells = &metric(METRIC_BANDWIDTH)->values;
        for (Cell *cell = cells->items; cell < cells->items + cells->count; cell++) {
            uint64_t random = seed << 32 | (1U << cell->from | 1U << cell->to);
            cell->value = 10 + 90 * random_unit(&random);
            random += cell->from;
            cell->value *= seed < 12 ? 1 : 1 + 0.03 * random_unit(&random);
        }
        faulted[seed >= 12] += strstr(judge(), "fault:") != NULL;
    }
    assert_int_equal(faulted[0], 0);
    assert_in_range(faulted[1], 0, 4); /* some rows are twins by chance */
}

/* Any figures at all: it must end, and name only what exists. */
static void arbitrary_matrices_are_survived(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        uint64_t random = seed;
        build((Simulation){.seed = seed,
                           .nodes = 1 + (int)random_below(&random, 7),
                           .gpus = 1 + (int)random_below(&random, 6),
                           .inventories = seed % 2,
                           .classes = seed % 3 == 0,
                           .shuffled_endpoints = seed % 5 == 0});
        for (size_t i = 0; i < result.matrix.metric_count; i++) {
            Metric *own = result.matrix.metrics[i];
            uint64_t rarity = 1 + random_below(&random, 12);
            for (Cell *cell = own->values.items; cell < own->values.items + own->values.count;
                 cell++) {
                static const double factors[] = {NAN, NAN, 0.5, 0.5, 0.8, 2, 1e-300, 1e300};
                double value = cell->value;
                if (random_below(&random, rarity) == 0)
                    cell->value *= factors[random_below(&random, seed % 4 ? 6 : 8)];
                if (cell->value != value && random_below(&random, 2))
                    assert_ok(cells_add(isnan(cell->value) ? &own->failures : &own->alone,
                                        cell->from, cell->to,
                                        isnan(cell->value) ? (double)(1 + seed % 5) : value,
                                        &error),
                              &error);
            }
        }
        judge();
        for (const Finding *finding = verdict.findings.items;
             finding < verdict.findings.items + verdict.findings.count; finding++) {
            assert_non_null(finding->code);
            assert_null(strstr(finding->summary, "nan"));
            assert_null(strstr(finding->summary, "null"));
            assert_false(isinf(finding->measured) || isinf(finding->expected));
            for (size_t i = 0; i < finding->endpoint_count; i++)
                assert_true(finding->endpoints[i] < result.matrix.endpoint_count);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_clusters_are_judged_right),
        cmocka_unit_test(every_design_is_silent),
        cmocka_unit_test(mixed_node_types_are_design),
        cmocka_unit_test(unbridged_nodes_among_bridged_ones_are_design),
        cmocka_unit_test(a_few_nodes_of_another_type_share_the_tiers),
        cmocka_unit_test(a_failed_part_does_not_put_its_neighbour_in_the_wrong),
        cmocka_unit_test(a_part_explains_its_only_link_in_a_zone),
        cmocka_unit_test(tiers_are_not_taken_for_noise_in_a_mirrored_matrix),
        cmocka_unit_test(a_few_cells_do_not_show_a_quiet_machine),
        cmocka_unit_test(a_dead_gpu_leaves_the_rest_of_its_design_sound),
        cmocka_unit_test(one_slow_link_of_two_near_pairs_is_found),
        cmocka_unit_test(a_random_sample_of_sound_cells_has_no_fault),
        cmocka_unit_test(a_dead_gpu_and_a_slow_one_leave_their_socket_sound),
        cmocka_unit_test(noise_lifts_no_pair_to_the_next_tier),
        cmocka_unit_test(a_slow_node_of_two_of_its_type_is_named_whole),
        cmocka_unit_test(two_unequal_switches_need_not_show_in_latency),
        cmocka_unit_test(slower_nics_may_hide_a_nodes_neighbours),
        cmocka_unit_test(a_sampled_gpu_that_reads_a_sound_level_is_a_note),
        cmocka_unit_test(a_gpu_of_two_is_told_from_its_link),
        cmocka_unit_test(unequal_switches_are_no_fault),
        cmocka_unit_test(one_lost_nvlink_of_18_is_found),
        cmocka_unit_test(swapped_rail_cables_are_found),
        cmocka_unit_test(each_kind_of_fault_has_its_code),
        cmocka_unit_test(congestion_is_a_note_and_hides_no_culprit),
        cmocka_unit_test(a_cell_that_recovers_alone_is_no_fault),
        cmocka_unit_test(noisy_figures_raise_no_alarm),
        cmocka_unit_test(a_loss_explains_its_failed_cells),
        cmocka_unit_test(failures_have_the_fewest_culprits),
        cmocka_unit_test(ratings_need_no_sibling),
        cmocka_unit_test(xgmi_links_have_no_rating),
        cmocka_unit_test(a_cause_joins_its_culprit),
        cmocka_unit_test(inventories_show_faults),
        cmocka_unit_test(expected_values_follow_the_design),
        cmocka_unit_test(scatter_that_is_alike_both_ways_seldom_has_a_culprit),
        cmocka_unit_test(arbitrary_matrices_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
