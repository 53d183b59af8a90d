/* A compact set: grown from one node by adding the best next node, as whole as the counts allow. */
#pragma once

#include "analysis/place/pool.h"

/* The set is full at `gpus` or at `nodes`; each is SIZE_MAX where it does not apply. */
typedef struct {
    size_t gpus;
    size_t nodes;
    size_t gpus_per_node;
} Quota;

typedef struct {
    uint32_t *members; /* numbers in the pool; the caller provides room for all */
    size_t count;
    double strength; /* of its weakest link: LINK_UNMEASURED or LINK_FAULTY if it has such a one */
} Choice;

/* The pool must be able to meet the quota. */
int grow_best(const Pool *pool, Quota quota, Choice *choice, Error *error);
/* The strength of the weakest link within a node. */
double grow_node_strength(const Pool *pool, uint32_t node);
