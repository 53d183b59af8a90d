/* An upgrade may make all nodes much faster. The cells that are left from before it would convict
 * the nodes, and the pairs, that were not swept since. */
#include <stdlib.h>
#include <string.h>

#include "analysis/expect/limits.h"
#include "analysis/merge/review.h"
#include "base/memory.h"

/* What like cells read in the newest run that has any. */
typedef struct {
    size_t run;
    double sum;
    size_t count;
} LatestLevel;

typedef struct {
    const Residuals *residuals;
    const MetricAges *ages;
    PathScope scope;
    const MetricAges *rate;            /* of main_rate, or NULL */
    Partition runs, classes;           /* of the cells */
    Group *cells;                      /* by run */
    LatestLevel (*latest)[TIER_LIMIT]; /* by class */
    double *troubled;                  /* by endpoint: when a run last held anything against it */
    bool *lower;                       /* by run */
} RunLevels;

static uint64_t class_key(const Residuals *residuals, const Residual *item)
{
    const EndpointInfo *ends = residuals->components->endpoints;
    bool network = residuals->zone == ZONE_NETWORK;
    return ends[item->from].position[network] * POSITION_LIMIT + ends[item->to].position[network];
}

static int group_cells(RunLevels *levels, Error *error)
{
    const Residuals *residuals = levels->residuals;
    const Matrix *matrix = residuals->components->matrix;
    const Ages *ages = matrix->ages;
    uint64_t *keys = memory_array(residuals->count, sizeof *keys, error);
    if (!keys)
        return -1;
    for (size_t i = 0; i < residuals->count; i++) {
        const Residual *item = &residuals->items[i];
        uint32_t to = residuals->metric->shape == SHAPE_NUMA
                          ? cells_row(&residuals->metric->values, item->from).items->to
                          : item->to;
        const AgedRun *run = ages_run(ages, ages_cell_time(ages, levels->ages, item->from, to));
        keys[i] = run ? (uint64_t)(run - ages->runs) : ages->run_count;
    }
    int status = partition_create(&levels->runs, keys, residuals->count, error);
    for (size_t i = 0; status == 0 && i < levels->runs.count; i++) {
        Group cells = partition_group(&levels->runs, i);
        levels->cells[keys[*cells.members]] = cells;
    }
    for (size_t i = 0; i < residuals->count; i++)
        keys[i] = class_key(residuals, &residuals->items[i]);
    if (status == 0)
        status = partition_create(&levels->classes, keys, residuals->count, error);
    free(keys);
    return status;
}

static bool is_sound(const RunLevels *levels, const Residual *item, double time)
{
    return fmax(levels->troubled[item->from], levels->troubled[item->to]) < time;
}

/* Whether it was last found sound after that run, and by one that is not lower. */
static bool is_higher_now(const RunLevels *levels, uint32_t endpoint, size_t run)
{
    const Ages *ages = levels->residuals->components->matrix->ages;
    const AgedRun *now =
        ages_run(ages, ages_found_last(levels->ages, levels->scope, CONDITION_UNCOMPARED,
                                       CONDITION_HEALTHY, endpoint));
    return now && now < ages->runs + run && !levels->lower[now - ages->runs];
}

/* At the cell's distance or else at the slowest, since the two levels may have passed for tiers.
 * They have not if both ends were swept since, as when each leaf is swept on its own. */
static double later_level(const RunLevels *levels, uint32_t cell, size_t run)
{
    const Residual *item = &levels->residuals->items[cell];
    const LatestLevel *tiers = levels->latest[levels->classes.group_of[cell]];
    const LatestLevel *own = &tiers[item->tier];
    bool any = own->count == 0 &&
               !(is_higher_now(levels, item->from, run) && is_higher_now(levels, item->to, run));
    double level = NAN;
    for (const LatestLevel *one = tiers; one < tiers + TIER_LIMIT; one++)
        if (one->count > 0 && (one == own || any))
            level = fmin(level, one->sum / (double)one->count);
    return level;
}

/* A time may differ by a switch that the tiers miss, unless the rate has risen with it. */
static bool may_be_a_hop(const RunLevels *levels, size_t run, const Residual *item, double later)
{
    const Metric *metric = levels->residuals->metric;
    const bool *of_rate = levels->rate ? levels->rate->superseded[OVER_NETWORK] : NULL;
    return levels->residuals->zone == ZONE_NETWORK && strcmp(metric->unit, "us") == 0 &&
           !(of_rate && of_rate[run]) &&
           residual_figure(metric, item->value) - residual_figure(metric, later) <= MOST_TIER_DELAY;
}

/* Whether nearly all that the run found sound is far below what later runs read. Cells that they
 * have at the same distance decide alone. One that has nothing to compare goes with the next. */
