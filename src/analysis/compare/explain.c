/* From the whole fleet down to single cells: each level takes what nearly all of a suspect's cells
 * have in common, and leaves the rest of their shifts to the next. */
#include <math.h>
#include <stdlib.h>

#include "analysis/compare/buckets.h"
#include "analysis/compare/culprit.h"
#include "base/memory.h"
#include "model/statistics.h"

enum { FEWEST_FOR_A_GROUP = 4, NODE_PAIRS_LISTED = 8, CELLS_LISTED = 8 };

/* The chance that noise alone gives one level a culprit. */
static const double FALSE_ALARM_RATE = 1e-3;
/* The share of a culprit's cells that may show nothing: one partner of seven. */
static const double TOLERATED_SHARE = 0.15;

typedef struct {
    CulpritKind kind;
    End end;
} Level;

static const Level levels[] = {
    {CULPRIT_FLEET, END_EITHER}, {CULPRIT_NODE, END_EITHER}, {CULPRIT_NODE, END_FROM},
    {CULPRIT_NODE, END_TO},      {CULPRIT_GPU, END_EITHER},  {CULPRIT_GPU, END_FROM},
    {CULPRIT_GPU, END_TO},
};

typedef struct {
    const Survey *survey;
    Reach reach;
    Observation *cells;
    size_t count;
    double endpoint_noise;
    Level level;
    double *scratch;
    Ledger *ledger;
} Inquiry;

static const Member *member_at(const Inquiry *inquiry, uint32_t id)
{
    return id == ELSEWHERE ? NULL : inquiry->survey->roster->seats[id].member;
}

static size_t member_number(const Inquiry *inquiry, uint32_t id)
{
    return (size_t)(member_at(inquiry, id) - inquiry->survey->roster->members);
}

static size_t suspect_at(const Inquiry *inquiry, uint32_t id)
{
    CulpritKind kind = inquiry->level.kind;
    return kind == CULPRIT_FLEET ? 0 : kind == CULPRIT_GPU ? id : member_number(inquiry, id);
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

/* The shift that the median of so many cells must exceed, for one of so many suspects. */
static double limit(const Inquiry *inquiry, double noise, size_t cells, size_t suspects)
{
    double variance = noise * noise / (double)cells * (cells > 1 ? M_PI / 2 : 1);
    double own = inquiry->endpoint_noise * inquiry->endpoint_noise;
    if (inquiry->level.kind == CULPRIT_FLEET)
        own /= (double)inquiry->survey->roster->group_count;
    double deviations = sqrt(2 * log((double)suspects / FALSE_ALARM_RATE));
    const Survey *survey = inquiry->survey;
    return fmax(cells < FEWEST_FOR_A_GROUP ? survey->cell_floor : survey->group_floor,
                deviations * sqrt(variance + own));
}

static const Observation *median_cell(const Inquiry *inquiry, const uint32_t *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        inquiry->scratch[i] = inquiry->cells[cells[i]].shift;
    double median = statistics_median(inquiry->scratch, count);
    const Observation *nearest = &inquiry->cells[cells[0]];
    for (size_t i = 1; i < count; i++)
        if (fabs(inquiry->cells[cells[i]].shift - median) < fabs(nearest->shift - median))
            nearest = &inquiry->cells[cells[i]];
    return nearest;
}

/* The typical one of cells that changed together; NULL if they did not. */
static const Observation *common_change(const Inquiry *inquiry, const uint32_t *cells, size_t count,
                                        size_t suspects)
{
    const Observation *typical = median_cell(inquiry, cells, count);
    double size = fabsf(typical->shift);
    if (size <= limit(inquiry, typical->noise, count, suspects))
        return NULL;
    size_t unchanged = 0;
    for (size_t i = 0; i < count; i++)
        unchanged += inquiry->cells[cells[i]].shift / typical->shift < 0.5F;
    double by_noise = typical->noise > 0 ? erfc(size / 2 / typical->noise / M_SQRT2) / 2 : 0;
    return (double)unchanged <= (TOLERATED_SHARE + by_noise) * (double)count ? typical : NULL;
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
        const Member *member = member_at(inquiry, first_end);
        return kind == CULPRIT_GPU || count > 1 || member->node->endpoint_count == 1;
    }
    uint32_t first_partner = first->from == first_end ? first->to : first->from;
    for (size_t i = 0; i < count; i++) {
        const Observation *cell = &inquiry->cells[cells[i]];
        uint32_t end = own_end(inquiry, cell, suspect);
        uint32_t partner = cell->from == end ? cell->to : cell->from;
        if (kind == CULPRIT_FLEET
                ? member_at(inquiry, end) != member_at(inquiry, first_end)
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
            cell->explained_by == member_at(inquiry, own_end(inquiry, cell, suspect)))
            cells[kept++] = cells[i];
    }
    return kept;
}

