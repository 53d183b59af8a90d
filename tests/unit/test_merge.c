#include <stdlib.h>
#include <string.h>

#include "analysis/merge.h"
#include "analysis/policy.h"
#include "analysis/tiers.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "format/result/matrix_json.h"
#include "schedule/oldest.h"
#include "support/merging.h"
#include "support/simulated_groups.h"
#include "support/unit.h"

static Error error;
static SimMonth month;

static void begin_healthy_month(int nodes, double busy)
{
    simulated_month_init(&month, 1);
    simulated_month_heal(&month);
    month.simulation.nodes = nodes;
    month.busy = busy;
}

static Result night_of(int night)
{
    Result result = {0};
    assert_ok(simulate_night(&month, night, &result, &error), &error);
    return result;
}

/* The nodes to drain and the faults' codes, or else the outcome: "n5 slow-nic", "OK". */
static const char *verdict_of(const Result *current)
{
    static char text[512];
    Verdict verdict = merging_check(current);
    *text = '\0';
    for (size_t i = 0; i < verdict.drain_count; i++)
        text_append(text, sizeof text, "%s ", verdict.drain[i]);
    for (size_t i = 0; i < findings_fault_count(&verdict.findings); i++)
        text_append(text, sizeof text, "%s%s", i ? " " : "", verdict.findings.items[i].code);
    if (verdict.outcome != OUTCOME_FAULT)
        TEXT_COPY(text, verdict.outcome == OUTCOME_OK ? "OK" : "INCOMPLETE");
    verdict_free(&verdict);
    return text;
}

static void assert_true_leaves(const Result *current)
{
    Result view = merging_open(current);
    Tiers tiers;
    assert_ok(tiers_infer(&view, &tiers, &error), &error);
    assert_int_equal(tiers_network_count(&tiers), 1);
    for (uint32_t i = 0; i < view.matrix.endpoint_count; i++)
        assert_int_equal(tiers.items[tiers.node_tier + 1].group_of[i], i / 16);
    tiers_free(&tiers);
    merging_close(&view);
}

static void a_month_keeps_the_busy_bad_node_faulted_and_gives_the_leaves(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2; seed++) {
        simulated_month_init(&month, seed);
        month.simulation.quick = seed % 2;
        Result current = {0};
        bool seen_broken = false;
        int busy_nights = 0;
        for (int night = 0; night < month.nights; night++) {
            merging_add_night(&current, &month, night);
            bool busy = simulated_is_busy(&month, night, 4);
            seen_broken |= !busy && night >= month.events[SIM_BROKEN_NIC].first;
            if (!busy)
                continue;
            const char *verdict = verdict_of(&current);
            assert_int_equal(strstr(verdict, "n5 ") && strstr(verdict, "slow-nic"), seen_broken);
            busy_nights += seen_broken;
        }
        assert_true(busy_nights > 2);
        assert_true_leaves(&current);
        result_free(&current);
    }
}

static void assert_latest(const Matrix *merged, const Matrix *night, bool is_last)
{
    const Metric *own = matrix_metric(merged, "bandwidth");
    const Cells *cells = &matrix_metric(night, "bandwidth")->values;
    for (const Cell *cell = cells->items; cell < cells->items + cells->count; cell++) {
        const Endpoint *a = &night->endpoints[cell->from], *b = &night->endpoints[cell->to];
        uint32_t from = (uint32_t)matrix_find_endpoint(merged, a->node, a->index);
        uint32_t to = (uint32_t)matrix_find_endpoint(merged, b->node, b->index);
        double time = matrix_cell_time(merged, own, from, to);
        assert_true(is_last ? time == run_time(&night->run) : time >= run_time(&night->run));
        assert_int_equal(
            cells_get(&own->values, from, to) == cell->value || time > run_time(&night->run), true);
    }
}

static void each_cell_has_its_latest_value_and_that_time(void **state)
{
    (void)state;
    begin_healthy_month(6, 1.0 / 3);
    month.events[month.event_count++] = (SimEvent){{SIM_SLOW_NIC, 4, 2, .loss = 0.5}, .first = 2};
    Result current = {0};
    for (int night = 4; night >= 0; night--)
        merging_add_night(&current, &month, night);
    for (int night = 0; night < 5; night++) {
        Result result = night_of(night);
        assert_latest(&current.matrix, &result.matrix, night == 4);
        result_free(&result);
    }
    result_free(&current);
}

