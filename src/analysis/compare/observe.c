#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/compare/buckets.h"
#include "analysis/compare/crowding.h"
#include "analysis/compare/observation.h"
#include "base/memory.h"
#include "model/statistics.h"

/* A figure of one member, with the slots that tell its like on the others. */
typedef struct {
    Reach reach;
    int from_slot;
    int to_slot; /* or the NUMA node; for the outside, 0 sending and 1 receiving */
    const Member *member;
    uint32_t from; /* positions in the member's matrix */
    uint32_t to;
    double value; /* NAN if it failed */
    double usual; /* the outside's value is its best figure, and this a middle one */
} Sample;

typedef struct {
    Sample *items;
    size_t count;
} Samples;

static double better(const Metric *metric, double a, double b)
{
    return metric_lower_is_better(metric) ? fmin(a, b) : fmax(a, b);
}

/* A better retest stands in for its cell: what shares a switch uplink differs between runs. */
static double value_of(const Metric *metric, const Cell *cell)
{
    double alone = metric->alone.count ? cells_get(&metric->alone, cell->from, cell->to) : NAN;
    return alone > 0 ? better(metric, alone, cell->value) : cell->value;
}

/* The values and then the failures of a metric, as one list. False for a cell that tells nothing.
 */
static bool take_cell(const Metric *metric, const Cells *values, const Cells *failures, size_t at,
                      Cell *cell)
{
    bool failed = at >= values->count;
    *cell = failed ? failures->items[at - values->count] : values->items[at];
    bool tells = failed ? cell->value != CELL_TIME_SLICED : cell->value > 0;
    cell->value = failed ? NAN : value_of(metric, cell);
    return tells;
}

static bool is_between_nodes(const Matrix *matrix, const Metric *metric, const Cell *cell)
{
    return metric->shape == SHAPE_PAIR && matrix_crosses_nodes(matrix, cell);
}

static const char *asked_transport(const Matrix *matrix)
{
    return *matrix->run.transport ? matrix->run.transport : "auto";
}

/* A transport that changed by itself is a finding. One that was asked for is another measurement.
 */
static bool were_sent_otherwise(const Matrix *a, Cell in_a, const Matrix *b, Cell in_b)
{
    if (a == b || strcmp(asked_transport(a), asked_transport(b)) == 0)
        return false;
    const PairClass *x = matrix_class(a, in_a.from, in_a.to);
    const PairClass *y = matrix_class(b, in_b.from, in_b.to);
    return !x || !y || x->transport != y->transport || x->transport == TRANSPORT_UNKNOWN;
}

static int add_observation(Survey *survey, Reach reach, Observation observation, Error *error)
{
    Observations *observations = &survey->observations[reach];
    Observation *added = APPEND(observations->items, observations->count, error);
    if (added)
        *added = observation;
    return added ? 0 : -1;
}

static int add_sample(Samples *samples, Sample sample, Error *error)
{
    Sample *added = APPEND(samples->items, samples->count, error);
    if (added)
        *added = sample;
    return added ? 0 : -1;
}

/* Other tools print one figure for the host, from the GPU's nearest memory. */
static int sample_row(const Survey *survey, const Member *member, uint32_t from, Samples *samples,
                      Error *error)
{
    const Metric *metric = survey->metrics[member->source];
    const Seat *seats = &survey->roster->seats[roster_id(survey->roster, member, 0)];
    Cells values = cells_row(&metric->values, from);
    Cells failures = cells_row(&metric->failures, from);
    bool best_only = metric->shape == SHAPE_NUMA && survey->mixed_tools;
    size_t first = samples->count;
    for (size_t i = 0; i < values.count + failures.count; i++) {
        Cell cell;
        if (!take_cell(metric, &values, &failures, i, &cell) ||
            is_between_nodes(&member->result->matrix, metric, &cell))
            continue;
        Sample sample = {metric->shape == SHAPE_PAIR ? REACH_WITHIN : REACH_OWN,
                         seats[from].slot,
                         metric->shape == SHAPE_NUMA ? (int)cell.to : seats[cell.to].slot,
                         member,
                         from,
                         metric->shape == SHAPE_PAIR ? cell.to : from,
                         cell.value,
                         cell.value};
        if (best_only)
            sample.to_slot = UNKNOWN;
        if (best_only && samples->count > first)
            samples->items[first].value = samples->items[first].usual =
                better(metric, samples->items[first].value, cell.value);
        else if (add_sample(samples, sample, error) < 0)
            return -1;
    }
    return 0;
}

typedef struct {
    const Matrix *matrix;
    const Metric *metric;
    Crowding crowding;
} Source;

/* Bucket 2e has what endpoint e sends to other nodes, and 2e + 1 what it receives. */
static size_t choose_ends(const void *context, size_t item, size_t buckets[2])
{
    const Source *source = context;
    const Metric *metric = source->metric;
    Cell cell;
    if (!take_cell(metric, &metric->values, &metric->failures, item, &cell) ||
        !is_between_nodes(source->matrix, metric, &cell) ||
        crowding_doubts(&source->crowding, cell))
        return 0;
    buckets[0] = 2 * (size_t)cell.from;
    buckets[1] = 2 * (size_t)cell.to + 1;
    return 2;
}

