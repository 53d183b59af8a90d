/* How much two readings of the same thing differ, told from figures of which half may have really
 * changed: one slow GPU of four is in half of its node's cells. */
#include <math.h>
#include <stdlib.h>

#include "analysis/compare/buckets.h"
#include "analysis/compare/observation.h"
#include "base/memory.h"
#include "model/statistics.h"

enum { FEWEST_FIGURES = 12, FEWEST_ENDPOINTS = 8, FEWEST_OF_A_SIZE = 48, SIZE_COUNT = 32 };

/* The width of the densest quarter of a normal distribution, in standard deviations. */
static const double QUARTER_WIDTH = 0.6373;

typedef struct {
    double floor;
    Observations *observations;
    double *scratch;
    double *effects; /* each endpoint's median scatter: at 2e as the sender, 2e + 1 the receiver */
    size_t effect_count;
    double centre;
} Estimate;

static size_t choose_roles(const void *context, size_t item, size_t buckets[2])
{
    const Observation *observation = &((const Observation *)context)[item];
    size_t count = 0;
    if (isnan(observation->scatter))
        return 0;
    if (observation->from != ELSEWHERE)
        buckets[count++] = 2 * (size_t)observation->from;
    if (observation->to != ELSEWHERE && observation->to != observation->from)
        buckets[count++] = 2 * (size_t)observation->to + 1;
    return count;
}

static int find_effects(Estimate *estimate, Error *error)
{
    const Observations *observations = estimate->observations;
    Buckets roles;
    int status = buckets_fill(&roles, estimate->effect_count, observations->count, choose_roles,
                              observations->items, error);
    for (size_t role = 0; status == 0 && role < estimate->effect_count; role++) {
        size_t count = 0;
        for (size_t i = roles.starts[role]; i < roles.starts[role + 1]; i++)
            estimate->scratch[count++] = observations->items[roles.items[i]].scatter;
        estimate->effects[role] = statistics_median(estimate->scratch, count);
    }
    buckets_free(&roles);
    return status;
}

/* What is left of the scatter once a real change of either end is taken out. A cell may have no
 * share in that change: across an uplink between two halves, just over half of them do. */
static double residual(const Estimate *estimate, size_t item)
{
    size_t roles[2];
    double effect = 0;
    for (size_t i = choose_roles(estimate->observations->items, item, roles); i-- > 0;)
        if (fabs(estimate->effects[roles[i]]) > fabs(effect))
            effect = estimate->effects[roles[i]];
    double floor = estimate->floor;
    if (fabs(effect) <= floor)
        effect = fabs(estimate->centre) <= floor ? estimate->centre : 0;
    double scatter = estimate->observations->items[item].scatter;
    return fabs(effect) > floor && 3 * fabs(scatter) < fabs(effect) ? scatter : scatter - effect;
}

/* Figures of one size, within a factor of 4: PCIe paths are noisier than NVLink. */
static size_t choose_size(const void *context, size_t item, size_t buckets[2])
{
    const Observation *observation = &((const Observation *)context)[item];
    if (isnan(observation->scatter))
        return 0;
    double size = log2(observation->expected) / 2 + SIZE_COUNT / 2.0;
    buckets[0] = (size_t)fmin(fmax(size, 0), SIZE_COUNT - 1);
    return 1;
}

/* Few figures tell their spread poorly, so it is taken as larger. */
static double spread_of(const Estimate *estimate, const uint32_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        estimate->scratch[i] = residual(estimate, items[i]);
    return statistics_spread(estimate->scratch, count, 0) * (1 + 8 / (double)count);
}

/* From the densest quarter of the endpoints, less what their cells' noise gives a median. Among
 * three like nodes, one slow one is in two thirds of all comparisons. */
static double noise_of_endpoints(Estimate *estimate, double cell_noise, size_t figures)
{
    double *effects = estimate->effects;
    size_t count = 0;
    for (size_t i = 0; i < estimate->effect_count; i++)
        if (!isnan(effects[i]))
            effects[count++] = effects[i];
    if (count < FEWEST_ENDPOINTS)
        return 0;
    qsort(effects, count, sizeof *effects, statistics_ascending);
    double width = INFINITY;
    for (size_t i = 0, span = count < 12 ? 3 : count / 4; i + span < count; i++)
        width = fmin(width, effects[i + span] - effects[i]);
    double variance = pow(width / QUARTER_WIDTH, 2) -
                      M_PI / 4 * cell_noise * cell_noise * (double)count / (double)figures;
    return sqrt(fmax(variance, 0));
}

static int spread_by_size(Estimate *estimate, const Buckets *sizes, double *endpoint_noise,
                          Error *error)
{
    Observation *items = estimate->observations->items;
    size_t figures = sizes->starts[SIZE_COUNT];
    if (figures < FEWEST_FIGURES)
        return 0;
    for (size_t i = 0; i < figures; i++)
        estimate->scratch[i] = items[sizes->items[i]].scatter;
    estimate->centre = statistics_median(estimate->scratch, figures);
    if (find_effects(estimate, error) < 0)
        return -1;
    double pooled = spread_of(estimate, sizes->items, figures);
    for (size_t i = 0; i < estimate->observations->count; i++)
        items[i].noise = (float)pooled;
    for (size_t size = 0; size < SIZE_COUNT; size++) {
        const uint32_t *own = sizes->items + sizes->starts[size];
        size_t count = sizes->starts[size + 1] - sizes->starts[size];
        if (count < FEWEST_OF_A_SIZE || count == figures)
            continue;
        double noise = fmax(pooled, spread_of(estimate, own, count));
        for (size_t i = 0; i < count; i++)
            items[own[i]].noise = (float)noise;
    }
    *endpoint_noise = noise_of_endpoints(estimate, pooled, figures);
    return 0;
}

int compare_estimate_noise(const Survey *survey, Reach reach, Observations *observations,
                           double *endpoint_noise, Error *error)
{
    *endpoint_noise = 0;
    Estimate estimate = {survey->tolerances[reach].group_floor, observations,
                         .effect_count = 2 * survey->roster->seat_count};
    estimate.scratch = memory_array(observations->count, sizeof(double), error);
    estimate.effects = memory_array(estimate.effect_count, sizeof(double), error);
    Buckets sizes = {0};
    int status = -1;
    if (estimate.scratch && estimate.effects &&
        buckets_fill(&sizes, SIZE_COUNT, observations->count, choose_size, observations->items,
                     error) == 0)
        status = spread_by_size(&estimate, &sizes, endpoint_noise, error);
    buckets_free(&sizes);
    free(estimate.scratch);
    free(estimate.effects);
    return status;
}