static Result night_with_groups(int night, SimTrouble trouble)
{
    Result result = night_of(night);
    Simulation simulation = simulation_completed(&month.simulation);
    assert_ok(simulate_groups(&simulation, trouble, METRIC_ALL_REDUCE, &result, &(SimNarrowing){0},
                              &error),
              &error);
    return result;
}

/* Merges of any parts in any order, with repeats, through their files. */
static void the_order_of_merges_changes_no_byte(void **state)
{
    (void)state;
    enum { NIGHTS = 7 };
    char *first = NULL;
    uint64_t random = 3;
    for (int trial = 0; trial < 4; trial++) {
        simulated_month_init(&month, 5);
        month.simulation.nodes = 9;
        month.simulation.quick = true;
        month.events[SIM_BROKEN_NIC] = (SimEvent){{SIM_DEAD_NIC, 4, 2, .loss = 1}, 2, 2, 0, 0};
        month.replacement.night = 3;
        Result parts[2] = {0};
        int start = (int)random_below(&random, NIGHTS);
        for (int i = 0; i < NIGHTS + 2 * (trial > 0); i++)
            merging_add_night(&parts[trial && (i < 2 ? i : (int)random_below(&random, 2))], &month,
                              (start + i * (trial + 1)) % NIGHTS);
        if (trial > 0) {
            char *text = merging_text(&parts[1]);
            matrix_free(&parts[1].matrix);
            assert_ok(matrix_json_parse(text, strlen(text), &parts[1].matrix, &error), &error);
            free(text);
            merging_add(&parts[0], &parts[1]);
        }
        char *text = merging_text(&parts[0]);
        if (first) {
            assert_true(strcmp(first, text) == 0);
            free(text);
        } else {
            first = text;
        }
        result_free(&parts[0]);
    }
    free(first);
}

static bool has_cell(const Result *current, const char *node, int index, const char *other)
{
    const Matrix *matrix = &current->matrix;
    return matrix_cell_time(matrix, matrix_metric(matrix, "bandwidth"),
                            (uint32_t)matrix_find_endpoint(matrix, node, index),
                            (uint32_t)matrix_find_endpoint(matrix, other, 0)) > NEVER;
}

/* n4 is busy on the second night, so its cells with n2 are the first's. */
static void replaced_hardware_drops_its_old_cells(void **state)
{
    (void)state;
    for (int reversed = 0; reversed < 2; reversed++) {
        begin_healthy_month(4, 0);
        month.replacement.night = month.away.night = 1;
        month.away.node = 3;
        Result nights[] = {night_of(0), night_of(1)}, current = {0};
        for (int i = 0; i < 2; i++)
            text_format(result_inventory(&nights[i], "n2")->nics[1].guid, LABEL_SIZE, "0x%d", i);
        merging_add(&current, &nights[reversed]);
        merging_add(&current, &nights[!reversed]);
        assert_true(has_cell(&current, "n2", 0, "n4") && has_cell(&current, "n2", 3, "n4"));
        assert_false(has_cell(&current, "n2", 1, "n4") || has_cell(&current, "n2", 2, "n4"));
        assert_true(has_cell(&current, "n2", 1, "n3") && has_cell(&current, "n2", 2, "n3"));
        assert_string_equal(result_inventory(&current, "n2")->nics[1].guid, "0x1");
        assert_string_equal(verdict_of(&current), "OK");
        result_free(&current);
    }
}

static void a_change_of_the_whole_cluster_convicts_no_node(void **state)
{
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        begin_healthy_month(12, 1.0 / 3);
        month.upgrade.night = 2;
        month.upgrade.gain = sign * 0.1;
        Result current = {0};
        for (int night = 0; night < 4; night++) {
            merging_add_night(&current, &month, night);
            assert_string_equal(verdict_of(&current), "OK");
        }
        result_free(&current);
    }
}

