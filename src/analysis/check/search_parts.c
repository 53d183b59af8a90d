/* Nodes and endpoints whose cells are bad all round. */
#include <math.h>
#include <stdlib.h>

#include "analysis/check/search_group.h"
#include "base/memory.h"
#include "base/random.h"
#include "model/statistics.h"

/* The share of a part's cells that must be bad: first nearly all, then most. */
static const double strict_share = 0.85;
static const double loose_share = 0.65;
enum { BACKGROUND_SAMPLES = 1024, SPREAD_NODES = 16 };

/* A quick look at an endpoint's cells in one direction. */
typedef struct {
    uint32_t cells;
    uint32_t low;
    float sum;
} Glance;

typedef struct {
    double mean;
    uint32_t part;
    Way way;
} Lead;

typedef struct {
    Search *search;
    Glance (*glances)[2]; /* by endpoint: out, in */
    bool *low;            /* by endpoint: many of its cells are */
    Lead *leads;
    double spread; /* of healthy endpoints' mean residuals */
} Parts;

static Glance glance_at(const Parts *parts, Group endpoints, Way way)
{
    Glance total = {0};
    for (size_t i = 0; i < endpoints.count; i++)
        for (unsigned side = 0; side < 2; side++) {
            const Glance *glance = &parts->glances[endpoints.members[i]][side];
            if (way & 1U << side)
                total = (Glance){total.cells + glance->cells, total.low + glance->low,
                                 total.sum + glance->sum};
        }
    return total;
}

static void take_glances(Parts *parts)
{
    const Survey *survey = parts->search->survey;
    uint32_t endpoints = (uint32_t)survey->cluster->matrix->endpoint_count;
    for (size_t i = 0; i < endpoints; i++)
        parts->glances[i][0] = parts->glances[i][1] = (Glance){0};
    double floor = standard_floor(parts->search, &(Suspect){UNIT_ENDPOINT, .way = WAY_BOTH}, NULL);
    for (const Sample *sample = survey->samples; sample < survey->samples + survey->count; sample++)
        for (unsigned side = 0; side < 2 && !isnan(sample->residual); side++) {
            Glance *glance = &parts->glances[side ? sample->to : sample->from][side];
            glance->cells++;
            glance->low += sample->residual < -floor;
            glance->sum += sample->residual;
        }
    size_t count = 0;
    for (uint32_t i = 0; i < endpoints; i++) {
        Glance glance = glance_at(parts, (Group){&i, 1}, WAY_BOTH);
        parts->low[i] = 4 * glance.low > glance.cells;
        if (glance.cells > 0)
            survey->scratch[count++ % survey->count] = glance.sum / (float)glance.cells;
    }
    /* Parts differ by more than their cells' noise. Only the better half shows by how much. */
    count = count < survey->count ? count : survey->count;
    bool enough = survey->cluster->matrix->node_count >= SPREAD_NODES && count >= SPREAD_NODES;
    parts->spread = enough ? statistics_quantile(survey->scratch, count, 0.84) -
                                 fmax(0, statistics_median(survey->scratch, count))
                           : 0;
}

/* The share of the other unexplained cells that are as bad. */
static double background(Search *search, const Suspect *suspect, double loss)
{
    const Survey *survey = search->survey;
    bool all = survey->count <= BACKGROUND_SAMPLES;
    double cells = 0;
    double bad = 0;
    search_mark(search, suspect->own, true);
    for (size_t i = 0; i < (all ? survey->count : BACKGROUND_SAMPLES); i++) {
        const Sample *sample = &survey->samples[all ? i : random_mix(i) % survey->count];
        if (isnan(sample->residual) || search->inside[sample->from] || search->inside[sample->to])
            continue;
        cells++;
        bad += sample->residual < -loss / 2;
    }
    search_mark(search, suspect->own, false);
    return cells > 0 ? bad / cells : 0;
}

static bool is_guilty(const Parts *parts, const Suspect *suspect, const Tally *tally, double needed)
{
    Search *search = parts->search;
    const Survey *survey = search->survey;
    size_t endpoints = survey->cluster->matrix->endpoint_count;
    bool within = suspect->unit == UNIT_NODE && survey->zone == ZONE_NODE;
    const Cluster *cluster = survey->cluster;
    if (within && !search->failures &&
        cluster->type_sizes[cluster->type_of[cluster->node_of[suspect->own.members[0]]]] < 2)
        return false;
    double share = (double)tally->bad / (double)tally->cells;
    if (tally->partners < (within ? 3 : 2) || !(share >= (within ? strict_share : needed)) ||
        tally->median_loss < standard_floor(search, suspect, &tally->typical) ||
        tally->median_loss < standard_chance(survey, survey->noise, tally->cells, endpoints) ||
        tally->median_loss < standard_chance(survey, parts->spread, 1, endpoints))
        return false;
    /* Congestion spares some of a part's cells, so only one that is slow on all is slow itself. */
    if (search->congested && (share < 0.97 || tally->partners < 3 || suspect->unit == UNIT_GROUP ||
                              2 * tally->confirmed < tally->retested))
        return false;
    double others = fmax(0.1, background(search, suspect, tally->loss));
    if (share >= strict_share)
        return others < strict_share;
    return share - others > 4 * sqrt(others * (1 - others) / (double)tally->cells);
}

