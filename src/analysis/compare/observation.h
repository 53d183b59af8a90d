/* One metric's cells, each beside what it should read. */
#pragma once

#include "analysis/compare/ledger.h"

/* Each has a noise and culprits of its own. */
typedef enum {
    REACH_OWN,     /* a figure of one GPU, by itself or with a NUMA node */
    REACH_WITHIN,  /* a pair within a node */
    REACH_BETWEEN, /* a pair of two nodes */
    REACH_OUTSIDE, /* all that a GPU sends to other nodes, or receives: one end is ELSEWHERE */
    REACH_COUNT
} Reach;

static const uint32_t ELSEWHERE = UINT32_MAX;

typedef struct {
    uint32_t from; /* ids; the same for a GPU's own figure */
    uint32_t to;
    int numa;        /* or UNKNOWN */
    float scatter;   /* the logarithm of its ratio to one other reading of the same; or NAN */
    double measured; /* each NAN for a failed cell */
    double expected;

    /* The explanation's own. */
    float shift; /* the logarithm of what is still unexplained, below 0 for worse */
    float noise;
    float tolerated; /* the part of it that a whole GPU, node or fleet has, within the floor */
    const Member *explained_by;
} Observation;

typedef struct {
    Observation *items;
    size_t count;
} Observations;

/* The least shifts that count, however quiet the figures are. */
typedef struct {
    double group_floor;
    double cell_floor;
    bool is_advisory; /* no shift can prove a fault */
} Tolerance;

/* A metric, in each result that measured it in the same way. */
typedef struct {
    const Roster *roster;
    const Metric *metric;
    const Metric **metrics; /* by result; NULL for one that takes no part */
    bool mixed_tools;
    Tolerance tolerances[REACH_COUNT];

    Observations observations[REACH_COUNT];
    size_t other_transport; /* cells left out because they were asked to go another way */
    size_t crowded;         /* and because they may have shared an uplink */
} Survey;

int compare_observe(Survey *survey, Error *error);
/* Sets each observation's noise, a standard deviation of its shift, and gives that of whole
 * endpoints on top of it. Both are 0 where there are too few figures to tell. */
int compare_estimate_noise(const Survey *survey, Reach reach, Observations *observations,
                           double *endpoint_noise, Error *error);
/* Enters the fewest culprits that account for the shifts and the failures. */
int compare_explain(const Survey *survey, Reach reach, Observations *observations, Ledger *ledger,
                    Error *error);
/* All of the above, for every metric. */
int compare_metrics(const Roster *roster, Ledger *ledger, Error *error);