static void summarise(const Metric *metric, const Buckets *ends, size_t bucket, double *scratch,
                      Sample *sample)
{
    size_t count = 0;
    for (size_t i = ends->starts[bucket]; i < ends->starts[bucket + 1]; i++)
        if (ends->items[i] < metric->values.count)
            scratch[count++] = value_of(metric, &metric->values.items[ends->items[i]]);
    sample->value = statistics_quantile(scratch, count, metric_lower_is_better(metric) ? 0 : 1);
    /* Just on the good side of the middle: of two partners, one may be the slow node. */
    sample->usual = statistics_quantile(scratch, count, metric_lower_is_better(metric) ? 0.4 : 0.6);
}

/* Like nodes have other partners at other distances, so their cells to the outside have no like one
 * by one. */
static int sample_outside(const Survey *survey, size_t result, Samples *samples, Error *error)
{
    const Roster *roster = survey->roster;
    Source source = {&roster->results[result]->matrix, survey->metrics[result], {0}};
    if (crowding_find(source.matrix, source.metric, &source.crowding, error) < 0)
        return -1;
    size_t count = 2 * source.matrix->endpoint_count;
    double *scratch = memory_array(count, sizeof *scratch, error);
    Buckets ends = {0};
    int status = scratch ? buckets_fill(&ends, count,
                                        source.metric->values.count + source.metric->failures.count,
                                        choose_ends, &source, error)
                         : -1;
    for (size_t bucket = 0; status == 0 && bucket < count; bucket++) {
        uint32_t position = (uint32_t)(bucket / 2);
        const Seat *seat = &roster->seats[roster->first_ids[result] + position];
        if (!seat->member || ends.starts[bucket] == ends.starts[bucket + 1])
            continue;
        Sample sample = {REACH_OUTSIDE, seat->slot, (int)(bucket % 2),
                         seat->member,  position,   position,
                         NAN,           NAN};
        summarise(source.metric, &ends, bucket, scratch, &sample);
        status = add_sample(samples, sample, error);
    }
    buckets_free(&ends);
    free(source.crowding.best);
    free(scratch);
    return status;
}

static int compare_places(const Sample *x, const Sample *y)
{
    if (x->member->group != y->member->group)
        return x->member->group < y->member->group ? -1 : 1;
    if (x->reach != y->reach)
        return (int)x->reach - (int)y->reach;
    if (x->from_slot != y->from_slot)
        return x->from_slot < y->from_slot ? -1 : 1;
    return (x->to_slot > y->to_slot) - (x->to_slot < y->to_slot);
}

/* Members are in order, so the references of a place come first. */
static int compare_samples(const void *a, const void *b)
{
    const Sample *x = a;
    const Sample *y = b;
    int order = compare_places(x, y);
    return order ? order : (x->member > y->member) - (x->member < y->member);
}

/* The references' median, and of two middle figures the better. NAN where most of them failed. */
static double consensus(const Metric *metric, const Sample *references, size_t count, bool usual,
                        double *scratch)
{
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(references[i].value))
            scratch[known++] = usual ? references[i].usual : references[i].value;
    if (2 * known < count)
        return NAN;
    size_t rank = metric_lower_is_better(metric) ? (known - 1) / 2 : known / 2;
    return statistics_quantile(scratch, known, known > 1 ? (double)rank / (double)(known - 1) : 0);
}

/* A node alone on its switch has a poor best figure, and one in a small pod a poor median. Only a
 * slow one has both, so the milder of the two counts. */
static void choose_milder(const Metric *metric, Observation *observation, double usual,
                          double expected_usual)
{
    double ratio = usual / expected_usual;
    if (better(metric, ratio, observation->measured / observation->expected) == ratio) {
        observation->measured = usual;
        observation->expected = expected_usual;
    }
    if (!isnan(observation->measured) &&
        better(metric, observation->measured, observation->expected) == observation->measured)
        observation->expected = observation->measured;
}

static int observe_place(Survey *survey, const Sample *samples, size_t count, double *scratch,
                         Error *error)
{
    const Roster *roster = survey->roster;
    size_t references = 0;
    while (references < count && samples[references].member->is_reference)
        references++;
    if (references == 0 || count < 2)
        return 0;
    double expected = consensus(survey->metric, samples, references, false, scratch);
    double expected_usual = consensus(survey->metric, samples, references, true, scratch);
    if (isnan(expected) && roster->basis != BASIS_EARLIER)
        return 0;
    for (size_t i = 0; i < count; i++) {
        const Sample *sample = &samples[i];
        const Sample *other = &samples[(i + 1) % references];
        if (!sample->member->judged)
            continue;
        if (sample->reach != REACH_OWN &&
            were_sent_otherwise(
                &sample->member->result->matrix, (Cell){sample->from, sample->to, 0},
                &samples->member->result->matrix, (Cell){samples->from, samples->to, 0})) {
            survey->other_transport++;
            continue;
        }
        Observation observation = {.from = roster_id(roster, sample->member, sample->from),
                                   .to = roster_id(roster, sample->member, sample->to),
                                   .numa = survey->metric->shape == SHAPE_NUMA ? sample->to_slot
                                                                               : UNKNOWN,
                                   .scatter = (float)(log(sample->value) - log(other->value)),
                                   .measured = sample->value,
                                   .expected = expected};
        if (sample->reach == REACH_OUTSIDE) {
            *(sample->to_slot == 0 ? &observation.to : &observation.from) = ELSEWHERE;
            choose_milder(survey->metric, &observation, sample->usual, expected_usual);
        }
        if (add_observation(survey, sample->reach, observation, error) < 0)
            return -1;
    }
    return 0;
}

