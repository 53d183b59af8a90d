#include "analysis/place/pool.h"

#include <stdlib.h>

#include "base/memory.h"

int pool_create(Pool *pool, const Matrix *matrix, const Tiers *tiers, const Cells *links,
                const uint32_t *endpoints, size_t count, Error *error)
{
    *pool = (Pool){.matrix = matrix,
                   .tiers = tiers,
                   .endpoints = memory_copy(endpoints, count, sizeof *endpoints, error),
                   .count = (uint32_t)count,
                   .starts = memory_array(count + 1, sizeof *pool->starts, error)};
    if (!pool->endpoints || !pool->starts)
        return -1;
    tiers_sort(tiers, matrix, pool->endpoints, count);
    for (uint32_t i = 0; i < count; i++)
        if (i == 0 || matrix->endpoints[pool->endpoints[i]].node_id !=
                          matrix->endpoints[pool->endpoints[i - 1]].node_id)
            pool->starts[pool->node_count++] = i;
    pool->starts[pool->node_count] = pool->count;
    return links_among(matrix, links, pool->endpoints, count, &pool->links, error);
}

void pool_free(Pool *pool)
{
    free(pool->endpoints);
    free(pool->starts);
    cells_free(&pool->links);
    *pool = (Pool){0};
}

double pool_margin(const Pool *pool)
{
    return pool->count <= EXACT_LIMIT ? 1 : 1 + TOLERANCE;
}

uint32_t pool_node_size(const Pool *pool, uint32_t node)
{
    return pool->starts[node + 1] - pool->starts[node];
}

bool pool_same_rail(const Pool *pool, uint32_t a, uint32_t b)
{
    return tiers_same_rail(&pool->matrix->endpoints[pool->endpoints[a]],
                           &pool->matrix->endpoints[pool->endpoints[b]]);
}
