#include "analysis/check/survey.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "model/statistics.h"

/* Figures are written with about four digits. */
static const double least_noise = 0.001;
/* Far beyond any measurement; it bounds the number of levels. */
static const double score_limit = 30;
static const double usual_noise_limit = 0.025;
static const double usual_noise = 0.02;
enum { NOISE_SAMPLES = 4096, QUARTETS = 512, SMALL_SURVEY = 200 };

static double bounded_log(double value)
{
    return fmax(-score_limit, fmin(score_limit, log(value)));
}

double survey_score(const Metric *metric, double value)
{
    return metric_lower_is_better(metric) ? -bounded_log(value) : bounded_log(value);
}

double survey_value(const Metric *metric, double score)
{
    return exp(metric_lower_is_better(metric) ? -score : score);
}

uint64_t sample_class(const Sample *sample)
{
    return (uint64_t)sample->nvlinks << 8 | (uint64_t)sample->path << 4 | sample->transport;
}

/* Looks up cells in rising order, at no more cost than one pass. */
static const Cell *advance(const Cells *cells, size_t *at, const Cell *wanted)
{
    for (; *at < cells->count; ++*at) {
        const Cell *cell = &cells->items[*at];
        if (cell->from > wanted->from || (cell->from == wanted->from && cell->to >= wanted->to))
            return cell->from == wanted->from && cell->to == wanted->to ? cell : NULL;
    }
    return NULL;
}

static bool is_in_zone(const Survey *survey, const Cell *cell)
{
    const uint32_t *node_of = survey->cluster->node_of;
    return cell->from != cell->to &&
           (node_of[cell->from] == node_of[cell->to]) == (survey->zone == ZONE_NODE);
}

static Sample *add_sample(Survey *survey, const Cell *cell, size_t *class_at)
{
    const Result *result = survey->cluster->result;
    const Cell *recorded = advance(&result->matrix.pair_classes, class_at, cell);
    PairClass class = {PATH_UNKNOWN, TRANSPORT_UNKNOWN, UNKNOWN};
    if (recorded)
        class = result->matrix.classes[(size_t)recorded->value];
    else if (survey->zone == ZONE_NODE)
        class = result_class(result, cell->from, cell->to);
    /* An endpoint that has no rail of its own stands for whichever GPU a run happened to get. */
    if ((class.path == PATH_SAME_RAIL || class.path == PATH_CROSS_RAIL) &&
        result->matrix.endpoint_count == result->matrix.node_count)
        class.path = PATH_NETWORK;
    Sample *sample = &survey->samples[survey->count++];
    *sample = (Sample){.from = cell->from,
                       .to = cell->to,
                       .path = (uint8_t) class.path,
                       .transport = (uint8_t) class.transport,
                       .nvlinks = class.path == PATH_NVLINK ? (uint8_t) class.nvlinks : 0};
    return sample;
}

static int allocate(Survey *survey, const Cells *more, Error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < survey->metric->values.count; i++)
        count += is_in_zone(survey, &survey->metric->values.items[i]);
    count += more ? more->count : 0;
    survey->samples = memory_array(count, sizeof(Sample), error);
    survey->scratch = memory_array(count, sizeof(double), error);
    return survey->samples && survey->scratch ? 0 : -1;
}

/* Every cell of a small survey, and a random few of a large one. */
static size_t spot_count(const Survey *survey)
{
    return survey->count < NOISE_SAMPLES ? survey->count : NOISE_SAMPLES;
}

static const Sample *spot(const Survey *survey, size_t number)
{
    return &survey->samples[survey->count <= NOISE_SAMPLES ? number
                                                           : random_mix(number) % survey->count];
}

/* Of differences between alike cells, the smallest quarter are below 0.45 standard deviations. */
static double noise_of_neighbours(const Survey *survey)
{
    size_t count = 0;
    for (size_t i = 0; i < spot_count(survey); i++) {
        const Sample *sample = spot(survey, i);
        if (sample > survey->samples && sample[-1].from == sample->from)
            survey->scratch[count++] = fabsf(sample->score - sample[-1].score);
    }
    return count >= 6 ? statistics_quantile(survey->scratch, count, 0.25) / 0.45 : 0;
}

static double asymmetry(const Survey *survey, uint32_t from, uint32_t to)
{
    const Sample *forth = survey_find(survey, from, to);
    const Sample *back = forth ? survey_find(survey, to, from) : NULL;
    return back ? forth->score - back->score : NAN;
}

