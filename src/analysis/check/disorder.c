/* A small matrix shows no noise that is the same in both directions of a pair, so such scatter
 * looks like levels and damage. But a design repeats: most endpoints have a twin that reads the
 * same set of figures, also beside a faulty part. */
#include "analysis/check/disorder.h"

#include <math.h>
#include <stdlib.h>

#include "model/statistics.h"

enum { LEAST_ENDPOINTS = 5, MOST_ENDPOINTS = 32 };
static const double twin_tolerance = 0.08;
static const double least_deviations = 5;

/* Both are sorted. Where the noise is known, twins must agree closely, but a quarter of their
 * figures may be those of faulty parts. */
static bool are_twins(const Survey *survey, const double *a, const double *b, size_t length)
{
    double tolerance =
        survey->mirrored ? twin_tolerance : fmin(twin_tolerance / 2, 2.5 * survey->noise);
    size_t matches = 0;
    for (size_t i = 0, j = 0; i < length && j < length;) {
        double gap = a[i] - b[j];
        matches += fabs(gap) <= tolerance;
        i += gap <= tolerance;
        j += gap >= -tolerance;
    }
    return matches >= length - (survey->mirrored ? 0 : (length + 1) / 4);
}

/* False also where a row has a gap, since it can't be compared. */
static bool lacks_twins(const Survey *survey, uint32_t count)
{
    const Metric *metric = survey->metric;
    double rows[MOST_ENDPOINTS][MOST_ENDPOINTS];
    for (uint32_t from = 0; from < count; from++) {
        for (uint32_t to = 0, at = 0; to < count; to++) {
            if (to == from)
                continue;
            double value = cells_get(&metric->values, from, to);
            if (!(value > 0))
                return false;
            rows[from][at++] = survey_score(metric, value);
        }
        qsort(rows[from], count - 1, sizeof(double), statistics_ascending);
    }
    size_t twins = 0;
    for (size_t a = 0; a < count; a++) {
        bool found = false;
        for (size_t b = 0; b < count; b++)
            found |= a != b && are_twins(survey, rows[a], rows[b], count - 1);
        twins += found;
    }
    return 4 * twins < count;
}

static bool holds(Group group, uint32_t endpoint)
{
    for (size_t i = 0; i < group.count; i++)
        if (group.members[i] == endpoint)
            return true;
    return false;
}

/* The standard deviation of the scores that don't touch the group; NAN if there are none. */
static double scatter_beside(const Survey *survey, Group group)
{
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (const Sample *cell = survey->samples; cell < survey->samples + survey->count; cell++) {
        if (holds(group, cell->from) || holds(group, cell->to))
            continue;
        count++;
        sum += cell->score;
        squares += (double)cell->score * cell->score;
    }
    return count > 0 ? sqrt(fmax(squares - sum * sum / count, 0) / count) : NAN;
}

bool disorder_explains(const Survey *survey, const Culprit *culprit)
{
    size_t count = survey->cluster->matrix->endpoint_count;
    return culprit->tally.typical.transport == TRANSPORT_UNKNOWN && count >= LEAST_ENDPOINTS &&
           count <= MOST_ENDPOINTS &&
           !(culprit->tally.loss >
             least_deviations * scatter_beside(survey, culprit->suspect.own)) &&
           lacks_twins(survey, (uint32_t)count);
}
