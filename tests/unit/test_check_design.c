/* Designs, samples and noise that `check` must not take for faults. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "support/check_scene.h"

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
            /* Two tiers and a change of rails cost 42% together. */
            assert_findings(variant & 1 ? "" : "note:large-gap");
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

static void several_unbridged_nodes_are_design_and_a_lone_one_is_not(void **state)
{
    (void)state;
    Simulation simulation = {.nodes = 8, .other_design = SIM_PCIE, .noise = 0.01};
    for (simulation.other_nodes = 2; simulation.other_nodes <= 4; simulation.other_nodes++)
        for (simulation.design = SIM_SWITCH; simulation.design <= SIM_BRIDGE;
             simulation.design += 2) {
            build(simulation);
            assert_findings("note:large-gap");
        }
    simulation = (Simulation){.nodes = 8, .other_nodes = 1, .other_design = SIM_PCIE};
    build(simulation);
    assert_findings("fault:slow-node");
    simulation.inventories = true;
    build(simulation);
    assert_null(strstr(judge(), "fault:"));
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

static void leaves_need_not_follow_the_racks(void **state)
{
    (void)state;
    for (int i = 0; i < 12; i++)
        assert_exact((Simulation){.seed = (uint64_t)i,
                                  .board = SIM_GB200,
                                  .gpus = 4,
                                  .nodes = 12,
                                  .rack_nodes = i % 2 ? 6 : 4,
                                  .tiers = 2,
                                  .leaf_nodes = i % 2 ? 4 : 6,
                                  .tier_cost = 0.1,
                                  .sweep = i % 3 == 0,
                                  .inventories = i % 3 == 0,
                                  .classes = i % 3 == 0,
                                  .fault_count = i >= 6,
                                  .faults = {{SIM_SLOW_NIC, 4, 1, .loss = 0.4}}});
}

static Simulation racks_of(int nodes, int rack_nodes, int leaf_nodes)
{
    return (Simulation){.board = SIM_GB200,
                        .gpus = 4,
                        .nodes = nodes,
                        .rack_nodes = rack_nodes,
                        .tiers = 2,
                        .leaf_nodes = leaf_nodes,
                        .tier_cost = 0.1,
                        .noise = 0.01,
                        .sweep = true,
                        .inventories = true,
                        .classes = true};
}

static void a_bad_uplink_within_a_rack_drains_no_node(void **state)
{
    (void)state;
    static const int shapes[][3] = {{12, 6, 4}, {18, 9, 6}, {24, 6, 8}, {24, 12, 6}};
    for (size_t i = 0; i < 4 * COUNT_OF(shapes); i++) {
        const int *shape = shapes[i / 4];
        Simulation simulation = racks_of(shape[0], shape[1], shape[2]);
        simulation.seed = i;
        simulation.quick = i % 2;
        simulation.fault_count = 1;
        simulation.faults[0] = (SimFault){SIM_SLOW_UPLINK, i & 2 ? shape[0] - 1 : 0, .loss = 0.6};
        assert_exact(simulation);
    }
}

static void a_rail_of_one_rack_is_one_fault(void **state)
{
    (void)state;
    Simulation simulation = racks_of(18, 6, 6);
    for (int node = 6; node < 12; node++)
        simulation.faults[simulation.fault_count++] =
            (SimFault){SIM_SLOW_NIC, node, 2, .loss = 0.5};
    build(simulation);
    assert_findings("fault:slow-uplink");
    assert_summary("uplink of n[7-12] mlx5_2: ");
    assert_drain("");
    assert_contains(verdict.findings.items->advice, "--transport rdma");
}

/* Some neighbours on a leaf meet only across rails, and beat the far pairs on a rail. */
static void near_pairs_across_rails_set_no_standard(void **state)
{
    (void)state;
    static const struct {
        int seed, nodes, rack_nodes, leaf_nodes;
        double tier_cost, rail_cost;
    } cases[] = {{326, 17, 6, 4, 0.3, 0}, {348, 18, 9, 8, 0.3, 0}, {178, 21, 6, 8, 0.2, 0.1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Simulation simulation = racks_of(cases[i].nodes, cases[i].rack_nodes, cases[i].leaf_nodes);
        simulation.seed = (uint64_t)cases[i].seed;
        simulation.tier_cost = cases[i].tier_cost;
        simulation.rail_cost = cases[i].rail_cost;
        simulation.rails = cases[i].rail_cost > 0 ? SIM_JOINED_RAILS : SIM_NO_RAILS;
        simulation.quick = simulation.shuffled_nodes = true;
        assert_exact(simulation);
    }
}

static void a_third_of_two_racks_is_no_tier(void **state)
{
    (void)state;
    Simulation simulation = racks_of(6, 3, 6);
    simulation.tiers = 1;
    for (int node = 0; node < 2; node++)
        simulation.faults[simulation.fault_count++] = (SimFault){SIM_SLOW_NODE, node, .loss = 0.3};
    build(simulation);
    assert_findings("fault:slow-uplink");
}

static void failures_in_one_rack_are_no_uplink(void **state)
{
    (void)state;
    Simulation simulation = racks_of(18, 6, 6);
    for (int node = 0; node < 3; node++)
        simulation.faults[simulation.fault_count++] =
            (SimFault){SIM_CORRUPT_GPU, node, 1, .loss = 1};
    assert_exact(simulation);
}

static void nodes_of_a_rack_keep_faults_of_their_own(void **state)
{
    (void)state;
    static const SimFault faults[][2] = {
        {{SIM_SLOW_NODE, 1, .loss = 0.3}, {SIM_SLOW_NODE, 2, .loss = 0.6}},
        {{SIM_SLOW_NODE, 1, .loss = 0.9}, {SIM_SLOW_NODE, 2, .loss = 0.925}},
        {{SIM_SLOW_UPLINK, 0, .loss = 0.5}, {SIM_DEAD_NIC, 3, 2, .loss = 1}},
        {{SIM_SLOW_NODE, 1, .loss = 0.5}, {SIM_SLOW_NODE, 8, .loss = 0.5}},
        {{SIM_TRAINED_DOWN_NODE, 1, .loss = 0.5}, {SIM_TRAINED_DOWN_NODE, 2, .loss = 0.5}},
        {{SIM_SLOW_NIC, 1, 2, .loss = 0.5}, {SIM_SLOW_NIC, 2, 2, .loss = 0.5}}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        Simulation simulation = racks_of(18, 6, 6);
        simulation.fault_count = 2;
        memcpy(simulation.faults, faults[i], sizeof faults[i]);
        assert_exact(simulation);
    }
}

static void a_few_cells_do_not_show_a_quiet_machine(void **state)
{
    (void)state;
    build((Simulation){.nodes = 1, .gpus = 3, .noise = 1e-6, .bandwidth_only = true});
    scale(METRIC_BANDWIDTH, neighbours, 0.935);
    mirror();
    assert_findings("");
    scale(METRIC_BANDWIDTH, neighbours, 0.45);
    assert_findings("fault:slow-link");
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
        if (strstr(judge(), "fault:"))
            fail_msg("seed %d: %s", (int)seed, verdict.findings.items->summary);
    }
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

        assert_int_equal(strstr(judge(), "fault:slow-node") != NULL, !hidden);
    }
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

static void noisy_figures_raise_no_alarm(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++)
        assert_exact((Simulation){
            .seed = seed, .nodes = 1 + (int)seed % 6, .noise = 0.04 + 0.004 * (double)seed});
}

