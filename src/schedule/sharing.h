/* What each pair's path uses: cards, NICs, PCIe links and the link between sockets, as numbers. */
#pragma once

#include "schedule/schedule.h"

enum {
    NODE_ENDPOINT_LIMIT = 4096,
    END_RESOURCE_LIMIT = 2 * PCIE_DEPTH_LIMIT + 3,
    PAIR_RESOURCE_LIMIT = 2 * END_RESOURCE_LIMIT,
};

typedef struct {
    uint32_t ids[END_RESOURCE_LIMIT];
    uint32_t count;
} Resources;

/* An endpoint as the schedule sees it. Its lists leave out what only its own card can use. */
typedef struct {
    uint32_t card; /* a resource too */
    uint32_t node;
    uint32_t domain; /* equal within a node, and within a multi-node NVLink clique that is used */
    int rail;
    int package;
    uint32_t socket_link;
    Resources uplinks; /* from the card up to the root complex */
    Resources network; /* what its end of a network pair uses */
} Port;

typedef struct {
    const Result *cluster;
    ScheduleOptions options;
    Port *ports; /* by endpoint */
    uint32_t port_count;
    uint32_t resource_count;
} Sharing;

typedef enum {
    ROUTE_NETWORK,
    ROUTE_DIRECT, /* NVLink, or within one card */
    ROUTE_PCIE,   /* peer access, which turns round at the nearest common switch */
    ROUTE_HOST,   /* through host memory */
} Route;

/* Release it also after a failure. */
int sharing_init(Sharing *sharing, const Result *cluster, const ScheduleOptions *options,
                 Error *error);
void sharing_free(Sharing *sharing);

Route sharing_route(const Sharing *sharing, Pair pair);
/* Returns how many it wrote, each once. */
size_t sharing_resources(const Sharing *sharing, Pair pair, Route route,
                         uint32_t ids[PAIR_RESOURCE_LIMIT]);

static inline bool ports_cross_rails(const Port *a, const Port *b)
{
    return a->rail != b->rail && a->rail != UNKNOWN && b->rail != UNKNOWN;
}

/* Whether a full plan has this pair. */
static inline bool sharing_plans(const Sharing *sharing, Pair pair)
{
    const Port *a = &sharing->ports[pair.a];
    const Port *b = &sharing->ports[pair.b];
    return !sharing->options.same_rail || a->domain == b->domain || !ports_cross_rails(a, b);
}
