/* A sweep retests only a sample of its slow cells. Where several of them recovered, the others may
 * have shared an uplink too, and with whom differs from run to run. */
#pragma once

#include "model/matrix.h"

typedef struct {
    const Metric *metric;
    double *best; /* of endpoint e with other nodes: sent at 2e, received at 2e + 1; or NULL */
} Crowding;

/* The caller frees crowding->best. */
int crowding_find(const Matrix *matrix, const Metric *metric, Crowding *crowding, Error *error);
/* True for a cell between nodes that tells only the least that its path can do. */
bool crowding_doubts(const Crowding *crowding, Cell cell);
