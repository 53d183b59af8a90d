/* A set of cells that changed together, put into words. */
#pragma once

#include "analysis/compare/observation.h"

typedef enum {
    CULPRIT_FLEET,
    CULPRIT_GROUP, /* nodes whose cells changed with all others, but not among themselves */
    CULPRIT_NODE,
    CULPRIT_GPU,
    CULPRIT_NODE_PAIR,
    CULPRIT_LINK,      /* one cell, perhaps with its reverse */
    CULPRIT_SCATTERED, /* too many links to list */
} CulpritKind;

typedef enum { END_FROM = 1, END_TO = 2, END_EITHER = 3 } End;

typedef struct {
    const Survey *survey;
    Reach reach;
    CulpritKind kind;
    End end;     /* of its cells, at which it sits */
    uint32_t id; /* the GPU, or one of the node's */
    const Observation *observations;
    const uint32_t *cells; /* positions in `observations` */
    size_t cell_count;
    const Observation *typical;
    const uint32_t *groups; /* of a group: by member, equal for the nodes in it */
} Culprit;

int culprit_enter(const Culprit *culprit, Ledger *ledger, Error *error);
