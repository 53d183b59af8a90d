/* How much evidence makes a fault. Losses are scores, so 0.29 is a quarter. */
#include <math.h>

#include "analysis/check/disorder.h"
#include "analysis/check/hidden_neighbours.h"
#include "analysis/check/search_group.h"

/* Healthy GPUs differ by up to 4% in one direction, and one NVLink of 18 is 5.6% in both. */
static const double gpu_floor = 0.043;
static const double part_floor = 0.065;
static const double direction_floor = 0.075;
/* Copies in both directions at once are up to 21% low on healthy machines. */
static const double bidirectional_floor = 0.29;
/* Staged copies depend on where the host's buffer lies. */
static const double staged_floor = 0.22;
/* Between host endpoints a CPU moves the data, and has other work too. */
static const double host_endpoint_floor = 0.18;
static const double advisory_floor = 0.6;
static const double advisory_pair_floor = 1.1;
static const double time_floor = 0.085;
static const double narrow_time_floor = 0.22;
/* A time that the CPU takes part in follows its clock and its sleep states; between host endpoints
 * it follows the scheduler too. */
static const double host_timed_floor = 0.26;
static const double host_endpoint_time_floor = 2.7;
/* What one more tier of switches adds to a latency, at most. */
static const double tier_microseconds = 2;
static const double tier_loss = 0.62;
/* The share of healthy surveys in which noise alone may name a culprit of one kind. */
static const double false_alarm_rate = 0.0003;

static bool is_pair(Unit unit)
{
    return unit == UNIT_LINK || unit == UNIT_NODE_PAIR;
}

static bool is_host(const Survey *survey, const Sample *sample)
{
    return survey->cluster->matrix->endpoints[sample->from].kind == ENDPOINT_HOST;
}

static double floor_of_time(const Survey *survey, const Suspect *suspect, const Sample *typical)
{
    if (typical && is_host(survey, typical))
        return host_endpoint_time_floor;
    if (typical && typical->transport != TRANSPORT_UNKNOWN && typical->transport != TRANSPORT_PEER)
        return host_timed_floor;
    return suspect->way == WAY_BOTH && !is_pair(suspect->unit) ? time_floor : narrow_time_floor;
}

/* A pair that carries at once what it carries in turn has nothing to add to its one-way cells. */
static bool keeps_both_rates(const Survey *survey, const Sample *sample)
{
    const Metric *one_way = cluster_main_metric(survey->cluster);
    double sum = cells_get(&one_way->values, sample->from, sample->to) +
                 cells_get(&one_way->values, sample->to, sample->from);
    return metric_rank(one_way) == RANK_MAIN &&
           survey_value(survey->metric, sample->score) > 0.85 * sum;
}

double standard_floor(const Search *search, const Suspect *suspect, const Sample *typical)
{
    const Survey *survey = search->survey;
    int rank = metric_rank(survey->metric);
    if (search->failures)
        return 0.5;
    /* No link lies between ranks in one memory or on one card: the figure follows the node's load.
     */
    if (typical && survey->zone == ZONE_NODE &&
        (is_host(survey, typical) || typical->path == PATH_SAME_GPU))
        return INFINITY;
    if (rank == RANK_ADVISORY)
        return is_pair(suspect->unit) ? advisory_pair_floor : advisory_floor;
    if (rank == RANK_TIME)
        return floor_of_time(survey, suspect, typical);
    if (rank == RANK_BIDIRECTIONAL && typical && keeps_both_rates(survey, typical))
        return INFINITY;
    if (rank == RANK_BIDIRECTIONAL && (survey->cluster->origin == ORIGIN_IMPORT ||
                                       survey->metric != cluster_main_metric(survey->cluster)))
        return bidirectional_floor;
    if (typical && is_host(survey, typical))
        return host_endpoint_floor;
    if (typical && typical->transport == TRANSPORT_PINNED_HOST)
        return survey->cluster->origin == ORIGIN_IMPORT ? part_floor : staged_floor;
    if (suspect->way != WAY_BOTH)
        return suspect->unit == UNIT_LINK ? direction_floor : part_floor;
    return survey->zone == ZONE_NODE && !is_pair(suspect->unit) ? gpu_floor : part_floor;
}

double standard_chance(const Survey *survey, double noise, size_t cells, size_t suspects)
{
    double independent = fmax(1, (double)cells / (survey->mirrored ? 2 : 1));
    /* The normal quantile, within 0.1; a little more for a noise that few cells have shown. */
    double deviations = (sqrt(2 * log((double)suspects / false_alarm_rate)) - 0.5) *
                        (1 + 5 / fmax((double)survey->count, 25));
    return deviations * noise * sqrt((independent > 2 ? 1.5 : 1) / independent);
}

/* A node that is alone on its switch has all others at one distance, a little farther than usual.
 */
