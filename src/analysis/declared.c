/* Each declared switch is at home in the measured group that holds most of its nodes. */
#include "analysis/declared.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/tiers/graph.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/domains.h"

/* A measured node that is declared on a switch. They are ordered by switch. */
typedef struct {
    uint32_t leaf;
    uint32_t node;
} DeclaredNode;

typedef struct {
    uint32_t owner; /* the declared switch, at the level in hand */
    uint32_t group; /* the measured one */
    uint32_t node;
} Vote;

typedef struct {
    const Matrix *matrix;
    const Switches *declared;
    Findings *findings;
    DeclaredNode *listed;
    size_t listed_count;
    uint32_t *owners;  /* union-find over switches: those joined up to the level in hand */
    uint32_t *homes;   /* by switch */
    uint32_t *leaf_of; /* by node: its first switch; rail designs list it on several */
    uint32_t *claims;  /* by measured group: a switch that is at home in it */
    uint32_t *sizes;   /* by measured group, in nodes */
    bool *settled;     /* by node: reported, or at home on one of its switches */
    Vote *votes;
    size_t vote_count;
    Vote *run;               /* scratch */
    bool *faulted;           /* by node: in an earlier topology, so it is not named again */
    bool *declared_anywhere; /* by node, in any of the topologies */
} DeclaredCheck;

static int list_declared(DeclaredCheck *check, Error *error)
{
    memset(check->leaf_of, 0xff, check->matrix->node_count * sizeof *check->leaf_of);
    for (uint32_t leaf = 0; leaf < check->declared->count; leaf++) {
        const Hostlist *names = &check->declared->items[leaf].nodes;
        for (size_t i = 0; i < names->count; i++) {
            int node = matrix_find_node(check->matrix, names->names[i]);
            if (node < 0)
                continue;
            DeclaredNode *entry = APPEND(check->listed, check->listed_count, error);
            if (!entry)
                return -1;
            *entry = (DeclaredNode){leaf, (uint32_t)node};
            check->declared_anywhere[node] = true;
            if (check->leaf_of[node] == NO_GROUP)
                check->leaf_of[node] = leaf;
        }
    }
    return 0;
}

/* Adds a finding about the voters, whose summary is their names and then `text`. */
static int report(DeclaredCheck *check, Severity severity, const char *code, const Vote *votes,
                  size_t count, const char *text, const char *advice, Error *error)
{
    if (count == 0)
        return 0;
    Finding *finding =
        findings_add(check->findings, severity, count == 1 ? SCOPE_NODE : SCOPE_GROUP, code, error);
    if (!finding)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const Node *node = &check->matrix->nodes[votes[i].node];
        if (finding_add_node(finding, node->name, error) < 0)
            return -1;
        check->faulted[votes[i].node] |= severity == SEVERITY_FAULT;
        for (size_t j = 0; severity == SEVERITY_FAULT && j < node->endpoint_count; j++)
            if (finding_add_endpoint(finding, node->endpoints[j], error) < 0)
                return -1;
    }
    char *names = hostlist_format((const char *const *)finding->nodes, finding->node_count, error);
    if (!names)
        return -1;
    text_format(finding->part, sizeof finding->part, "%.200s", names);
    text_format(finding->summary, sizeof finding->summary, "%s: %s", finding->part, text);
    TEXT_COPY(finding->advice, advice);
    free(names);
    return 0;
}

