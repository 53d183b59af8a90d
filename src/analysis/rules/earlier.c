/* A merged result against the verdicts of its runs. Those saw their nodes at one time, so they know
 * better what nodes share, and whether a modest difference lies between parts or between nights. */
#include <stdlib.h>
#include <string.h>

#include "analysis/rules/rules.h"
#include "base/memory.h"
#include "model/ages/ages.h"

static const char EARLIER_FAULT[] = "earlier-fault";

static bool is_link(const Culprit *culprit)
{
    return culprit->kind >= PART_NODE_PAIR;
}

/* The weightiest in the culprit's metric, or in any if it has none. */
static Condition condition_of(const Ages *ages, const Culprit *culprit, uint32_t endpoint)
{
    Condition worst = CONDITION_UNKNOWN;
    for (size_t i = 0; i < ages->metric_count; i++) {
        const MetricAges *metric = ages->metrics[i];
        if (culprit->metric && strcmp(metric->name, culprit->metric->name) != 0)
            continue;
        for (PathScope scope = 0; scope < PATH_SCOPE_COUNT; scope++) {
            if (!metric->standings[scope] || !(culprit->zones & zones_of_scope(scope)))
                continue;
            const Standing *standing = &metric->standings[scope][endpoint];
            double link = ages_time_of(&metric->last[scope][CONDITION_BAD_LINK], endpoint);
            Condition own = is_link(culprit) && link > NEVER && link >= standing->changed
                                ? CONDITION_BAD_LINK
                                : standing->condition;
            worst = own > worst ? own : worst;
        }
    }
    return worst;
}

static void count_conditions(const Ages *ages, const Culprit *culprit,
                             size_t counts[CONDITION_COUNT])
{
    for (size_t i = 0; i < culprit->endpoint_count; i++)
        counts[condition_of(ages, culprit, culprit->endpoints[i])]++;
}

/* The part that its runs blamed in its place, or PART_KIND_COUNT. Nodes that were busy when that
 * broke still look healthy, which makes the others look guilty. */
static PartKind shared_part(const Culprit *culprit, const size_t counts[CONDITION_COUNT])
{
    size_t own = 0;
    for (Condition condition = CONDITION_SLOW; condition < CONDITION_BAD_LINK; condition++)
        own += counts[condition];
    if (own > 0 || counts[CONDITION_BAD_LINK] == culprit->endpoint_count)
        return PART_KIND_COUNT;
    return counts[CONDITION_BAD_RAIL]     ? PART_SLOT
           : counts[CONDITION_BAD_UPLINK] ? PART_UPLINK
           : counts[CONDITION_BAD_FABRIC] ? PART_FABRIC
                                          : PART_KIND_COUNT;
}

/* Makes one finding of all that suffer from one kind of shared part. */
static int share(Culprit *culprit, PartKind kind, Culprit **first, Error *error)
{
    culprit->kind = kind;
    if (!*first) {
        *first = culprit;
        culprit->gpu = NULL;
        return 0;
    }
    size_t count = (*first)->endpoint_count;
    uint32_t *ends = memory_array(count + culprit->endpoint_count, sizeof *ends, error);
    if (!ends)
        return -1;
    memcpy(ends, (*first)->endpoints, count * sizeof *ends);
    memcpy(ends + count, culprit->endpoints, culprit->endpoint_count * sizeof *ends);
    free((*first)->endpoints);
    (*first)->endpoints = ends;
    (*first)->endpoint_count = positions_sort_uniquely(ends, count + culprit->endpoint_count);
    (*first)->cells += culprit->cells;
    (*first)->proof = culprit->proof < (*first)->proof ? culprit->proof : (*first)->proof;
    culprit->proof = PROOF_WITHDRAWN;
    return 0;
}

/* Such a run can't have found the link healthy, whatever others found of its ends. */
static bool is_from_two_nodes(const Matrix *matrix, const Culprit *link)
{
    const uint32_t *ends = link->endpoints, *end = ends + link->endpoint_count;
    for (const uint32_t *a = ends; link->metric && a < end; a++)
        for (const uint32_t *b = ends; b < end; b++) {
            const AgedRun *run =
                ages_run(matrix->ages, matrix_cell_time(matrix, link->metric, *a, *b));
            if (run && run->nodes < LEAST_REPEATS &&
                matrix->endpoints[*a].node_id != matrix->endpoints[*b].node_id)
                return true;
        }
    return false;
}

