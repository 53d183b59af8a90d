/* Iterated local search: first over the nodes, then over the GPUs. */
#include "analysis/place/ring.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

enum { MOST_KICKS = 200, KICK_BUDGET = 2000000, PASS_BUDGET = 20000000 };
static const double OFF_RAIL_SHARE = 1 / (1 + 1.5 * TOLERANCE);

/* Of one link or of several. */
typedef struct {
    uint64_t penalty;
    double weakest;
} Merit;

/* A ring of stops, each a GPU or a node. */
typedef struct {
    const Pool *pool;
    const Cells *links;
    const uint32_t *gpu_of; /* by stop, if stops are nodes */
    uint32_t count;
    uint32_t *order;
    uint32_t *position; /* by stop */
    int64_t work;
} Ring;

static size_t meeting(const Ring *ring, uint32_t a, uint32_t b)
{
    const uint32_t *endpoints = ring->pool->endpoints;
    return tiers_meeting(ring->pool->tiers, endpoints[ring->gpu_of ? ring->gpu_of[a] : a],
                         endpoints[ring->gpu_of ? ring->gpu_of[b] : b]);
}

static Merit merit_of(const Ring *ring, uint32_t a, uint32_t b, double strength)
{
    size_t tier = meeting(ring, a, b);
    if (!ring->gpu_of && tier > ring->pool->tiers->node_tier && !pool_same_rail(ring->pool, a, b))
        strength *= OFF_RAIL_SHARE;
    return (Merit){(uint64_t)(strength < 0) << 40 | (uint64_t)tier << 20 | (strength == 0),
                   strength > 0 ? strength : INFINITY};
}

static Merit plus(const Ring *ring, Merit merit, uint32_t a, uint32_t b)
{
    Merit link = merit_of(ring, a, b, links_get(ring->links, a, b));
    return (Merit){merit.penalty + link.penalty, fmin(merit.weakest, link.weakest)};
}

static bool is_better(const Ring *ring, Merit one, Merit other)
{
    return one.penalty != other.penalty ? one.penalty < other.penalty
                                        : one.weakest > other.weakest * pool_margin(ring->pool);
}

/* For a position that is less than one lap beyond the end. */
static uint32_t wrapped(const Ring *ring, uint32_t position)
{
    return position < ring->count ? position : position - ring->count;
}

static uint32_t neighbour(const Ring *ring, uint32_t stop, uint32_t steps)
{
    return ring->order[wrapped(ring, ring->position[stop] + steps)];
}

/* Reverses the stretch that runs forward from one stop to another. */
static void reverse(Ring *ring, uint32_t first, uint32_t last)
{
    uint32_t low = ring->position[first];
    uint32_t high = ring->position[last] + (ring->position[last] < low ? ring->count : 0);
    for (ring->work += high - low; low < high; low++, high--) {
        uint32_t a = ring->order[wrapped(ring, low)];
        uint32_t b = ring->order[wrapped(ring, high)];
        ring->order[ring->position[a] = wrapped(ring, high)] = a;
        ring->order[ring->position[b] = wrapped(ring, low)] = b;
    }
}

/* Tries to have `c` follow `a` in place of `b`: by reversing what lies between, or by moving it. */
static bool try_link(Ring *ring, uint32_t a, uint32_t b, uint32_t c, Merit old, Merit new)
{
    uint32_t after = neighbour(ring, c, 1);
    uint32_t before = neighbour(ring, c, ring->count - 1);
    old = plus(ring, old, c, after);
    ring->work += 8;
    if (after != a && is_better(ring, plus(ring, new, b, after), old)) {
        reverse(ring, b, c);
        return true;
    }
    if (!is_better(ring, plus(ring, plus(ring, new, c, b), before, after),
                   plus(ring, old, before, c)))
        return false;
    reverse(ring, b, c);
    reverse(ring, before, b);
    return true;
}

