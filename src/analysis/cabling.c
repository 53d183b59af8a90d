/* Each declared switch is at home in the measured group that holds most of its nodes. */
#include "analysis/cabling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/tiers/graph.h"
#include "base/memory.h"
#include "base/text.h"

/* A measured node that is declared on a switch. Seats are ordered by switch. */
typedef struct {
    uint32_t leaf;
    uint32_t node;
} Seat;

typedef struct {
    uint32_t owner; /* the declared switch, at the level in hand */
    uint32_t group; /* the measured one */
    uint32_t node;
} Vote;

typedef struct {
    const Matrix *matrix;
    const Switches *declared;
    const Hostlist *within;
    Findings *findings;
    Seat *seats;
    size_t seat_count;
    uint32_t *owners;  /* union-find over switches: those joined up to the level in hand */
    uint32_t *homes;   /* by switch */
    uint32_t *leaf_of; /* by node: its first switch; rail designs list it on several */
    uint32_t *claims;  /* by measured group: a switch that is at home in it */
    uint32_t *sizes;   /* by measured group, in nodes */
    bool *settled;     /* by node: reported, or at home on one of its switches */
    Vote *votes;
    size_t vote_count;
    Vote *run; /* scratch */
} Survey;

static int seat_nodes(Survey *survey, Error *error)
{
    memset(survey->leaf_of, 0xff, survey->matrix->node_count * sizeof *survey->leaf_of);
    for (uint32_t leaf = 0; leaf < survey->declared->count; leaf++) {
        const Hostlist *names = &survey->declared->items[leaf].nodes;
        for (size_t i = 0; i < names->count; i++) {
            int node = matrix_find_node(survey->matrix, names->names[i]);
            if (node < 0)
                continue;
            Seat *seat = APPEND(survey->seats, survey->seat_count, error);
            if (!seat)
                return -1;
            *seat = (Seat){leaf, (uint32_t)node};
            if (survey->leaf_of[node] == NO_GROUP)
                survey->leaf_of[node] = leaf;
        }
    }
    if (survey->seat_count == 0)
        return error_set(error, "the topology names none of the result's nodes");
    return 0;
}

static bool is_wanted(const Survey *survey, uint32_t node)
{
    return !survey->within || hostlist_contains(survey->within, survey->matrix->nodes[node].name);
}

/* Adds a finding about the voters, whose summary is their names and then `text`. */
static int report(Survey *survey, Severity severity, const char *code, const Vote *votes,
                  size_t count, const char *text, const char *advice, Error *error)
{
    if (count == 0)
        return 0;
    Finding *finding = findings_add(survey->findings, severity,
                                    count == 1 ? SCOPE_NODE : SCOPE_GROUP, code, error);
    if (!finding)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const Node *node = &survey->matrix->nodes[votes[i].node];
        if (finding_add_node(finding, node->name, error) < 0)
            return -1;
        for (size_t j = 0; severity == SEVERITY_FAULT && j < node->endpoint_count; j++)
            if (finding_add_endpoint(finding, node->endpoints[j], error) < 0)
                return -1;
    }
    char *names = hostlist_format((const char *const *)finding->nodes, finding->node_count, error);
    if (!names)
        return -1;
    text_format(finding->summary, sizeof finding->summary, "%.200s: %s", names, text);
    TEXT_COPY(finding->advice, advice);
    free(names);
    return 0;
}

static int report_undeclared(Survey *survey, Error *error)
{
    size_t count = 0;
    for (uint32_t node = 0; node < survey->matrix->node_count; node++)
        if (survey->leaf_of[node] == NO_GROUP && is_wanted(survey, node))
            survey->run[count++].node = node;
    return report(survey, SEVERITY_NOTE, "undeclared-node", survey->run, count,
                  "measured, but on no declared switch", "add it to topology.conf", error);
}

