#include "analysis/compare/culprit.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

static const Seat *seat_of(const Culprit *culprit, uint32_t id)
{
    return &culprit->survey->roster->seats[id];
}

static int add_node_with_endpoints(const Roster *roster, const Member *member, Finding *finding,
                                   Error *error)
{
    for (size_t i = 0; i < member->node->endpoint_count; i++)
        if (finding_add_endpoint(finding, roster_id(roster, member, member->node->endpoints[i]),
                                 error) < 0)
            return -1;
    return finding_add_node(finding, member->name, error);
}

static int add_endpoint(const Culprit *culprit, uint32_t id, Finding *finding, Error *error)
{
    return finding_add_endpoint(finding, id, error) < 0
               ? -1
               : finding_append_node(finding, seat_of(culprit, id)->member->name, error);
}

static bool is_victim(const Culprit *culprit, uint32_t id)
{
    const Member *members = culprit->survey->roster->members;
    return culprit->groups && culprit->groups[seat_of(culprit, id)->member - members] !=
                                  culprit->groups[seat_of(culprit, culprit->id)->member - members];
}

/* The ends of every cell that changed at least half as much as the typical one. */
static int add_all_ends(const Culprit *culprit, Finding *finding, Error *error)
{
    size_t count = culprit->survey->roster->seat_count;
    bool *touched = memory_array(count, sizeof *touched, error);
    for (size_t i = 0; touched && i < culprit->cell_count; i++) {
        const Observation *cell = &culprit->observations[culprit->cells[i]];
        if (culprit->kind == CULPRIT_FLEET && cell->shift / culprit->typical->shift < 0.5F)
            continue;
        touched[cell->from == ELSEWHERE ? cell->to : cell->from] = true;
        touched[cell->to == ELSEWHERE ? cell->from : cell->to] = true;
    }
    int status = touched ? 0 : -1;
    for (uint32_t id = 0; status == 0 && id < count; id++)
        status =
            touched[id] && !is_victim(culprit, id) ? add_endpoint(culprit, id, finding, error) : 0;
    free(touched);
    finding_sort_nodes(finding);
    return status;
}

static void append_gpu(char *text, size_t size, const Seat *seat, bool with_node)
{
    bool whole_node = with_node && seat->member->node->endpoint_count == 1;
    if (with_node)
        text_append(text, size, "%s%s", seat->member->name, whole_node ? "" : " ");
    if (!whole_node)
        text_append(text, size, "%s %d", member_noun(seat->member), seat->endpoint->index);
}

static int name_link(const Culprit *culprit, Difference *difference, Error *error)
{
    const Observation *cell = culprit->typical;
    bool in_order = endpoint_compare(seat_of(culprit, cell->from)->endpoint,
                                     seat_of(culprit, cell->to)->endpoint) < 0;
    uint32_t low = in_order ? cell->from : cell->to;
    uint32_t high = in_order ? cell->to : cell->from;
    Finding *finding = &difference->finding;
    if (culprit->kind == CULPRIT_NODE_PAIR) {
        text_format(difference->part, PHRASE_SIZE, "%s and %s", seat_of(culprit, low)->member->name,
                    seat_of(culprit, high)->member->name);
        return add_all_ends(culprit, finding, error);
    }
    bool between = culprit->reach == REACH_BETWEEN;
    append_gpu(difference->part, PHRASE_SIZE, seat_of(culprit, low), between);
    text_append(difference->part, PHRASE_SIZE, " and ");
    append_gpu(difference->part, PHRASE_SIZE, seat_of(culprit, high), between);
    if (culprit->cell_count == 1) {
        finding->from = (int)cell->from;
        finding->to = (int)cell->to;
    }
    if (add_endpoint(culprit, low, finding, error) < 0 ||
        add_endpoint(culprit, high, finding, error) < 0)
        return -1;
    finding_sort_nodes(finding);
    return 0;
}

