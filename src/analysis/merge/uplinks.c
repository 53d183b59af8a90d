/* A sweep with one node on a side of a slow uplink blames that node, and one that has just two
 * leaves takes the loss for distance. A merged result knows the leaves, and follows each uplink
 * from run to run: while the cells that cross it read the same, it is in the same state. */
#include <stdlib.h>
#include <string.h>

#include "analysis/expect/peers.h"
#include "analysis/merge/review.h"
#include "base/memory.h"
#include "model/statistics.h"

/* A cell over the uplink. */
typedef struct {
    double time;
    const Residual *item;
    uint32_t ends[2]; /* the one behind the uplink first */
    bool spoilt;      /* another part may have made it slow */
} Crossing;

/* Runs in a row in which those cells read the same. */
typedef struct {
    const Crossing *first, *end;
    double level; /* the last one's residual */
} Episode;

typedef struct {
    const Residuals *residuals;
    MetricAges *ages;
    Cells *last; /* its conditions on the network */
    Group members;
    bool *behind;   /* by endpoint */
    double *blamed; /* by endpoint: see blamed_level */
    double *values; /* room for one for each cell */
    Crossing *crossings;
    size_t count;
} Uplink;

static double found_last(const Uplink *uplink, Condition first, Condition last, uint32_t endpoint)
{
    return ages_found_last(uplink->ages, OVER_NETWORK, first, last, endpoint);
}

static double slow_time(const Uplink *uplink, uint32_t endpoint)
{
    return found_last(uplink, CONDITION_SLOW, CONDITION_VERY_SLOW, endpoint);
}

static bool is_of_slow_node(const Uplink *uplink, uint32_t endpoint)
{
    const Components *components = uplink->residuals->components;
    Group node = components_of_node(components, components->endpoints[endpoint].node);
    double slow = slow_time(uplink, endpoint);
    bool whole = ages_run(components->matrix->ages, slow);
    for (size_t i = 0; whole && i < node.count; i++)
        whole = slow_time(uplink, node.members[i]) == slow;
    return whole;
}

/* By a run that has cells left. */
static bool has_had_bad_uplink(const Uplink *uplink, uint32_t endpoint)
{
    return ages_run(uplink->residuals->components->matrix->ages,
                    ages_time_of(&uplink->last[CONDITION_BAD_UPLINK], endpoint));
}

static double time_of(const Uplink *uplink, const Residual *item)
{
    return ages_cell_time(uplink->residuals->components->matrix->ages, uplink->ages, item->from,
                          item->to);
}

static bool crosses(const Uplink *uplink, const Residual *item)
{
    return uplink->behind[item->from] != uplink->behind[item->to];
}

static bool levels_agree(const Uplink *uplink, double a, double b)
{
    return fabs(a - b) < SAME_LOSS_SHARE * uplink->residuals->tolerance.note;
}

static bool is_loss(const Uplink *uplink, double level)
{
    return level < -uplink->residuals->tolerance.note;
}

/* Of an endpoint's cells in one run, over the uplink or on its own side, in the worse direction.
 * NAN if only some of those over it are slow, which neither it nor distance explains. */
static double endpoint_level(const Uplink *uplink, uint32_t endpoint, double time, bool crossing)
{
    double worse = NAN;
    for (int sending = 0; sending < 2; sending++) {
        size_t count = 0;
        const Residual *item;
        for (size_t i = 0; (item = residuals_cell_of(uplink->residuals, endpoint, i)); i++)
            if ((item->from == endpoint) == sending && crosses(uplink, item) == crossing &&
                time_of(uplink, item) == time)
                uplink->values[count++] = item->residual;
        double level = statistics_quantile(uplink->values, count, HEALTHY_QUANTILE), scatter = 0;
        for (size_t i = 0; i < count; i++)
            scatter += fabs(uplink->values[i] - level) / (double)count;
        if (crossing && !is_loss(uplink, level) &&
            scatter > AGREEING_DEVIATIONS * uplink->residuals->noise.cell)
            return NAN;
        worse = fmin(worse, level);
    }
    return worse;
}

/* What the endpoint read in the last run that found it slow, if the uplink may have been the cause:
 * the run blamed its whole node, and had no cell on its own side, where it was healthy before. */
static double blamed_level(const Uplink *uplink, uint32_t endpoint)
{
    if (!is_of_slow_node(uplink, endpoint))
        return NAN;
    double slow = slow_time(uplink, endpoint), beside = NEVER;
    const Residual *item;
    for (size_t i = 0; (item = residuals_cell_of(uplink->residuals, endpoint, i)); i++)
        if (!crosses(uplink, item) && time_of(uplink, item) <= slow)
            beside = fmax(beside, time_of(uplink, item));
    return beside == NEVER || beside == slow ||
                   is_loss(uplink, endpoint_level(uplink, endpoint, beside, false))
               ? NAN
               : endpoint_level(uplink, endpoint, slow, true);
}

