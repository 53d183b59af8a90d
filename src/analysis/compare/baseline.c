/* A comparison as a part of `check`. */
#include <string.h>

#include "analysis/compare.h"
#include "analysis/compare/judge.h"
#include "base/text.h"

static bool has_node(const Finding *finding, const char *node)
{
    for (size_t i = 0; i < finding->node_count; i++)
        if (strcmp(finding->nodes[i], node) == 0)
            return true;
    return false;
}

static bool share_an_endpoint(const Finding *a, const Finding *b)
{
    for (size_t i = 0; i < a->endpoint_count; i++)
        for (size_t k = 0; k < b->endpoint_count; k++)
            if (a->endpoints[i] == b->endpoints[k])
                return true;
    return false;
}

/* A fault of one part does not account for a change of its whole node. */
static bool accounts_for(const Finding *fault, const Finding *change)
{
    if (fault->severity != SEVERITY_FAULT || change->node_count > fault->node_count)
        return false;
    for (size_t i = 0; i < change->node_count; i++)
        if (!has_node(fault, change->nodes[i]))
            return false;
    if (fault->scope == SCOPE_NODE || fault->scope == SCOPE_GROUP)
        return true;
    if (change->endpoint_count == 0)
        return change->scope == fault->scope &&
               (fault->endpoint_count == 0 || strcmp(change->device, fault->device) == 0);
    return change->endpoint_count <= fault->endpoint_count && share_an_endpoint(fault, change);
}

static int report_change(Difference *difference, Findings *findings, size_t known, Error *error)
{
    Finding *change = &difference->finding;
    for (size_t i = 0; difference->weight == WEIGHT_WORSE && i < known; i++) {
        char *evidence = findings->items[i].evidence;
        if (!accounts_for(&findings->items[i], change))
            continue;
        if (strlen(evidence) + strlen(change->summary) + 2 < SENTENCE_SIZE)
            text_append(evidence, SENTENCE_SIZE, "%s%s", *evidence ? "; " : "", change->summary);
        return 0;
    }
    if (difference->weight == WEIGHT_WORSE)
        TEXT_COPY(change->advice, "find what changed since the baseline with 'toposweep compare'");
    return ledger_hand_over(difference, findings, error);
}

int compare_with_baseline(const Result *result, const Result *baseline, const Hostlist *within,
                          Findings *findings, size_t *judged_cells, Error *error)
{
    Roster same = {0};
    Roster new = {0};
    Ledger ledger = {0};
    int status = -1;
    if (roster_list_same_nodes(&same, result, baseline, within, error) == 0 &&
        roster_list_new_nodes(&new, result, baseline, within, error) == 0 &&
        (same.member_count == 0 || judge_roster(&same, &ledger, error) == 0) &&
        (new.member_count == 0 || judge_roster(&new, &ledger, error) == 0))
        status = ledger_close(&ledger, error);
    for (size_t i = 0, known = findings->count; status == 0 && i < ledger.count; i++)
        status = report_change(&ledger.items[i], findings, known, error);
    if (ledger.compared_cells > *judged_cells)
        *judged_cells = ledger.compared_cells;
    ledger_free(&ledger);
    roster_free(&new);
    roster_free(&same);
    return status;
}
