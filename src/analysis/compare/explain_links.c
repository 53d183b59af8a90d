/* The last levels: pairs of nodes, then single cells. */
#include <math.h>
#include <stdlib.h>

#include "analysis/compare/buckets.h"
#include "analysis/compare/inquiry.h"
#include "base/memory.h"

enum { NODE_PAIRS_LISTED = 8, CELLS_LISTED = 6 };

static int compare_higher_nodes(const void *a, const void *b, void *inquiry)
{
    size_t x = inquiry_higher_node(inquiry, *(const uint32_t *)a);
    size_t y = inquiry_higher_node(inquiry, *(const uint32_t *)b);
    return (x > y) - (x < y);
}

static int accuse_node_pairs(Inquiry *inquiry, uint32_t *cells, size_t count,
                             Accusations *accusations, Error *error)
{
    size_t nodes = inquiry->survey->roster->group_count;
    qsort_r(cells, count, sizeof *cells, compare_higher_nodes, inquiry);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1;
             end < count && !compare_higher_nodes(&cells[first], &cells[end], inquiry);)
            end++;
        const Observation *typical =
            end - first > 2
                ? inquiry_common_change(inquiry, cells + first, end - first, nodes * nodes)
                : NULL;
        if (typical &&
            accusations_add(accusations,
                            inquiry_culprit(inquiry, cells + first, end - first, typical),
                            error) < 0)
            return -1;
    }
    return 0;
}

/* Too many to list: one culprit for the worse and one for the better. */
static int convict_together(Inquiry *inquiry, const Accusations *accusations, Error *error)
{
    uint32_t *cells = memory_array(inquiry->count, sizeof *cells, error);
    int status = cells ? 0 : -1;
    inquiry->level.kind = CULPRIT_SCATTERED;
    for (int worse = 1; status == 0 && worse >= 0; worse--) {
        size_t count = 0;
        for (const Accused *one = accusations->items; one < accusations->items + accusations->count;
             one++)
            for (size_t i = 0; (one->shift < 0) == worse && i < one->culprit.cell_count; i++)
                cells[count++] = one->culprit.cells[i];
        if (count == 0)
            continue;
        Culprit culprit =
            inquiry_culprit(inquiry, cells, count, inquiry_median_cell(inquiry, cells, count));
        status = culprit_enter(&culprit, inquiry->ledger, error);
        for (size_t i = 0; i < count; i++)
            inquiry->cells[cells[i]].shift = 0;
    }
    free(cells);
    return status;
}

int inquiry_try_node_pairs(Inquiry *inquiry, Error *error)
{
    inquiry->level = (Level){CULPRIT_NODE_PAIR, END_EITHER};
    size_t nodes = inquiry_suspect_count(inquiry);
    Accusations accusations = {0};
    Buckets buckets;
    int status =
        buckets_fill(&buckets, nodes, inquiry->count, inquiry_choose_lower_node, inquiry, error);
    for (size_t i = 0; status == 0 && i < nodes; i++)
        status = accuse_node_pairs(inquiry, buckets.items + buckets.starts[i],
                                   buckets.starts[i + 1] - buckets.starts[i], &accusations, error);
    if (status == 0)
        status = accusations.count > NODE_PAIRS_LISTED
                     ? convict_together(inquiry, &accusations, error)
                     : inquiry_convict(inquiry, &accusations, error);
    free(accusations.items);
    buckets_free(&buckets);
    return status;
}

/* Bucket 2n has the outliers of node n that are worse, and 2n + 1 the better ones. Those between
 * nodes all count as node 0's. What a culprit left over must be large beside what it explained. */
static size_t choose_outliers(const void *context, size_t item, size_t buckets[2])
{
    const Inquiry *inquiry = context;
    const Observation *cell = &inquiry->cells[item];
    double size = fabsf(cell->shift);
    if (!(size > inquiry->survey->tolerances[inquiry->reach].cell_floor) ||
        !inquiry_is_beyond_noise(inquiry, cell, 1, inquiry->count) ||
        (cell->explained_by && !(2 * size > fabs(log(cell->measured / cell->expected)))))
        return 0;
    size_t node = inquiry->reach == REACH_BETWEEN ? 0 : inquiry_member_number(inquiry, cell->from);
    buckets[0] = 2 * node + (cell->shift > 0);
    return 1;
}

static int enter_outliers(Inquiry *inquiry, const uint32_t *cells, size_t count, Error *error)
{
    if (count > CELLS_LISTED) {
        inquiry->level.kind = CULPRIT_SCATTERED;
        Culprit culprit =
            inquiry_culprit(inquiry, cells, count, inquiry_median_cell(inquiry, cells, count));
        return culprit_enter(&culprit, inquiry->ledger, error);
    }
    inquiry->level.kind = inquiry->reach == REACH_OWN ? CULPRIT_GPU : CULPRIT_LINK;
    for (size_t i = 0; i < count; i++) {
        const Observation *cell = &inquiry->cells[cells[i]];
        size_t reverse = i;
        for (size_t k = 0; inquiry->reach != REACH_OWN && k < count; k++)
            if (inquiry->cells[cells[k]].from == cell->to &&
                inquiry->cells[cells[k]].to == cell->from)
                reverse = k;
        uint32_t link[] = {cells[i], cells[reverse]};
        Culprit culprit = inquiry_culprit(inquiry, link, reverse == i ? 1 : 2, cell);
        if (reverse >= i && culprit_enter(&culprit, inquiry->ledger, error) < 0)
            return -1;
    }
    return 0;
}

int inquiry_try_cells(Inquiry *inquiry, Error *error)
{
    inquiry->level = (Level){CULPRIT_LINK, END_EITHER};
    size_t count = 2 * inquiry_suspect_count(inquiry);
    Buckets buckets;
    int status = buckets_fill(&buckets, count, inquiry->count, choose_outliers, inquiry, error);
    for (size_t i = 0; status == 0 && i < count; i++)
        status = enter_outliers(inquiry, buckets.items + buckets.starts[i],
                                buckets.starts[i + 1] - buckets.starts[i], error);
    buckets_free(&buckets);
    return status;
}