static bool improve_after(Ring *ring, uint32_t a)
{
    uint32_t b = neighbour(ring, a, 1);
    Merit old = plus(ring, (Merit){0, INFINITY}, a, b);
    Cells row = cells_row(ring->links, a);
    ring->work += (int64_t)row.count + 1;
    for (size_t i = 0; i < row.count; i++) {
        uint32_t c = row.items[i].to;
        Merit new = merit_of(ring, a, c, row.items[i].value);
        if (c != b && is_better(ring, new, old) && try_link(ring, a, b, c, old, new))
            return true;
    }
    return false;
}

static Merit descend(Ring *ring)
{
    for (bool improved = true; improved && ring->work < PASS_BUDGET;) {
        improved = false;
        for (int direction = 0; direction < 2; direction++) {
            for (uint32_t stop = 0; stop < ring->count; stop++)
                improved |= improve_after(ring, stop);
            reverse(ring, ring->order[0], ring->order[ring->count - 1]);
        }
    }
    Merit merit = {0, INFINITY};
    for (uint32_t stop = 0; stop < ring->count; stop++)
        merit = plus(ring, merit, stop, neighbour(ring, stop, 1));
    return merit;
}

static void adopt(Ring *ring, const uint32_t *order)
{
    for (uint32_t i = 0; i < ring->count; i++)
        ring->position[ring->order[i] = order[i]] = i;
}

/* Starts the ring where it crosses its highest tier, so that groups stay together as ranks. */
static void unroll(const Ring *ring, uint32_t *order)
{
    uint32_t first = 0;
    uint32_t step = 1;
    size_t highest = 0;
    for (uint32_t stop = 0; stop < ring->count; stop++)
        for (uint32_t turn = 0, way = 1; turn < 2; turn++, way = ring->count - 1) {
            size_t tier = meeting(ring, stop, neighbour(ring, stop, ring->count - way));
            if (tier > highest) {
                highest = tier;
                first = stop;
                step = way;
            }
        }
    for (uint32_t i = 0, stop = first; i < ring->count; i++, stop = neighbour(ring, stop, step))
        order[i] = stop;
}

static int improve(Ring ring, uint32_t *order, Error *error)
{
    if (ring.count < 4)
        return 0;
    if (!(ring.order = memory_array(2 * (size_t)ring.count, sizeof *ring.order, error)))
        return -1;
    ring.position = ring.order + ring.count;
    adopt(&ring, order);
    Merit best = descend(&ring);
    unroll(&ring, order);
    uint64_t random = 0;
    for (int kick = 0; kick < MOST_KICKS && ring.work < KICK_BUDGET; kick++) {
        for (int i = 0; i < 3; i++) {
            uint32_t first = (uint32_t)random_below(&random, ring.count);
            reverse(&ring, first, (uint32_t)random_below(&random, ring.count));
        }
        Merit merit = descend(&ring);
        if (is_better(&ring, merit, best)) {
            best = merit;
            unroll(&ring, order);
        } else if (is_better(&ring, best, merit)) {
            adopt(&ring, order);
        }
    }
    free(ring.order);
    return 0;
}

/* Every other node runs backwards, so that the ring leaves and enters nodes on the same rail. */
static void weave(const Pool *pool, const uint32_t *nodes, uint32_t *order)
{
    for (uint32_t i = 0; i < pool->node_count; i++)
        for (uint32_t j = 0; j < pool_node_size(pool, nodes[i]); j++)
            *order++ = i % 2 ? pool->starts[nodes[i] + 1] - 1 - j : pool->starts[nodes[i]] + j;
}

int ring_order(const Pool *pool, uint32_t *order, Error *error)
{
    uint32_t *nodes = memory_array(pool->node_count, sizeof *nodes, error);
    Cells links = {0};
    int status =
        nodes ? links_merge(&pool->links, pool->starts, pool->node_count, true, &links, error) : -1;
    for (uint32_t node = 0; status == 0 && node < pool->node_count; node++)
        nodes[node] = node;
    if (status == 0)
        status = improve(
            (Ring){
                .pool = pool, .links = &links, .gpu_of = pool->starts, .count = pool->node_count},
            nodes, error);
    if (status == 0) {
        weave(pool, nodes, order);
        status = improve((Ring){.pool = pool, .links = &pool->links, .count = pool->count}, order,
                         error);
    }
    free(nodes);
    cells_free(&links);
    return status;
}
