/* Which metrics can be compared, and how large a change in each must be. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/compare/observation.h"
#include "base/memory.h"
#include "base/text.h"

/* Logarithms of ratios. Healthy machines show one-way cells 4% below their like, other tools'
 * bidirectional cells 21% below, and staged or loaded figures 40% below. One lost NVLink of 18
 * costs 5.6%. */
static const double GROUP_FLOOR = 0.045;
static const double CELL_FLOOR = 0.08;
static const double BIDIRECTIONAL_FLOOR = 0.3;
static const double ADVISORY_FLOOR = 0.6;

/* A CPU that is busy for a moment slows one cell of host memory's network traffic. */
static const double HOST_CELL_FLOOR = 0.3;

/* A node alone on its switch is one tier further from all others, by design. */
static const double TIER_RATE_FLOOR = 0.13;
static const double TIER_TIME_FLOOR = 0.6;

static const char *memory_words(const Matrix *matrix)
{
    const Endpoint *first = matrix->endpoints;
    return first->kind == ENDPOINT_HOST ? "host memory"
           : first->shared              ? "shared GPUs"
                                        : "whole GPUs";
}

static const char *method_words(const Matrix *matrix, const Metric *metric)
{
    const char *method = matrix_method(matrix, metric->name);
    return *method ? method : "measured in the usual way";
}

/* False, with the reason, for two metrics of one name that were measured in different ways. */
static bool are_alike(const Matrix *a, const Metric *in_a, const Matrix *b, const Metric *in_b,
                      char reason[SENTENCE_SIZE])
{
    if (strcmp(memory_words(a), memory_words(b)) != 0)
        text_format(reason, SENTENCE_SIZE, "one result measured %s and another %s", memory_words(a),
                    memory_words(b));
    else if (in_a->shape != in_b->shape || strcmp(in_a->unit, in_b->unit) != 0)
        text_format(reason, SENTENCE_SIZE, "%s differs in its shape or unit (%s, %s)", in_a->name,
                    in_a->unit, in_b->unit);
    else if (strcmp(method_words(a, in_a), method_words(b, in_b)) != 0)
        text_format(reason, SENTENCE_SIZE, "%s is %s in one result, and %s in another", in_a->name,
                    method_words(a, in_a), method_words(b, in_b));
    else
        return true;
    return false;
}

/* What the CPU drives follows the node's load: of host memory only the network's rate is steady. */
static bool follows_load(const Endpoint *endpoint, Reach reach, bool is_time)
{
    if (endpoint->kind == ENDPOINT_HOST)
        return is_time || reach == REACH_OWN || reach == REACH_WITHIN;
    return endpoint->shared && reach == REACH_OWN;
}

static Tolerance tolerance_of(const Survey *survey, Reach reach)
{
    const Roster *roster = survey->roster;
    bool is_time = metric_lower_is_better(survey->metric);
    bool all_sweeps = true;
    bool any_import = false;
    for (size_t i = 0; i < roster->result_count; i++) {
        const Matrix *matrix = &roster->results[i]->matrix;
        if (!survey->metrics[i])
            continue;
        if (survey->metrics[i]->advisory || follows_load(matrix->endpoints, reach, is_time))
            return (Tolerance){ADVISORY_FLOOR, ADVISORY_FLOOR, true};
        all_sweeps &= *matrix->run.source && !matrix_is_imported(matrix);
        any_import |= matrix_is_imported(matrix);
    }
    if (!all_sweeps && strstr(survey->metric->name, "bidirectional"))
        return (Tolerance){BIDIRECTIONAL_FLOOR, BIDIRECTIONAL_FLOOR, any_import};
    double scale = (is_time ? 2 : 1) * (survey->mixed_tools ? 2 : 1);
    if (reach == REACH_BETWEEN && roster->results[0]->matrix.endpoints->kind == ENDPOINT_HOST)
        return (Tolerance){2 * GROUP_FLOOR, HOST_CELL_FLOOR, false};
    if (reach != REACH_OUTSIDE)
        return (Tolerance){scale * GROUP_FLOOR, scale * CELL_FLOOR, false};
    double floor = fmax(scale * CELL_FLOOR, is_time ? TIER_TIME_FLOOR : TIER_RATE_FLOOR);
    return (Tolerance){floor, floor, false};
}

