#include "analysis/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/history/alterations.h"
#include "analysis/history/entries.h"
#include "analysis/history/sightings.h"
#include "analysis/merge.h"
#include "base/memory.h"
#include "base/text.h"

const char *const skip_reason_names[SKIP_REASON_COUNT] = {"duplicate", "merged", "undated",
                                                          "unreadable"};
const char *const point_state_names[POINT_STATE_COUNT] = {"untested", "healthy", "suspect",
                                                          "faulty"};
const char *const entry_kind_names[ENTRY_KIND_COUNT] = {"fault", "trend", "change", "unswept"};
const char *const entry_status_names[ENTRY_STATUS_COUNT] = {"present", "recurring", "gone"};

int history_skip(History *history, const char *path, SkipReason reason, const char *explanation,
                 Error *error)
{
    char *copy = memory_format(error, "%s", explanation);
    SkippedResult *skipped = copy ? APPEND(history->skipped, history->skipped_count, error) : NULL;
    if (!skipped) {
        free(copy);
        return -1;
    }
    *skipped = (SkippedResult){path, reason, copy};
    return 0;
}

/* Results of one time are told apart by their nodes and a few of their values. */
static uint64_t fingerprint(const Matrix *matrix)
{
    uint64_t print = key_with(0, (int64_t)matrix->endpoint_count);
    for (size_t i = 0; i < matrix->node_count; i++)
        print = key_with_text(print, matrix->nodes[i].name);
    const Metric *metric;
    for (size_t i = 0; (metric = matrix_metric_at(matrix, i)); i++) {
        print = key_with(key_with_text(print, metric->name), (int64_t)metric->failures.count);
        for (size_t k = 0; k < metric->values.count;
             k += metric->values.count / POSITION_LIMIT + 1) {
            int64_t bits;
            memcpy(&bits, &metric->values.items[k].value, sizeof bits);
            print = key_with(print, bits);
        }
    }
    return print;
}

/* Returns 1 if it is skipped, else 0 or -1. */
static int skip_if_no_sweep(History *history, const char *path, const Matrix *matrix,
                            uint64_t print, Error *error)
{
    double time = run_time(&matrix->run);
    Error why = {""};
    char ahead[SENTENCE_SIZE];
    SkipReason reason = SKIP_DUPLICATE;
    for (size_t i = history->sweep_count; i-- > 0 && history->sweeps[i].time == time;)
        if (history->record->prints[i] == print)
            error_write(&why, "%s is the same result as %s", path, history->sweeps[i].path);
    if (matrix->ages) {
        reason = SKIP_MERGED;
        error_write(&why, "%s is a merged result, whose values are of many sweeps", path);
    } else if (isnan(time)) {
        reason = SKIP_UNDATED;
        error_write(&why,
                    "%s has no date, such as \"run\": {\"finished\": \"2026-01-06T02:00:00Z\"}",
                    path);
    } else if (!merge_date_has_come(time, ahead)) {
        reason = SKIP_UNDATED;
        error_write(&why, "%s is from the future: %s", path, ahead);
    }
    return !*why.text ? 0 : history_skip(history, path, reason, why.text, error) < 0 ? -1 : 1;
}

int history_add(History *history, const char *path, Result *result, const CheckOptions *options,
                Error *error)
{
    if (!history->record && !(history->record = memory_array(1, sizeof(Record), error)))
        return -1;
    Record *record = history->record;
    uint64_t print = fingerprint(&result->matrix);
    int status = skip_if_no_sweep(history, path, &result->matrix, print, error);
    if (status != 0)
        return status < 0 ? -1 : 0;
    size_t count = history->sweep_count;
    double time = run_time(&result->matrix.run);
    if (count == HISTORY_SWEEP_LIMIT)
        return error_set(error, "more than the limit of %d results", HISTORY_SWEEP_LIMIT);
    if (count > 0 && time < history->sweeps[count - 1].time)
        return error_set(error, "%s is older than %s", path, history->sweeps[count - 1].path);
    uint64_t *kept = APPEND(record->prints, count, error);
    HistorySweep *sweep = kept ? APPEND(history->sweeps, history->sweep_count, error) : NULL;
    if (!sweep)
        return -1;
    *kept = print;

    CheckOptions observed = *options;
    observed.observe = record_observe;
    observed.context = record;
    Verdict verdict = {0};
    bool failed = record_begin(record, result, (uint16_t)(count - 1), error) < 0 ||
                  check_result(result, &observed, &verdict, error) < 0 || record->status < 0;
    *sweep = (HistorySweep){path, time, result->matrix.node_count,
                            findings_fault_count(&verdict.findings)};
    history->judged |= verdict.judged_cells > 0;
    failed = failed || sightings_add(record, &verdict.findings, error) < 0 ||
             alterations_add(record, result, error) < 0;
    verdict_free(&verdict);
    record_end(record);
    return failed ? error_prefix(error, "%s", path) : 0;
}

