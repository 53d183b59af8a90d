/* A slower NIC reads the same near and far. So a part whose only neighbours have such NICs is sound
 * towards them, and looks slow towards all nodes of its own type. */
#include "analysis/check/hidden_neighbours.h"

#include <math.h>

#include "analysis/check/search_group.h"

/* Levels of bandwidth differ by this score, and latencies of two tiers by this factor, at least. */
static const double tier_gap = 0.05;
static const double clearly_farther = 1.1;

/* Of some cells: the means, which are NAN without any, and the least latency. */
typedef struct {
    double score;
    double loss;
    double latency;
} Overview;

static Overview read_cells(Search *search, const Suspect *suspect)
{
    const Metric *latency = cluster_latency(search->survey->cluster);
    search_gather(search, suspect);
    if (search->cell_count == 0)
        return (Overview){NAN, NAN, NAN};
    Overview overview = {0, 0, NAN};
    for (size_t i = 0; i < search->cell_count; i++) {
        const Sample *cell = &search->survey->samples[search->cells[i]];
        overview.score += cell->score / (double)search->cell_count;
        overview.loss -= cell->residual / (double)search->cell_count;
        if (latency)
            overview.latency =
                fmin(overview.latency, cells_get(&latency->values, cell->from, cell->to));
    }
    return overview;
}

static bool are_counterparts(const Cluster *cluster, uint32_t a, uint32_t b)
{
    return cluster->slot_of[a] == cluster->slot_of[b] &&
           cluster->type_of[cluster->node_of[a]] == cluster->type_of[cluster->node_of[b]];
}

/* True if the design gives the same slots of the same types another level elsewhere. */
static bool has_tiers(const Survey *survey, const Sample *cell)
{
    for (const Sample *other = survey->samples; other < survey->samples + survey->count; other++)
        if (fabsf(other->expected - cell->expected) > tier_gap &&
            are_counterparts(survey->cluster, other->from, cell->from) &&
            are_counterparts(survey->cluster, other->to, cell->to))
            return true;
    return false;
}

bool hidden_neighbours_explain(Search *search, const Culprit *culprit)
{
    const Survey *survey = search->survey;
    const Cluster *cluster = survey->cluster;
    Suspect pair = culprit->suspect;
    if (survey->zone != ZONE_NETWORK || metric_lower_is_better(survey->metric) ||
        pair.way != WAY_BOTH || (pair.unit != UNIT_NODE && pair.unit != UNIT_GROUP))
        return false;
    uint32_t type = cluster->type_of[cluster->node_of[pair.own.members[0]]];
    double margin = culprit->tally.loss / 3;
    bool has_neighbour = false;
    double to_neighbour = NAN;
    double to_nearest_slow = NAN;
    double to_farthest = NAN;
    for (uint32_t node = 0; node < cluster->matrix->node_count; node++) {
        pair.other = node_group(cluster, node);
        Overview between = read_cells(search, &pair);
        Suspect other = {UNIT_NODE, WAY_BOTH, pair.other, {0}};
        to_farthest = fmax(to_farthest, between.latency);
        if (between.loss > margin) {
            to_nearest_slow = fmin(to_nearest_slow, between.latency);
        } else if (cluster->type_of[node] != type &&
                   between.score > read_cells(search, &other).score - margin) {
            has_neighbour = true;
            to_neighbour = fmin(to_neighbour, between.latency);
        }
    }
    if (!has_neighbour)
        return false;
    if (!(to_nearest_slow / to_neighbour < GROUP_FARTHER_RATIO))
        return true;
    /* Even latencies speak against a further switch only if the bandwidths show no tiers either. */
    return to_farthest / to_nearest_slow < clearly_farther &&
           has_tiers(survey, &culprit->tally.typical);
}
