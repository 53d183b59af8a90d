/* Searches each pair metric, the most telling first, and tells congestion from damage. */
#include <math.h>
#include <string.h>

#include "analysis/check/search.h"
#include "base/text.h"
#include "model/statistics.h"

/* A retest that is this much better found the path free, where it had been shared. */
static const double least_recovery = 0.14;

/* A cell this far below what paths give alone may have shared its own. */
static const double company_margin = 0.1;

typedef struct {
    size_t retested;
    size_t recovered;
    double company; /* scores of a typical recovered cell */
    double alone;
} Retests;

static double company_score(const Survey *survey, const Sample *sample)
{
    return survey_score(survey->metric, survey->metric->values.items[sample->position].value);
}

static bool has_recovered(const Survey *survey, const Sample *sample)
{
    return sample->retested && sample->score - company_score(survey, sample) > least_recovery;
}

static Retests count_retests(const Survey *survey)
{
    Retests retests = {0};
    for (const Sample *sample = survey->samples; sample < survey->samples + survey->count;
         sample++) {
        retests.retested += sample->retested;
        if (has_recovered(survey, sample))
            survey->scratch[retests.recovered++] = company_score(survey, sample);
    }
    retests.company = statistics_median(survey->scratch, retests.recovered);
    size_t count = 0;
    for (const Sample *sample = survey->samples; count < retests.recovered; sample++)
        if (has_recovered(survey, sample))
            survey->scratch[count++] = sample->score;
    retests.alone = statistics_median(survey->scratch, count);
    return retests;
}

static int note_congestion(const Survey *survey, const Retests *retests, Findings *findings,
                           Error *error)
{
    const Metric *metric = survey->metric;
    Finding *finding = findings_add(findings, SEVERITY_NOTE, SCOPE_GROUP, "congestion", error);
    if (!finding)
        return -1;
    for (const Sample *sample = survey->samples; sample < survey->samples + survey->count; sample++)
        if (has_recovered(survey, sample) &&
            finding_add_node(finding, survey->cluster->matrix->endpoints[sample->from].node,
                             error) < 0)
            return -1;
    TEXT_COPY(finding->metric, metric->name);
    finding->measured = survey_value(metric, retests->company);
    finding->expected = survey_value(metric, retests->alone);
    text_format(finding->summary, sizeof finding->summary,
                "congestion %s: %zu of %zu retested cells are slow in company and normal alone",
                survey->zone == ZONE_NODE ? "within nodes" : "between nodes", retests->recovered,
                retests->retested);
    text_format(finding->evidence, sizeof finding->evidence,
                "%s reads %.4g %s in its round and %.4g alone; the retest takes only a sample of "
                "the slow cells",
                metric->name, finding->measured, metric->unit, finding->expected);
    TEXT_COPY(finding->advice, "Nothing is broken: pairs share an uplink, or other jobs were "
                               "running. Keep a job's GPUs behind one switch where that matters.");
    return 0;
}

/* A cell has a like if another cell was measured beside it, or its own way back. */
static void count_judged(const Survey *survey, size_t *judged)
{
    for (size_t i = 0; i < survey->count && survey->count > 1; i++)
        judged[survey->samples[i].from]++;
}

/* Where company slows cells, the retest has taken only a sample of them. So first the cells that
 * can be trusted are searched by themselves, and then all cells, for parts that are slow without
 * fail. */
static int search_congested(Survey *survey, const Retests *retests, Culprits *culprits,
                            Error *error)
{
    double unshared = retests->alone;
    if (retests->recovered == 0) {
        for (size_t i = 0; i < survey->count; i++)
            survey->scratch[i] = survey->samples[i].score;
        unshared = statistics_quantile(survey->scratch, survey->count, 0.75);
    }
    Survey trusted;
    int status = survey_create(&trusted, survey->cluster, survey->metric, survey->zone, error);
    if (status == 0)
        survey_keep_trusted(&trusted, unshared - company_margin);
    if (status < 0 || survey_expect(&trusted, error) < 0 ||
        search_run(&trusted, false, false, culprits, error) < 0)
        status = -1;
    survey_free(&trusted);
    if (status < 0 || survey_expect(survey, error) < 0)
        return -1;
    return search_run(survey, false, true, culprits, error);
}

static int search_metric(Survey *survey, bool *congested, Culprits *culprits, Findings *findings,
                         Error *error)
{
    Retests retests = count_retests(survey);
    if (survey->metric == cluster_main_metric(survey->cluster) && retests.recovered > 0) {
        /* A few recoveries are bad luck, and don't put every other slow cell in doubt. */
        *congested = retests.recovered >= 32 ||
                     (retests.recovered >= 4 && 20 * retests.recovered >= survey->count);
        if (note_congestion(survey, &retests, findings, error) < 0)
            return -1;
    }
    if (*congested)
        return search_congested(survey, &retests, culprits, error);
    return survey_expect(survey, error) < 0 ? -1
                                            : search_run(survey, false, false, culprits, error);
}

static int search_zone(const Cluster *cluster, Zone zone, Culprits *culprits, Findings *findings,
                       size_t *judged, Error *error)
{
    const Matrix *matrix = cluster->matrix;
    bool congested = false;
    int status = 0;
    for (int rank = 0; rank < METRIC_RANKS; rank++)
        for (size_t i = 0; i < matrix->metric_count && status == 0; i++) {
            const Metric *metric = matrix->metrics[i];
            if (metric->shape != SHAPE_PAIR || metric_rank(metric) != rank ||
                strcmp(metric->unit, "pass") == 0)
                continue;
            Survey survey;
            status = survey_create(&survey, cluster, metric, zone, error);
            if (status == 0)
                status = search_metric(&survey, &congested, culprits, findings, error);
            count_judged(&survey, judged);
            survey_free(&survey);
        }
    return status;
}

int blame_pair_figures(const Cluster *cluster, Culprits *culprits, Findings *findings,
                       size_t *judged, Error *error)
{
    if (search_zone(cluster, ZONE_NODE, culprits, findings, judged, error) < 0)
        return -1;
    return search_zone(cluster, ZONE_NETWORK, culprits, findings, judged, error);
}