static bool is_on_named_link(const Culprits *culprits, uint32_t endpoint)
{
    for (const Culprit *one = culprits->items; one < culprits->items + culprits->count; one++)
        for (size_t i = 0; is_link(one) && culprit_is_proven_fault(one) && i < one->endpoint_count;
             i++)
            if (one->endpoints[i] == endpoint)
                return true;
    return false;
}

/* Whether the part has taken the blame for a link that its run found bad, and retested. */
static bool hides_bad_link(const Rules *rules, const Culprit *part)
{
    const Matrix *matrix = rules->components->matrix;
    const Metric *metric = part->metric;
    if (is_link(part) || part_is_shared(part->kind) || !metric || metric->shape != SHAPE_PAIR)
        return false;
    const MetricAges *ages = ages_metric(matrix->ages, metric->name);
    for (size_t i = 0; i < part->endpoint_count; i++) {
        Cells row = cells_row(&metric->alone, part->endpoints[i]);
        for (const Cell *cell = row.items; cell < row.items + row.count; cell++) {
            double time = ages_cell_time(matrix->ages, ages, cell->from, cell->to);
            if (ages_mark_link(ages, cell->from, cell->to, time) &&
                !ages_mark_link(ages, cell->from, cell->to, time + 1) &&
                !is_on_named_link(rules->culprits, cell->from))
                return true;
        }
    }
    return false;
}

static void review_culprits(Rules *rules)
{
    const Ages *ages = rules->components->matrix->ages;
    Culprits *culprits = rules->culprits;
    Culprit *shared[PART_KIND_COUNT] = {0};
    for (Culprit *culprit = culprits->items;
         rules->status == 0 && culprit < culprits->items + culprits->count; culprit++) {
        if (culprit->severity != SEVERITY_FAULT || culprit->proof == PROOF_WITHDRAWN ||
            culprit->code || culprit->endpoint_count == 0 || culprit->symptom == SYMPTOM_CORRUPT)
            continue;
        size_t counts[CONDITION_COUNT] = {0};
        count_conditions(ages, culprit, counts);
        PartKind kind =
            part_is_shared(culprit->kind) ? PART_KIND_COUNT : shared_part(culprit, counts);
        bool cleared = is_link(culprit)
                           ? counts[CONDITION_HEALTHY] > 0 &&
                                 counts[CONDITION_HEALTHY] + counts[CONDITION_BAD_LINK] ==
                                     culprit->endpoint_count
                           : counts[CONDITION_HEALTHY] == culprit->endpoint_count;
        bool modest = (1 - culprit->loss) * FAR_GAP > 1;
        cleared &= culprit->reference == BY_PEERS;
        /* Its run saw the same on like pairs, and took it for distance. */
        if (cleared && !modest && is_link(culprit) && culprit->zones == 1U << ZONE_NETWORK &&
            counts[CONDITION_BAD_LINK] == 0 &&
            !is_from_two_nodes(rules->components->matrix, culprit))
            kind = PART_FABRIC;
        if (kind != PART_KIND_COUNT)
            rules->status = share(culprit, kind, &shared[kind], rules->error);
        else if (cleared && modest && !hides_bad_link(rules, culprit))
            culprit->severity = SEVERITY_NOTE;
    }
}

/* What the findings so far hold against an endpoint. */
typedef enum { UNBLAMED, BLAMED_FOR_UPLINK, BLAMED } Blame;

static void recall(Rules *rules, const MetricAges *metric, PathScope scope, Blame *blame)
{
    static const char *const places[] = {[WITHIN_NODE] = "within its node",
                                         [WITHIN_NVLINK_DOMAIN] = "in its NVLink domain",
                                         [OVER_NETWORK] = "on the network"};
    const Matrix *matrix = rules->components->matrix;
    for (uint32_t i = 0; metric->standings[scope] && i < matrix->endpoint_count; i++) {
        const Standing *standing = &metric->standings[scope][i];
        bool before_uplink = standing->time < ages_time_of(&metric->uplink_bad_since, i);
        if (blame[i] == BLAMED || (blame[i] == BLAMED_FOR_UPLINK && !before_uplink) ||
            !condition_is_own_fault(standing->condition))
            continue;
        blame[i] = BLAMED;
        rule_on_part(rules, PART_GPU, (Group){&i, 1}, SEVERITY_FAULT, EARLIER_FAULT,
                     "%s %s when %s was last measured, on %.10s",
                     standing->condition == CONDITION_CORRUPT  ? "had wrong data"
                     : standing->condition == CONDITION_FAILED ? "failed"
                                                               : "was slow",
                     places[scope], metric->name, ages_text(standing->time).text)
            ->zones = zones_of_scope(scope);
    }
}

