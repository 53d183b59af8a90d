/* A link that hands the boxes themselves to MPI: all of host-mpi and cuda-mpi but their offer. */
#pragma once

#include "link/messages.h"

typedef struct {
    Flow flow;
    Messages messages;
} DirectFlow;

typedef struct {
    Link link;
    DirectFlow flows[2];
} DirectLink;

void direct_stop(Link *link);
Flow *direct_flow(Link *link, const Route *route);
int direct_rally(Link *link, const Rally *rally, LapTime *laps, Error *error);
