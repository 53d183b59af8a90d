/* Each kind of fault comes and goes on a busy cluster. After each night the merged verdict must be
 * that of the last sweep of each node. `test_merge_trials SEEDS` runs all kinds, each so many
 * times. */
#include <stdlib.h>

#include "support/merging.h"
#include "support/simulated_faults.h"
#include "support/unit.h"

enum { NODES = 12, BAD = 4, OTHER = 9, BREAKS = 2, LASTS = 3, NIGHTS = 8 };

static Error error;
static int seeds;

static SimFault fault_of(SimFaultKind kind)
{
    bool within = kind == SIM_SLOW_DIRECTION || kind == SIM_SWAPPED_RAILS;
    return (SimFault){kind, BAD, 1, within ? BAD : OTHER, within ? 2 : 1, 0.6};
}

static bool is_between_nodes(SimFaultKind kind)
{
    return kind == SIM_SLOW_LINK || kind == SIM_SLOW_NODE_PAIR || kind == SIM_CORRUPT_LINK ||
           kind == SIM_DEAD_LINK;
}

static void print_verdict(const char *title, const Verdict *verdict)
{
    print_message("  %s: outcome %d\n", title, verdict->outcome);
    for (size_t i = 0; i < verdict->findings.count && i < 5; i++)
        print_message("    %s %s: %s\n", severity_names[verdict->findings.items[i].severity],
                      verdict->findings.items[i].code, verdict->findings.items[i].summary);
}

/* A bad link stands until it is measured again, which a quick sweep may never do. A node that
 * suffered from the fabric and was busy since is untested. */
static bool agrees(const Verdict *merged, const Verdict *own, const bool *drained, bool of_link,
                   bool may_be_untested)
{
    bool any = false;
    for (int node = 0; node < NODES; node++) {
        any |= drained[node];
        if (merging_drains(merged, node) != drained[node] &&
            !(of_link && (node == BAD || node == OTHER)))
            return false;
    }
    return own->outcome == OUTCOME_FAULT || (any && !of_link)
               ? merged->outcome == OUTCOME_FAULT
               : of_link || merged->outcome == OUTCOME_OK ||
                     (may_be_untested && merged->outcome == OUTCOME_INCOMPLETE);
}

/* Returns the nights on which they disagree. */
static int run_trial(SimFaultKind kind, uint64_t seed, bool quick)
{
    static SimMonth month;
    simulated_month_init(&month, seed);
    simulated_month_heal(&month);
    month.simulation.quick = quick;
    month.simulation.rails = SIM_JOINED_RAILS;
    month.events[month.event_count++] = (SimEvent){fault_of(kind), BREAKS, LASTS, 0, 0};
    Result current = {0};
    bool drained[NODES] = {false};
    bool was_faulty = false;
    bool suffered[NODES] = {false};
    int misses = 0;
    for (int night = 0; night < NIGHTS; night++) {
        Result result = {0};
        Verdict own;
        assert_ok(simulate_night(&month, night, &result, &error), &error);
        assert_ok(check_result(&result, &(CheckOptions){0}, &own, &error), &error);
        bool may_be_untested = false;
        for (int node = 0; node < NODES; node++) {
            if (!simulated_is_busy(&month, night, node)) {
                drained[node] = merging_drains(&own, node);
                suffered[node] = own.outcome == OUTCOME_FAULT && own.drain_count == 0;
            }
            may_be_untested |= suffered[node];
        }
        merging_add(&current, &result);
        Verdict merged = merging_check(&current);
        /* A sweep blames a node that is alone behind an uplink, and the others may know better. */
        for (int node = 0;
             simulated_part(&month.simulation, kind) == SIM_PART_UPLINK && node < NODES; node++)
            if (drained[node] && !merging_drains(&merged, node)) {
                drained[node] = false;
                may_be_untested = suffered[node] = true;
            }
        bool forgotten = was_faulty && merged.outcome != OUTCOME_FAULT && night < BREAKS + LASTS &&
                         is_between_nodes(kind);
        was_faulty = merged.outcome == OUTCOME_FAULT;
        if ((forgotten ||
             !agrees(&merged, &own, drained, is_between_nodes(kind), may_be_untested)) &&
            misses++ == 0) {
            print_message("%s, seed %d%s, night %d\n", sim_fault_names[kind], (int)seed,
                          quick ? ", quick" : "", night);
            print_verdict("the night's", &own);
            print_verdict("merged", &merged);
        }
        verdict_free(&merged);
        verdict_free(&own);
    }
    result_free(&current);
    return misses;
}

static void the_merged_verdict_follows_each_fault(void **state)
{
    (void)state;
    int misses = 0, nights = 0;
    static const bool usual[SIM_FAULT_KIND_COUNT] = {
        [SIM_SLOW_NIC] = true,         [SIM_SLOW_NODE] = true,     [SIM_SLOW_LINK] = true,
        [SIM_SLOW_UPLINK] = true,      [SIM_SWAPPED_RAILS] = true, [SIM_CORRUPT_GPU] = true,
        [SIM_UNREACHABLE_NODE] = true, [SIM_DEAD_NIC] = true,      [SIM_SLOW_RAIL] = true,
        [SIM_HASHED_SPINE] = true,     [SIM_FLAPPING_NODE] = true};
    for (SimFaultKind kind = 0; kind < SIM_FAULT_KIND_COUNT; kind++)
        for (int i = 0; kind != SIM_LEFT_DOMAIN && i < (seeds ? seeds : usual[kind]); i++) {
            misses += run_trial(kind, (uint64_t)i, i % 2 == 0);
            nights += NIGHTS;
        }
    print_message("%d of %d nights disagree\n", misses, nights);
    assert_int_equal(misses, 0);
}

int main(int argc, char **argv)
{
    seeds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_merged_verdict_follows_each_fault)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
