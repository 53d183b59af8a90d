/* Chooses GPUs and puts them in rank order. */
#pragma once

#include "analysis/tiers.h"
#include "base/hostlist.h"
#include "model/finding.h"

typedef enum { PATTERN_RING, PATTERN_ALL_TO_ALL, PATTERN_COUNT } Pattern;

extern const char *const pattern_names[PATTERN_COUNT];

/* With neither count, every healthy GPU is taken; with both, equally many GPUs of each node. */
typedef struct {
    size_t gpus;
    size_t nodes;
    Pattern pattern;
    const char *metric;       /* NULL for bandwidth */
    const Hostlist *within;   /* or NULL */
    const Findings *findings; /* the faults among them are left out; or NULL */
} PlaceRequest;

/* The links that a pattern uses. A link is as good as the worse of its two directions. */
typedef struct {
    size_t links;
    size_t unmeasured;
    size_t faulty;
    size_t between_leaves;
    double worst; /* of the measured ones, in the metric's unit; NAN if there are none */
    uint32_t from;
    uint32_t to;
} Prediction;

typedef struct {
    uint32_t *endpoints; /* by rank */
    size_t count;
    size_t node_count;
    size_t left_out; /* faulty or unmeasured endpoints among those allowed */
    const Metric *metric;
    Pattern pattern;
    Prediction placed;
    Prediction any_pair; /* all pairs of the set, whatever the pattern */
    Prediction usual;    /* the first GPUs in the order of names, healthy or not */
} Placement;

/* Free `placement->endpoints` afterwards. */
int place(const Result *result, const Tiers *tiers, const PlaceRequest *request,
          Placement *placement, Error *error);

/* A link's strength is its rate, or the inverse of its time. */
#define LINK_UNMEASURED 0.0
#define LINK_FAULTY (-1.0)

/* The strength of each link between the ranks of a placement, both ways. The unmeasured ones are
 * absent, and LINK_FAULTY marks those that failed. */
int placement_links(const Matrix *matrix, const Placement *placement, Cells *links, Error *error);

/* One flag for each endpoint: whether a fault of a GPU, NIC, node or group names it. The caller
 * frees them. */
bool *place_faulty_endpoints(const Matrix *matrix, const Findings *findings, Error *error);