static void expected_values_follow_the_design(void **state)
{
    (void)state;
    build((Simulation){.nodes = 2,
                       .design = SIM_BRIDGE,
                       .fault_count = 1,
                       .faults = {{SIM_SLOW_GPU, 0, 0, .loss = 0.5}}});
    ExpectedCell *expected = check_expected_cells(&result, metric(METRIC_BANDWIDTH), &error);
    assert_non_null(expected);
    assert_float_equal(expected[0].expected, 279, 4);
    assert_float_equal(expected[1].expected, 23.9, 0.4);
    assert_float_equal(expected[3].expected, 18.4, 0.3);
    assert_float_equal(expected[7].expected, 24.5, 0.4);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_design_is_silent),
        cmocka_unit_test(mixed_node_types_are_design),
        cmocka_unit_test(several_unbridged_nodes_are_design_and_a_lone_one_is_not),
        cmocka_unit_test(a_few_nodes_of_another_type_share_the_tiers),
        cmocka_unit_test(leaves_need_not_follow_the_racks),
        cmocka_unit_test(a_bad_uplink_within_a_rack_drains_no_node),
        cmocka_unit_test(a_rail_of_one_rack_is_one_fault),
        cmocka_unit_test(near_pairs_across_rails_set_no_standard),
        cmocka_unit_test(a_third_of_two_racks_is_no_tier),
        cmocka_unit_test(failures_in_one_rack_are_no_uplink),
        cmocka_unit_test(nodes_of_a_rack_keep_faults_of_their_own),
        cmocka_unit_test(a_few_cells_do_not_show_a_quiet_machine),
        cmocka_unit_test(a_random_sample_of_sound_cells_has_no_fault),
        cmocka_unit_test(noise_lifts_no_pair_to_the_next_tier),
        cmocka_unit_test(two_unequal_switches_need_not_show_in_latency),
        cmocka_unit_test(slower_nics_may_hide_a_nodes_neighbours),

        cmocka_unit_test(unequal_switches_are_no_fault),
        cmocka_unit_test(noisy_figures_raise_no_alarm),
        cmocka_unit_test(expected_values_follow_the_design),
        cmocka_unit_test(scatter_that_is_alike_both_ways_seldom_has_a_culprit),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