/* Round a triangle, what a slow sender or receiver adds to the asymmetry cancels. */
static double noise_of_triangles(const Survey *survey)
{
    size_t count = 0;
    for (const Sample *sample = survey->samples + 1; sample < survey->samples + survey->count;
         sample++) {
        double round = asymmetry(survey, sample->from, sample->to) +
                       asymmetry(survey, sample->to, sample[-1].to) +
                       asymmetry(survey, sample[-1].to, sample->from);
        if (!isnan(round))
            survey->scratch[count++] = round;
    }
    return count >= 6 ? statistics_spread(survey->scratch, count, 0) / sqrt(6) : NAN;
}

static double score_between(const Survey *survey, uint32_t from, uint32_t to)
{
    const Sample *sample = survey_find(survey, from, to);
    return sample ? sample->score : NAN;
}

/* One of the sender's partners, at random. */
static uint32_t some_partner(const Survey *survey, uint32_t from, uint64_t *random)
{
    Cells row = cells_row(&survey->metric->values, from);
    const Node *node = &survey->cluster->matrix->nodes[survey->cluster->node_of[from]];
    if (survey->zone == ZONE_NODE)
        return node->endpoints[random_below(random, node->endpoint_count)];
    return row.count ? row.items[random_below(random, row.count)].to : from;
}

/* Four endpoints pair off in three ways. Under any tree of switches the two worse ways have equal
 * sums, even if some of the four are slow. Their gap has a median of about 1.15 deviations. */
static double noise_of_quartets(const Survey *survey)
{
    double gaps[QUARTETS];
    size_t count = 0;
    uint64_t random = 0;
    for (size_t i = 0; i < NOISE_SAMPLES && count < QUARTETS && survey->count > 0; i++) {
        const Sample *sample = &survey->samples[random_below(&random, survey->count)];
        uint32_t c = some_partner(survey, sample->from, &random);
        uint32_t d = some_partner(survey, sample->from, &random);
        double sums[] = {
            sample->score + score_between(survey, c, d),
            score_between(survey, sample->from, c) + score_between(survey, sample->to, d),
            score_between(survey, sample->from, d) + score_between(survey, sample->to, c)};
        if (!isnan(sums[0] + sums[1] + sums[2]))
            gaps[count++] = statistics_median(sums, 3) - statistics_quantile(sums, 3, 0);
    }
    return count >= 16 ? statistics_median(gaps, count) / 1.15 : NAN;
}

/* A few cells can agree by luck, and so don't show that a machine is quieter than most. */
static double tempered(const Survey *survey, double noise)
{
    double known = fmax(0, (double)survey->count / (survey->mirrored ? 2 : 1) - 2);
    return fmax(noise, sqrt((known * noise * noise + 2 * usual_noise * usual_noise) / (known + 2)));
}

/* The two directions of a pair differ by noise alone, whatever the structure. Neighbours in a row
 * serve where the directions are copies or one is missing, though structure inflates that. */
static void estimate_noise(Survey *survey)
{
    size_t count = 0;
    size_t copies = 0;
    for (size_t i = 0; i < spot_count(survey); i++) {
        double difference = asymmetry(survey, spot(survey, i)->from, spot(survey, i)->to);
        if (!isnan(difference))
            survey->scratch[count++] = difference;
        copies += difference == 0;
    }
    survey->mirrored = count == 0 || 10 * copies > 7 * count;
    double noise = statistics_spread(survey->scratch, count, 0) / M_SQRT2;
    if (count < 6 || survey->mirrored)
        noise = noise_of_neighbours(survey);
    else if (noise > usual_noise_limit && survey->count < SMALL_SURVEY &&
             noise_of_triangles(survey) < noise / 2)
        noise = noise_of_triangles(survey);
    double limit = usual_noise_limit * (metric_lower_is_better(survey->metric) ? 3 : 1);
    double of_quartets = survey->mirrored ? noise_of_quartets(survey) : NAN;
    survey->noise_is_rough = survey->mirrored;
    if (of_quartets < 1.2 * limit && (survey->zone == ZONE_NODE || of_quartets < 1.3 * noise)) {
        noise = of_quartets;
        survey->noise_is_rough = false;
    } else if (survey->mirrored && survey->zone == ZONE_NODE && survey->count < SMALL_SURVEY) {
        noise = fmin(noise, limit); /* a few cells of a node are mostly structure */
    }
    survey->noise = tempered(survey, fmax(noise, least_noise));
}