static int gather_samples(const Survey *survey, Samples *samples, Error *error)
{
    const Roster *roster = survey->roster;
    for (size_t i = 0; i < roster->member_count; i++) {
        const Member *member = &roster->members[i];
        for (size_t k = 0; survey->metrics[member->source] && k < member->node->endpoint_count; k++)
            if (sample_row(survey, member, member->node->endpoints[k], samples, error) < 0)
                return -1;
    }
    if (survey->metric->shape != SHAPE_PAIR || roster->basis == BASIS_EARLIER)
        return 0;
    for (size_t i = 0; i < roster->result_count; i++)
        if (survey->metrics[i] && sample_outside(survey, i, samples, error) < 0)
            return -1;
    return 0;
}

static int observe_by_slot(Survey *survey, Error *error)
{
    Samples samples = {0};
    int status = gather_samples(survey, &samples, error);
    double *scratch = status == 0 ? memory_array(samples.count, sizeof *scratch, error) : NULL;
    status = scratch ? 0 : -1;
    if (status == 0 && samples.count > 0)
        qsort(samples.items, samples.count, sizeof(Sample), compare_samples);
    for (size_t first = 0, end; status == 0 && first < samples.count; first = end) {
        const Sample *place = &samples.items[first];
        for (end = first + 1; end < samples.count && !compare_places(place, &samples.items[end]);)
            end++;
        status = observe_place(survey, place, end - first, scratch, error);
    }
    free(scratch);
    free(samples.items);
    return status;
}

/* The endpoint's position in the earlier result, or UNKNOWN. A group is the earlier node, then the
 * later one. */
static int earlier_position(const Seat *seat)
{
    const Card *card = seat->member ? member_card(seat->member - 1, seat->slot) : NULL;
    return card ? card->position : UNKNOWN;
}

/* A figure that may have been crowded still shows that a failure is new, or mended. */
static bool is_inconclusive(const Crowding crowding[2], Cell later, Cell earlier)
{
    return !isnan(later.value) && !isnan(earlier.value) &&
           (crowding_doubts(&crowding[0], later) || crowding_doubts(&crowding[1], earlier));
}

static int observe_between_nodes(Survey *survey, const Crowding crowding[2], Error *error)
{
    const Roster *roster = survey->roster;
    const Matrix *matrix = &roster->results[0]->matrix;
    const Metric *metric = survey->metrics[0];
    const Metric *earlier = survey->metrics[1];
    for (size_t i = 0; i < metric->values.count + metric->failures.count; i++) {
        Cell cell;
        if (!take_cell(metric, &metric->values, &metric->failures, i, &cell) ||
            !is_between_nodes(matrix, metric, &cell))
            continue;
        int from = earlier_position(&roster->seats[cell.from]);
        int to = earlier_position(&roster->seats[cell.to]);
        if (from == UNKNOWN || to == UNKNOWN)
            continue;
        Cell old = {(uint32_t)from, (uint32_t)to, NAN};
        old.value = cells_get(&earlier->values, old.from, old.to);
        if (!(old.value > 0) && isnan(cells_get(&earlier->failures, old.from, old.to)))
            continue;
        if (were_sent_otherwise(matrix, cell, &roster->results[1]->matrix, old)) {
            survey->other_transport++;
            continue;
        }
        double expected = old.value = value_of(earlier, &old);
        if (is_inconclusive(crowding, cell, old)) {
            survey->crowded++;
            continue;
        }
        Observation observation = {.from = cell.from,
                                   .to = cell.to,
                                   .numa = UNKNOWN,
                                   .scatter = (float)(log(cell.value) - log(expected)),
                                   .measured = cell.value,
                                   .expected = expected};
        if (add_observation(survey, REACH_BETWEEN, observation, error) < 0)
            return -1;
    }
    return 0;
}

int compare_observe(Survey *survey, Error *error)
{
    if (observe_by_slot(survey, error) < 0)
        return -1;
    if (survey->roster->basis != BASIS_EARLIER)
        return 0;
    Crowding crowding[2] = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT_OF(crowding); i++)
        status = crowding_find(&survey->roster->results[i]->matrix, survey->metrics[i],
                               &crowding[i], error);
    if (status == 0)
        status = observe_between_nodes(survey, crowding, error);
    free(crowding[0].best);
    free(crowding[1].best);
    return status;
}
