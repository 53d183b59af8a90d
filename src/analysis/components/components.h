/* The parts that a result's cells pass through, and which of them are alike. */
#pragma once

#include "analysis/cabling/leaves.h"
#include "analysis/components/node_types.h"
#include "analysis/policy.h"
#include "analysis/tiers.h"
#include "base/partition.h"
#include "model/hardware/rating.h"

/* Larger parts first, which is the order in which they are suspected. */
typedef enum {
    PART_CLUSTER,
    PART_SLOT,   /* the same GPU or NIC of every node: on the network, a rail */
    PART_SWITCH, /* a leaf of the cabling, with all that passes through it */
    PART_UPLINK,
    PART_NODES,
    PART_NODE,
    PART_NIC,
    PART_GPU,
    PART_NODE_PAIR,
    PART_PAIR,
    PART_FABRIC, /* pairs with no part in common */
    PART_KIND_COUNT
} PartKind;

enum { ALL_ZONES = (1 << ZONE_COUNT) - 1, POSITION_LIMIT = 256 };

typedef struct {
    PartKind kind;
    unsigned zones; /* a bit for each zone in which it can be the cause */
    bool guessed;   /* no record says that these endpoints share it */
    Group endpoints;
    size_t batch;       /* equal for those that are tried together */
    bool within_domain; /* an uplink of nodes that reach each other by NVLink, not through it */
} Component;

typedef struct {
    uint32_t node;
    const Gpu *gpu; /* each may be NULL */
    const Nic *nic; /* the first of `ports` that is up, if any is */
    PortSet ports;
    Transport transport; /* that took its data through them, or was to; else TRANSPORT_UNKNOWN */
    const GpuRating *rating;
    bool given_up; /* the sweep lists it among its losses */
    /* Each is indexed by whether the zone is the network. Equal `hardware` should read alike. Equal
     * `position`, which is below POSITION_LIMIT, is equal hardware in the same slot or rail. */
    uint32_t hardware[2];
    uint32_t position[2];
} EndpointInfo;

typedef struct {
    const Result *result;
    const Matrix *matrix;
    NodeInfo *nodes;
    EndpointInfo *endpoints;
    size_t position_count[2];
    Leaves leaves;
    Tiers tiers;
    size_t several[TIER_LIMIT]; /* by tier of the network: its groups of more than one node */
    bool retests;               /* it comes from a sweep, which measures suspects again */
    bool nic_to_nic;            /* its pairs within a node went through their ports too */
    Transport nic_transport;    /* of `nic_send` and `nic_receive`, if it has them */
    /* Rates that were slow under load and normal alone, in the metric that has the most. */
    size_t recovered;

    Component *items; /* by kind */
    size_t count;
    Partition *partitions; /* which hold the items' endpoints */
    size_t partition_count;
} Components;

/* Free them after a failure too. */
int components_create(Components *components, const Result *result, Error *error);
void components_free(Components *components);

static inline Group components_of_node(const Components *components, uint32_t node)
{
    const Node *own = &components->matrix->nodes[node];
    return (Group){own->endpoints, own->endpoint_count};
}

/* Empty for a node without endpoints. */
static inline Group components_of_named_node(const Components *components, const char *name)
{
    int node = matrix_find_node(components->matrix, name);
    return node < 0 ? (Group){0} : components_of_node(components, (uint32_t)node);
}

/* A bit for each. */
static inline unsigned zones_of_scope(PathScope scope)
{
    return scope == OVER_NETWORK           ? 1U << ZONE_NETWORK
           : scope == WITHIN_NVLINK_DOMAIN ? 1U << ZONE_DOMAIN
                                           : 1U << ZONE_NODE | 1U << ZONE_OWN;
}

/* A bit for each zone whose cells went through NICs. */
static inline unsigned components_port_zones(const Components *components)
{
    return 1U << ZONE_NETWORK | (unsigned)components->nic_to_nic << ZONE_NODE;
}

static inline Zone components_zone(const Components *components, uint32_t from, uint32_t to)
{
    uint32_t a = components->endpoints[from].node;
    uint32_t b = components->endpoints[to].node;
    return a == b                                                       ? ZONE_NODE
           : components->nodes[a].domain == components->nodes[b].domain ? ZONE_DOMAIN
                                                                        : ZONE_NETWORK;
}

bool components_span_nodes(const Components *components, Group endpoints);
/* Whether the leaf with these endpoints is suspected before its nodes. It is if they outnumber
 * their leaves, since each of those would have to be at fault for them to read as whole nodes do.
 */
bool components_switch_goes_first(const Components *components, Group members);
/* Whether the endpoint has failed through its NIC, and in nothing else. */
bool components_failed_on_network(const Components *components, uint32_t endpoint);
/* Of the NIC that its traffic takes; empty if unknown. */
const char *components_nic_name(const Components *components, uint32_t endpoint);
/* The pair's class, with the path that the GPUs' model implies where none is recorded. */
PairClass components_class(const Components *components, uint32_t from, uint32_t to);
/* Whether data on that path crosses NVLink or XGMI. */
bool path_is_nvlink(Path path);
/* False for two of verbs, NCCL and MPI, which reach different figures on the same healthy wire. */
bool transports_read_alike(Transport a, Transport b);