/* A healthy month with these arguments of `simulate`. */
static void begin_month(const char *arguments)
{
    char words[256], *rest = NULL;
    begin_healthy_month(12, 0.55);
    month.simulation.gpus = 2;
    TEXT_COPY(words, arguments);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        assert_true(simulated_month_parse(word, &month));
}

/* A letter for each night: '.' OK, '?' incomplete, 'F' a fault that drains nothing, '5' one that
 * drains n5, and 'D' one that drains others. */
static const char *verdicts_of_month(const char *arguments)
{
    static char letters[32];
    begin_month(arguments);
    memset(letters, 0, sizeof letters);
    Result current = {0};
    for (int night = 0; night < month.nights; night++) {
        merging_add_night(&current, &month, night);
        Verdict verdict = merging_check(&current);
        letters[night] = ".?F5D"[verdict.drain_count == 0      ? verdict.outcome
                                 : merging_drains(&verdict, 4) ? 3
                                                               : 4];
        verdict_free(&verdict);
    }
    result_free(&current);
    return letters;
}

/* On its first night, one node behind it can't be told from a slow node. After the repair, the
 * nodes that were busy since are untested. */
static void a_slow_or_far_uplink_drains_no_node_once_two_have_shown_it(void **state)
{
    (void)state;
    static const char *const months[][2] = {
        {"seed=2 nights=22 fault=uplink,4,0,0.5 when=8,10", "........FFFFFFFFFF???."},
        {"seed=3 nights=22 fault=uplink,4,0,0.5 when=8,10", "........DFFFFFFFFF????"},
        {"seed=1 nights=14 nodes=8 busy=0.4 fault=uplink,4,0,0.7 when=8", "........FFFFFF"},
        {"seed=6 nights=17 quick fault=uplink,4,0,0.8 when=8", "........DFFFFFFFF"},
        {"seed=0 nights=12 bandwidth-only", "............"},
    };
    for (size_t i = 0; i < COUNT_OF(months); i++)
        assert_string_equal(verdicts_of_month(months[i][0]), months[i][1]);
}

static void a_slow_node_stays_drained_beside_a_slow_uplink(void **state)
{
    (void)state;
    static const char *const months[][2] = {
        {"seed=109 nights=26 fault=node,4,0,0.5 when=8 away=4,10 fault=uplink,4,0,0.5 when=14,6",
         "........555555555555555555"},
        {"seed=1 nights=10 fault=node,4,0,0.5 fault=node,5,0,0.5", "5555555555"},
    };
    for (size_t i = 0; i < COUNT_OF(months); i++)
        assert_string_equal(verdicts_of_month(months[i][0]), months[i][1]);
}

/* Without latency, all its cells together look like a further tier. */
static void a_slow_uplink_that_passes_for_distance_is_a_fault_while_a_node_is_blamed(void **state)
{
    (void)state;
    assert_string_equal(
        verdicts_of_month(
            "seed=3266 nights=14 busy=0.67 bandwidth-only fault=uplink,3,0,0.5 when=2") +
            11,
        "FFF");
    assert_string_equal(verdicts_of_month("seed=0 nights=12 tier-cost=0.5") + 4, "........");
}

static void a_bad_link_is_not_lost_in_the_difference_between_nights(void **state)
{
    (void)state;
    assert_string_equal(
        verdicts_of_month(
            "seed=5234 nights=14 busy=0.5 fault=node-pair,5,0,0.25,0,0 when=5 upgrade=6,0.35") +
            9,
        "DDDDD");
}

/* The latency between leaves is what shows them. */
static void a_nearer_pair_does_not_outdate_a_latency(void **state)
{
    (void)state;
    assert_string_equal(verdicts_of_month("seed=1081 nights=4 busy=0.83"), "....");
}

/* Most of their cells read as they should, as a far node's do. */
static void swapped_cables_are_not_taken_for_distance(void **state)
{
    (void)state;
    assert_string_equal(verdicts_of_month("seed=5 nights=4 busy=0.33 gpus=4 rails=joined "
                                          "rail-cost=0.1 fault=swapped-rails,4,1,0,4,2 when=2"),
                        "..55");
}

