/* Joins results, one at a time and in any order, into one with the latest of everything. */
#pragma once

#include "base/hostlist.h"
#include "model/ages/ages.h"
#include "model/result.h"
#include "model/verdict/finding.h"

/* The code of the notice that some cells of the result itself are kept apart. */
#define NOTICE_INCOMPARABLE "incomparable"

/* Results that were measured alike, or one without a valid date, of which nothing is held. */
typedef struct {
    Result result;
    size_t *inputs; /* counted from 0 in the order of merge_add */
    size_t input_count;
    bool continued;             /* one of them was merged already */
    char reason[SENTENCE_SIZE]; /* after merge_finish: why they are kept apart from the first */
} MergedSet;

/* Zeroed, it is empty. */
typedef struct {
    MergedSet *sets;
    size_t set_count;
    size_t input_count;
} Merge;

/* False, with the reason, if a result's date is in the future by this machine's clock. */
bool merge_date_has_come(double date, char reason[SENTENCE_SIZE]);
/* Takes the result over and leaves it empty, also on failure. A merged one must be whole: see
 * result_load_whole. */
int merge_add(Merge *merge, Result *result, Error *error);
/* Makes the first set the one to save: that of a merged input, else the one with the most
 * endpoints, else the newest. It loses the nodes of `forget`, which may be NULL. */
int merge_finish(Merge *merge, const Hostlist *forget, Error *error);
void merge_free(Merge *merge);

/* Makes a merged result the one that the commands judge: its runs' verdicts are held against each
 * other, and outdated cells dropped. Does nothing to another result. */
int merge_review(Result *result, Error *error);