static int report_undeclared(DeclaredCheck *check, Error *error)
{
    size_t count = 0;
    for (uint32_t node = 0; node < check->matrix->node_count; node++)
        if (!check->declared_anywhere[node])
            check->run[count++].node = node;
    if (count == check->matrix->node_count)
        return error_set(error, "the topology names none of the result's nodes");
    return report(check, SEVERITY_NOTE, "undeclared-node", check->run, count,
                  "measured, but on no declared switch", "Add it to Slurm's topology.", error);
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

static uint32_t group_of_node(const DeclaredCheck *check, const Tier *tier, uint32_t node)
{
    return tier->group_of[check->matrix->nodes[node].endpoints[0]];
}

static size_t run_length(const DeclaredCheck *check, size_t first)
{
    const Vote *votes = check->votes;
    size_t end = first;
    while (end < check->vote_count && votes[end].owner == votes[first].owner &&
           votes[end].group == votes[first].group)
        end++;
    return end - first;
}

/* Returns the number of declared groups that have a measured node. */
static size_t cast_votes(DeclaredCheck *check, const Tier *tier)
{
    memset(check->sizes, 0, tier->group_count * sizeof *check->sizes);
    check->vote_count = 0;
    for (uint32_t node = 0; node < check->matrix->node_count; node++) {
        uint32_t group = group_of_node(check, tier, node);
        check->sizes[group]++;
        if (check->leaf_of[node] != NO_GROUP)
            check->votes[check->vote_count++] =
                (Vote){groups_find(check->owners, check->leaf_of[node]), group, node};
    }
    qsort(check->votes, check->vote_count, sizeof(Vote), by_owner_and_group);
    size_t owners = 1;
    for (size_t i = 1; i < check->vote_count; i++)
        owners += check->votes[i].owner != check->votes[i - 1].owner;
    return owners;
}

/* In a tie a switch takes a group that no other has, and one of several nodes before a lone one. */
static void find_homes(DeclaredCheck *check, const Tier *tier)
{
    memset(check->claims, 0xff, tier->group_count * sizeof *check->claims);
    memset(check->homes, 0xff, check->declared->count * sizeof *check->homes);
    size_t best = 0;
    for (size_t first = 0, length; first < check->vote_count; first += length) {
        Vote vote = check->votes[first];
        length = run_length(check, first);
        size_t weight = 4 * length + 2 * (size_t)(check->sizes[vote.group] > 1) +
                        (check->claims[vote.group] == NO_GROUP);
        if (weight > best) {
            best = weight;
            check->homes[vote.owner] = vote.group;
        }
        if (first + length == check->vote_count ||
            check->votes[first + length].owner != vote.owner) {
            check->claims[check->homes[vote.owner]] = vote.owner;
            best = 0;
        }
    }
}

/* Reports the nodes of one switch that measure in one group away from its home. */
static int report_strays(DeclaredCheck *check, const Tier *tier, size_t level, size_t count,
                         Error *error)
{
    Vote vote = check->run[0];
    const Switch *own = &check->declared->items[vote.owner];
    uint32_t claim = check->claims[vote.group];
    Severity severity = tier->step.clarity == CLARITY_PARTIAL ? SEVERITY_NOTE : SEVERITY_FAULT;
    size_t first = check->findings->count;
    char text[SENTENCE_SIZE];
    text_format(text, sizeof text, "declared under %s (%s), but ", own->name, own->place);
    const char *how = tier->switches ? "cabled" : "measured";
    int status = 0;
    if (claim != NO_GROUP) {
        text_append(text, sizeof text, "%s in the %s of %s", how, tier->name,
                    check->declared->items[claim].name);
        for (size_t i = 0, step = level ? count : 1; i < count && status == 0; i += step)
            status = report(check, severity, "miscabled", check->run + i, step, text,
                            "Trace the cables, or correct Slurm's topology.", error);
    } else {
        bool lone = check->sizes[vote.group] == 1;
        text_append(text, sizeof text, "%s in a %s apart from its other nodes", how, tier->name);
        status = report(
            check, lone || level ? SEVERITY_NOTE : severity, "undeclared-tier", check->run, count,
            text, "Compare it with the output of toposweep export --format slurm-topology.", error);
    }
    for (size_t i = first; tier->inferred && i < check->findings->count; i++)
        text_format(check->findings->items[i].evidence, SENTENCE_SIZE,
                    "a %s step in %s sets each %s apart; see 'toposweep tiers'",
                    clarity_names[tier->step.clarity], sign_names[tier->step.sign], tier->name);
    return status;
}

static int compare_level(DeclaredCheck *check, const Tier *tier, size_t level, Error *error)
{
    cast_votes(check, tier);
    find_homes(check, tier);
    for (const DeclaredNode *entry = check->listed;
         level == 0 && entry < check->listed + check->listed_count; entry++)
        check->settled[entry->node] |=
            entry->leaf != check->leaf_of[entry->node] &&
            check->homes[entry->leaf] == group_of_node(check, tier, entry->node);
    for (size_t first = 0, length; first < check->vote_count; first += length) {
        length = run_length(check, first);
        size_t count = 0;
        for (const Vote *vote = check->votes + first; vote < check->votes + first + length; vote++)
            if (vote->group != check->homes[vote->owner] && !check->settled[vote->node]) {
                check->settled[vote->node] = true;
                check->run[count++] = *vote;
            }
        if (count && report_strays(check, tier, level, count, error) < 0)
            return -1;
    }
    return 0;
}

static int add_note(DeclaredCheck *check, const char *code, const char *text, Error *error)
{
    Finding *finding = findings_add(check->findings, SEVERITY_NOTE, SCOPE_GROUP, code, error);
    if (finding)
        TEXT_COPY(finding->summary, text);
    return finding ? 0 : -1;
}

static bool join_level(DeclaredCheck *check, size_t level)
{
    bool any = level == 0;
    for (uint32_t i = 0; i < check->declared->count; i++) {
        const Switch *item = &check->declared->items[i];
        for (size_t j = 0; item->level == level && j < item->child_count; j++, any = true)
            groups_join(check->owners, i, (uint32_t)item->children[j]);
    }
    return any;
}

/* Counts only the groups with a declared node, as a topology may be that of one partition. */
static size_t count_groups(DeclaredCheck *check, const Tier *tier)
{
    size_t count = 0;
    memset(check->sizes, 0, tier->group_count * sizeof *check->sizes);
    for (size_t i = 0; i < check->listed_count; i++)
        count += check->sizes[group_of_node(check, tier, check->listed[i].node)]++ == 0;
    return count;
}

/* A declared level is held against the measured tier that has most nearly as many groups. */
static int compare_levels(DeclaredCheck *check, const Tiers *tiers, Error *error)
{
    if (!tiers_know_network(tiers))
        return error_set(error, "the result has no value between its nodes to compare it with");
    const Tier *cluster = &tiers->items[tiers->count - 1];
    const Tier *next = &tiers->items[tiers->node_tier + 1];
    char text[SENTENCE_SIZE];
    size_t owners = 0;
    for (size_t level = 0; join_level(check, level); level++) {
        owners = cast_votes(check, cluster);
        while (next + 1 < cluster &&
               count_groups(check, next) * count_groups(check, next + 1) > owners * owners)
            next++;
        size_t measured = count_groups(check, next);
        text_format(
            text, sizeof text,
            "%zu groups are declared at level %zu, but only %zu can be told apart by measurement",
            owners, level, measured);
        if (owners > measured && add_note(check, "unseen-tier", text, error) < 0)
            return -1;
        if (next < cluster && compare_level(check, next++, level, error) < 0)
            return -1;
    }
    if (owners == 1 || check->declared->blocks)
        return 0;
    text_format(
        text, sizeof text,
        "the declared switches form %zu trees with no common root; Slurm runs no job across them",
        owners);
    return add_note(check, "no-common-root", text, error);
}

/* Where the result records NVLink domains, blocks stand for those and not for the network. A node
 * in none is not judged here: `left-domain` is for that. Returns 0 if no block has a node in one.
 */
static int compare_domains(DeclaredCheck *check, const Result *result, Error *error)
{
    const Matrix *matrix = check->matrix;
    const char **names = memory_array(matrix->node_count, sizeof *names, error);
    uint32_t *domain_of = memory_array(matrix->node_count, sizeof *domain_of, error);
    Tier tier = {.name = "domain",
                 .group_of = memory_array(matrix->endpoint_count, sizeof(uint32_t), error)};
    int count = -1;
    if (names && domain_of && tier.group_of) {
        for (size_t node = 0; node < matrix->node_count; node++)
            names[node] = matrix->nodes[node].name;
        count = domains_find(result, names, matrix->node_count, domain_of, error);
    }
    int status = count < 0 ? -1 : 0;
    for (size_t i = 0; count > 0 && i < check->listed_count; i++)
        status |= domain_of[check->listed[i].node] != NO_DOMAIN;
    if (status > 0) {
        tier.group_count = (uint32_t)count;
        for (size_t node = 0; node < matrix->node_count; node++) {
            bool alone = domain_of[node] == NO_DOMAIN;
            check->settled[node] |= alone;
            tier.group_of[matrix->nodes[node].endpoints[0]] =
                alone ? tier.group_count++ : domain_of[node];
        }
        status = compare_level(check, &tier, 0, error) < 0 ? -1 : 1;
    }
    free((void *)names);
    free(domain_of);
    free(tier.group_of);
    return status;
}

static int compare_topology(DeclaredCheck *check, const Result *result, const Tiers *tiers,
                            Error *error)
{
    memcpy(check->settled, check->faulted, check->matrix->node_count * sizeof *check->settled);
    groups_reset(check->owners, (uint32_t)check->declared->count);
    int status = list_declared(check, error);
    if (status == 0 && check->declared->blocks)
        status = compare_domains(check, result, error);
    if (status == 0 && check->listed_count > 0)
        status = compare_levels(check, tiers, error);
    free(check->listed);
    check->listed = NULL;
    check->listed_count = 0;
    return status < 0 ? -1 : 0;
}

int declared_check(const Result *result, const Topologies *declared, Findings *findings,
                   Error *error)
{
    size_t nodes = result->matrix.node_count;
    size_t switches = 0;
    for (size_t i = 0; i < declared->count; i++)
        switches += declared->items[i].count;
    uint32_t *numbers = memory_array(2 * switches + 3 * nodes, sizeof *numbers, error);
    Vote *votes = memory_array(2 * nodes, sizeof *votes, error);
    bool *flags = memory_array(3 * nodes, sizeof *flags, error);
    Tiers tiers = {0};
    int status = numbers && votes && flags ? tiers_infer(result, &tiers, error) : -1;
    if (status == 0) {
        DeclaredCheck check = {.matrix = &result->matrix,
                               .findings = findings,
                               .leaf_of = numbers,
                               .claims = numbers + nodes,
                               .sizes = numbers + 2 * nodes,
                               .owners = numbers + 3 * nodes,
                               .homes = numbers + 3 * nodes + switches,
                               .settled = flags,
                               .declared_anywhere = flags + nodes,
                               .faulted = flags + 2 * nodes,
                               .votes = votes,
                               .run = votes + nodes};
        for (size_t i = 0; i < declared->count && status == 0; i++) {
            check.declared = &declared->items[i];
            status = compare_topology(&check, result, &tiers, error);
        }
        if (status == 0)
            status = report_undeclared(&check, error);
        findings_sort(findings);
    }
    tiers_free(&tiers);
    free(numbers);
    free(votes);
    free(flags);
    return status;
}
