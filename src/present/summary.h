/* A result in a terminal: matrices for one node, a node-by-node summary for a cluster. */
#pragma once

#include <stdio.h>

#include "model/result.h"

typedef struct {
    const Metric *metric; /* only this one, or NULL */
    const Node *node;     /* only this one, or NULL */
    bool all;             /* every node and every cell, however many */
} SummaryOptions;

int summary_print(FILE *stream, const Result *result, Error *error);
int summary_print_part(FILE *stream, const Result *result, const SummaryOptions *options,
                       Error *error);
