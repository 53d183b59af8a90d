#include "model/ages/outdated.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/ages/dated_cells.h"

typedef struct {
    Matrix *matrix;
    const Gpu **gpus;
    const Metric *metric;
    const MetricAges *ages;
    TransportSet earlier; /* see network_transports */
    double least_gain;
} Review;

const Gpu **result_list_gpus(const Result *result, Error *error)
{
    const Gpu **gpus =
        (const Gpu **)memory_array(result->matrix.endpoint_count, sizeof(Gpu *), error);
    for (uint32_t i = 0; gpus && i < result->matrix.endpoint_count; i++)
        gpus[i] = result_gpu(result, i);
    return gpus;
}

PathScope cell_scope(const Matrix *matrix, const Gpu *const *gpus, const Metric *metric,
                     uint32_t from, uint32_t to)
{
    if (metric->shape != SHAPE_PAIR)
        return metric_is_of_nic(metric) ? OVER_NETWORK : WITHIN_NODE;
    return matrix->endpoints[from].node_id == matrix->endpoints[to].node_id ? WITHIN_NODE
           : gpus_share_domain(gpus[from], gpus[to])                        ? WITHIN_NVLINK_DOMAIN
                                                                            : OVER_NETWORK;
}

PathScope group_scope(const Matrix *matrix, const RankGroup *group)
{
    for (size_t i = 1; i < group->member_count; i++)
        if (matrix->endpoints[group->members[i]].node_id !=
            matrix->endpoints[group->members[0]].node_id)
            return OVER_NETWORK;
    return WITHIN_NODE;
}

static Standing standing_of(const Cells last[CONDITION_COUNT], uint32_t endpoint)
{
    Standing standing = {CONDITION_UNKNOWN, NEVER, NEVER};
    double times[CONDITION_BAD_LINK];
    for (Condition condition = 0; condition < CONDITION_BAD_LINK; condition++) {
        times[condition] = ages_time_of(&last[condition], endpoint);
        if (times[condition] > NEVER && times[condition] >= standing.time)
            standing = (Standing){condition, times[condition], NEVER};
    }
    for (Condition other = 0; other < CONDITION_BAD_LINK; other++)
        if (times[other] < standing.time &&
            !(condition_is_sound(other) && condition_is_sound(standing.condition)))
            standing.changed = fmax(standing.changed, times[other]);
    return standing;
}

static void end_standing(Standing *standing)
{
    *standing = (Standing){CONDITION_UNKNOWN, NEVER, standing->time};
}

/* A run that stays behind an uplink says nothing of it. One that reached a node which never
 * suffered from an uplink, or half of all nodes, is taken to have crossed it. */
static double uplinks_cleared(const Review *review, const DatedCells *cells, PathScope scope)
{
    const Cells *marks = &review->ages->last[scope][CONDITION_BAD_UPLINK];
    double cleared = NEVER;
    DatedCell cell;
    for (DatedCursor cursor = {0}; marks->count > 0 && dated_cells_next(cells, &cursor, &cell);) {
        const Standing *own = &review->ages->standings[scope][cell.from];
        const AgedRun *run = ages_run(review->matrix->ages, cell.time);
        if (condition_is_sound(own->condition) && cell.time > own->changed &&
            cell_scope(review->matrix, review->gpus, review->metric, cell.from, cell.to) == scope &&
            (ages_time_of(marks, cell.to) == NEVER ||
             (run && 2 * run->nodes >= review->matrix->node_count)))
            cleared = fmax(cleared, ages_time_of(marks, cell.from));
    }
    return cleared;
}

/* Where its leaf is known, its own uplink's cells prevail. */
static double own_uplink_cleared(const MetricAges *ages, uint32_t endpoint, double cleared)
{
    return fmin(fmax(cleared, ages_time_of(&ages->uplink_bad_until, endpoint)),
                cells_get(&ages->uplink_bad_since, endpoint, endpoint) - 1);
}

/* A few nodes may not use the bad part of the fabric. That takes a later run, up to `until`, with
 * half as many nodes as the one that found it. */
static bool covered_fabric(const Ages *ages, double found, double until)
{
    const AgedRun *finder = ages_run(ages, found);
    bool covered = !finder;
    for (const AgedRun *run = ages->runs; !covered && run < finder; run++)
        covered = run->time <= until && 2 * run->nodes >= finder->nodes;
    return covered;
}

