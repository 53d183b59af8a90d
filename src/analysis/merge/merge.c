#include "analysis/merge.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analysis/expect/matching.h"
#include "analysis/merge/steps.h"
#include "analysis/policy.h"
#include "base/memory.h"
#include "base/text.h"

static const char *transport_words(const Matrix *matrix)
{
    return matrix_notice(matrix, "tcp-as-asked") ? "TCP, as asked"
           : matrix_names_a_transport(matrix)    ? matrix->run.transport
                                                 : "the default transports";
}

static bool is_whole_nodes(const Matrix *matrix)
{
    return matrix_notice(matrix, "node-pairs");
}

/* False, with the reason, if the figures of one would look like faults among the other's. */
static bool are_alike(const Matrix *a, const Matrix *b, char reason[SENTENCE_SIZE])
{
    if (a->endpoint_count == 0 || b->endpoint_count == 0)
        return true;
    if (strcmp(a->run.source, b->run.source) != 0)
        text_format(reason, SENTENCE_SIZE, "one result comes from %s and another from %s",
                    *a->run.source ? a->run.source : "an unnamed tool",
                    *b->run.source ? b->run.source : "an unnamed tool");
    else if (!memories_are_comparable(a, b, reason, SENTENCE_SIZE))
        return false;
    else if (strcmp(transport_words(a), transport_words(b)) != 0)
        text_format(reason, SENTENCE_SIZE, "one result went by %s and another by %s",
                    transport_words(a), transport_words(b));
    else if (is_whole_nodes(a) != is_whole_nodes(b))
        text_format(reason, SENTENCE_SIZE, "one result has pairs of nodes and another of GPUs");
    else
        *reason = '\0';
    const Metric *own;
    for (size_t i = 0; !*reason && (own = matrix_metric_at(a, i)); i++) {
        const Metric *theirs = matrix_metric(b, own->name);
        if (theirs)
            metrics_are_comparable(a, own, b, theirs, reason, SENTENCE_SIZE);
    }
    return !*reason;
}

bool merge_date_has_come(double date, char reason[SENTENCE_SIZE])
{
    double now = (double)time(NULL);
    if (!(date > now + CLOCK_SKEW))
        return true;
    text_format(reason, SENTENCE_SIZE, "it is dated %s, and this machine's clock says %s",
                ages_text(date).text, ages_text(now).text);
    return false;
}

static MergedSet *set_for(Merge *merge, const Matrix *matrix, Error *error)
{
    for (MergedSet *set = merge->sets; set < merge->sets + merge->set_count; set++)
        if (matrix->ages && set->result.matrix.ages &&
            are_alike(&set->result.matrix, matrix, set->reason))
            return set;
    MergedSet *set = APPEND(merge->sets, merge->set_count, error);
    if (set && !matrix->ages) {
        if (merge_date_has_come(run_time(&matrix->run), set->reason))
            TEXT_COPY(set->reason, "a result must say when it was measured");
        text_append(set->reason, SENTENCE_SIZE,
                    "; set \"finished\" in its \"run\", as in 2026-01-31T02:00:00Z");
        return set;
    }
    if (!set || !(set->result.matrix.ages = memory_array(1, sizeof(Ages), error)))
        return NULL;
    set->result.matrix.ages->time = NEVER;
    return set;
}

/* The times of its cells go by their places. */
static int check_order(const Matrix *matrix, Error *error)
{
    for (uint32_t i = 0; i < matrix->endpoint_count; i++)
        if (matrix->endpoints_by_node[i] != i)
            return error_set(error, "the endpoints of a merged result must stay in their order");
    return 0;
}

static int join(Merge *merge, Result *result, Error *error)
{
    Matrix *matrix = &result->matrix;
    bool merged = matrix->ages != NULL;
    char reason[SENTENCE_SIZE];
    double date = merged ? matrix->ages->time : run_time(&matrix->run);
    bool dated = date > 0 && merge_date_has_come(date, reason);
    if (merged && date > 0 && !dated)
        return error_set(error, "%s; if that is right, merge the sweeps anew into another folder",
                         reason);
    if (merged ? check_order(matrix, error) < 0 : dated && merge_date(result, error) < 0)
        return -1;
    MergedSet *set = set_for(merge, matrix, error);
    size_t *input = set ? APPEND(set->inputs, set->input_count, error) : NULL;
    if (!input)
        return -1;
    *input = merge->input_count++;
    if (!matrix->ages)
        return 0;
    set->continued |= merged;
    Matrix *held = &set->result.matrix;
    if (held->endpoint_count == 0)
        held->run = matrix->run;
    return merge_nodes(&set->result, result, *input, error) < 0 ||
                   merge_cells(held, matrix, error) < 0 || merge_groups(held, matrix, error) < 0 ||
                   merge_records(held, matrix, error) < 0
               ? -1
               : 0;
}

int merge_add(Merge *merge, Result *result, Error *error)
{
    int status = join(merge, result, error);
    result_free(result);
    return status;
}

static int first_to_save(const void *first, const void *second)
{
    const MergedSet *a = first, *b = second;
    const Matrix *x = &a->result.matrix, *y = &b->result.matrix;
    if (!x->ages || !y->ages)
        return !x->ages - !y->ages;
    if (a->continued != b->continued)
        return b->continued - a->continued;
    if (x->endpoint_count != y->endpoint_count)
        return x->endpoint_count < y->endpoint_count ? 1 : -1;
    return (x->ages->time < y->ages->time) - (x->ages->time > y->ages->time);
}

int merge_finish(Merge *merge, const Hostlist *forget, Error *error)
{
    if (merge->set_count == 0)
        return error_set(error, "there is no result to merge");
    qsort(merge->sets, merge->set_count, sizeof(MergedSet), first_to_save);
    Result *result = &merge->sets->result;
    if (!result->matrix.ages)
        return error_set(error, "%s", merge->sets->reason);
    for (MergedSet *set = merge->sets; set < merge->sets + merge->set_count; set++)
        if (set->result.matrix.ages)
            are_alike(&set->result.matrix, &result->matrix, set->reason);
    return merge_drop_replaced(result, forget, error) < 0 ||
                   merge_order_cells(&result->matrix, error) < 0 ||
                   merge_settle_records(result, forget, error) < 0
               ? -1
               : 0;
}

void merge_free(Merge *merge)
{
    for (size_t i = 0; i < merge->set_count; i++) {
        result_free(&merge->sets[i].result);
        free(merge->sets[i].inputs);
    }
    free(merge->sets);
    *merge = (Merge){0};
}
