/* The GPUs to choose from, numbered so that each node and each group of a tier is consecutive. */
#pragma once

#include "analysis/place/links.h"

/* Up to this many GPUs every choice is exact. Above it, a difference within the tolerance is taken
 * for noise, and is not worth a split node or a second leaf. */
enum { EXACT_LIMIT = 12 };
#define TOLERANCE 0.05

typedef struct {
    const Matrix *matrix;
    const Tiers *tiers;
    uint32_t *endpoints; /* by number */
    uint32_t count;
    uint32_t *starts; /* the first number of each node, and `count` */
    uint32_t node_count;
    Cells links;
} Pool;

/* `links` are those of all endpoints. Free the pool also after a failure. */
int pool_create(Pool *pool, const Matrix *matrix, const Tiers *tiers, const Cells *links,
                const uint32_t *endpoints, size_t count, Error *error);
void pool_free(Pool *pool);

/* By how much one strength must exceed another to count as better. */
double pool_margin(const Pool *pool);
uint32_t pool_node_size(const Pool *pool, uint32_t node);
bool pool_same_rail(const Pool *pool, uint32_t a, uint32_t b);
