#include "analysis/attribute/rack_leaves.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/attribute/cuts.h"
#include "analysis/attribute/hypothesis.h"
#include "base/groups.h"
#include "base/memory.h"

/* The arrays have room for one item an endpoint. */
typedef struct {
    PartSearch *search;
    const Components *components;
    bool whole_nodes; /* else one rail of them */
    Partition sides;  /* that healthy cells join */
    double *losses;   /* by side: towards all others, or NAN unless it is cut off */
    uint32_t *parents;
    uint64_t *keys;
} LeafSearch;

static uint32_t domain_of(const Components *components, uint32_t endpoint)
{
    return components->nodes[components->endpoints[endpoint].node].domain;
}

/* Of the slow cells that leave the part, which stay picked. In a sample the others may have no
 * peers but behind the same uplink, and so be expected to be as slow. */
static Evidence weigh_slow_cells(PartSearch *search, Group members)
{
    Hypothesis hypothesis =
        hypothesis_about((Component){PART_UPLINK, .endpoints = members}, WAY_BOTH);
    selection_focus(&search->selection, members);
    selection_pick(&search->selection, &hypothesis, members);
    selection_keep_below(&search->selection, -search->residuals->tolerance.note / 2);
    return selection_weigh(&search->selection);
}

/* A side whose every port has a recorded fault, such as a low rate, needs no other cause. */
static void weigh_sides(LeafSearch *leaves)
{
    PartSearch *search = leaves->search;
    const Culprits *culprits = search->culprits;
    uint64_t *explained = leaves->keys;
    memset(explained, 0, leaves->components->matrix->endpoint_count * sizeof *explained);
    for (const Culprit *known = culprits->items; known < culprits->items + culprits->count; known++)
        for (size_t i = 0; i < known->endpoint_count; i++)
            explained[known->endpoints[i]] |=
                culprit_is_proven_fault(known) && known->zones >> ZONE_NETWORK & 1 &&
                !part_is_shared(known->kind) && known->kind <= PART_GPU;
    for (size_t i = 0; i < leaves->sides.count; i++) {
        Group side = partition_group(&leaves->sides, i);
        double loss = weigh_slow_cells(search, side).loss;
        bool open = false;
        for (size_t k = 0; k < side.count; k++)
            open |= !explained[side.members[k]];
        leaves->losses[i] = open && cuts_is_smaller_side(search, &leaves->sides, i) ? loss : NAN;
    }
}

/* A set of sides is compared by its root, so that a row of small steps joins nothing far apart. */
static void join_if_alike(LeafSearch *leaves, uint32_t a, uint32_t b)
{
    double width =
        fmax(AGREEING_DEVIATIONS * leaves->search->residuals->noise.cell, log(LEAST_NETWORK_LOSS));
    if (fabs(leaves->losses[groups_find(leaves->parents, a)] -
             leaves->losses[groups_find(leaves->parents, b)]) <= width)
        groups_join(leaves->parents, a, b);
}

/* Joins the sides that have the same loss and meet in a domain, on one rail unless whole. */
static int join_sides(LeafSearch *leaves, Partition *joined, Error *error)
{
    const Components *components = leaves->components;
    const uint32_t *side_of = leaves->sides.group_of;
    uint32_t count = (uint32_t)components->matrix->endpoint_count;
    for (uint32_t i = 0; i < count; i++)
        leaves->keys[i] = key_with(domain_of(components, i),
                                   leaves->whole_nodes ? 0 : components->endpoints[i].position[1]);
    Partition places;
    int status = partition_create(&places, leaves->keys, count, error);
    groups_reset(leaves->parents, count);
    for (uint32_t i = 0; status == 0 && i < count; i++) {
        const uint32_t *other = partition_group(&places, places.group_of[i]).members;
        for (; !isnan(leaves->losses[side_of[i]]) && *other < i; other++)
            join_if_alike(leaves, side_of[i], side_of[*other]);
    }
    partition_free(&places);
    for (uint32_t i = 0; i < count; i++)
        leaves->keys[i] = groups_find(leaves->parents, side_of[i]);
    return status < 0 ? -1 : partition_create(joined, leaves->keys, count, error);
}

/* Of the endpoints that are not marked, for reasons of their own. Each estimate may be too high: a
 * suspect may have met only marked ones, and a bad cell may be congestion. */
static double share_of_bad_others(const PartSearch *search)
{
    double others = 0, suspects = 0, cells = 0, bad = 0;
    for (size_t i = 0; i < search->residuals->components->matrix->endpoint_count; i++) {
        const EndpointTally *tally = &search->tallies[i];
        bool other = search->selection.marks[i] != search->selection.mark;
        double sign = other ? 1 : -1;
        others += other;
        suspects += other && search->background.suspect[i];
        cells += sign * (tally->cells[0] + tally->cells[1]);
        bad += sign * (tally->bad[0] + tally->bad[1]);
    }
    return fmin(suspects / others, fmax(bad, 0) / fmax(2 * cells, 1));
}