static int run_survey(Survey *survey, Ledger *ledger, Error *error)
{
    int status = compare_observe(survey, error);
    for (int reach = 0; reach < REACH_COUNT; reach++) {
        survey->tolerances[reach] = tolerance_of(survey, (Reach)reach);
        if (status == 0)
            status =
                compare_explain(survey, (Reach)reach, &survey->observations[reach], ledger, error);
        free(survey->observations[reach].items);
    }
    if (status == 0 && survey->other_transport > 0)
        status = ledger_remark(ledger, "incomparable", error,
                               "not compared: pairs that were measured with another --transport");
    if (status == 0 && survey->crowded > 0)
        status = ledger_remark(ledger, "incomparable", error,
                               "not compared: slow cells between nodes that may have shared an "
                               "uplink, and were not measured again alone");
    if (status == 0 && survey->mixed_tools)
        status = ledger_remark(ledger, "other-tool", error,
                               "the figures come from different tools, so only changes of twice "
                               "the usual size count");
    return status;
}

/* Each metric is surveyed once, from the first result that has it in that form. */
static int compare_metric(Survey *survey, size_t source, Ledger *ledger, Error *error)
{
    const Roster *roster = survey->roster;
    const Matrix *own = &roster->results[source]->matrix;
    size_t alike = 0;
    for (size_t i = 0; i < roster->result_count; i++) {
        const Matrix *matrix = &roster->results[i]->matrix;
        const Metric *metric =
            matrix->endpoint_count ? matrix_metric(matrix, survey->metric->name) : NULL;
        char reason[SENTENCE_SIZE];
        survey->metrics[i] = NULL;
        if (metric && are_alike(own, survey->metric, matrix, metric, reason)) {
            if (i < source)
                return 0;
            survey->metrics[i] = metric;
            survey->mixed_tools |= *own->run.source && *matrix->run.source &&
                                   strcmp(own->run.source, matrix->run.source) != 0;
            survey->mixed_tools |=
                roster->basis != BASIS_EARLIER && matrix_notice(matrix, "mixed-tools");
            alike++;
        } else if (metric && i > source &&
                   ledger_remark(ledger, "incomparable", error, "not compared: %s", reason) < 0) {
            return -1;
        }
    }
    return alike > 1 || roster->basis == BASIS_SIBLINGS ? run_survey(survey, ledger, error) : 0;
}

static int remark_on_lone_metrics(const Matrix *matrix, const Matrix *other, const char *which,
                                  Ledger *ledger, Error *error)
{
    char names[SENTENCE_SIZE] = "";
    for (size_t i = 0; i < matrix->metric_count; i++)
        if (!matrix_metric(other, matrix->metrics[i]->name))
            text_append(names, sizeof names, "%s%s", *names ? ", " : "", matrix->metrics[i]->name);
    return *names ? ledger_remark(ledger, "incomparable", error,
                                  "not compared: only the %s result has %s", which, names)
                  : 0;
}

int compare_metrics(const Roster *roster, Ledger *ledger, Error *error)
{
    const Metric **metrics = memory_array(roster->result_count, sizeof(Metric *), error);
    int status = metrics ? 0 : -1;
    for (size_t source = 0; status == 0 && source < roster->result_count; source++) {
        const Matrix *matrix = &roster->results[source]->matrix;
        for (size_t i = 0; status == 0 && matrix->endpoint_count && i < matrix->metric_count; i++) {
            Survey survey = {.roster = roster, .metric = matrix->metrics[i], .metrics = metrics};
            status = compare_metric(&survey, source, ledger, error);
        }
    }
    free(metrics);
    if (status < 0 || roster->basis == BASIS_SIBLINGS)
        return status;
    const Matrix *later = &roster->results[0]->matrix;
    const Matrix *earlier = &roster->results[1]->matrix;
    if (remark_on_lone_metrics(earlier, later, "earlier", ledger, error) < 0)
        return -1;
    return remark_on_lone_metrics(later, earlier, "later", ledger, error);
}
