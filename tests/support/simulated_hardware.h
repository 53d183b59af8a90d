/* The simulator's healthy hardware: what each path gives, and each node's inventory. */
#pragma once

#include "support/simulator.h"

typedef struct {
    int node;
    int gpu;
} SimPlace;

typedef struct {
    PairClass class;
    double bandwidth;
    double latency;
} SimPath;

SimPath simulated_path_within(const Simulation *simulation, SimPlace a, SimPlace b);
/* `tier` counts from 0 for one leaf. `same_rail` goes by the cables as they are plugged in. */
SimPath simulated_path_between(const Simulation *simulation, SimPlace a, SimPlace b, int tier,
                               bool same_rail);
int simulated_socket(const Simulation *simulation, int gpu);
Inventory *simulated_inventory(const Simulation *simulation, int node, Error *error);
