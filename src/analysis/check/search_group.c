#include "analysis/check/search_group.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "model/statistics.h"

enum { DISTANCE_SAMPLES = 2048 };

/* The cells of an endpoint: its row, then its column. */
static size_t degree_of(const Search *search, uint32_t endpoint)
{
    return search->row_starts[endpoint + 1] - search->row_starts[endpoint] +
           search->column_starts[endpoint + 1] - search->column_starts[endpoint];
}

static const Sample *cell_of(const Search *search, uint32_t endpoint, size_t number, Way way)
{
    size_t row = search->row_starts[endpoint + 1] - search->row_starts[endpoint];
    size_t at = number < row ? search->row_starts[endpoint] + number
                             : search->columns[search->column_starts[endpoint] + number - row];
    const Sample *sample = &search->survey->samples[at];
    return way & (number < row ? WAY_OUT : WAY_IN) && !isnan(sample->residual) ? sample : NULL;
}

/* True if the part is sound towards those inside, and joining them explains more than it spoils. */
static bool belongs(const Search *search, Group part, Way way, double loss)
{
    long inner = 0;
    long outer = 0;
    for (size_t i = 0; i < part.count; i++)
        for (size_t k = 0; k < degree_of(search, part.members[i]); k++) {
            const Sample *sample = cell_of(search, part.members[i], k, way);
            if (!sample)
                continue;
            int bad = sample->residual < -loss / 2 ? 1 : -1;
            if (search->inside[sample->from] || search->inside[sample->to])
                inner -= bad;
            else
                outer += bad;
        }
    return inner > 0 && inner + outer > 0;
}

uint32_t *group_grow(Search *search, const Suspect *seed, double loss, const bool *low,
                     Suspect *group, Error *error)
{
    const Cluster *cluster = search->survey->cluster;
    size_t total = cluster->matrix->endpoint_count;
    /* After the members comes, by endpoint, the size that the group had when it was last tried. */
    uint32_t *members = memory_array(2 * total, sizeof *members, error);
    if (!members)
        return NULL;
    uint32_t *tried_at = members + total;
    size_t count = 0;
    for (; count < seed->own.count; count++)
        members[count] = seed->own.members[count];
    search_mark(search, seed->own, true);
    for (size_t i = 0; i < count && 2 * count < total; i++)
        for (size_t k = 0; k < degree_of(search, members[i]); k++) {
            const Sample *sample = cell_of(search, members[i], k, seed->way);
            uint32_t other = !sample ? members[i] : sample->from + sample->to - members[i];
            if (!sample || search->inside[other] || !low[other] || sample->residual < -loss / 2)
                continue;
            Group part = seed->unit == UNIT_NODE ? node_group(cluster, cluster->node_of[other])
                                                 : (Group){&other, 1};
            bool is_new = tried_at[part.members[0]] != count;
            tried_at[part.members[0]] = (uint32_t)count;
            if (!is_new || !belongs(search, part, seed->way, loss))
                continue;
            search_mark(search, part, true);
            for (size_t m = 0; m < part.count; m++)
                members[count++] = part.members[m];
        }
    search_mark(search, (Group){members, count}, false);
    *group = (Suspect){UNIT_GROUP, seed->way, {members, count}, {0}};
    return members;
}

/* A quantile of the network's latencies with that many of their ends in the group, or NAN. */
static double latency_with_ends(Search *search, const Suspect *group, int ends, double quantile)
{
    const Cluster *cluster = search->survey->cluster;
    const Metric *latency = cluster_latency(cluster);
    double times[DISTANCE_SAMPLES];
    size_t count = 0;
    search_mark(search, group->own, true);
    for (uint64_t i = 0; latency && i < DISTANCE_SAMPLES; i++) {
        Cells cells = ends ? cells_row(&latency->values, group->own.members[i % group->own.count])
                           : latency->values;
        const Cell *cell = cells.count ? &cells.items[random_mix(i) % cells.count] : NULL;
        if (cell && cluster->node_of[cell->from] != cluster->node_of[cell->to] &&
            search->inside[cell->from] + search->inside[cell->to] == ends)
            times[count++] = cell->value;
    }
    search_mark(search, group->own, false);
    return count ? statistics_quantile(times, count, quantile) : NAN;
}