/* What nodes share is mended for all of them at once, also for those that were busy since. */
static void settle_shared(const Review *review, const DatedCells *cells, PathScope scope)
{
    Standing *standings = review->ages->standings[scope];
    for (Condition shared = CONDITION_BAD_FABRIC; shared <= CONDITION_BAD_RAIL; shared++) {
        const Cells *marks = &review->ages->last[scope][shared];
        bool uplink = shared == CONDITION_BAD_UPLINK && cells;
        double cleared = uplink ? uplinks_cleared(review, cells, scope) : NEVER;
        for (size_t i = 0; !uplink && i < marks->count; i++) {
            const Standing *own = &standings[marks->items[i].from];
            double found = marks->items[i].value;
            if (found > cleared && condition_is_sound(own->condition) &&
                (shared != CONDITION_BAD_FABRIC ||
                 covered_fabric(review->matrix->ages, found, own->time)))
                cleared = found;
        }
        for (const Cell *mark = marks->items; mark < marks->items + marks->count; mark++) {
            Standing *own = &standings[mark->from];
            double over = uplink ? own_uplink_cleared(review->ages, mark->from, cleared) : cleared;
            if (own->condition == shared && own->time <= over)
                end_standing(own);
            else if (condition_is_sound(own->condition) && mark->value > over &&
                     mark->value == own->changed)
                *own = (Standing){shared, mark->value, mark->value - 1};
        }
    }
}

/* When it was last found slow; NEVER if it never was. */
static Standing last_slow(const Cells last[CONDITION_COUNT], uint32_t endpoint)
{
    double slow = ages_time_of(&last[CONDITION_SLOW], endpoint);
    double very = ages_time_of(&last[CONDITION_VERY_SLOW], endpoint);
    double time = fmax(slow, very);
    return (Standing){very >= slow ? CONDITION_VERY_SLOW : CONDITION_SLOW, time, time - 1};
}

/* Whether most nodes of the run of that time may be ones that had been slow. */
static bool lacked_peers(const Review *review, PathScope scope, double time)
{
    const Matrix *matrix = review->matrix;
    const AgedRun *run = ages_run(matrix->ages, time);
    size_t suspects = 0;
    for (const Node *node = matrix->nodes; node < matrix->nodes + matrix->node_count; node++) {
        bool suspect = false;
        for (size_t i = 0; !suspect && i < node->endpoint_count; i++) {
            const Standing *own = &review->ages->standings[scope][node->endpoints[i]];
            double slow = last_slow(review->ages->last[scope], node->endpoints[i]).time;
            suspect = own->time >= time && slow > NEVER && slow <= time;
        }
        suspects += suspect;
    }
    return run && 2 * suspects > run->nodes;
}

/* An endpoint's values as logarithms: from it and to it, when it was last slow and in its last run.
 */
typedef struct {
    double slow_time; /* NEVER if its recovery is not in doubt */
    double sums[2][2];
    size_t counts[2][2];
} Levels;

static void sum_levels(const Review *review, const DatedCells *cells, PathScope scope, Levels *all)
{
    DatedCell cell;
    for (DatedCursor cursor = {0}; dated_cells_next(cells, &cursor, &cell);)
        for (int way = 0; way < 2; way++) {
            uint32_t end = way ? cell.to : cell.from;
            bool now = cell.time == review->ages->standings[scope][end].time;
            double value = fmax(cell.items[LIST_VALUES], 0);
            if (all[end].slow_time > NEVER && (now || cell.time == all[end].slow_time) &&
                value > 0 &&
                cell_scope(review->matrix, review->gpus, review->metric, cell.from, cell.to) ==
                    scope) {
                all[end].sums[way][now] += cells->lower_is_better ? -log(value) : log(value);
                all[end].counts[way][now]++;
            }
        }
}

static bool is_no_better(const Levels *levels, double least_gain)
{
    double gain = NAN;
    for (int way = 0; way < 2; way++)
        if (levels->counts[way][0] > 0 && levels->counts[way][1] > 0)
            gain = fmax(gain, levels->sums[way][1] / (double)levels->counts[way][1] -
                                  levels->sums[way][0] / (double)levels->counts[way][0]);
    return gain < log(least_gain);
}

/* Slow nodes that are swept among themselves find nothing wrong with each other. Such a run
 * compares nothing, and ends a fault only if the figures are better than those that are left of it.
 */