static void a_node_that_was_busy_since_a_great_gain_is_untested(void **state)
{
    (void)state;
    static const char *const months[][2] = {
        {"seed=1 nights=14 upgrade=6,1", "......??????.."},
        {"seed=1 nights=9 upgrade=6,1 away=4,5 fault=node,4,0,0.3 when=1", "...555555"},
    };
    for (size_t i = 0; i < COUNT_OF(months); i++)
        assert_string_equal(verdicts_of_month(months[i][0]), months[i][1]);
}

/* The others then become as slow as it was. */
static void a_fault_stands_until_a_sweep_clears_it(void **state)
{
    (void)state;
    begin_healthy_month(6, 0);
    month.events[month.event_count++] =
        (SimEvent){{SIM_SLOW_GPU_WITHIN_NODE, 4, 1, .loss = 0.12}, .length = 1};
    month.away.night = month.upgrade.night = 1;
    month.away.node = 4;
    month.upgrade.gain = -0.12;
    Result current = {0};
    merging_add_night(&current, &month, 0);
    merging_add_night(&current, &month, 1);
    assert_contains(verdict_of(&current), "n5 ");
    month.away.night = 0;
    merging_add_night(&current, &month, 2);
    assert_string_equal(verdict_of(&current), "OK");
    result_free(&current);
}

static void a_collective_stands_until_its_nodes_run_another(void **state)
{
    (void)state;
    begin_healthy_month(8, 0);
    Result current = {0};
    Result night = night_with_groups(0, (SimTrouble){SIM_ON_NODES, {4, 4}, .loss = 0.6});
    size_t groups = night.matrix.group_count;
    merging_add(&current, &night);
    assert_int_equal(current.matrix.group_count, groups);
    assert_string_equal(verdict_of(&current), "n5 slow-collective");
    merging_add_night(&current, &month, 1);
    assert_string_equal(verdict_of(&current), "n5 slow-collective");
    for (int i = 2; i < 4; i++) {
        night = night_with_groups(i, (SimTrouble){0});
        groups = night.matrix.group_count;
        merging_add(&current, &night);
        assert_string_equal(verdict_of(&current), "OK");
        assert_int_equal(current.matrix.group_count, groups);
    }
    result_free(&current);
}

static Result night_with_soak(int night, bool broken)
{
    Result result = night_of(night);
    Soak *soak = &result.matrix.soak;
    *soak = (Soak){.seconds = 7200, .loaded_seconds = 7200, .rounds = 100};
    SoakEvent event = {EVENT_BROKEN, 5, 5, .round = 3, .amount = NAN, .detail = "fell off the bus"};
    if (broken)
        assert_ok(soak_add_event(soak, &event, &error), &error);
    return result;
}

static void a_fault_of_a_soak_stands_until_another_soak(void **state)
{
    (void)state;
    begin_healthy_month(4, 0);
    Result current = {0}, night = night_with_soak(0, true);
    merging_add(&current, &night);
    merging_add_night(&current, &month, 1);
    assert_string_equal(verdict_of(&current), "n2 earlier-fault");
    night = night_with_soak(2, false);
    merging_add(&current, &night);
    assert_string_equal(verdict_of(&current), "OK");
    result_free(&current);
}

static void counters_are_judged_by_the_length_of_their_own_run(void **state)
{
    (void)state;
    for (int soaked = 0; soaked < 2; soaked++) {
        begin_healthy_month(4, 0);
        month.away.night = 1;
        month.away.node = 3;
        Result current = {0}, night = soaked ? night_with_soak(0, false) : night_of(0);
        Gpu *gpu = &result_inventory(&night, "n4")->gpus[0];
        gpu->before.pcie_replays = 0;
        gpu->after.pcie_replays = RETRIES_OF_A_FAULT + 1;
        night.matrix.soak.seconds *= 100;
        merging_add(&current, &night);
        merging_add_night(&current, &month, 1);
        assert_string_equal(verdict_of(&current), soaked ? "OK" : "n4 rising-errors");
        result_free(&current);
    }
}

