/* Groups of nodes that changed towards all others but not among themselves, as behind an uplink. */
#include <math.h>
#include <stdlib.h>

#include "analysis/compare/buckets.h"
#include "analysis/compare/inquiry.h"
#include "base/groups.h"
#include "base/memory.h"

typedef struct {
    const Inquiry *inquiry;
    const uint32_t *groups; /* each member's root */
} Division;

/* Joins two nodes if most of their cells are within the floor. */
static int join_unchanged(const Inquiry *inquiry, uint32_t *groups, Error *error)
{
    size_t count = inquiry->survey->roster->member_count;
    double floor = inquiry->survey->tolerances[inquiry->reach].group_floor;
    int *votes = memory_array(count, sizeof *votes, error);
    Buckets buckets = {0};
    int status = votes ? buckets_fill(&buckets, count, inquiry->count, inquiry_choose_lower_node,
                                      inquiry, error)
                       : -1;
    groups_reset(groups, (uint32_t)count);
    for (uint32_t node = 0; status == 0 && node < count; node++) {
        const uint32_t *first = buckets.items + buckets.starts[node];
        const uint32_t *end = buckets.items + buckets.starts[node + 1];
        for (const uint32_t *cell = first; cell < end; cell++)
            votes[inquiry_higher_node(inquiry, *cell)] +=
                fabsf(inquiry->cells[*cell].shift) < floor ? 1 : -1;
        for (const uint32_t *cell = first; cell < end; cell++) {
            size_t partner = inquiry_higher_node(inquiry, *cell);
            if (votes[partner] > 0)
                groups_join(groups, node, (uint32_t)partner);
            votes[partner] = 0;
        }
    }
    buckets_free(&buckets);
    free(votes);
    return status;
}

static uint32_t group_at(const Division *division, uint32_t id)
{
    return division->groups[inquiry_member_number(division->inquiry, id)];
}

static size_t choose_sides(const void *context, size_t item, size_t buckets[2])
{
    const Division *division = context;
    const Observation *cell = &division->inquiry->cells[item];
    buckets[0] = group_at(division, cell->from);
    buckets[1] = group_at(division, cell->to);
    return isnan(cell->shift) || cell->explained_by || buckets[0] == buckets[1] ? 0 : 2;
}

/* Only a group that is smaller than the unchanged bulk of the nodes can be told from its victims.
 */
static int accuse_groups(const Division *division, const size_t *sizes, size_t bulk,
                         Accusations *accusations, Buckets *buckets, Error *error)
{
    const Inquiry *inquiry = division->inquiry;
    size_t count = inquiry->survey->roster->member_count;
    if (buckets_fill(buckets, count, inquiry->count, choose_sides, division, error) < 0)
        return -1;
    for (uint32_t group = 0; group < count; group++) {
        const uint32_t *cells = buckets->items + buckets->starts[group];
        size_t cell_count = buckets->starts[group + 1] - buckets->starts[group];
        const Observation *typical = sizes[group] > 1 && sizes[group] < bulk && cell_count > 0
                                         ? inquiry_common_change(inquiry, cells, cell_count, count)
                                         : NULL;
        if (!typical)
            continue;
        Culprit culprit = inquiry_culprit(inquiry, cells, cell_count, typical);
        culprit.id = group_at(division, typical->from) == group ? typical->from : typical->to;
        culprit.groups = division->groups;
        if (accusations_add(accusations, culprit, error) < 0)
            return -1;
    }
    return 0;
}

static int try_division(const Inquiry *inquiry, uint32_t *groups, Error *error)
{
    const Roster *roster = inquiry->survey->roster;
    size_t *sizes = memory_array(roster->member_count, sizeof *sizes, error);
    if (!sizes)
        return -1;
    size_t bulk = 0;
    for (uint32_t i = 0; i < roster->member_count; i++) {
        groups[i] = groups_find(groups, i);
        sizes[groups[i]] += roster->members[i].judged;
        bulk = sizes[groups[i]] > bulk ? sizes[groups[i]] : bulk;
    }
    Accusations accusations = {0};
    Buckets buckets = {0};
    int status = 0;
    if (2 * bulk >= roster->group_count && bulk < roster->group_count)
        status =
            accuse_groups(&(Division){inquiry, groups}, sizes, bulk, &accusations, &buckets, error);
    if (status == 0)
        status = inquiry_convict(inquiry, &accusations, error);
    free(accusations.items);
    buckets_free(&buckets);
    free(sizes);
    return status;
}

int inquiry_try_groups(const Inquiry *inquiry, Error *error)
{
    uint32_t *groups = memory_array(inquiry->survey->roster->member_count, sizeof *groups, error);
    int status = groups && join_unchanged(inquiry, groups, error) == 0
                     ? try_division(inquiry, groups, error)
                     : -1;
    free(groups);
    return status;
}