static int compare_entries(const void *left, const void *right)
{
    const HistoryEntry *a = left;
    const HistoryEntry *b = right;
    const int orders[] = {(int)a->kind - (int)b->kind, (int)a->status - (int)b->status,
                          (int)a->finding.severity - (int)b->finding.severity, a->first - b->first};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return text_compare_natural(a->finding.summary, b->finding.summary);
}

static void order_entries(History *history, const Hostlist *within)
{
    size_t kept = 0;
    for (size_t i = 0; i < history->entry_count; i++) {
        HistoryEntry *entry = &history->entries[i];
        bool involved = !within || entry->finding.node_count == 0;
        for (size_t k = 0; !involved && k < entry->finding.node_count; k++)
            involved = hostlist_contains(within, entry->finding.nodes[k]);
        if (involved)
            history->entries[kept++] = *entry;
        else
            entry_free(entry);
    }
    history->entry_count = kept;
    if (kept > 0)
        qsort(history->entries, kept, sizeof *history->entries, compare_entries);
}

static int list_levels(History *history, Error *error)
{
    for (size_t i = 0; i < history->record->gauge_count; i++) {
        const Gauge *gauge = &history->record->gauges[i];
        HistoryCurve *curve = APPEND(history->levels, history->level_count, error);
        if (!curve || curve_fill(curve, history, gauge, gauge->typical, error) < 0)
            return -1;
    }
    return 0;
}

static int list_nodes(History *history, const Hostlist *within, Error *error)
{
    for (size_t i = 0; i < history->record->node_count; i++) {
        const HistoryNode *node = &history->record->nodes[i]->shown;
        if (within && !hostlist_contains(within, node->name))
            continue;
        HistoryNode *view = APPEND(history->nodes, history->node_count, error);
        if (!view)
            return -1;
        *view = *node;
    }
    return history->node_count > 0 || !within
               ? 0
               : error_set(error, "no result has any of the nodes of --within");
}

int history_finish(History *history, const Hostlist *within, const Hostlist *expect, Error *error)
{
    if (history->sweep_count == 0)
        return error_set(error, "no result is left to make a history of");
    sightings_drop_distant(history->record);
    if (gauges_summarise(history, error) < 0 || list_levels(history, error) < 0 ||
        faults_report(history, error) < 0 || alterations_report(history, error) < 0 ||
        trends_report(history, error) < 0 || unswept_report(history, expect, error) < 0)
        return -1;
    order_entries(history, within);
    return list_nodes(history, within, error);
}

Outcome history_outcome(const History *history)
{
    for (const HistoryEntry *entry = history->entries;
         entry < history->entries + history->entry_count; entry++)
        if (entry->finding.severity == SEVERITY_FAULT && entry->status != ENTRY_GONE)
            return OUTCOME_FAULT;
    for (size_t i = 0; i < history->skipped_count; i++)
        if (history->skipped[i].reason >= SKIP_UNDATED)
            return OUTCOME_INCOMPLETE;
    return history->judged ? OUTCOME_OK : OUTCOME_INCOMPLETE;
}

void history_free(History *history)
{
    for (size_t i = 0; i < history->skipped_count; i++)
        free(history->skipped[i].explanation);
    for (size_t i = 0; i < history->entry_count; i++)
        entry_free(&history->entries[i]);
    for (size_t i = 0; i < history->level_count; i++)
        free(history->levels[i].points);
    if (history->record) {
        sightings_free(history->record);
        record_free(history->record);
    }
    free(history->record);
    free(history->sweeps);
    free(history->skipped);
    free(history->entries);
    free(history->levels);
    free(history->nodes);
    *history = (History){0};
}
