/* What the figures blame, before it is put into words. */
#pragma once

#include "analysis/check/survey.h"
#include "model/finding.h"

typedef enum {
    UNIT_NODE,
    UNIT_ENDPOINT,
    UNIT_NIC,   /* the endpoints behind it */
    UNIT_RAILS, /* the endpoints behind two swapped cables */
    UNIT_GROUP, /* sound among themselves, and not towards the rest */
    UNIT_NODE_PAIR,
    UNIT_LINK,
    UNIT_SCATTER, /* cells that have no part in common */
} Unit;

typedef enum { SYMPTOM_SLOW, SYMPTOM_LATE, SYMPTOM_FAILED, SYMPTOM_CORRUPT, SYMPTOM_LOST } Symptom;
typedef enum { WAY_OUT = 1, WAY_IN = 2, WAY_BOTH = 3 } Way;

/* Some cells: those between `own` and `other` or, where that is empty, all others. A node's cells
 * in ZONE_NODE are those within it. */
typedef struct {
    Unit unit;
    Way way;
    Group own;
    Group other;
} Suspect;

/* What a suspect's cells say. */
typedef struct {
    size_t cells;
    size_t bad;      /* of those, how many show the loss */
    size_t partners; /* at the other end of the bad ones, counted up to 3 */
    size_t retested;
    size_t confirmed; /* still bad alone */
    double loss;      /* of the bad ones, as a score */
    double median_loss;
    double expected_range; /* from the lowest expected score to the highest */
    Sample typical;        /* a bad cell with that loss */
} Tally;

typedef struct {
    Suspect suspect; /* its endpoints are in `members` */
    uint32_t *members;
    Symptom symptom;
    Severity severity;
    unsigned zones;
    const Metric *metric; /* NULL for a loss */
    Tally tally;
    double noise;
    const char *remark;        /* why it is only a note, or the cause of a loss; or NULL */
    char also[2 * LABEL_SIZE]; /* what else points to it */
    bool absorbed;             /* into another */
} Culprit;

typedef struct {
    Culprit *items;
    size_t count;
} Culprits;

/* Copies the suspect's endpoints. The culprit is valid until the next is added. */
Culprit *culprits_add(Culprits *culprits, const Suspect *suspect, Error *error);
/* Marks as absorbed those that another culprit explains, and joins the GPUs behind one NIC. */
int culprits_merge(Culprits *culprits, const Cluster *cluster, Error *error);
void culprits_free(Culprits *culprits);

/* Adds a finding for each culprit that is not absorbed. */
int culprits_describe(const Culprits *culprits, const Cluster *cluster, Findings *findings,
                      Error *error);

/* Each adds the culprits of its kind of evidence, and to `judged` the cells of each endpoint that
 * had a like. */
int blame_missing_gpus(const Cluster *cluster, Culprits *culprits, Findings *findings,
                       Error *error);
int blame_failures(const Cluster *cluster, Culprits *culprits, Findings *findings, Error *error);
int blame_pair_figures(const Cluster *cluster, Culprits *culprits, Findings *findings,
                       size_t *judged, Error *error);
int blame_single_figures(const Cluster *cluster, Culprits *culprits, size_t *judged, Error *error);
/* What each cell of a metric that is not of pairs should read; `expected` comes filled with NAN. */
int single_figures_expect(const Cluster *cluster, const Metric *metric, double *expected,
                          Error *error);

static inline Group node_group(const Cluster *cluster, uint32_t node)
{
    return (Group){cluster->matrix->nodes[node].endpoints,
                   cluster->matrix->nodes[node].endpoint_count};
}