/* Takes the shift out of each cell, but never past zero. */
static void discount(const Inquiry *inquiry, const Culprit *culprit, float shift)
{
    for (size_t i = 0; i < culprit->cell_count; i++) {
        Observation *cell = &inquiry->cells[culprit->cells[i]];
        float share = cell->shift / shift;
        cell->shift = share > 1 ? cell->shift - shift : share > 0 ? 0 : cell->shift;
        if (culprit->kind != CULPRIT_FLEET)
            cell->explained_by = member_at(inquiry, culprit->id);
    }
}

static Culprit culprit_of(const Inquiry *inquiry, const uint32_t *cells, size_t count,
                          const Observation *typical)
{
    return (Culprit){inquiry->survey,
                     inquiry->reach,
                     inquiry->level.kind,
                     inquiry->level.end,
                     typical->from == ELSEWHERE ? typical->to : typical->from,
                     inquiry->cells,
                     cells,
                     count,
                     typical};
}

typedef struct {
    Culprit culprit;
    float shift; /* the typical cell's, before any is discounted */
} Accused;

typedef struct {
    Accused *items;
    size_t count;
} Accusations;

static int accuse(Accusations *accusations, Culprit culprit, Error *error)
{
    Accused *accused = APPEND(accusations->items, accusations->count, error);
    if (accused)
        *accused = (Accused){culprit, culprit.typical->shift};
    return accused ? 0 : -1;
}

/* All are entered before any is discounted, because they share cells. */
static int convict(const Inquiry *inquiry, const Accusations *accusations, Error *error)
{
    for (size_t i = 0; i < accusations->count; i++)
        if (culprit_enter(&accusations->items[i].culprit, inquiry->ledger, error) < 0)
            return -1;
    for (size_t i = 0; i < accusations->count; i++)
        discount(inquiry, &accusations->items[i].culprit, accusations->items[i].shift);
    return 0;
}

static size_t suspect_count(const Inquiry *inquiry)
{
    const Roster *roster = inquiry->survey->roster;
    CulpritKind kind = inquiry->level.kind;
    return kind == CULPRIT_FLEET ? 1
           : kind == CULPRIT_GPU ? roster->seat_count
                                 : roster->member_count;
}

static int try_level(const Inquiry *inquiry, Error *error)
{
    size_t suspects = suspect_count(inquiry);
    Accusations accusations = {0};
    Buckets buckets;
    int status = buckets_fill(&buckets, suspects, inquiry->count, choose_suspects, inquiry, error);
    for (size_t suspect = 0; status == 0 && suspect < suspects; suspect++) {
        uint32_t *cells = buckets.items + buckets.starts[suspect];
        size_t count = keep_own_cells(
            inquiry, cells, buckets.starts[suspect + 1] - buckets.starts[suspect], suspect);
        const Observation *typical = count ? common_change(inquiry, cells, count, suspects) : NULL;
        if (!typical || !can_be_told(inquiry, cells, count, suspect))
            continue;
        Culprit culprit = culprit_of(inquiry, cells, count, typical);
        culprit.id = own_end(inquiry, typical, suspect);
        status = accuse(&accusations, culprit, error);
    }
    if (status == 0)
        status = convict(inquiry, &accusations, error);
    free(accusations.items);
    buckets_free(&buckets);
    return status;
}

static size_t higher_node(const Inquiry *inquiry, uint32_t cell)
{
    size_t from = member_number(inquiry, inquiry->cells[cell].from);
    size_t to = member_number(inquiry, inquiry->cells[cell].to);
    return from > to ? from : to;
}

static size_t choose_lower_node(const void *context, size_t item, size_t buckets[2])
{
    const Inquiry *inquiry = context;
    const Observation *cell = &inquiry->cells[item];
    size_t from = member_number(inquiry, cell->from);
    size_t to = member_number(inquiry, cell->to);
    buckets[0] = from < to ? from : to;
    return !isnan(cell->shift) && !cell->explained_by;
}

static int compare_higher_nodes(const void *a, const void *b, void *inquiry)
{
    size_t x = higher_node(inquiry, *(const uint32_t *)a);
    size_t y = higher_node(inquiry, *(const uint32_t *)b);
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
            end - first > 2 ? common_change(inquiry, cells + first, end - first, nodes * nodes)
                            : NULL;
        if (typical && accuse(accusations, culprit_of(inquiry, cells + first, end - first, typical),
                              error) < 0)
            return -1;
    }
    return 0;
}