static bool is_spoilt(const Uplink *uplink, uint32_t endpoint, double time)
{
    return (slow_time(uplink, endpoint) >= time && isnan(uplink->blamed[endpoint])) ||
           (!uplink->behind[endpoint] &&
            found_last(uplink, CONDITION_BAD_UPLINK, CONDITION_BAD_UPLINK, endpoint) >= time) ||
           found_last(uplink, CONDITION_BAD_FABRIC, CONDITION_BAD_FABRIC, endpoint) == time;
}

static int oldest_first(const void *first, const void *second)
{
    const Crossing *a = first, *b = second;
    return (a->time > b->time) - (a->time < b->time);
}

static int list_crossings(Uplink *uplink, Error *error)
{
    bool concerned = false;
    for (uint32_t i = 0; i < uplink->residuals->components->matrix->endpoint_count; i++) {
        uplink->blamed[i] = blamed_level(uplink, i);
        concerned |=
            !isnan(uplink->blamed[i]) || (uplink->behind[i] && has_had_bad_uplink(uplink, i));
    }
    for (size_t i = 0; concerned && i < uplink->members.count; i++) {
        uint32_t own = uplink->members.members[i];
        const Residual *item;
        for (size_t k = 0; (item = residuals_cell_of(uplink->residuals, own, k)); k++) {
            Crossing one = {time_of(uplink, item), item,
                            .ends = {own, item->from + item->to - own}};
            if (!crosses(uplink, item))
                continue;
            one.spoilt =
                is_spoilt(uplink, own, one.time) || is_spoilt(uplink, one.ends[1], one.time);
            if (!APPEND(uplink->crossings, uplink->count, error))
                return -1;
            uplink->crossings[uplink->count - 1] = one;
        }
    }
    if (uplink->count > 0)
        qsort(uplink->crossings, uplink->count, sizeof(Crossing), oldest_first);
    return 0;
}

/* The run that begins there, with its level in the worse direction, or NAN. */
static Episode run_at(const Uplink *uplink, const Crossing *first)
{
    Episode run = {first, first, NAN};
    while (run.end < uplink->crossings + uplink->count && run.end->time == first->time)
        run.end++;
    for (int sending = 0; sending < 2; sending++) {
        size_t count = 0;
        for (const Crossing *one = first; one < run.end; one++)
            if (!one->spoilt && one->item->from == one->ends[sending])
                uplink->values[count++] = one->item->residual;
        run.level = fmin(run.level, statistics_quantile(uplink->values, count, HEALTHY_QUANTILE));
    }
    return run;
}

/* A run between two may have no cell left, and in the end not even its verdict. */
static bool continues(const Uplink *uplink, Episode episode, Episode run)
{
    bool same = isnan(run.level) || levels_agree(uplink, episode.level, run.level);
    for (size_t i = 0; same && is_loss(uplink, episode.level) && i < uplink->members.count; i++) {
        double time = ages_time_of(&uplink->last[CONDITION_HEALTHY], uplink->members.members[i]);
        same = run.first->time - episode.end[-1].time <= DAYS_OF_ONE_EPISODE * 86400 &&
               (time <= episode.end[-1].time || time >= run.first->time);
    }
    return same;
}

/* Whether a run blamed the endpoint for no more than what all cells of the episode show. */
static bool is_excused(const Uplink *uplink, Episode episode, const Crossing *one, int side)
{
    return slow_time(uplink, one->ends[side]) == one->time &&
           levels_agree(uplink, uplink->blamed[one->ends[side]], episode.level);
}

/* Whether a run found fault with its cells, and no one node has them all. */
static bool needs_review(const Uplink *uplink, Episode episode)
{
    const EndpointInfo *ends = uplink->residuals->components->endpoints;
    bool faulted = false, several[2] = {false, false};
    for (const Crossing *one = episode.first, *first = NULL; one < episode.end; one++) {
        if (one->spoilt)
            continue;
        first = first ? first : one;
        faulted |= ages_time_of(&uplink->last[CONDITION_BAD_UPLINK], one->ends[0]) == one->time;
        for (int side = 0; side < 2; side++) {
            faulted |= is_excused(uplink, episode, one, side);
            several[side] |= ends[one->ends[side]].node != ends[first->ends[side]].node;
        }
    }
    return faulted && several[0] && several[1];
}

static int set_time(Cells *by_endpoint, uint32_t endpoint, double time, Error *error)
{
    if (fmax(time, NEVER) == ages_time_of(by_endpoint, endpoint))
        return 0;
    return cells_add(by_endpoint, endpoint, endpoint, time, error) < 0
               ? -1
               : cells_finish(by_endpoint, error);
}

static int raise_time(Cells *by_endpoint, uint32_t endpoint, double time, Error *error)
{
    return set_time(by_endpoint, endpoint, fmax(time, ages_time_of(by_endpoint, endpoint)), error);
}