static int name_culprit(const Culprit *culprit, Difference *difference, Error *error)
{
    Finding *finding = &difference->finding;
    const Seat *seat = seat_of(culprit, culprit->id);
    switch (culprit->kind) {
    case CULPRIT_NODE:
        finding->scope = SCOPE_NODE;
        return add_node_with_endpoints(culprit->survey->roster, seat->member, finding, error);
    case CULPRIT_GPU:
        finding->scope = SCOPE_GPU;
        append_gpu(difference->part, PHRASE_SIZE, seat, false);
        TEXT_COPY(finding->device, seat->endpoint->pci);
        return add_endpoint(culprit, culprit->id, finding, error);
    case CULPRIT_NODE_PAIR:
    case CULPRIT_LINK:
        finding->scope = SCOPE_LINK;
        return name_link(culprit, difference, error);
    default:
        if (add_all_ends(culprit, finding, error) < 0)
            return -1;
        finding->scope = finding->node_count == 1 ? SCOPE_NODE : SCOPE_GROUP;
        return 0;
    }
}

static const char *reach_words(const Culprit *culprit)
{
    static const char *const within[] = {[END_FROM] = " to the node's other GPUs",
                                         [END_TO] = " from the node's other GPUs",
                                         [END_EITHER] = " within the node"};
    static const char *const between[] = {[END_FROM] = " to other nodes",
                                          [END_TO] = " from other nodes",
                                          [END_EITHER] = " with other nodes"};
    if (culprit->reach == REACH_OWN || culprit->kind == CULPRIT_NODE_PAIR ||
        culprit->kind == CULPRIT_LINK)
        return "";
    if (culprit->kind == CULPRIT_GROUP)
        return " between this group and the other nodes";
    if (culprit->kind == CULPRIT_FLEET)
        return culprit->reach == REACH_WITHIN ? " within nodes" : " between nodes";
    return (culprit->reach == REACH_WITHIN ? within : between)[culprit->end];
}

static void state(const Culprit *culprit, Difference *difference)
{
    const Observation *cell = culprit->typical;
    char *text = difference->statement;
    text_format(text, SENTENCE_SIZE, "%s%s", culprit->survey->metric->name, reach_words(culprit));
    if (culprit->kind == CULPRIT_SCATTERED)
        text_append(text, SENTENCE_SIZE, " in %zu cells", culprit->cell_count);
    else if (culprit->cell_count == 1 && cell->numa != UNKNOWN)
        text_append(text, SENTENCE_SIZE, " with NUMA node %d", cell->numa);
    if (culprit->kind == CULPRIT_LINK && culprit->cell_count == 1) {
        text_append(text, SENTENCE_SIZE, " from ");
        append_gpu(text, SENTENCE_SIZE, seat_of(culprit, cell->from),
                   culprit->reach == REACH_BETWEEN);
    }
    if (isnan(cell->measured))
        text_append(text, SENTENCE_SIZE, " fails, and has a value %s", difference->against);
    else if (isnan(cell->expected))
        text_append(text, SENTENCE_SIZE, " works, and failed %s", difference->against);
}

static Difference *add_difference(const Culprit *culprit, Ledger *ledger, Error *error)
{
    const Observation *cell = culprit->typical;
    bool worse = cell->shift < 0;
    Weight weight = worse ? WEIGHT_WORSE : WEIGHT_CHANGED;
    const char *code = worse ? "slower" : "faster";
    if (isnan(cell->measured) || isnan(cell->expected)) {
        code = worse ? "failing" : "recovered";
    } else if (culprit->survey->tolerances[culprit->reach].is_advisory) {
        code = worse ? "maybe-slower" : "maybe-faster";
        weight = WEIGHT_REMARK;
    }
    return ledger_add(ledger, weight, SCOPE_GROUP, code, NULL, error);
}

int culprit_enter(const Culprit *culprit, Ledger *ledger, Error *error)
{
    Difference *difference = add_difference(culprit, ledger, error);
    if (!difference)
        return -1;
    const Observation *cell = culprit->typical;
    Finding *finding = &difference->finding;
    TEXT_COPY(finding->metric, culprit->survey->metric->name);
    finding->measured = cell->measured;
    finding->expected = cell->expected;
    TEXT_COPY(difference->unit, culprit->survey->metric->unit);
    difference->against = basis_words(culprit->survey->roster->basis);
    difference->is_measured = true;
    difference->least = difference->most = fabs(cell->measured / cell->expected - 1);
    state(culprit, difference);
    return name_culprit(culprit, difference, error);
}