/* n1 has one with another partner each night, in another round. */
static void outages_of_different_nights_are_no_flapping_link(void **state)
{
    (void)state;
    begin_healthy_month(6, 0);
    Result current = {0};
    for (int i = 0; i < 4; i++) {
        Result night = night_of(i);
        Metric *metric = night.matrix.metrics[0];
        for (int earlier = 0; earlier < i; earlier++) {
            assert_ok(cells_add(&metric->values, 0, 4 + 4 * (uint32_t)earlier, NAN, &error),
                      &error);
        }
        assert_ok(cells_add(&metric->retried, 0, 4 + 4 * (uint32_t)i, 10 + 10 * i, &error), &error);
        assert_ok(matrix_finish(&night.matrix, &error), &error);
        merging_add(&current, &night);
    }
    assert_int_equal(current.matrix.metrics[0]->retried.count, 4);
    assert_string_equal(verdict_of(&current), "OK");
    result_free(&current);
}

/* n4 is busy after a sweep that was cut off before it could retest one of its pairs. */
static void a_pending_retest_stays_pending(void **state)
{
    (void)state;
    begin_healthy_month(6, 0);
    month.away.night = 2;
    month.away.node = 3;
    Result current = {0}, night = night_of(1);
    Cells *values = &night.matrix.metrics[0]->values;
    assert_ok(cells_add(values, 0, 12, 0.3 * cells_get(values, 0, 12), &error), &error);
    assert_ok(matrix_finish(&night.matrix, &error), &error);
    night.matrix.incomplete = true;
    merging_add(&current, &night);
    assert_true(current.matrix.incomplete);
    merging_add_night(&current, &month, 0);
    merging_add_night(&current, &month, 2);
    assert_false(current.matrix.incomplete);
    assert_string_equal(verdict_of(&current), "INCOMPLETE");
    month.away.night = 0;
    merging_add_night(&current, &month, 3);
    assert_string_equal(verdict_of(&current), "OK");
    result_free(&current);
}

/* A sweep of these nodes, of one GPU each. */
static Result sweep_of(const char **nodes, uint32_t count, int night)
{
    Result result = {0};
    Metric *metric = matrix_add_metric(&result.matrix, metric_catalogue, &error);
    assert_non_null(metric);
    clock_format(simulated_night_time(night), result.matrix.run.finished);
    for (uint32_t a = 0; a < count; a++) {
        assert_non_null(matrix_add_endpoint(&result.matrix, nodes[a], 0, &error));
        for (uint32_t b = 0; b < count; b++)
            assert_ok(cells_add(&metric->values, a, b, a == b ? NAN : 20, &error), &error);
    }
    assert_ok(matrix_finish(&result.matrix, &error), &error);
    return result;
}

/* Taking just the oldest four would keep two halves apart for ever. */
static void jobs_of_the_oldest_nodes_take_turns_and_come_to_every_pair(void **state)
{
    (void)state;
    Result current = {0};
    for (int night = 0; night < 10; night++) {
        const char *nodes[] = {"n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8"};
        assert_ok(oldest_nodes(&current.matrix, nodes, 8, 4, &error), &error);
        Result result = sweep_of(nodes, 4, night);
        merging_add(&current, &result);
        assert_int_equal(current.matrix.node_count, night ? 8 : 4);
        for (size_t i = 0; i < current.matrix.node_count; i++)
            assert_true(matrix_node_time(&current.matrix, current.matrix.nodes[i].name) >=
                        simulated_night_time(night - 3));
    }
    assert_int_equal(current.matrix.metrics[0]->values.count, 8 * 7);
    result_free(&current);
}

/* The endpoint's partner in the first round of a plan of all nodes, or UNKNOWN. */
static int first_partner(const Result *current, uint32_t endpoint)
{
    Result view = merging_open(current);
    Schedule *schedule =
        schedule_create(&view, &(ScheduleOptions){.quick = true, .earlier = &view.matrix}, &error);
    Round round;
    assert_true(schedule && schedule_next(schedule, &round));
    int partner = UNKNOWN;
    for (const Pair *pair = round.pairs; pair < round.pairs + round.count; pair++)
        if (pair->a == endpoint || pair->b == endpoint)
            partner = (int)(pair->a + pair->b - endpoint);
    schedule_destroy(schedule);
    merging_close(&view);
    return partner;
}