/* A fault ends when a later run clears it, and not when its figures are lost among others. */
static void recall_faults(Rules *rules, PathScope scope)
{
    const Matrix *matrix = rules->components->matrix;
    const Culprits *culprits = rules->culprits;
    Blame *blame = memory_array(matrix->endpoint_count, sizeof *blame, rules->error);
    if (!blame) {
        rules->status = -1;
        return;
    }
    for (const Culprit *one = culprits->items; one < culprits->items + culprits->count; one++) {
        if (!culprit_is_proven_fault(one) || one->only_as_cause || is_link(one) ||
            one->kind == PART_CLUSTER ||
            (part_is_shared(one->kind) && !(one->zones & zones_of_scope(scope))))
            continue;
        for (size_t i = 0; i < one->endpoint_count; i++)
            if (blame[one->endpoints[i]] != BLAMED)
                blame[one->endpoints[i]] = one->kind == PART_UPLINK ? BLAMED_FOR_UPLINK : BLAMED;
    }
    for (size_t i = 0; i < matrix->metric_count; i++) {
        const MetricAges *metric = ages_metric(matrix->ages, matrix->metrics[i]->name);
        if (metric)
            recall(rules, metric, scope, blame);
    }
    free(blame);
}

/* Few of its cells may be left. One finding is enough, as the uplinks above it read the same. */
static void recall_uplink(Rules *rules)
{
    const Components *components = rules->components;
    const Ages *ages = components->matrix->ages;
    const Culprits *culprits = rules->culprits;
    for (const Culprit *one = culprits->items; one < culprits->items + culprits->count; one++)
        if (culprit_is_proven_fault(one) && part_is_shared(one->kind) &&
            one->zones >> ZONE_NETWORK & 1)
            return;
    for (const Component *part = components->items; part < components->items + components->count;
         part++)
        for (size_t m = 0; part->kind == PART_UPLINK && m < ages->metric_count; m++) {
            double since = INFINITY;
            for (size_t i = 0; i < part->endpoints.count; i++)
                since = fmin(since, ages_time_of(&ages->metrics[m]->uplink_bad_since,
                                                 part->endpoints.members[i]));
            if (since == NEVER)
                continue;
            rule_on_part(rules, PART_UPLINK, part->endpoints, SEVERITY_FAULT, EARLIER_FAULT,
                         "has been slow in %s since %.10s", ages->metrics[m]->name,
                         ages_text(since).text)
                ->zones = 1U << ZONE_NETWORK;
            return;
        }
}

static void recall_soaks(Rules *rules)
{
    const Matrix *matrix = rules->components->matrix;
    const Standing *standings = matrix->ages->soak.standings[WITHIN_NODE];
    uint32_t *shared = memory_array(matrix->endpoint_count, sizeof *shared, rules->error);
    size_t count = 0;
    for (uint32_t i = 0; shared && standings && i < matrix->endpoint_count; i++)
        if (condition_is_own_fault(standings[i].condition))
            rule_on_part(rules, PART_GPU, (Group){&i, 1}, SEVERITY_FAULT, EARLIER_FAULT,
                         "had a fault in its last soak, on %.10s",
                         ages_text(standings[i].time).text);
        else if (condition_is_shared_fault(standings[i].condition))
            shared[count++] = i;
    if (count > 0)
        rule_on_part(rules, PART_FABRIC, (Group){shared, count}, SEVERITY_FAULT, EARLIER_FAULT,
                     "what these nodes share had a fault in their last soak, on %.10s",
                     ages_text(standings[*shared].time).text);
    rules->status = shared ? rules->status : -1;
    free(shared);
}

void rules_on_earlier_verdicts(Rules *rules)
{
    if (!rules->components->matrix->ages)
        return;
    review_culprits(rules);
    for (PathScope scope = 0; rules->status == 0 && scope < PATH_SCOPE_COUNT; scope++)
        recall_faults(rules, scope);
    recall_uplink(rules);
    recall_soaks(rules);
}
