#include "schedule/sample.h"

#include <stdlib.h>

#include "base/memory.h"
#include "schedule/circle.h"

/* A pass is one round of the circle method over nodes: round `rank` plus a `reach` of those that
 * the ranks leave free, so no two passes take the same. Rounds 0 and 1 join neighbours by domain
 * and name, which tend to share a switch. Any two consecutive rounds chain all nodes together. */
typedef struct {
    bool across_rails;
    uint32_t rank;
    double reach;
    bool leaves_domain; /* where there is another NVLink domain to go to */
} Pass;

static const Pass passes[] = {
    {false, 0, 0, false},   {true, 5, 0.37, false}, {false, 1, 0, false},   {true, 6, 0.37, false},
    {false, 4, 0.29, true}, {false, 3, 0.17, true}, {true, 7, 0.46, false}, {false, 2, 0.06, false},
};

/* The endpoints of one node, or those on one of its rails. */
typedef struct {
    const uint32_t *members;
    uint32_t count;
} SampledEnd;

typedef struct {
    SampledEnd a;
    SampledEnd b;
} SampledPair;

typedef struct {
    const Sharing *sharing;
    PairList *list;
    uint32_t pass;
    uint32_t *next_pass; /* by endpoint: the first in which it has no partner yet */
    SampledPair *held;   /* room for a pass's pairs of nodes */
} Sampler;

static uint32_t round_of_pass(const Pass *pass, uint32_t rounds)
{
    uint32_t spare = rounds > COUNT_OF(passes) ? rounds - (uint32_t)COUNT_OF(passes) : 0;
    return (pass->rank + (uint32_t)(pass->reach * spare)) % rounds;
}

/* Orders the nodes so that rounds 0 and 1 pair each with those before and after it by name. */
static uint32_t node_at(uint32_t position, uint32_t rounds)
{
    if (position == 0 || position == rounds)
        return position;
    return 2 * position < rounds ? 2 * position - 1 : 2 * (rounds - position);
}

/* Gives each endpoint of `side` that has no partner in this pass the best of `other`: one on the
 * rail that the pass asks for, and if possible one without a partner. */
static int find_partners(Sampler *sampler, SampledEnd side, SampledEnd other, Error *error)
{
    const Port *ports = sampler->sharing->ports;
    for (uint32_t i = 0; i < side.count; i++) {
        uint32_t endpoint = side.members[i];
        if (sampler->next_pass[endpoint] > sampler->pass)
            continue;
        uint32_t best = 0;
        int best_score = -1;
        for (uint32_t k = 0; k < other.count && best_score < 3; k++) {
            uint32_t partner = other.members[(i + sampler->pass + k) % other.count];
            bool across = ports_cross_rails(&ports[endpoint], &ports[partner]);
            int score = 2 * (across == passes[sampler->pass].across_rails) +
                        (sampler->next_pass[partner] <= sampler->pass);
            if (score > best_score && sharing_plans(sampler->sharing, (Pair){endpoint, partner})) {
                best = partner;
                best_score = score;
            }
        }
        if (best_score < 0)
            continue;
        sampler->next_pass[endpoint] = sampler->next_pass[best] = sampler->pass + 1;
        if (pair_list_add(sampler->list, sampler->sharing, pair_of(endpoint, best), sampler->pass,
                          error) < 0)
            return -1;
    }
    return 0;
}

static int pair_up(Sampler *sampler, SampledEnd a, SampledEnd b, Error *error)
{
    return find_partners(sampler, a, b, error) < 0 ? -1 : find_partners(sampler, b, a, error);
}

static uint32_t domain_of(const Sampler *sampler, SampledEnd end)
{
    return sampler->sharing->ports[*end.members].domain;
}

/* A pair in one NVLink domain tests no NIC. A pass that leaves the domain holds it back, until a
 * pair in another domain comes to exchange partners with it. */
