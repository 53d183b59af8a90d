/* A cluster that exists only in memory: the result that a sweep of it would give, with noise and
 * planted faults. A zeroed field is a plain default: {.nodes = 4} is four healthy NVSwitch nodes.
 */
#pragma once

#include "model/result.h"

typedef enum {
    SIM_SWITCH,    /* NVSwitch, 18 links a GPU */
    SIM_MESH,      /* direct NVLinks between all GPUs */
    SIM_BRIDGE,    /* PCIe cards, bridged in pairs */
    SIM_CUBE_MESH, /* a DGX-1: one link, two links or PCIe; needs 8 GPUs */
    SIM_PCIE,      /* two GPUs to a switch, two sockets */
    SIM_NO_PEER,   /* the same without peer access: neighbours are the slowest */
    SIM_DESIGN_COUNT
} SimDesign;

typedef enum { SIM_NO_RAILS, SIM_JOINED_RAILS, SIM_SEPARATE_RAILS, SIM_RAILS_COUNT } SimRails;

typedef enum {
    SIM_SLOW_GPU, /* everything that it sends and receives */
    SIM_SLOW_GPU_WITHIN_NODE,
    SIM_SLOW_SENDER,
    SIM_SLOW_RECEIVER,
    SIM_SLOW_NIC,  /* the one that the GPU uses */
    SIM_SLOW_NODE, /* on the network */
    SIM_SLOW_NODE_ALL_OVER,
    SIM_SLOW_LINK,
    SIM_SLOW_DIRECTION, /* from the GPU to the other */
    SIM_SLOW_NODE_PAIR,
    SIM_SLOW_UPLINK,   /* of the node's leaf switch */
    SIM_LOST_NVLINK,   /* one of 18; needs SIM_SWITCH */
    SIM_SWAPPED_RAILS, /* the cables of `gpu` and `other_gpu` of one node */
    SIM_LATE_GPU,      /* latency alone */
    SIM_LATE_NODE,
    SIM_DEAD_GPU,
    SIM_CORRUPT_GPU,
    SIM_CORRUPT_LINK,
    SIM_UNREACHABLE_NODE,
    SIM_FAULT_KIND_COUNT
} SimFaultKind;

extern const char *const sim_design_names[SIM_DESIGN_COUNT];
extern const char *const sim_rails_names[SIM_RAILS_COUNT];
extern const char *const sim_fault_names[SIM_FAULT_KIND_COUNT];

/* Nodes count from 0 in the order of their names: node 0 is n1. */
typedef struct {
    SimFaultKind kind;
    int node;
    int gpu;
    int other_node;
    int other_gpu;
    double loss; /* the share of the bandwidth that is lost */
} SimFault;

enum { SIM_FAULT_LIMIT = 8 };

typedef struct {
    uint64_t seed;
    int nodes;
    int gpus;         /* a node; 8 */
    int gpus_per_nic; /* 1 */
    SimDesign design;
    int other_nodes; /* the last so many nodes are of another type */
    SimDesign other_design;
    double other_nic_share; /* their NICs' rate as a share of the others'; 1 */

    int tiers;           /* 1 to 3 */
    int leaf_nodes;      /* 4 */
    int pod_leaves;      /* 2 */
    double tier_cost;    /* the share of the bandwidth that each further tier costs */
    bool shuffled_nodes; /* names don't follow the switches */
    SimRails rails;
    double rail_cost;    /* the same for changing rails, within a leaf */
    bool oversubscribed; /* a third of the cells between leaves are slow, but not alone */

    double noise; /* relative standard deviation of a bandwidth; twice that for a latency */
    bool quick;
    bool bandwidth_only;
    bool inventories;        /* with device identity and host-to-GPU figures */
    bool classes;            /* with each endpoint's NIC and rail */
    bool shuffled_endpoints; /* as a user's own matrix may be */

    SimFault faults[SIM_FAULT_LIMIT];
    size_t fault_count;
    bool bottlenecks; /* of several faults on a path only the worst counts; else they multiply */
} Simulation;

/* `result` must be zeroed. */
int simulate(const Simulation *simulation, Result *result, Error *error);

/* The simulation with its defaults filled in. The functions below want it so. */
Simulation simulation_completed(const Simulation *simulation);
/* The switches that a node hangs on, counted from 0. */
int simulation_leaf(const Simulation *simulation, int node);
int simulation_pod(const Simulation *simulation, int node);
SimDesign simulation_design(const Simulation *simulation, int node);
void simulation_node_name(int node, char name[NAME_SIZE]);