static int doubt_recoveries(const Review *review, const DatedCells *cells, PathScope scope,
                            Error *error)
{
    size_t count = review->matrix->endpoint_count;
    Standing *standings = review->ages->standings[scope];
    const Cells *last = review->ages->last[scope];
    Levels *levels = memory_array(count, sizeof *levels, error);
    if (!levels)
        return -1;
    bool any = false, lacked = false;
    double asked = NEVER;
    for (uint32_t i = 0; i < count; i++) {
        Standing *own = &standings[i];
        double slow = last_slow(last, i).time;
        levels[i].slow_time = NEVER;
        if (!condition_is_sound(own->condition) || slow == NEVER)
            continue;
        if (own->time != asked)
            lacked = lacked_peers(review, scope, asked = own->time);
        if (lacked)
            own->condition = CONDITION_UNCOMPARED;
        if (own->condition == CONDITION_UNCOMPARED && slow == own->changed) {
            levels[i].slow_time = slow;
            any = true;
        }
    }
    if (any && cells)
        sum_levels(review, cells, scope, levels);
    for (uint32_t i = 0; i < count; i++)
        if (is_no_better(&levels[i], review->least_gain))
            standings[i] = last_slow(last, i);
    free(levels);
    return 0;
}

static int set_standings(Review *review, MetricAges *ages, Metric *metric, Error *error)
{
    Matrix *matrix = review->matrix;
    DatedCells cells;
    bool of_pairs = metric && metric->shape == SHAPE_PAIR;
    if (of_pairs && dated_cells_of_metric(matrix, metric, &cells, error) < 0)
        return -1;
    review->metric = metric;
    review->ages = ages;
    for (PathScope scope = 0; scope < PATH_SCOPE_COUNT; scope++) {
        free(ages->standings[scope]);
        ages->standings[scope] = memory_array(matrix->endpoint_count, sizeof(Standing), error);
        if (!ages->standings[scope])
            return -1;
        for (uint32_t i = 0; i < matrix->endpoint_count; i++)
            ages->standings[scope][i] = standing_of(ages->last[scope], i);
        if (doubt_recoveries(review, of_pairs ? &cells : NULL, scope, error) < 0)
            return -1;
        settle_shared(review, of_pairs ? &cells : NULL, scope);
    }
    return 0;
}

/* A part that has recovered in one metric has in those that were not measured again, unless they
 * found something else, or wrong data. */
static void spread_recovery(const Ages *ages, PathScope scope, uint32_t endpoint)
{
    double recovered[2] = {NEVER, NEVER}; /* from being slow, from failing */
    for (size_t i = 0; i < ages->metric_count; i++) {
        const MetricAges *metric = ages->metrics[i];
        bool sound = condition_is_sound(metric->standings[scope][endpoint].condition);
        for (Condition was = CONDITION_SLOW; sound && was <= CONDITION_FAILED; was++)
            recovered[was == CONDITION_FAILED] =
                fmax(recovered[was == CONDITION_FAILED],
                     ages_time_of(&metric->last[scope][was], endpoint));
    }
    for (size_t i = 0; i < ages->metric_count; i++) {
        Standing *own = &ages->metrics[i]->standings[scope][endpoint];
        if (own->condition >= CONDITION_SUSPECT && own->condition != CONDITION_CORRUPT &&
            own->time <= recovered[own->condition == CONDITION_FAILED])
            end_standing(own);
    }
}

static bool is_network(const PairClass *class)
{
    return class && class->transport != TRANSPORT_UNKNOWN &&
           path_scope(class->path) == OVER_NETWORK;
}

TransportSet network_transports(Matrix *matrix, TransportSet *earlier)
{
    TransportSet all = 0, latest = 0;
    double time = NEVER;
    DatedCells cells = dated_cells_of_classes(matrix);
    DatedCell cell;
    for (DatedCursor cursor = {0}; dated_cells_next(&cells, &cursor, &cell);) {
        const PairClass *class = &matrix->classes[(size_t)cell.items[LIST_VALUES]];
        if (!is_network(class))
            continue;
        all |= 1U << class->transport;
        if (cell.time >= time)
            latest = (cell.time == time ? latest : 0) | 1U << class->transport;
        time = fmax(time, cell.time);
    }
    *earlier = all & ~latest;
    return latest;
}

/* What convicted a part stays, whatever has become of its partner. */
static bool is_evidence(const Standing *end, const DatedCell *cell)
{
    return condition_is_own_fault(end->condition) && cell->time == end->time &&
           (isnan(cell->items[LIST_FAILURES]) || end->condition >= CONDITION_FAILED);
}

static bool is_superseded(const Ages *ages, const MetricAges *metric, PathScope scope, double time)
{
    const AgedRun *run = metric->superseded[scope] ? ages_run(ages, time) : NULL;
    return run && metric->superseded[scope][run - ages->runs];
}

/* What an endpoint read before it fell to a lower level doesn't tell that it has risen again. */
static bool is_left_behind(const Review *review, PathScope scope, const Standing *end)
{
    return condition_is_sound(end->condition) &&
           is_superseded(review->matrix->ages, review->ages, scope, end->time);
}

