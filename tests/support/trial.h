/* Random simulated clusters, and whether `check` names exactly what was planted in them. */
#pragma once

#include <stdio.h>

#include "model/finding.h"
#include "support/simulator.h"

/* A cluster of 8 to `gpu_limit` GPUs with 1 to 2% noise and, unless it is to be healthy, one to
 * three faults of 10 to 60% on different nodes. Two thirds of them are bare matrices. */
Simulation trial_draw(uint64_t seed, int gpu_limit, bool healthy, bool quick);
/* Simulates and checks. Returns 1 if the faults are exactly the planted culprits, each with its
 * scope, nodes and endpoints, else 0; and then explains on `report`, which may be NULL. */
int trial_run(const Simulation *simulation, FILE *report, Error *error);