/* Makes the run's verdict on that end the episode's. */
static int correct(const Uplink *uplink, Episode episode, const Crossing *one, int side,
                   Error *error)
{
    uint32_t endpoint = one->ends[side];
    bool excused = is_excused(uplink, episode, one, side);
    bool suffers = side == 0 && is_loss(uplink, episode.level);
    if (one->spoilt || (!excused && !suffers))
        return 0;
    int status = 0;
    for (Condition own = CONDITION_SLOW; excused && own <= CONDITION_VERY_SLOW; own++)
        if (status == 0 && ages_time_of(&uplink->last[own], endpoint) >= episode.first->time)
            status = set_time(&uplink->last[own], endpoint, NAN, error);
    /* The mark has replaced the one that told from when on its cells count. */
    for (Condition own = CONDITION_UNCOMPARED; suffers && own <= CONDITION_SUSPECT; own++)
        if (status == 0 && ages_time_of(&uplink->last[own], endpoint) == one->time)
            status = set_time(&uplink->last[own], endpoint, episode.first->time - 1, error);
    Condition condition = suffers ? CONDITION_BAD_UPLINK : CONDITION_HEALTHY;
    return status < 0 ? -1 : raise_time(&uplink->last[condition], endpoint, one->time, error);
}

/* Whether a node's last verdict is a loss that passes for distance, though it is more than one
 * switch costs and parts just two groups. The uplink then takes the node's place. */
static bool is_too_far(const Uplink *uplink, Episode episode)
{
    const Tiers *tiers = &uplink->residuals->components->tiers;
    bool far = false;
    for (const Crossing *one = episode.first; !far && one < episode.end; one++)
        for (int side = 0; side < 2; side++)
            far |= !one->spoilt && one->item->excused > log(MOST_HOP_LOSS) &&
                   tiers->items[tiers->node_tier + one->item->tier].group_count == 2 &&
                   is_excused(uplink, episode, one, side) &&
                   found_last(uplink, CONDITION_UNCOMPARED, CONDITION_HEALTHY, one->ends[side]) <
                       one->time;
    return far && uplink->residuals->symptom != SYMPTOM_LATE;
}

/* `next` is NULL after the last. */
static int review_episode(const Uplink *uplink, Episode episode, const Episode *next, Error *error)
{
    if (!needs_review(uplink, episode))
        return 0;
    bool bad = is_loss(uplink, episode.level) || (!next && is_too_far(uplink, episode));
    for (const Crossing *one = episode.first; one < episode.end; one++)
        if (correct(uplink, episode, one, 0, error) < 0 ||
            correct(uplink, episode, one, 1, error) < 0)
            return -1;
    if (!bad ||
        (next && (!is_loss(uplink, episode.level - next->level) || is_loss(uplink, next->level))))
        return 0;
    for (size_t i = 0; i < uplink->members.count; i++)
        if (raise_time(next ? &uplink->ages->uplink_bad_until : &uplink->ages->uplink_bad_since,
                       uplink->members.members[i],
                       next ? episode.end[-1].time : episode.first->time, error) < 0)
            return -1;
    return 0;
}

static int follow(Uplink *uplink, Error *error)
{
    memset(uplink->behind, 0, uplink->residuals->components->matrix->endpoint_count);
    for (size_t i = 0; i < uplink->members.count; i++)
        uplink->behind[uplink->members.members[i]] = true;
    uplink->count = 0;
    int status = list_crossings(uplink, error);
    if (status < 0 || uplink->count == 0)
        return status;
    Episode episode = run_at(uplink, uplink->crossings);
    while (status == 0 && episode.end < uplink->crossings + uplink->count) {
        Episode run = run_at(uplink, episode.end);
        if (continues(uplink, episode, run))
            run = (Episode){episode.first, run.end, isnan(run.level) ? episode.level : run.level};
        else
            status = review_episode(uplink, episode, &run, error);
        episode = run;
    }
    return status < 0 ? -1 : review_episode(uplink, episode, NULL, error);
}

int review_uplinks(Residuals *residuals, MetricAges *ages, Error *error)
{
    const Components *components = residuals->components;
    size_t count = components->matrix->endpoint_count;
    Uplink uplink = {residuals, ages, .last = ages->last[OVER_NETWORK]};
    bool concerned = false;
    for (uint32_t i = 0; !concerned && i < count; i++)
        concerned = is_of_slow_node(&uplink, i) || has_had_bad_uplink(&uplink, i);
    if (!concerned)
        return 0;
    uplink.behind = memory_array(count, sizeof(bool), error);
    uplink.blamed = memory_array(count, sizeof(double), error);
    uplink.values = memory_array(residuals->count, sizeof(double), error);
    bool failed = !uplink.behind || !uplink.blamed || !uplink.values ||
                  residuals_index(residuals, error) < 0 || expect_from_peers(residuals, error) < 0;
    for (size_t i = 0; !failed && i < components->count; i++) {
        uplink.members = components->items[i].endpoints;
        failed = components->items[i].kind == PART_UPLINK && follow(&uplink, error) < 0;
    }
    free(uplink.behind);
    free(uplink.blamed);
    free(uplink.values);
    free(uplink.crossings);
    return failed ? -1 : 0;
}