double group_distance_ratio(Search *search, const Suspect *group)
{
    return latency_with_ends(search, group, 1, 0.5) / latency_with_ends(search, group, 0, 0.85);
}

/* True if the design makes the group's own cells faster than those that leave it. */
static bool is_a_leaf(Search *search, const Suspect *group, const Tally *tally)
{
    double best = -INFINITY;
    search_mark(search, group->own, true);
    for (size_t k = 0; k < degree_of(search, group->own.members[0]); k++) {
        const Sample *sample = cell_of(search, group->own.members[0], k, WAY_BOTH);
        if (sample && search->inside[sample->from] && search->inside[sample->to] &&
            sample_class(sample) == sample_class(&tally->typical))
            best = fmax(best, sample->expected);
    }
    search_mark(search, group->own, false);
    return best > tally->typical.expected + 0.03;
}

/* A further tier adds hops, and a damaged uplink does not. But where neither figure shows a switch,
 * a large group and the rest may be two switches of unequal size. */
static bool has_damaged_uplink(Search *search, const Suspect *group, const Tally *tally)
{
    double ratio = group_distance_ratio(search, group);
    bool small = 10 * group->own.count <= 3 * search->survey->cluster->matrix->endpoint_count;
    if (isnan(ratio))
        return small && is_a_leaf(search, group, tally);
    if (ratio >= GROUP_FARTHER_RATIO)
        return false;
    if (small || group->way != WAY_BOTH)
        return true;
    double hop =
        latency_with_ends(search, group, 1, 0.5) / latency_with_ends(search, group, 2, 0.5);
    return !(hop < GROUP_FARTHER_RATIO) || is_a_leaf(search, group, tally);
}

/* What its members should read among themselves was inferred as if each were slow by itself. */
static void excuse_members(Search *search, const Suspect *group, double loss)
{
    search_mark(search, group->own, true);
    for (size_t i = 0; i < group->own.count && !search->failures; i++) {
        uint32_t member = group->own.members[i];
        for (size_t at = search->row_starts[member]; at < search->row_starts[member + 1]; at++) {
            Sample *sample = &search->survey->samples[at];
            if (search->inside[sample->to] && sample->residual > -loss)
                sample->residual = NAN;
        }
    }
    search_mark(search, group->own, false);
}

int group_judge(Search *search, const Suspect *group, const Tally *tally, Error *error)
{
    const Survey *survey = search->survey;
    const Cluster *cluster = survey->cluster;
    bool damaged = search->failures;
    bool undecided = false;
    if (survey->zone == ZONE_NODE) {
        damaged |=
            cluster->type_sizes[cluster->type_of[cluster->node_of[group->own.members[0]]]] > 1;
    } else if (!metric_lower_is_better(survey->metric)) {
        damaged |= has_damaged_uplink(search, group, tally);
        undecided = !damaged && survey->metric == cluster_main_metric(cluster);
    }
    if (damaged) {
        excuse_members(search, group, tally->loss);
        return search_convict(search, group, tally, error) ? 0 : -1;
    }
    search_gather(search, group);
    for (size_t i = 0; i < search->cell_count; i++)
        survey->samples[search->cells[i]].residual += (float)tally->loss;
    Culprit *note = undecided ? culprits_add(search->culprits, group, error) : NULL;
    if (note) {
        note->severity = SEVERITY_NOTE;
        note->metric = survey->metric;
        note->tally = *tally;
        note->noise = survey->noise;
        note->remark = "they may just be behind another switch";
    }
    return undecided && !note ? -1 : 0;
}