static bool is_lower(const RunLevels *levels, size_t run)
{
    const Residuals *residuals = levels->residuals;
    double time = residuals->components->matrix->ages->runs[run].time;
    double gap = fmax(log(OTHER_LEVEL_GAP), SAME_LOSS_SHARE * residuals->tolerance.fault);
    Group cells = levels->cells[run];
    double compared[2] = {0}, lower[2] = {0};
    for (const uint32_t *i = cells.members; i < cells.members + cells.count; i++) {
        const Residual *item = &residuals->items[*i];
        double later = later_level(levels, *i, run);
        bool own = levels->latest[levels->classes.group_of[*i]][item->tier].count > 0;
        if (isnan(later) || !is_sound(levels, item, time))
            continue;
        compared[own]++;
        lower[own] += item->value < later - gap && !may_be_a_hop(levels, run, item, later);
    }
    bool own = compared[1] > 0;
    return compared[own] > 0 ? lower[own] >= OTHER_LEVEL_SHARE * compared[own]
                             : run > 0 && levels->lower[run - 1];
}

static void add_to_latest(const RunLevels *levels, size_t run)
{
    const Residuals *residuals = levels->residuals;
    double time = residuals->components->matrix->ages->runs[run].time;
    Group cells = levels->cells[run];
    for (const uint32_t *i = cells.members; i < cells.members + cells.count; i++) {
        LatestLevel *latest =
            &levels->latest[levels->classes.group_of[*i]][residuals->items[*i].tier];
        if ((latest->count == 0 || latest->run == run) &&
            is_sound(levels, &residuals->items[*i], time))
            *latest =
                (LatestLevel){run, latest->sum + residuals->items[*i].value, latest->count + 1};
    }
}

/* Whether a like node that the endpoint met in that run is at the higher level now. Without one,
 * the run's nodes may all be slow. Between just two nodes, so may the other one or their link. */
static bool has_risen(const RunLevels *levels, size_t run, uint32_t like)
{
    const Components *components = levels->residuals->components;
    const Matrix *matrix = components->matrix;
    double time = matrix->ages->runs[run].time;
    const Metric *rate = main_rate(matrix);
    if (!rate || (levels->scope != WITHIN_NODE && matrix->ages->runs[run].nodes < LEAST_REPEATS))
        return false;
    const EndpointInfo *ends = components->endpoints;
    Cells partners = cells_row(&rate->values, like);
    for (const Cell *cell = partners.items; cell < partners.items + partners.count; cell++) {
        if (ages_cell_time(matrix->ages, levels->rate, like, cell->to) != time ||
            levels->troubled[cell->to] >= time ||
            components->nodes[ends[cell->to].node].type != components->nodes[ends[like].node].type)
            continue;
        if (is_higher_now(levels, cell->to, run))
            return true;
    }
    return false;
}

/* Lower runs in a row are of one level, and one node shows that it has been left. */
static void find_superseded(const RunLevels *levels, bool *superseded)
{
    size_t count = levels->residuals->components->matrix->ages->run_count;
    for (size_t run = 0; run < count; run++)
        if (!(levels->lower[run] = is_lower(levels, run)))
            add_to_latest(levels, run);
    for (size_t first = 0, end; first < count; first = end + 1) {
        bool risen = false;
        for (end = first; end < count && levels->lower[end]; end++) {
            Group cells = levels->cells[end];
            for (size_t i = 0, asked = SIZE_MAX; !risen && i < cells.count; i++) {
                uint32_t from = levels->residuals->items[cells.members[i]].from;
                risen = from != asked && has_risen(levels, end, from);
                asked = from;
            }
        }
        for (size_t run = first; run < end; run++)
            superseded[run] |= risen;
    }
}

int review_levels(const Residuals *residuals, MetricAges *ages, Error *error)
{
    const Matrix *matrix = residuals->components->matrix;
    size_t runs = matrix->ages->run_count;
    PathScope scope = residuals->zone == ZONE_NETWORK || metric_is_of_nic(residuals->metric)
                          ? OVER_NETWORK
                      : residuals->zone == ZONE_DOMAIN ? WITHIN_NVLINK_DOMAIN
                                                       : WITHIN_NODE;
    const Metric *rate = main_rate(matrix);
    RunLevels levels = {residuals,
                        ages,
                        scope,
                        rate ? ages_metric(matrix->ages, rate->name) : NULL,
                        .cells = memory_array(runs + 1, sizeof(Group), error),
                        .troubled = memory_array(matrix->endpoint_count, sizeof(double), error),
                        .lower = memory_array(runs, sizeof(bool), error)};
    if (!ages->superseded[scope])
        ages->superseded[scope] = memory_array(runs, sizeof(bool), error);
    bool failed =
        !levels.cells || !levels.troubled || !levels.lower || !ages->superseded[scope] ||
        group_cells(&levels, error) < 0 ||
        !(levels.latest = memory_array(levels.classes.count, sizeof *levels.latest, error));
    for (uint32_t i = 0; !failed && i < matrix->endpoint_count; i++)
        levels.troubled[i] = ages_found_last(ages, scope, CONDITION_SUSPECT, CONDITION_BAD_LINK, i);
    if (!failed)
        find_superseded(&levels, ages->superseded[scope]);
    partition_free(&levels.runs);
    partition_free(&levels.classes);
    free(levels.cells);
    free(levels.latest);
    free(levels.troubled);
    free(levels.lower);
    return failed ? -1 : 0;
}
