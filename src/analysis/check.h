/* Names what is broken. */
#pragma once

#include "base/hostlist.h"
#include "model/hardware/switches.h"
#include "model/result.h"
#include "model/verdict/finding.h"
#include "model/verdict/spec.h"

struct Residuals;

/* Each pointer may be NULL. */
typedef struct {
    const Hostlist *expect;     /* nodes that should have been swept */
    const Hostlist *within;     /* report only what involves these */
    const Result *baseline;     /* a known good result */
    const Spec *spec;           /* the site's limits */
    const Topologies *declared; /* the site's, for Slurm */
    bool lone_node;             /* of a cluster: the spec may have limits that it can't measure */
    /* As in the diagnosis's References. */
    void (*observe)(const struct Residuals *residuals, void *context);
    void *context;
} CheckOptions;

/* What was tested, of the nodes that are reported. */
typedef struct {
    size_t nodes;
    size_t gpus;        /* that the nodes have, allocated or not; host endpoints if `host` */
    size_t gpus_tested; /* with a figure that was judged */
    bool host;
    bool network;       /* there are figures that went from one NIC to another */
    size_t gpus_unread; /* of a sweep, whose health counters could not be read */
    size_t unconfirmed; /* suspect pairs that await a retest */
    double oldest;      /* of a merged result: the earliest of the nodes' last sweeps; else 0 */
} Coverage;

typedef enum { OUTCOME_OK, OUTCOME_INCOMPLETE, OUTCOME_FAULT } Outcome;

extern const char *const outcome_names[OUTCOME_FAULT + 1];

typedef struct {
    Outcome outcome;
    Findings findings; /* faults first, the worst first */
    char **drain;      /* the fewest nodes that remove the faults, the worst first */
    size_t drain_count;
    Coverage coverage;
    bool complete;       /* every planned cell was tried, and none awaits a retest */
    size_t judged_cells; /* 0 if nothing could be judged */
} Verdict;

/* Leaves nothing to free on failure. */
int check_result(const Result *result, const CheckOptions *options, Verdict *verdict, Error *error);
void verdict_free(Verdict *verdict);

/* One for each item of a metric's `values`. */
typedef struct {
    double expected; /* on healthy hardware; NAN where nothing is comparable */
    bool deviates;   /* worse than that beyond noise, also when retested */
} ExpectedCell;

/* The caller frees them. */
ExpectedCell *check_expected_cells(const Result *result, const Metric *metric, Error *error);

typedef struct {
    size_t nodes;
    double allowed;  /* by its links as measured, or NAN */
    double expected; /* by like groups, or else by those links; or NAN */
    bool deviates;
} ExpectedGroup;

/* Group metric after group metric, one for each group. The caller frees them. */
ExpectedGroup *check_expected_groups(const Result *result, Error *error);
