/* From the whole fleet down to single cells: each level takes what nearly all of a suspect's cells
 * have in common, and leaves the rest of their shifts to the next. */
#include <math.h>
#include <stdlib.h>

#include "analysis/compare/buckets.h"
#include "analysis/compare/inquiry.h"
#include "base/memory.h"

static const Level levels[] = {
    {CULPRIT_FLEET, END_EITHER}, {CULPRIT_GROUP, END_EITHER}, {CULPRIT_NODE, END_EITHER},
    {CULPRIT_NODE, END_FROM},    {CULPRIT_NODE, END_TO},      {CULPRIT_GPU, END_EITHER},
    {CULPRIT_GPU, END_FROM},     {CULPRIT_GPU, END_TO},
};

static size_t suspect_at(const Inquiry *inquiry, uint32_t id)
{
    CulpritKind kind = inquiry->level.kind;
    return kind == CULPRIT_FLEET ? 0
           : kind == CULPRIT_GPU ? id
                                 : inquiry_member_number(inquiry, id);
}

static size_t choose_suspects(const void *context, size_t item, size_t buckets[2])
{
    const Inquiry *inquiry = context;
    const Observation *cell = &inquiry->cells[item];
    size_t count = 0;
    if (isnan(cell->shift))
        return 0;
    if ((inquiry->level.end & END_FROM) && cell->from != ELSEWHERE)
        buckets[count++] = suspect_at(inquiry, cell->from);
    if ((inquiry->level.end & END_TO) && cell->to != ELSEWHERE)
        buckets[count++] = suspect_at(inquiry, cell->to);
    return count == 2 && buckets[0] == buckets[1] ? 1 : count;
}

static uint32_t own_end(const Inquiry *inquiry, const Observation *cell, size_t suspect)
{
    return cell->from != ELSEWHERE && suspect_at(inquiry, cell->from) == suspect ? cell->from
                                                                                 : cell->to;
}

/* Cells with one partner can't tell which end changed, and one node is no fleet. */
static bool can_be_told(const Inquiry *inquiry, const uint32_t *cells, size_t count, size_t suspect)
{
    CulpritKind kind = inquiry->level.kind;
    const Observation *first = &inquiry->cells[cells[0]];
    uint32_t first_end = own_end(inquiry, first, suspect);
    if (kind != CULPRIT_FLEET && inquiry->reach != REACH_BETWEEN &&
        (inquiry->reach != REACH_WITHIN || kind == CULPRIT_NODE)) {
        const Member *member = inquiry_member(inquiry, first_end);
        return kind == CULPRIT_GPU || count > 1 || member->node->endpoint_count == 1;
    }
    uint32_t first_partner = first->from == first_end ? first->to : first->from;
    for (size_t i = 0; i < count; i++) {
        const Observation *cell = &inquiry->cells[cells[i]];
        uint32_t end = own_end(inquiry, cell, suspect);
        uint32_t partner = cell->from == end ? cell->to : cell->from;
        if (kind == CULPRIT_FLEET
                ? inquiry_member(inquiry, end) != inquiry_member(inquiry, first_end)
                : suspect_at(inquiry, partner) != suspect_at(inquiry, first_partner))
            return true;
    }
    return false;
}

/* Drops the cells that a culprit on another node has explained: the slower end hides the other. */
static size_t keep_own_cells(const Inquiry *inquiry, uint32_t *cells, size_t count, size_t suspect)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const Observation *cell = &inquiry->cells[cells[i]];
        if (!cell->explained_by ||
            cell->explained_by == inquiry_member(inquiry, own_end(inquiry, cell, suspect)))
            cells[kept++] = cells[i];
    }
    return kept;
}

static int try_level(const Inquiry *inquiry, Error *error)
{
    size_t suspects = inquiry_suspect_count(inquiry);
    Accusations accusations = {0};
    Buckets buckets;
    int status = buckets_fill(&buckets, suspects, inquiry->count, choose_suspects, inquiry, error);
    for (size_t suspect = 0; status == 0 && suspect < suspects; suspect++) {
        uint32_t *cells = buckets.items + buckets.starts[suspect];
        size_t count = keep_own_cells(
            inquiry, cells, buckets.starts[suspect + 1] - buckets.starts[suspect], suspect);
        const Observation *typical =
            count ? inquiry_common_change(inquiry, cells, count, suspects) : NULL;
        if (!typical || !can_be_told(inquiry, cells, count, suspect))
            continue;
        Culprit culprit = inquiry_culprit(inquiry, cells, count, typical);
        culprit.id = own_end(inquiry, typical, suspect);
        status = accusations_add(&accusations, culprit, error);
    }
    if (status == 0)
        status = inquiry_convict(inquiry, &accusations, error);
    free(accusations.items);
    buckets_free(&buckets);
    return status;
}

static bool applies(const Inquiry *inquiry, Level level)
{
    if (level.kind == CULPRIT_FLEET)
        return inquiry->survey->roster->basis != BASIS_SIBLINGS;
    if (level.kind == CULPRIT_GROUP)
        return inquiry->reach == REACH_BETWEEN;
    return level.end == END_EITHER ||
           (inquiry->reach == REACH_WITHIN ? level.kind == CULPRIT_GPU
                                           : inquiry->reach != REACH_OWN);
}

static int try_all(Inquiry *inquiry, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        inquiry->level = levels[i];
        if (applies(inquiry, levels[i]) &&
            (levels[i].kind == CULPRIT_GROUP ? inquiry_try_groups : try_level)(inquiry, error) < 0)
            return -1;
    }
    if (inquiry->reach == REACH_BETWEEN && inquiry_try_node_pairs(inquiry, error) < 0)
        return -1;
    return inquiry->reach == REACH_OUTSIDE ? 0 : inquiry_try_cells(inquiry, error);
}

/* A failure goes the same way, as a shift of 1 without noise. False if no cell has one. */
static bool shift_by_failure(Inquiry *inquiry)
{
    bool any = false;
    for (Observation *cell = inquiry->cells; cell < inquiry->cells + inquiry->count; cell++) {
        bool fails = isnan(cell->measured);
        bool failed = isnan(cell->expected);
        cell->shift = fails && failed ? NAN : (float)(failed - fails);
        any |= fails != failed;
    }
    return any;
}

static void shift_by_value(Inquiry *inquiry)
{
    double sign = metric_lower_is_better(inquiry->survey->metric) ? -1 : 1;
    for (Observation *cell = inquiry->cells; cell < inquiry->cells + inquiry->count; cell++) {
        cell->shift = (float)(sign * (log(cell->measured) - log(cell->expected)));
        cell->explained_by = NULL;
        cell->tolerated = 0;
        inquiry->ledger->compared_cells += isnan(cell->expected) ? 0 : 1;
    }
}

int compare_explain(const Survey *survey, Reach reach, Observations *observations, Ledger *ledger,
                    Error *error)
{
    if (observations->count == 0)
        return 0;
    Inquiry inquiry = {survey, reach, observations->items, observations->count, .ledger = ledger};
    if (!(inquiry.scratch = memory_array(inquiry.count, sizeof(double), error)))
        return -1;
    int status = shift_by_failure(&inquiry) ? try_all(&inquiry, error) : 0;
    if (status == 0)
        status =
            compare_estimate_noise(survey, reach, observations, &inquiry.endpoint_noise, error);
    if (status == 0) {
        shift_by_value(&inquiry);
        status = try_all(&inquiry, error);
    }
    free(inquiry.scratch);
    return status;
}
