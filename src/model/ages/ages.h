/* What a merged result records beside its values: when each was measured, and what each run found
 * of each endpoint. A time is that of a run (run_time), and stands for that run. A list "by
 * endpoint" has a cell on the diagonal for each that has a time. Every time is the latest or the
 * earliest of its kind, so results can be joined in any order. */
#pragma once

#include <math.h>

#include "model/matrix/matrix.h"

#define NEVER (-(double)INFINITY)

/* What one run's own verdict says of an endpoint, in one metric and scope. Of two, the later in
 * this list counts. */
typedef enum {
    CONDITION_UNKNOWN,    /* never recorded */
    CONDITION_UNCOMPARED, /* no fault, but too few nodes to compare it with */
    CONDITION_HEALTHY,
    CONDITION_SUSPECT, /* a note, or a fault that awaits a retest or that its cells don't show */
    /* It suffers from what it shares with other nodes. */
    CONDITION_BAD_FABRIC,
    CONDITION_BAD_UPLINK,
    CONDITION_BAD_RAIL,
    /* Its GPU, NIC or node is at fault. */
    CONDITION_SLOW,
    CONDITION_VERY_SLOW,
    CONDITION_FAILED,
    CONDITION_CORRUPT,
    CONDITION_BAD_LINK, /* beside one of the above: it is an end of one, or of a suspect one */
    CONDITION_COUNT
} Condition;

extern const char *const condition_names[CONDITION_COUNT];

static inline bool condition_is_sound(Condition condition)
{
    return condition == CONDITION_UNCOMPARED || condition == CONDITION_HEALTHY;
}

static inline bool condition_is_shared_fault(Condition condition)
{
    return condition >= CONDITION_BAD_FABRIC && condition <= CONDITION_BAD_RAIL;
}

static inline bool condition_is_own_fault(Condition condition)
{
    return condition >= CONDITION_SLOW && condition <= CONDITION_CORRUPT;
}

/* An endpoint in one metric and scope, by all runs together. */
typedef struct {
    Condition condition; /* never CONDITION_BAD_LINK */
    double time;         /* when it was last found so */
    double changed;      /* what was measured up to this time no longer describes it */
} Standing;

typedef struct {
    char name[LABEL_SIZE];
    /* The time of that cell and of those after it, up to the next entry. Not for groups. */
    Cells times;
    Cells last[PATH_SCOPE_COUNT][CONDITION_COUNT]; /* by endpoint: when it was last found so */

    /* Set on loading, and not stored. */
    Cells uplink_bad_until; /* by endpoint, where the cells over its uplink have recovered */
    Cells uplink_bad_since; /* likewise, where they have not */
    bool *superseded[PATH_SCOPE_COUNT];    /* by run, or NULL: all has become much faster since */
    Standing *standings[PATH_SCOPE_COUNT]; /* by endpoint */
} MetricAges;

typedef struct {
    RunInfo info;
    double time;
    size_t nodes;
    bool incomplete;
} AgedRun;

typedef enum {
    NODE_FIRST_MEASURED,
    NODE_MEASURED,
    NODE_COMPLETED,   /* by a run that finished */
    NODE_INVENTORIED, /* the time of the inventory that the result has */
    NODE_REBUILT,     /* when it last had other GPUs than in that inventory, beyond replacements */
    NODE_TIME_COUNT
} NodeTime;

typedef struct {
    char name[NAME_SIZE];
    double times[NODE_TIME_COUNT]; /* each may be NEVER */
    size_t input;                  /* which of merge's inputs had the inventory; not stored */
} AgedNode;

typedef enum {
    ENDPOINT_MEASURED,
    ENDPOINT_NETWORKED, /* by a run of several nodes, which tells its NIC and rail */
    ENDPOINT_REPLACED,  /* when another card was last in its place */
    ENDPOINT_REWIRED,   /* when it last had another NIC, or another NVLink domain */
    ENDPOINT_TIME_COUNT
} EndpointTime;

typedef struct Ages {
    double time;   /* of the newest run, and of any cell that has no other */
    AgedRun *runs; /* those that something here comes from, the newest first */
    size_t run_count;
    AgedNode *nodes; /* in natural order */
    size_t node_count;
    Cells endpoints[ENDPOINT_TIME_COUNT]; /* by endpoint */
    MetricAges **metrics;
    size_t metric_count;
    MetricAges classes; /* only the times, of Matrix.pair_classes */
    MetricAges soak;    /* only the conditions, within a node */
    size_t outdated;    /* how many figures and failures result_drop_outdated took out */
} Ages;

/* Returns those of that name, adding them if they are new. They stay valid. */
MetricAges *ages_add_metric(Ages *ages, const char *name, Error *error);
/* It has no times yet, and is valid until the next is added. Sort the nodes before a look-up. */
AgedNode *ages_add_node(Ages *ages, const char *name, Error *error);
void ages_sort_nodes(Ages *ages);
void ages_destroy(Ages *ages);

/* Each is NULL for what is not there, and `ages` may be NULL. */
MetricAges *ages_metric(const Ages *ages, const char *name);
AgedNode *ages_node(const Ages *ages, const char *name);
AgedRun *ages_run(const Ages *ages, double time);
/* Counts through `metrics`, and then the soak's. */
MetricAges *ages_judged_at(Ages *ages, size_t position);

typedef struct {
    char text[TIMESTAMP_SIZE];
} TimeText;

/* As clock_format has it; empty for NEVER, and for the 0 of what is not merged. */
TimeText ages_text(double time);

/* In a list by endpoint; NEVER where it has no time. */
double ages_time_of(const Cells *by_endpoint, uint32_t endpoint);
/* When it was last found in any of the conditions from `first` to `last`, or NEVER. */
double ages_found_last(const MetricAges *metric, PathScope scope, Condition first, Condition last,
                       uint32_t endpoint);
/* For a cell that the metric has. `metric` may be NULL. */
double ages_cell_time(const Ages *ages, const MetricAges *metric, uint32_t from, uint32_t to);
/* Whether the run at that time, or a later one, had a bad or suspect link at both endpoints. */
bool ages_mark_link(const MetricAges *metric, uint32_t a, uint32_t b, double time);

/* These serve any matrix, merged or not. A time is NEVER for what it has not measured. */
double matrix_node_time(const Matrix *matrix, const char *node);
double matrix_cell_time(const Matrix *matrix, const Metric *metric, uint32_t from, uint32_t to);
/* The seconds since the oldest of these nodes was measured, or NAN. */
double matrix_age(const Matrix *matrix, const uint32_t *nodes, size_t count);
/* Whether the cell comes from a run that did not finish. Without a metric, any of the pair's. */
bool matrix_was_cut_off(const Matrix *matrix, const Metric *metric, uint32_t from, uint32_t to);
/* The run during which the node's counters were read. */
const RunInfo *matrix_run_of(const Matrix *matrix, const char *node);