static int by_owner_and_group(const void *first, const void *second)
{
    const Vote *a = first;
    const Vote *b = second;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

static uint32_t group_of_node(const Survey *survey, const Tier *tier, uint32_t node)
{
    return tier->group_of[survey->matrix->nodes[node].endpoints[0]];
}

static size_t run_length(const Survey *survey, size_t first)
{
    const Vote *votes = survey->votes;
    size_t end = first;
    while (end < survey->vote_count && votes[end].owner == votes[first].owner &&
           votes[end].group == votes[first].group)
        end++;
    return end - first;
}

/* Returns the number of declared groups that have a measured node. */
static size_t cast_votes(Survey *survey, const Tier *tier)
{
    memset(survey->sizes, 0, tier->group_count * sizeof *survey->sizes);
    survey->vote_count = 0;
    for (uint32_t node = 0; node < survey->matrix->node_count; node++) {
        uint32_t group = group_of_node(survey, tier, node);
        survey->sizes[group]++;
        if (survey->leaf_of[node] != NO_GROUP)
            survey->votes[survey->vote_count++] =
                (Vote){groups_find(survey->owners, survey->leaf_of[node]), group, node};
    }
    qsort(survey->votes, survey->vote_count, sizeof(Vote), by_owner_and_group);
    size_t owners = 1;
    for (size_t i = 1; i < survey->vote_count; i++)
        owners += survey->votes[i].owner != survey->votes[i - 1].owner;
    return owners;
}

/* In a tie a switch takes a group that no other has, and one of several nodes before a lone one. */
static void find_homes(Survey *survey, const Tier *tier)
{
    memset(survey->claims, 0xff, tier->group_count * sizeof *survey->claims);
    memset(survey->homes, 0xff, survey->declared->count * sizeof *survey->homes);
    size_t best = 0;
    for (size_t first = 0, length; first < survey->vote_count; first += length) {
        Vote vote = survey->votes[first];
        length = run_length(survey, first);
        size_t weight = 4 * length + 2 * (size_t)(survey->sizes[vote.group] > 1) +
                        (survey->claims[vote.group] == NO_GROUP);
        if (weight > best) {
            best = weight;
            survey->homes[vote.owner] = vote.group;
        }
        if (first + length == survey->vote_count ||
            survey->votes[first + length].owner != vote.owner) {
            survey->claims[survey->homes[vote.owner]] = vote.owner;
            best = 0;
        }
    }
}

/* Reports the nodes of one switch that measure in one group away from its home. */
static int report_strays(Survey *survey, const Tier *tier, size_t level, size_t count, Error *error)
{
    Vote vote = survey->run[0];
    const Switch *own = &survey->declared->items[vote.owner];
    uint32_t claim = survey->claims[vote.group];
    Severity severity = tier->step.clarity == CLARITY_PARTIAL ? SEVERITY_NOTE : SEVERITY_FAULT;
    size_t first = survey->findings->count;
    char text[SENTENCE_SIZE];
    text_format(text, sizeof text, "declared under %s (line %zu), but ", own->name, own->line);
    int status = 0;
    if (claim != NO_GROUP) {
        text_append(text, sizeof text, "measured in the %s of %s", tier->name,
                    survey->declared->items[claim].name);
        for (size_t i = 0, step = level ? count : 1; i < count && status == 0; i += step)
            status = report(survey, severity, "miscabled", survey->run + i, step, text,
                            "trace the cables, or correct topology.conf", error);
    } else {
        bool lone = survey->sizes[vote.group] == 1;
        text_append(text, sizeof text, "measured in a %s apart from its other nodes", tier->name);
        status =
            report(survey, lone || level ? SEVERITY_NOTE : severity, "undeclared-tier", survey->run,
                   count, text, "compare with 'toposweep export --format slurm-topology'", error);
    }
    for (size_t i = first; i < survey->findings->count; i++)
        text_format(survey->findings->items[i].evidence, SENTENCE_SIZE,
                    "a %s step in %s sets each %s apart; see 'toposweep tiers'",
                    clarity_names[tier->step.clarity], sign_names[tier->step.sign], tier->name);
    return status;
}

static int compare_level(Survey *survey, const Tier *tier, size_t level, Error *error)
{
    cast_votes(survey, tier);
    find_homes(survey, tier);
    for (const Seat *seat = survey->seats; level == 0 && seat < survey->seats + survey->seat_count;
         seat++)
        survey->settled[seat->node] |=
            seat->leaf != survey->leaf_of[seat->node] &&
            survey->homes[seat->leaf] == group_of_node(survey, tier, seat->node);
    for (size_t first = 0, length; first < survey->vote_count; first += length) {
        length = run_length(survey, first);
        size_t count = 0;
        for (const Vote *vote = survey->votes + first; vote < survey->votes + first + length;
             vote++)
            if (vote->group != survey->homes[vote->owner] && !survey->settled[vote->node] &&
                is_wanted(survey, vote->node)) {
                survey->settled[vote->node] = true;
                survey->run[count++] = *vote;
            }
        if (count && report_strays(survey, tier, level, count, error) < 0)
            return -1;
    }
    return 0;
}

static int add_note(Survey *survey, const char *code, const char *text, Error *error)
{
    Finding *finding = findings_add(survey->findings, SEVERITY_NOTE, SCOPE_GROUP, code, error);
    if (finding)
        TEXT_COPY(finding->summary, text);
    return finding ? 0 : -1;
}

static bool join_level(Survey *survey, size_t level)
{
    bool any = level == 0;
    for (uint32_t i = 0; i < survey->declared->count; i++) {
        const Switch *item = &survey->declared->items[i];
        for (size_t j = 0; item->level == level && j < item->child_count; j++, any = true)
            groups_join(survey->owners, i, (uint32_t)item->children[j]);
    }
    return any;
}

/* A declared level is held against the measured tier that has most nearly as many groups. */
static int compare_levels(Survey *survey, const Tiers *tiers, Error *error)
{
    if (!tiers_know_network(tiers))
        return error_set(error, "the result has no figure between its nodes to compare it with");
    const Tier *cluster = &tiers->items[tiers->count - 1];
    const Tier *next = &tiers->items[tiers->node_tier + 1];
    char text[SENTENCE_SIZE];
    size_t owners = 0;
    groups_reset(survey->owners, (uint32_t)survey->declared->count);
    for (size_t level = 0; join_level(survey, level); level++) {
        owners = cast_votes(survey, cluster);
        while (next + 1 < cluster &&
               (size_t)next[0].group_count * next[1].group_count > owners * owners)
            next++;
        text_format(
            text, sizeof text,
            "%zu groups are declared at level %zu, but only %u can be told apart by measurement",
            owners, level, next->group_count);
        if (owners > next->group_count && add_note(survey, "unseen-tier", text, error) < 0)
            return -1;
        if (next < cluster && compare_level(survey, next++, level, error) < 0)
            return -1;
    }
    if (owners == 1 || survey->declared->blocks)
        return 0;
    text_format(
        text, sizeof text,
        "the declared switches form %zu trees with no common root; Slurm runs no job across them",
        owners);
    return add_note(survey, "no-common-root", text, error);
}

int cabling_check(const Result *result, const Switches *declared, const Hostlist *within,
                  Findings *findings, Error *error)
{
    size_t nodes = result->matrix.node_count;
    uint32_t *numbers = memory_array(2 * declared->count + 3 * nodes, sizeof *numbers, error);
    Vote *votes = memory_array(2 * nodes, sizeof *votes, error);
    bool *settled = memory_array(nodes, sizeof *settled, error);
    Tiers tiers = {0};
    int status = -1;
    if (numbers && votes && settled && tiers_infer(result, &tiers, error) == 0) {
        Survey survey = {.matrix = &result->matrix,
                         .declared = declared,
                         .within = within,
                         .findings = findings,
                         .leaf_of = numbers,
                         .claims = numbers + nodes,
                         .sizes = numbers + 2 * nodes,
                         .owners = numbers + 3 * nodes,
                         .homes = numbers + 3 * nodes + declared->count,
                         .settled = settled,
                         .votes = votes,
                         .run = votes + nodes};
        if (seat_nodes(&survey, error) == 0 && report_undeclared(&survey, error) == 0)
            status = compare_levels(&survey, &tiers, error);
        free(survey.seats);
        findings_sort(findings);
    }
    tiers_free(&tiers);
    free(numbers);
    free(votes);
    free(settled);
    return status;
}