/* Whether it is the last that is known of an end that was not sound. */
static bool shows_trouble(const Standing *end, const DatedCell *cell)
{
    return end->condition >= CONDITION_SUSPECT && cell->time == end->time;
}

static bool is_current(const DatedCell *cell, void *context)
{
    const Review *review = context;
    const Matrix *matrix = review->matrix;
    bool pair = review->metric->shape == SHAPE_PAIR;
    const PairClass *class =
        pair && review->earlier ? matrix_class(matrix, cell->from, cell->to) : NULL;
    if (is_network(class) && review->earlier >> class->transport & 1)
        return false;
    PathScope scope = cell_scope(matrix, review->gpus, review->metric, cell->from, cell->to);
    const Standing *a = &review->ages->standings[scope][cell->from];
    const Standing *b = pair ? &review->ages->standings[scope][cell->to] : a;
    const Cells *links = &review->ages->last[scope][CONDITION_BAD_LINK];
    bool superseded = (is_superseded(matrix->ages, review->ages, scope, cell->time) ||
                       is_left_behind(review, scope, a) || is_left_behind(review, scope, b)) &&
                      !shows_trouble(a, cell) && !shows_trouble(b, cell);
    return (cell->time > fmax(a->changed, b->changed) && !superseded) || is_evidence(a, cell) ||
           is_evidence(b, cell) ||
           (pair && cell->time != a->changed && cell->time != b->changed &&
            ages_time_of(links, cell->from) == cell->time &&
            ages_time_of(links, cell->to) == cell->time);
}

/* A collective depends on all of its members' links. */
static bool group_is_current(const Matrix *matrix, const MetricAges *own, const RankGroup *group)
{
    const Ages *ages = matrix->ages;
    PathScope widest = group_scope(matrix, group);
    bool current = true;
    for (const uint32_t *member = group->members; member < group->members + group->member_count;
         member++) {
        const Standing *standing = &own->standings[widest][*member];
        if (condition_is_own_fault(standing->condition) && standing->time == group->time)
            return true;
        current &= group->time > standing->changed;
        for (size_t i = 0; i < matrix->metric_count; i++) {
            const MetricAges *links = ages_metric(ages, matrix->metrics[i]->name);
            for (PathScope scope = 0; current && scope <= widest; scope++)
                current = group->time > links->standings[scope][*member].changed &&
                          !is_superseded(ages, links, scope, group->time);
        }
    }
    return current;
}

/* The runs that narrowed a group down go with it. */
static int drop_groups(Matrix *matrix, Metric *metric, Error *error)
{
    bool *kept = memory_array(matrix->group_count, sizeof *kept, error);
    if (!kept)
        return -1;
    const MetricAges *ages = ages_metric(matrix->ages, metric->name);
    for (size_t i = 0; i < matrix->group_count; i++) {
        const RankGroup *group = &matrix->groups[i];
        kept[i] = group->narrows ? kept[group->parent] : group_is_current(matrix, ages, group);
    }
    metric_keep_rows(metric, kept);
    free(kept);
    return 0;
}

int result_drop_outdated(Result *result, double least_gain, Error *error)
{
    Matrix *matrix = &result->matrix;
    Ages *ages = matrix->ages;
    if (!ages)
        return 0;
    Review review = {
        .matrix = matrix, .gpus = result_list_gpus(result, error), .least_gain = least_gain};
    network_transports(matrix, &review.earlier);
    int status = review.gpus ? set_standings(&review, &ages->soak, NULL, error) : -1;
    Metric *metric;
    for (size_t i = 0; status == 0 && (metric = matrix_metric_at(matrix, i)); i++) {
        MetricAges *own = ages_add_metric(ages, metric->name, error);
        status = own ? set_standings(&review, own, metric, error) : -1;
    }
    for (uint32_t i = 0; status == 0 && i < matrix->endpoint_count; i++)
        for (PathScope scope = 0; scope < PATH_SCOPE_COUNT; scope++)
            spread_recovery(ages, scope, i);
    for (size_t i = 0; status == 0 && (metric = matrix_metric_at(matrix, i)); i++) {
        size_t before = metric->values.count + metric->failures.count;
        DatedCells cells;
        review.metric = metric;
        review.ages = ages_metric(ages, metric->name);
        if (metric->shape == SHAPE_GROUP)
            status = drop_groups(matrix, metric, error);
        else if ((status = dated_cells_of_metric(matrix, metric, &cells, error)) == 0)
            status = dated_cells_keep(&cells, is_current, &review, error);
        ages->outdated += before - metric->values.count - metric->failures.count;
    }
    free((void *)review.gpus);
    return status;
}