/* Too many to list, as behind one uplink: one culprit for the worse and one for the better. */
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
        Culprit culprit = culprit_of(inquiry, cells, count, median_cell(inquiry, cells, count));
        status = culprit_enter(&culprit, inquiry->ledger, error);
        for (size_t i = 0; i < count; i++)
            inquiry->cells[cells[i]].shift = 0;
    }
    free(cells);
    return status;
}

static int try_node_pairs(Inquiry *inquiry, Error *error)
{
    inquiry->level = (Level){CULPRIT_NODE_PAIR, END_EITHER};
    size_t nodes = suspect_count(inquiry);
    Accusations accusations = {0};
    Buckets buckets;
    int status = buckets_fill(&buckets, nodes, inquiry->count, choose_lower_node, inquiry, error);
    for (size_t i = 0; status == 0 && i < nodes; i++)
        status = accuse_node_pairs(inquiry, buckets.items + buckets.starts[i],
                                   buckets.starts[i + 1] - buckets.starts[i], &accusations, error);
    if (status == 0)
        status = accusations.count > NODE_PAIRS_LISTED
                     ? convict_together(inquiry, &accusations, error)
                     : convict(inquiry, &accusations, error);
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
    if (!(size > inquiry->survey->cell_floor) ||
        size <= limit(inquiry, cell->noise, 1, inquiry->count) ||
        (cell->explained_by && !(2 * size > fabs(log(cell->measured / cell->expected)))))
        return 0;
    size_t node = inquiry->reach == REACH_BETWEEN ? 0 : member_number(inquiry, cell->from);
    buckets[0] = 2 * node + (cell->shift > 0);
    return 1;
}

static int enter_outliers(Inquiry *inquiry, const uint32_t *cells, size_t count, Error *error)
{
    if (count > CELLS_LISTED) {
        inquiry->level.kind = CULPRIT_SCATTERED;
        Culprit culprit = culprit_of(inquiry, cells, count, median_cell(inquiry, cells, count));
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
        Culprit culprit = culprit_of(inquiry, link, reverse == i ? 1 : 2, cell);
        if (reverse >= i && culprit_enter(&culprit, inquiry->ledger, error) < 0)
            return -1;
    }
    return 0;
}

static int try_cells(Inquiry *inquiry, Error *error)
{
    inquiry->level = (Level){CULPRIT_LINK, END_EITHER};
    size_t count = 2 * suspect_count(inquiry);
    Buckets buckets;
    int status = buckets_fill(&buckets, count, inquiry->count, choose_outliers, inquiry, error);
    for (size_t i = 0; status == 0 && i < count; i++)
        status = enter_outliers(inquiry, buckets.items + buckets.starts[i],
                                buckets.starts[i + 1] - buckets.starts[i], error);
    buckets_free(&buckets);
    return status;
}

static bool applies(const Inquiry *inquiry, Level level)
{
    if (level.kind == CULPRIT_FLEET)
        return inquiry->survey->roster->basis != BASIS_SIBLINGS;
    return level.end == END_EITHER ||
           (inquiry->reach == REACH_WITHIN ? level.kind == CULPRIT_GPU
                                           : inquiry->reach != REACH_OWN);
}

static int try_all(Inquiry *inquiry, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        inquiry->level = levels[i];
        if (applies(inquiry, levels[i]) && try_level(inquiry, error) < 0)
            return -1;
    }
    if (inquiry->reach == REACH_BETWEEN && try_node_pairs(inquiry, error) < 0)
        return -1;
    return inquiry->reach == REACH_OUTSIDE ? 0 : try_cells(inquiry, error);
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
        inquiry->ledger->compared_cells += isnan(cell->expected) ? 0 : 1;
    }
}

int explain(const Survey *survey, Reach reach, Observations *observations, Ledger *ledger,
            Error *error)
{
    if (observations->count == 0)
        return 0;
    Inquiry inquiry = {survey, reach, observations->items, observations->count, .ledger = ledger};
    if (!(inquiry.scratch = memory_array(inquiry.count, sizeof(double), error)))
        return -1;
    int status = shift_by_failure(&inquiry) ? try_all(&inquiry, error) : 0;
    if (status == 0)
        status = estimate_noise(survey, observations, &inquiry.endpoint_noise, error);
    if (status == 0) {
        shift_by_value(&inquiry);
        status = try_all(&inquiry, error);
    }
    free(inquiry.scratch);
    return status;
}
