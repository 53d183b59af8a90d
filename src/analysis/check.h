/* Names what is broken. */
#pragma once

#include "base/hostlist.h"
#include "model/finding.h"
#include "model/result.h"

/* Each may be NULL. */
typedef struct {
    const Hostlist *expect; /* nodes that should have been swept */
    const Hostlist *within; /* judge only these */
    const Result *baseline; /* a known good result */
} CheckOptions;

typedef struct {
    Findings findings;   /* faults first */
    size_t judged_cells; /* 0 if nothing could be judged */
} Verdict;

/* The caller frees the verdict's findings. */
int check_result(const Result *result, const CheckOptions *options, Verdict *verdict, Error *error);

/* What each cell of a metric should read, going by its like: one value for each item of
 * metric->values, NAN where it has no like. The caller frees them. */
double *check_expected_values(const Result *result, const Metric *metric, Error *error);