/* An endpoint of a slow node is a culprit of its own if it is slower still. */
static int convict_slower_members(const Parts *parts, const Suspect *node, double loss,
                                  Error *error)
{
    Search *search = parts->search;
    if (search->failures || node->own.count < 3 || search->survey->zone != ZONE_NETWORK)
        return 0;
    for (size_t i = 0; i < node->own.count; i++) {
        Suspect member = {UNIT_ENDPOINT, node->way, {&node->own.members[i], 1}, {0}};
        Tally further = search_tally(search, &member, loss);
        if (!is_guilty(parts, &member, &further, strict_share))
            continue;
        Tally tally = search_tally(search, &member, 0);
        if (!search_convict(search, &member, &tally, error))
            return -1;
    }
    return 0;
}

static int try_part(const Parts *parts, const Suspect *suspect, double needed, Error *error)
{
    Search *search = parts->search;
    Tally tally = search_tally(search, suspect, 0);
    if (2 * tally.bad < tally.cells || tally.bad == 0)
        return 0;
    Suspect group;
    uint32_t *members = group_grow(search, suspect, tally.loss, parts->low, &group, error);
    if (!members)
        return -1;
    bool grew = group.own.count > suspect->own.count;
    Tally cut = grew ? search_tally(search, &group, 0) : tally;
    int status = 0;
    if (grew && is_guilty(parts, &group, &cut, loose_share))
        status = group_judge(search, &group, &cut, error);
    else if (is_guilty(parts, suspect, &tally, needed) &&
             ((suspect->unit == UNIT_NODE &&
               convict_slower_members(parts, suspect, tally.loss, error) < 0) ||
              !search_convict(search, suspect, &tally, error)))
        status = -1;
    free(members);
    return status;
}

static int worst_first(const void *a, const void *b)
{
    const Lead *x = a;
    const Lead *y = b;
    if ((x->way == WAY_BOTH) != (y->way == WAY_BOTH))
        return x->way == WAY_BOTH ? -1 : 1;
    if (x->mean != y->mean)
        return x->mean < y->mean ? -1 : 1;
    return x->part != y->part ? (x->part < y->part ? -1 : 1) : (int)x->way - (int)y->way;
}

static Group endpoints_of(const Cluster *cluster, Unit unit, const uint32_t *part)
{
    return unit == UNIT_NODE ? node_group(cluster, *part) : (Group){part, 1};
}

static int try_parts(Parts *parts, Unit unit, double needed, Error *error)
{
    const Survey *survey = parts->search->survey;
    const Cluster *cluster = survey->cluster;
    size_t total =
        unit == UNIT_NODE ? cluster->matrix->node_count : cluster->matrix->endpoint_count;
    Way first = unit == UNIT_NODE && survey->zone == ZONE_NODE ? WAY_BOTH : WAY_OUT;
    size_t count = 0;
    for (uint32_t part = 0; part < total; part++)
        for (Way way = first; way <= WAY_BOTH; way++) {
            Glance glance = glance_at(parts, endpoints_of(cluster, unit, &part), way);
            if (5 * glance.low > 2 * glance.cells)
                parts->leads[count++] = (Lead){glance.sum / (float)glance.cells, part, way};
        }
    qsort(parts->leads, count, sizeof(Lead), worst_first);
    for (const Lead *lead = parts->leads; lead < parts->leads + count; lead++) {
        Suspect suspect = {unit, lead->way, endpoints_of(cluster, unit, &lead->part), {0}};
        if (try_part(parts, &suspect, needed, error) < 0)
            return -1;
    }
    if (count > 0)
        take_glances(parts);
    return 0;
}

int search_parts(Search *search, Error *error)
{
    size_t endpoints = search->survey->cluster->matrix->endpoint_count;
    Parts parts = {search, memory_array(endpoints, sizeof *parts.glances, error),
                   memory_array(endpoints, sizeof(bool), error),
                   memory_array(3 * endpoints, sizeof(Lead), error), 0};
    int status = parts.glances && parts.low && parts.leads ? 0 : -1;
    if (status == 0)
        take_glances(&parts);
    for (int pass = 0; pass < 4 && status == 0; pass++)
        status = try_parts(&parts, pass % 2 ? UNIT_ENDPOINT : UNIT_NODE,
                           pass < 2 ? strict_share : loose_share, error);
    free(parts.glances);
    free(parts.low);
    free(parts.leads);
    return status;
}
