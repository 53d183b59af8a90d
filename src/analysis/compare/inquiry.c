#include "analysis/compare/inquiry.h"

#include <math.h>

#include "base/memory.h"
#include "model/statistics.h"

enum { FEWEST_FOR_A_GROUP = 4 };

/* The chance that noise alone gives one level a culprit. */
static const double FALSE_ALARM_RATE = 1e-3;
/* The share of a culprit's cells that may show nothing: one partner of seven. */
static const double UNCHANGED_SHARE = 0.15;

const Member *inquiry_member(const Inquiry *inquiry, uint32_t id)
{
    return id == ELSEWHERE ? NULL : inquiry->survey->roster->seats[id].member;
}

size_t inquiry_member_number(const Inquiry *inquiry, uint32_t id)
{
    return (size_t)(inquiry_member(inquiry, id) - inquiry->survey->roster->members);
}

size_t inquiry_higher_node(const Inquiry *inquiry, uint32_t cell)
{
    size_t from = inquiry_member_number(inquiry, inquiry->cells[cell].from);
    size_t to = inquiry_member_number(inquiry, inquiry->cells[cell].to);
    return from > to ? from : to;
}

size_t inquiry_choose_lower_node(const void *context, size_t item, size_t buckets[2])
{
    const Inquiry *inquiry = context;
    const Observation *cell = &inquiry->cells[item];
    size_t from = inquiry_member_number(inquiry, cell->from);
    size_t to = inquiry_member_number(inquiry, cell->to);
    buckets[0] = from < to ? from : to;
    return !isnan(cell->shift) && !cell->explained_by;
}

static double floor_for(const Inquiry *inquiry, size_t cells)
{
    const Tolerance *tolerance = &inquiry->survey->tolerances[inquiry->reach];
    return cells < FEWEST_FOR_A_GROUP ? tolerance->cell_floor : tolerance->group_floor;
}

bool inquiry_is_beyond_noise(const Inquiry *inquiry, const Observation *median, size_t cells,
                             size_t suspects)
{
    double noise = median->noise;
    double variance = noise * noise / (double)cells * (cells > 1 ? M_PI / 2 : 1);
    double own = inquiry->endpoint_noise * inquiry->endpoint_noise;
    if (inquiry->level.kind == CULPRIT_FLEET)
        own /= (double)inquiry->survey->roster->group_count;
    double excess = median->shift - (median->shift * median->tolerated > 0 ? median->tolerated : 0);
    return excess * median->shift > 0 &&
           excess * excess > 2 * log((double)suspects / FALSE_ALARM_RATE) * (variance + own);
}

const Observation *inquiry_median_cell(const Inquiry *inquiry, const uint32_t *cells, size_t count)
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

const Observation *inquiry_common_change(const Inquiry *inquiry, const uint32_t *cells,
                                         size_t count, size_t suspects)
{
    const Observation *typical = inquiry_median_cell(inquiry, cells, count);
    double size = fabsf(typical->shift);
    if (!inquiry_is_beyond_noise(inquiry, typical, count, suspects))
        return NULL;
    size_t unchanged = 0;
    for (size_t i = 0; i < count; i++)
        unchanged += inquiry->cells[cells[i]].shift / typical->shift < 0.5F;
    double by_noise = typical->noise > 0 ? erfc(size / 2 / typical->noise / M_SQRT2) / 2 : 0;
    if ((double)unchanged > (UNCHANGED_SHARE + by_noise) * (double)count)
        return NULL;
    if (size > floor_for(inquiry, count))
        return typical;
    for (size_t i = 0; i < count; i++)
        if (size > fabsf(inquiry->cells[cells[i]].tolerated))
            inquiry->cells[cells[i]].tolerated = typical->shift;
    return NULL;
}

/* Takes the shift out of each cell, but never past zero. */
static void discount(const Inquiry *inquiry, const Culprit *culprit, float shift)
{
    for (size_t i = 0; i < culprit->cell_count; i++) {
        Observation *cell = &inquiry->cells[culprit->cells[i]];
        float share = cell->shift / shift;
        cell->shift = share > 1 ? cell->shift - shift : share > 0 ? 0 : cell->shift;
        if (culprit->kind != CULPRIT_FLEET)
            cell->explained_by = inquiry_member(inquiry, culprit->id);
    }
}

Culprit inquiry_culprit(const Inquiry *inquiry, const uint32_t *cells, size_t count,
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
                     typical,
                     NULL};
}

int accusations_add(Accusations *accusations, Culprit culprit, Error *error)
{
    Accused *accused = APPEND(accusations->items, accusations->count, error);
    if (accused)
        *accused = (Accused){culprit, culprit.typical->shift};
    return accused ? 0 : -1;
}

int inquiry_convict(const Inquiry *inquiry, const Accusations *accusations, Error *error)
{
    for (size_t i = 0; i < accusations->count; i++)
        if (culprit_enter(&accusations->items[i].culprit, inquiry->ledger, error) < 0)
            return -1;
    for (size_t i = 0; i < accusations->count; i++)
        discount(inquiry, &accusations->items[i].culprit, accusations->items[i].shift);
    return 0;
}

size_t inquiry_suspect_count(const Inquiry *inquiry)
{
    const Roster *roster = inquiry->survey->roster;
    CulpritKind kind = inquiry->level.kind;
    return kind == CULPRIT_FLEET ? 1
           : kind == CULPRIT_GPU ? roster->seat_count
                                 : roster->member_count;
}
