#include "analysis/compare.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/compare/judge.h"
#include "base/memory.h"
#include "base/text.h"

const char *const compare_mode_names[COMPARE_MODE_COUNT] = {"nodes", "runs"};

static bool share_a_node(const Matrix *a, const Matrix *b)
{
    for (size_t i = 0; i < a->node_count; i++)
        if (matrix_find_node(b, a->nodes[i].name) >= 0)
            return true;
    return false;
}

CompareMode compare_choose_mode(const Result *results, size_t count)
{
    return count == 2 && share_a_node(&results[0].matrix, &results[1].matrix) ? COMPARE_RUNS
                                                                              : COMPARE_NODES;
}

static int compare_node_names(const void *a, const void *b)
{
    return strcmp(((const Member *)a)->node->name, ((const Member *)b)->node->name);
}

static int list_siblings(Roster *roster, const Result *results, char *const *names, size_t count,
                         Error *error)
{
    roster->basis = BASIS_SIBLINGS;
    for (size_t source = 0; source < count; source++) {
        if (roster_add_result(roster, &results[source], error) < 0)
            return -1;
        for (size_t i = 0; i < results[source].matrix.node_count; i++)
            if (!roster_add_member(roster, source, &results[source].matrix.nodes[i], error))
                return -1;
    }
    Member *members = roster->members;
    if (roster->member_count > 0)
        qsort(members, roster->member_count, sizeof *members, compare_node_names);
    for (size_t i = 0; i < roster->member_count; i++)
        if ((i > 0 && !compare_node_names(&members[i - 1], &members[i])) ||
            (i + 1 < roster->member_count && !compare_node_names(&members[i], &members[i + 1])))
            text_append(members[i].name, NAME_SIZE, "@%s", names[members[i].source]);
    return 0;
}

static bool was_lost(const Result *result, const char *node)
{
    return matrix_has_loss(&result->matrix, node) || result_inventory(result, node) != NULL;
}

/* Another allocation has other nodes, but one that was in the job and has no endpoint is lost. */
static int enter_lone_nodes(const Result *earlier, const Result *later, Ledger *ledger,
                            Error *error)
{
    for (size_t i = 0; i < earlier->matrix.node_count; i++) {
        const char *node = earlier->matrix.nodes[i].name;
        if (matrix_find_node(&later->matrix, node) < 0 &&
            (was_lost(later, node)
                 ? ledger_add_node(ledger, WEIGHT_WORSE, "lost-node", node,
                                   "in the later job, but without any endpoint", error)
                 : ledger_add_node(ledger, WEIGHT_REMARK, "absent-node", node,
                                   "not compared: only in the earlier result", error)) < 0)
            return -1;
    }
    for (size_t i = 0; i < later->matrix.node_count; i++) {
        const char *node = later->matrix.nodes[i].name;
        if (matrix_find_node(&earlier->matrix, node) < 0 &&
            ledger_add_node(ledger, WEIGHT_REMARK, "new-node", node,
                            "not compared: only in the later result", error) < 0)
            return -1;
    }
    return 0;
}

/* Two results of one node each are taken as the same node, which a log's file may name otherwise.
 */
static int list_runs(Roster *roster, const Result *results, Ledger *ledger, Error *error)
{
    const Matrix *earlier = &results[0].matrix;
    const Matrix *later = &results[1].matrix;
    if (roster_list_same_nodes(roster, &results[1], &results[0], NULL, error) < 0)
        return -1;
    if (roster->member_count == 0 && earlier->node_count == 1 && later->node_count == 1)
        return roster_add_pair(roster, later->nodes, earlier->nodes, error);
    return enter_lone_nodes(&results[0], &results[1], ledger, error);
}

static int add_to_group(Comparison *comparison, const Member *member, bool is_first, Error *error)
{
    NodeGroup *group = is_first ? APPEND(comparison->groups, comparison->group_count, error)
                                : &comparison->groups[comparison->group_count - 1];
    char **name =
        group ? memory_append(&group->nodes, &group->node_count, sizeof(char *), error) : NULL;
    if (!name || !(*name = memory_format(error, "%s", member->name)))
        return -1;
    if (is_first) {
        group->endpoint_count = member->node->endpoint_count;
        group->kind = member_first_endpoint(member)->kind;
        TEXT_COPY(group->model, member_model(member));
    }
    return 0;
}

/* Runs are compared node by node, so there the later nodes are sorted into types only to be shown.
 */
static int describe_groups(const Roster *compared, Comparison *comparison, Error *error)
{
    Roster types = {.basis = BASIS_SIBLINGS};
    const Roster *roster = compared;
    int status = 0;
    if (compared->basis == BASIS_EARLIER) {
        roster = &types;
        status = roster_add_result(&types, compared->results[0], error);
        for (size_t i = 0; status == 0 && i < compared->member_count; i++)
            if (compared->members[i].judged &&
                !roster_add_member(&types, 0, compared->members[i].node, error))
                status = -1;
        if (status < 0 || roster_group_by_type(&types, error) < 0 ||
            roster_finish(&types, error) < 0)
            status = -1;
    }
    for (size_t i = 0; status == 0 && i < roster->group_count; i++)
        for (size_t k = 0; status == 0 && k < roster->groups[i].count; k++)
            status = add_to_group(comparison, &roster->groups[i].members[k], k == 0, error);
    for (size_t i = 0; status == 0 && i < comparison->group_count; i++)
        text_sort_natural(comparison->groups[i].nodes, comparison->groups[i].node_count);
    roster_free(&types);
    return status;
}

int compare_results(const Result *results, char *const *names, size_t count, CompareMode mode,
                    Comparison *comparison, Error *error)
{
    *comparison = (Comparison){.mode = mode};
    if (mode == COMPARE_RUNS && count != 2)
        return error_set(error, "comparing runs takes two results: the earlier, then the later");
    Roster roster = {0};
    Ledger ledger = {0};
    int status = mode == COMPARE_RUNS ? list_runs(&roster, results, &ledger, error)
                                      : list_siblings(&roster, results, names, count, error);
    if (status < 0 || judge_roster(&roster, &ledger, error) < 0 ||
        describe_groups(&roster, comparison, error) < 0)
        status = -1;
    for (size_t i = 0; status == 0 && i < count; i++) {
        comparison->incomplete |= results[i].matrix.incomplete;
        if (results[i].matrix.incomplete)
            status = ledger_remark(&ledger, "incomplete", error, "%s is incomplete", names[i]);
    }
    if (status == 0)
        status = ledger_close(&ledger, error);
    for (size_t i = 0; status == 0 && i < ledger.count; i++) {
        comparison->difference_count += ledger.items[i].weight != WEIGHT_REMARK;
        status = ledger_hand_over(&ledger.items[i], &comparison->findings, error);
    }
    comparison->compared_cells = ledger.compared_cells;
    ledger_free(&ledger);
    roster_free(&roster);
    return status;
}

void comparison_free(Comparison *comparison)
{
    for (size_t i = 0; i < comparison->group_count; i++) {
        for (size_t k = 0; k < comparison->groups[i].node_count; k++)
            free(comparison->groups[i].nodes[k]);
        free(comparison->groups[i].nodes);
    }
    free(comparison->groups);
    findings_free(&comparison->findings);
    *comparison = (Comparison){0};
}
