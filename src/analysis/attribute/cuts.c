#include "analysis/attribute/cuts.h"

#include <stdlib.h>

#include "analysis/attribute/hypothesis.h"
#include "base/groups.h"
#include "base/memory.h"

/* Of the open cells that are bad; NULL if they are too few for an uplink. */
static const Residual *typical_bad_cell(PartSearch *search)
{
    const Residuals *residuals = search->residuals;
    Selection *selection = &search->selection;
    double bad = -search_least_loss(residuals, WAY_BOTH, 1);
    selection->count = 0;
    for (uint32_t i = 0; i < residuals->count; i++)
        if (residual_is_open(&residuals->items[i]) && residuals->items[i].residual < bad)
            selection->picked[selection->count++] = i;
    return selection->count < SLOW_PAIRS_OF_FABRIC ? NULL : selection_weigh(selection).typical;
}

int cuts_group(PartSearch *search, bool whole_nodes, Partition *groups, Error *error)
{
    const Residual *bad = typical_bad_cell(search);
    *groups = (Partition){0};
    if (!bad)
        return 0;
    const Residuals *residuals = search->residuals;
    const Components *components = residuals->components;
    uint32_t count = (uint32_t)components->matrix->endpoint_count;
    uint32_t *parents = memory_array(count, sizeof *parents, error);
    uint64_t *keys = memory_array(count, sizeof *keys, error);
    int status = parents && keys ? 0 : -1;
    if (status == 0) {
        groups_reset(parents, count);
        for (uint32_t i = 0; whole_nodes && i < count; i++)
            groups_join(parents, i,
                        *components_of_node(components, components->endpoints[i].node).members);
        for (const Residual *item = residuals->items; item < residuals->items + residuals->count;
             item++)
            if (residual_is_open(item) && residual_clears(residuals, item, bad) &&
                !(item->flags & RESIDUAL_FAULTY))
                groups_join(parents, item->from, item->to);
        for (uint32_t i = 0; i < count; i++)
            keys[i] = groups_find(parents, i);
        status = partition_create(groups, keys, count, error);
    }
    free(parents);
    free(keys);
    return status;
}

bool cuts_is_smaller_side(const PartSearch *search, const Partition *groups, size_t own)
{
    size_t larger = 0;
    for (size_t i = 0; i < search->selection.count; i++) {
        const Residual *item = selection_at(&search->selection, i);
        size_t other =
            groups->group_of[groups->group_of[item->from] == own ? item->to : item->from];
        larger += partition_group(groups, other).count >= partition_group(groups, own).count;
    }
    return LEAST_REPEATS * larger > search->selection.count;
}

/* Where several groups are cut off, a modest loss may be a tier of the design. */
static int try_groups(PartSearch *search, const Partition *groups, Error *error)
{
    const Components *components = search->residuals->components;
    size_t first = search->culprits->count;
    for (size_t i = 0; i < groups->count; i++) {
        Component part = {PART_UPLINK, .guessed = true, .endpoints = partition_group(groups, i)};
        Hypothesis hypothesis = hypothesis_about(part, WAY_BOTH);
        Evidence evidence;
        if (components_span_nodes(components, part.endpoints) &&
            hypothesis_find(search, &hypothesis, false, &evidence) &&
            cuts_is_smaller_side(search, groups, i) &&
            search_convict(search, &hypothesis, &evidence, error) < 0)
            return -1;
    }
    size_t found = search->culprits->count - first;
    for (Culprit *culprit = search->culprits->items + first;
         culprit < search->culprits->items + first + found; culprit++)
        if (found > 1 && culprit->reference == BY_PEERS && culprit->symptom == SYMPTOM_SLOW &&
            (1 - culprit->loss) * MOST_TIER_LOSS > 1)
            culprit->severity = SEVERITY_NOTE;
    if (found > 0)
        search_tally(search);
    return 0;
}

int search_cuts(PartSearch *search, Error *error)
{
    int status = 0;
    for (int pass = 0; status == 0 && pass < 2 && search->residuals->zone == ZONE_NETWORK; pass++) {
        Partition groups;
        if (cuts_group(search, pass == 0, &groups, error) < 0 ||
            try_groups(search, &groups, error) < 0)
            status = -1;
        partition_free(&groups);
    }
    return status;
}