/* Whether the marked members are too many for faults of their own to have met in their domains. */
static bool is_beyond_chance(const LeafSearch *leaves, Group members)
{
    const Components *components = leaves->components;
    const PartSearch *search = leaves->search;
    for (size_t i = 0; i < components->matrix->node_count; i++)
        leaves->keys[i] = 0;
    for (size_t i = 0; i < members.count; i++)
        leaves->keys[domain_of(components, members.members[i])] = 1;
    size_t nodes = 0, own = 0;
    for (uint32_t i = 0; i < components->matrix->node_count; i++) {
        Group node = components_of_node(components, i);
        bool marked = false;
        for (size_t k = 0; k < node.count; k++)
            marked |= search->selection.marks[node.members[k]] == search->selection.mark;
        nodes += leaves->keys[components->nodes[i].domain];
        own += marked;
    }
    double share = share_of_bad_others(search);
    double chance =
        (double)(components->matrix->endpoint_count * own) / (double)(members.count * nodes);
    for (size_t i = 0; i < own; i++)
        chance *= share * (double)(nodes - i) / (double)(i + 1);
    return own >= (leaves->whole_nodes ? 2 : LEAST_REPEATS) && chance < SAME_DOMAIN_CHANCE;
}

/* Whether a group that the tiers show holds the members, and is slow as a whole. */
static bool lies_behind_known_uplink(PartSearch *search, Group members)
{
    const Components *components = search->residuals->components;
    for (const Component *part = components->items; part < components->items + components->count;
         part++) {
        if (part->kind != PART_UPLINK)
            continue;
        selection_focus(&search->selection, part->endpoints);
        size_t inside = 0;
        while (inside < members.count &&
               search->selection.marks[members.members[inside]] == search->selection.mark)
            inside++;
        Hypothesis hypothesis = hypothesis_about(*part, WAY_BOTH);
        Evidence evidence;
        if (inside == members.count && hypothesis_holds(search, &hypothesis, false, &evidence))
            return true;
    }
    return false;
}

/* Returns 1 if it became a culprit, 0 if not, or -1. */
static int try_leaf(const LeafSearch *leaves, Component leaf, Error *error)
{
    PartSearch *search = leaves->search;
    Evidence evidence = weigh_slow_cells(search, leaf.endpoints);
    if (evidence.cells == 0 || !is_beyond_chance(leaves, leaf.endpoints) ||
        lies_behind_known_uplink(search, leaf.endpoints))
        return 0;
    selection_focus(&search->selection, leaf.endpoints);
    for (size_t i = 0; i < leaf.endpoints.count; i++)
        search->caps[leaf.endpoints.members[i]] =
            (float)(evidence.typical->value - evidence.loss / 2);
    Hypothesis hypothesis = hypothesis_about(leaf, WAY_BOTH);
    for (int only_fast = 0; only_fast < 2; only_fast++) {
        hypothesis.least_expected = only_fast ? search->caps : NULL;
        if (hypothesis_holds(search, &hypothesis, false, &evidence))
            return search_convict(search, &hypothesis, &evidence, error);
    }
    return 0;
}

/* The largest first: in a sample, healthy nodes that met only those look cut off too. */
static int try_joined(LeafSearch *leaves, const Partition *joined, Error *error)
{
    PartSearch *search = leaves->search;
    size_t count = 0;
    for (size_t i = 0; i < joined->count; i++) {
        Group members = partition_group(joined, i);
        if (members.count >
            partition_group(&leaves->sides, leaves->sides.group_of[*members.members]).count)
            search->candidates[count++] = (Candidate){
                {PART_UPLINK, .endpoints = members, .within_domain = true}, -(double)members.count};
    }
    search_sort_candidates(search, count);
    for (size_t i = 0; i < count; i++) {
        int outcome = try_leaf(leaves, search->candidates[i].part, error);
        if (outcome < 0)
            return -1;
        if (outcome > 0)
            search_tally(search);
    }
    return 0;
}

static int try_sides(LeafSearch *leaves, Error *error)
{
    Partition joined = {0};
    int status = cuts_group(leaves->search, leaves->whole_nodes, &leaves->sides, error);
    if (status == 0 && leaves->sides.count > 0) {
        weigh_sides(leaves);
        status = join_sides(leaves, &joined, error) < 0 ? -1 : try_joined(leaves, &joined, error);
    }
    partition_free(&joined);
    partition_free(&leaves->sides);
    return status;
}

int search_rack_leaves(PartSearch *search, Error *error)
{
    const Components *components = search->residuals->components;
    bool racks = false;
    for (uint32_t i = 0; i < components->matrix->node_count; i++)
        racks |= components->nodes[i].domain != i;
    /* Failures are all alike, whatever their cause. */
    if (!racks || search->residuals->zone != ZONE_NETWORK ||
        search->residuals->reference == BY_STATUS || components->tiers.cabling)
        return 0;
    size_t count = components->matrix->endpoint_count;
    LeafSearch leaves = {search, components, .losses = memory_array(count, sizeof(double), error),
                         .parents = memory_array(count, sizeof(uint32_t), error),
                         .keys = memory_array(count, sizeof(uint64_t), error)};
    int status = leaves.losses && leaves.parents && leaves.keys ? 0 : -1;
    for (int pass = 0; status == 0 && pass < 2; pass++) {
        leaves.whole_nodes = pass == 0;
        status = try_sides(&leaves, error);
    }
    free(leaves.losses);
    free(leaves.parents);
    free(leaves.keys);
    return status;
}