int survey_create(Survey *survey, const Cluster *cluster, const Metric *metric, Zone zone,
                  Error *error)
{
    *survey = (Survey){.cluster = cluster, .metric = metric, .zone = zone};
    if (allocate(survey, NULL, error) < 0)
        return -1;
    float sign = metric_lower_is_better(metric) ? -1 : 1;
    size_t class_at = 0;
    size_t alone_at = 0;
    for (size_t i = 0; i < metric->values.count; i++) {
        const Cell *cell = &metric->values.items[i];
        if (!is_in_zone(survey, cell) || !(cell->value > 0))
            continue;
        Sample *sample = add_sample(survey, cell, &class_at);
        sample->position = (uint32_t)i;
        sample->score = sign * logf((float)cell->value);
        if (!(fabsf(sample->score) < score_limit))
            sample->score = sign * (float)bounded_log(cell->value);
        const Cell *alone = advance(&metric->alone, &alone_at, cell);
        sample->retested = alone && alone->value > 0;
        if (sample->retested)
            sample->score = fmaxf(sample->score, sign * (float)bounded_log(alone->value));
    }
    estimate_noise(survey);
    return 0;
}

void survey_keep_trusted(Survey *survey, double least_score)
{
    size_t kept = 0;
    for (size_t i = 0; i < survey->count; i++)
        if (survey->samples[i].retested || survey->samples[i].score >= least_score)
            survey->samples[kept++] = survey->samples[i];
    survey->count = kept;
    estimate_noise(survey);
}

int survey_create_of_failures(Survey *survey, const Cluster *cluster, const Metric *metric,
                              Zone zone, Error *error)
{
    *survey = (Survey){.cluster = cluster, .metric = metric, .zone = zone, .noise = least_noise};
    if (allocate(survey, &metric->failures, error) < 0)
        return -1;
    const Cells *values = &metric->values;
    size_t class_at = 0;
    size_t value_at = 0;
    for (size_t i = 0; i <= metric->failures.count; i++) {
        const Cell *failure = i < metric->failures.count ? &metric->failures.items[i] : NULL;
        size_t first = value_at;
        bool also_valued = failure && advance(values, &value_at, failure);
        for (size_t at = first; at < (failure ? value_at : values->count); at++)
            if (is_in_zone(survey, &values->items[at]))
                add_sample(survey, &values->items[at], &class_at);
        value_at += also_valued;
        if (!failure || !is_in_zone(survey, failure) || failure->value == CELL_TIME_SLICED)
            continue;
        Sample *sample = add_sample(survey, failure, &class_at);
        sample->status = (uint8_t)failure->value;
        sample->residual = -1;
    }
    return 0;
}

void survey_free(Survey *survey)
{
    free(survey->samples);
    free(survey->scratch);
    free(survey->rail_of);
    *survey = (Survey){0};
}

Sample *survey_find(const Survey *survey, uint32_t from, uint32_t to)
{
    for (size_t low = 0, high = survey->count; low < high;) {
        Sample *middle = &survey->samples[(low + high) / 2];
        if (middle->from == from && middle->to == to)
            return middle;
        if (middle->from < from || (middle->from == from && middle->to < to))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return NULL;
}

static int expect_once(Survey *survey, Error *error)
{
    if (survey->zone == ZONE_NETWORK)
        return survey_expect_network(survey, error);
    return survey_expect_by_symmetry(survey, error) < 0 ? -1
                                                        : survey_expect_by_siblings(survey, error);
}

/* From the upper half of the residuals, because damage widens the lower. */
static double residual_noise(const Survey *survey)
{
    size_t count = 0;
    for (size_t i = 0; i < spot_count(survey); i++)
        survey->scratch[count++] = spot(survey, i)->score - spot(survey, i)->expected;
    size_t above = 0;
    for (size_t i = 0; i < count; i++)
        if (survey->scratch[i] >= 0)
            survey->scratch[above++] = survey->scratch[i];
    return above >= 6 ? fmax(statistics_spread(survey->scratch, above, 0), least_noise) : NAN;
}

/* A root mean square is much the steadier estimate, once a rough one has kept the damage out. */
static double settled_noise(const Survey *survey, double rough)
{
    double squares = 0;
    double count = 0;
    for (size_t i = 0; i < spot_count(survey); i++) {
        double residual = spot(survey, i)->score - spot(survey, i)->expected;
        if (fabs(residual) < 3.2 * rough) {
            squares += residual * residual;
            count++;
        }
    }
    return count > 8 ? fmax(sqrt(squares / (count - 3)), 0.85 * survey->noise) : rough;
}

int survey_expect(Survey *survey, Error *error)
{
    if (survey->count == 0)
        return 0;
    if (expect_once(survey, error) < 0)
        return -1;
    double noise = residual_noise(survey);
    if (noise > 1.5 * survey->noise || (survey->noise_is_rough && noise < survey->noise / 1.3)) {
        survey->noise = tempered(survey, fmax(noise, survey->noise / 4));
        if (expect_once(survey, error) < 0)
            return -1;
        noise = residual_noise(survey);
    }
    survey->noise = settled_noise(survey, fmax(noise, survey->noise));
    for (Sample *sample = survey->samples; sample < survey->samples + survey->count; sample++)
        sample->residual = sample->score - sample->expected;
    return 0;
}