static bool may_be_farther(const Survey *survey, const Culprit *culprit)
{
    const Sample *typical = &culprit->tally.typical;
    double added = survey_value(survey->metric, typical->expected - culprit->tally.loss) -
                   survey_value(survey->metric, typical->expected);
    return survey->zone == ZONE_NETWORK && culprit->suspect.unit == UNIT_NODE &&
           culprit->tally.expected_range < time_floor && culprit->tally.loss < tier_loss &&
           added <= tier_microseconds;
}

/* Of four nodes on two switches, the one whose neighbour failed is far from all others. */
static bool may_have_lost_its_neighbour(Search *search, const Culprit *culprit)
{
    const Survey *survey = search->survey;
    if (survey->zone != ZONE_NETWORK || survey->cluster->matrix->node_count != 4 ||
        culprit->suspect.unit != UNIT_NODE || culprit->suspect.way != WAY_BOTH)
        return false;
    bool lost = false;
    for (const Culprit *other = search->culprits->items; other < culprit; other++)
        lost |= other->symptom >= SYMPTOM_FAILED && other->suspect.unit == UNIT_NODE;
    return lost && !(group_distance_ratio(search, &culprit->suspect) < GROUP_FARTHER_RATIO);
}

static bool is_on_a_level(const Survey *survey, const Sample *cell)
{
    for (size_t i = 0; i < survey->count; i++)
        if (fabsf(survey->samples[i].expected - cell->score) < 3 * survey->noise)
            return true;
    return false;
}

/* True if two GPUs that both have cells have none between them. */
static bool is_sampled(const Search *search, Group node)
{
    size_t measured = 0;
    size_t cells = 0;
    for (size_t i = 0; i < node.count; i++) {
        size_t row = search->row_starts[node.members[i] + 1] - search->row_starts[node.members[i]];
        measured += row > 0;
        cells += row;
    }
    return 10 * (cells + measured) < 9 * measured * measured;
}

/* A sample of a node's pairs hides its symmetry, and may meet a level of its design just once. */
static bool may_be_on_a_level(Search *search, const Culprit *culprit)
{
    const Survey *survey = search->survey;
    const Sample *typical = &culprit->tally.typical;
    if (survey->zone != ZONE_NODE || culprit->suspect.unit == UNIT_NODE ||
        culprit->suspect.unit == UNIT_SCATTER || culprit->suspect.way != WAY_BOTH ||
        typical->path != PATH_UNKNOWN ||
        !is_sampled(search, node_group(survey->cluster, survey->cluster->node_of[typical->from])))
        return false;
    search_gather(search, &culprit->suspect);
    for (size_t i = 0; i < search->cell_count; i++)
        if (!is_on_a_level(survey, &survey->samples[search->cells[i]]))
            return false;
    return true;
}

static const char *reason_for_doubt(Search *search, const Culprit *culprit)
{
    const Survey *survey = search->survey;
    const Cluster *cluster = survey->cluster;
    const Tally *tally = &culprit->tally;
    const Sample *typical = &tally->typical;
    int rank = metric_rank(survey->metric);
    bool partial = is_pair(culprit->suspect.unit) || 2 * tally->bad < tally->cells;
    if (rank == RANK_ADVISORY ||
        (cluster->origin == ORIGIN_IMPORT && typical->transport == TRANSPORT_PINNED_HOST))
        return "staged and loaded figures vary on healthy machines";
    if (is_host(survey, typical) && culprit->suspect.unit != UNIT_NODE_PAIR && partial &&
        cluster->matrix->endpoint_count > cluster->matrix->node_count &&
        culprit->suspect.unit != UNIT_NODE)
        return "other ranks of these nodes, which take the same path, are not slow";
    if (cluster->origin == ORIGIN_SWEEP && rank != RANK_MAIN && partial && !tally->confirmed)
        return "it was measured once, and not again alone";
    if (rank == RANK_TIME && may_be_farther(survey, culprit))
        return "the node may just be behind another switch";
    if (may_be_on_a_level(search, culprit))
        return "sound pairs read the same, and the sample does not show which kind this is";
    if (may_have_lost_its_neighbour(search, culprit))
        return "its only near neighbour may be the one that failed";
    if (hidden_neighbours_explain(search, culprit))
        return "its only near neighbours may be nodes of another type, towards which it is sound";
    /* Two GPUs on a bridge or a socket and one apart are a design. Half is a lane count. */
    if (survey->zone == ZONE_NODE && survey->count <= 6 && !is_pair(culprit->suspect.unit) &&
        typical->path == PATH_UNKNOWN && fabs(tally->loss - M_LN2) > 0.2)
        return "three GPUs are too few to tell damage from design";
    if (disorder_explains(survey, culprit))
        return "the other figures are as uneven, and follow no design";
    return NULL;
}

void standard_weigh(Search *search, Culprit *culprit)
{
    if (!search->failures && (culprit->remark = reason_for_doubt(search, culprit)))
        culprit->severity = SEVERITY_NOTE;
}
