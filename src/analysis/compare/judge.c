#include "analysis/compare/judge.h"

#include "analysis/compare/facts.h"
#include "analysis/compare/observation.h"

int roster_add_pair(Roster *roster, const Node *later, const Node *earlier, Error *error)
{
    size_t group = roster->member_count;
    for (size_t source = 0; source < 2; source++) {
        Member *member = roster_add_member(roster, source, source == 0 ? later : earlier, error);
        if (!member)
            return -1;
        member->group = group;
    }
    return 0;
}

static bool is_wanted(const Hostlist *within, const Node *node)
{
    return !within || hostlist_contains(within, node->name);
}

int roster_list_same_nodes(Roster *roster, const Result *later, const Result *earlier,
                           const Hostlist *within, Error *error)
{
    roster->basis = BASIS_EARLIER;
    if (roster_add_result(roster, later, error) < 0 ||
        roster_add_result(roster, earlier, error) < 0)
        return -1;
    for (size_t i = 0; i < later->matrix.node_count; i++) {
        const Node *node = &later->matrix.nodes[i];
        int match = matrix_find_node(&earlier->matrix, node->name);
        if (match >= 0 && is_wanted(within, node) &&
            roster_add_pair(roster, node, &earlier->matrix.nodes[match], error) < 0)
            return -1;
    }
    return 0;
}

int roster_list_new_nodes(Roster *roster, const Result *result, const Result *baseline,
                          const Hostlist *within, Error *error)
{
    roster->basis = BASIS_TYPE;
    if (roster_add_result(roster, result, error) < 0 ||
        roster_add_result(roster, baseline, error) < 0)
        return -1;
    for (size_t i = 0; i < result->matrix.node_count; i++) {
        const Node *node = &result->matrix.nodes[i];
        if (matrix_find_node(&baseline->matrix, node->name) < 0 && is_wanted(within, node) &&
            !roster_add_member(roster, 0, node, error))
            return -1;
    }
    for (size_t i = 0; roster->member_count > 0 && i < baseline->matrix.node_count; i++)
        if (!roster_add_member(roster, 1, &baseline->matrix.nodes[i], error))
            return -1;
    return 0;
}

int judge_roster(Roster *roster, Ledger *ledger, Error *error)
{
    if (roster->basis != BASIS_EARLIER && roster_group_by_type(roster, error) < 0)
        return -1;
    if (roster_finish(roster, error) < 0 || compare_metrics(roster, ledger, error) < 0 ||
        compare_facts(roster, ledger, error) < 0)
        return -1;
    for (const Group *group = roster->groups; group < roster->groups + roster->group_count; group++)
        for (size_t i = 0; i < group->count; i++)
            if (group->members[i].judged && (group->count == 1 || !group->members->is_reference) &&
                ledger_add_node(ledger, WEIGHT_REMARK, "no-like", group->members[i].name,
                                "not compared: there is no other node of this type", error) < 0)
                return -1;
    return 0;
}
