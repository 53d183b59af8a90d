/* A result with what the analysis asks of it most often, and with its nodes sorted into types. */
#pragma once

#include "model/result.h"

typedef enum { ORIGIN_BARE, ORIGIN_IMPORT, ORIGIN_SWEEP } Origin;

typedef struct {
    const Result *result;
    const Matrix *matrix;
    Origin origin;
    uint32_t *node_of;    /* by endpoint */
    uint32_t *slot_of;    /* by endpoint: the low 16 bits of its index */
    uint32_t *type_of;    /* by node: the first node that is built like it */
    uint32_t *type_sizes; /* by type, in nodes */
} Cluster;

/* Free it after a failure too. */
int cluster_create(Cluster *cluster, const Result *result, Error *error);
void cluster_free(Cluster *cluster);

/* The metric that tells most about the links: a one-way rate if there is one. May be NULL. */
const Metric *cluster_main_metric(const Cluster *cluster);
/* The latencies of pairs, or NULL. */
const Metric *cluster_latency(const Cluster *cluster);
/* Lower for a metric whose word counts for more; below METRIC_RANKS. */
int metric_rank(const Metric *metric);
enum { RANK_MAIN, RANK_RATE, RANK_BIDIRECTIONAL, RANK_TIME, RANK_ADVISORY, METRIC_RANKS };

/* Fills `type_of`, and adds up `type_sizes`. */
int cluster_find_types(Cluster *cluster, Error *error);