/* n3 is busy on the second night and n12 on the third, so their pairs are the oldest. */
static void a_sweep_goes_first_for_bad_links_and_then_for_old_pairs(void **state)
{
    (void)state;
    begin_healthy_month(12, 0);
    month.events[month.event_count++] = (SimEvent){{SIM_SLOW_LINK, 0, 1, 6, 2, 0.7}, .first = 2};
    Result current = {0};
    month.away.night = 1;
    for (int night = 0; night < 3; night++) {
        month.away.node = night == 1 ? 2 : 11;
        merging_add_night(&current, &month, night);
    }
    assert_int_equal(first_partner(&current, 1), 26);
    assert_in_range(first_partner(&current, 44), 8, 11);
    result_free(&current);
}

/* Each is refused, or is read and can be judged and merged. */
static void damaged_ages_do_no_harm(void **state)
{
    (void)state;
    begin_healthy_month(3, 1.0 / 3);
    month.simulation.gpus = 2;
    Result current = {0};
    for (int night = 0; night < 3; night++)
        merging_add_night(&current, &month, night);
    char *text = merging_text(&current);
    size_t length = strlen(text), first = (size_t)(strstr(text, "\"ages\"") - text);
    uint64_t random = 1;
    int refused = 0, trials = 300;
    for (int trial = 0; trial < trials; trial++) {
        char *place = text + first + random_below(&random, length - first), was = *place;
        *place = "0179-e\"x[,"[random_below(&random, 10)];
        Result read = {0};
        Merge merge = {0};
        if (matrix_json_parse(text, length, &read.matrix, &error) < 0) {
            refused++;
        } else if (read.matrix.ages) {
            assert_true(*verdict_of(&read));
            assert_ok(merge_add(&merge, &read, &error), &error);
            assert_ok(merge_finish(&merge, NULL, &error), &error);
            assert_true(*verdict_of(&merge.sets->result));
        }
        merge_free(&merge);
        result_free(&read);
        *place = was;
    }
    assert_in_range(refused, 1, trials - 1);
    free(text);
    result_free(&current);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_month_keeps_the_busy_bad_node_faulted_and_gives_the_leaves),
        cmocka_unit_test(each_cell_has_its_latest_value_and_that_time),
        cmocka_unit_test(the_order_of_merges_changes_no_byte),
        cmocka_unit_test(replaced_hardware_drops_its_old_cells),
        cmocka_unit_test(a_change_of_the_whole_cluster_convicts_no_node),
        cmocka_unit_test(a_slow_or_far_uplink_drains_no_node_once_two_have_shown_it),
        cmocka_unit_test(a_slow_node_stays_drained_beside_a_slow_uplink),
        cmocka_unit_test(a_slow_uplink_that_passes_for_distance_is_a_fault_while_a_node_is_blamed),
        cmocka_unit_test(a_bad_link_is_not_lost_in_the_difference_between_nights),
        cmocka_unit_test(a_nearer_pair_does_not_outdate_a_latency),
        cmocka_unit_test(swapped_cables_are_not_taken_for_distance),
        cmocka_unit_test(a_node_that_was_busy_since_a_great_gain_is_untested),
        cmocka_unit_test(a_fault_stands_until_a_sweep_clears_it),
        cmocka_unit_test(a_collective_stands_until_its_nodes_run_another),
        cmocka_unit_test(a_fault_of_a_soak_stands_until_another_soak),
        cmocka_unit_test(counters_are_judged_by_the_length_of_their_own_run),
        cmocka_unit_test(outages_of_different_nights_are_no_flapping_link),
        cmocka_unit_test(a_pending_retest_stays_pending),
        cmocka_unit_test(jobs_of_the_oldest_nodes_take_turns_and_come_to_every_pair),
        cmocka_unit_test(a_sweep_goes_first_for_bad_links_and_then_for_old_pairs),
        cmocka_unit_test(damaged_ages_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