static int meet(Sampler *sampler, const SampledEnd *sides, uint32_t count, Error *error)
{
    const Pass *pass = &passes[sampler->pass];
    uint32_t rounds = circle_rounds(count);
    uint32_t round = rounds ? round_of_pass(pass, rounds) : 0;
    size_t held = 0;
    int status = 0;
    for (uint32_t low = 0; status == 0 && low < rounds; low++) {
        uint32_t high = circle_partner(count, round, low);
        if (high < low || high == count)
            continue;
        SampledEnd a = sides[node_at(low, rounds)];
        SampledEnd b = sides[node_at(high, rounds)];
        if (!pass->leaves_domain || domain_of(sampler, a) != domain_of(sampler, b)) {
            status = pair_up(sampler, a, b, error);
        } else if (held == 0 || domain_of(sampler, sampler->held->a) == domain_of(sampler, a)) {
            sampler->held[held++] = (SampledPair){a, b};
        } else {
            SampledPair other = sampler->held[--held];
            status =
                pair_up(sampler, a, other.a, error) < 0 ? -1 : pair_up(sampler, b, other.b, error);
        }
    }
    for (size_t i = 0; status == 0 && i < held; i++)
        status = pair_up(sampler, sampler->held[i].a, sampler->held[i].b, error);
    return status;
}

/* Lets the nodes among `order` meet: all of them, or those of each rail apart. */
static int run_pass(Sampler *sampler, const uint32_t *order, SampledEnd *sides, Error *error)
{
    const Port *ports = sampler->sharing->ports;
    uint32_t total = sampler->sharing->port_count;
    uint32_t count = 0;
    for (uint32_t first = 0, i = 0; i < total; i++) {
        const Port *port = &ports[order[i]];
        const Port *next = i + 1 < total ? &ports[order[i + 1]] : NULL;
        bool ends_set = !next || (!passes[sampler->pass].across_rails && next->rail != port->rail);
        if (ends_set || next->node != port->node) {
            sides[count++] = (SampledEnd){order + first, i + 1 - first};
            first = i + 1;
        }
        if (ends_set) {
            if (meet(sampler, sides, count, error) < 0)
                return -1;
            count = 0;
        }
    }
    return 0;
}

static int by_node(const void *a, const void *b, void *ports)
{
    uint32_t x = *(const uint32_t *)a;
    uint32_t y = *(const uint32_t *)b;
    const Port *port = ports;
    if (port[x].domain != port[y].domain)
        return port[x].domain < port[y].domain ? -1 : 1;
    return pair_compare(&(Pair){port[x].node, x}, &(Pair){port[y].node, y});
}

static int by_rail_and_node(const void *a, const void *b, void *ports)
{
    int x = ((const Port *)ports)[*(const uint32_t *)a].rail;
    int y = ((const Port *)ports)[*(const uint32_t *)b].rail;
    return x != y ? (x > y) - (x < y) : by_node(a, b, ports);
}

int sample_network_pairs(const Sharing *sharing, PairList *list, Error *error)
{
    uint32_t count = sharing->port_count;
    uint32_t *order =
        memory_copy(sharing->cluster->matrix.endpoints_by_node, count, sizeof *order, error);
    SampledEnd *sides = memory_array(count, sizeof *sides, error);
    Sampler sampler = {sharing, list, 0, memory_array(count, sizeof(uint32_t), error),
                       memory_array(count, sizeof(SampledPair), error)};
    int status = order && sides && sampler.next_pass && sampler.held ? 0 : -1;
    for (; sampler.pass < COUNT_OF(passes) && status == 0; sampler.pass++) {
        qsort_r(order, count, sizeof *order,
                passes[sampler.pass].across_rails ? by_node : by_rail_and_node, sharing->ports);
        status = run_pass(&sampler, order, sides, error);
    }
    pair_list_drop_repeats(list); /* in a small cluster several passes choose the same pair */
    free(order);
    free(sides);
    free(sampler.next_pass);
    free(sampler.held);
    return status;
}
