/* What srun or mpirun tells a process before MPI_Init. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

typedef struct {
    bool present; /* started by a launcher */
    bool slurm;   /* by srun */
    int rank;
    int size;
    int local_rank;
    int local_size;
    const char *nodes; /* the step's host list under srun, else NULL */
} Launch;

/* Without a launcher this is one rank. Fails for tasks that MPI could not join; `rank` is still
 * set. */
int launcher_read(Launch *launch, Error *error);

/* Whether what the first rank writes to this descriptor is shown on a terminal. */
bool launcher_shows_terminal(const Launch *launch, int descriptor);

/* A node's ranks find their leader through a file in the launcher's own folder for the step:
 * MPI_Comm_split_type is a collective, which one dead link would hang. The leader announces itself
 * before MPI_Init and the others look after it. */
int launcher_announce_leader(const Launch *launch, Error *error);
int launcher_find_leader(int *leader, Error *error);

/* For a process that no launcher started: how many GPUs it may use, or -1. It makes no context. */
int launcher_count_gpus(Error *error);
/* Replaces the process by mpirun with that many ranks of this program, on this machine. */
void launcher_start_here(int ranks, int argc, char **argv, Error *error);
