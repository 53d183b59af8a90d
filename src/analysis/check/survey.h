/* The cells of one pair metric in one zone, each beside what its like reads.
 *
 * All figures here are scores: natural logarithms, negated for a time. So higher is always better,
 * and a small difference is a share: -0.05 is about 5% worse. */
#pragma once

#include "analysis/check/cluster.h"
#include "analysis/check/graph.h"

/* Bits, so that a culprit can have several. ZONE_SINGLE is for figures of one GPU. */
typedef enum { ZONE_NODE = 1, ZONE_NETWORK = 2, ZONE_SINGLE = 4 } Zone;

typedef struct {
    uint32_t from;
    uint32_t to;
    uint32_t position; /* in the metric's values */
    float score;       /* the better of the cell and its retest */
    float expected;
    float residual; /* the score less `expected`; NAN once explained */
    uint8_t path;
    uint8_t transport;
    uint8_t nvlinks; /* of a direct NVLink path */
    uint8_t status;
    bool retested;
    bool claimed; /* by a bad pair that is yet to be judged */
} Sample;

typedef struct {
    const Cluster *cluster;
    const Metric *metric;
    Zone zone;
    Sample *samples; /* by `from`, then by `to` */
    size_t count;
    double noise;        /* the standard deviation of a score */
    bool mirrored;       /* both directions of a pair hold one and the same measurement */
    bool noise_is_rough; /* structure may have inflated it */
    int *rail_of;        /* by endpoint, as recorded or as the figures show; only on the network */
    double *scratch;     /* room for `count` values */
} Survey;

/* Takes the cells that have a value, and a first estimate of their noise. Free it after a failure
 * too. */
int survey_create(Survey *survey, const Cluster *cluster, const Metric *metric, Zone zone,
                  Error *error);
/* Drops the cells that may have been slowed by company: those below that score that have no retest.
 */
void survey_keep_trusted(Survey *survey, double least_score);
/* Takes every cell that was tried. The residual of a failed one is -1, of any other 0. */
int survey_create_of_failures(Survey *survey, const Cluster *cluster, const Metric *metric,
                              Zone zone, Error *error);
void survey_free(Survey *survey);

/* NULL where there is none. */
Sample *survey_find(const Survey *survey, uint32_t from, uint32_t to);
/* Sets each `expected` and `residual`, and refines the noise. */
int survey_expect(Survey *survey, Error *error);

double survey_score(const Metric *metric, double value);
double survey_value(const Metric *metric, double score);

/* What follows is shared by the steps of survey_expect. */

/* The level of the values around a quantile. Damage only lowers, so a high quantile finds what a
 * sound cell reads even if most of the others are slow. Reorders the values. */
double survey_level(const Survey *survey, double *values, size_t count, double quantile);
/* What the sound cells of a block read above their `expected`. */
double survey_block_level(const Survey *survey, Group block);
/* A number below 65,536 for what is recorded about a cell's path. */
uint64_t sample_class(const Sample *sample);
/* Makes each block of cells one edge, between nodes on the network and between endpoints within a
 * node, and gives the cells that edge's design on top of the `expected` that they have. Blocks with
 * the same layer key form one graph. Both keys are of a position in the samples. */
int survey_expect_by_graph(Survey *survey, PartitionKey *block_key, PartitionKey *layer_key,
                           const void *context, Error *error);
/* Each node by its own symmetry. */
int survey_expect_by_symmetry(Survey *survey, Error *error);
/* After that, by the same slots of the nodes of its type. */
int survey_expect_by_siblings(Survey *survey, Error *error);
int survey_expect_network(Survey *survey, Error *error);
