/* The state and the steps that the searches for a component share. */
#pragma once

#include "analysis/attribute/proof.h"

/* One endpoint's open cells. */
typedef struct {
    uint32_t cells[2]; /* sending, receiving */
    uint32_t bad[2];
    double sum;    /* of the residuals */
    float fastest; /* the highest expected value */
    uint32_t fast_cells;
    uint32_t fast_bad;
} EndpointTally;

typedef struct {
    Component part;
    double order;
} Candidate;

typedef struct {
    Residuals *residuals;
    Culprits *culprits;
    Selection selection;
    Background background;
    EndpointTally *tallies;
    Candidate *candidates;
    float *caps; /* by endpoint */
} PartSearch;

/* Of a part's median over so many cells. */
double search_least_loss(const Residuals *residuals, Way way, size_t cells);
/* Counts the open cells again. */
void search_tally(PartSearch *search);
/* Where the batch of components that begins at `first` ends. */
size_t components_batch_end(const Components *components, size_t first);
void search_sort_candidates(PartSearch *search, size_t count);
/* Lists the components of some kinds, the worst first. A group whose uplink is slow reads nearly as
 * badly as its nodes, and goes before them. */
size_t search_list_candidates(PartSearch *search, size_t first, size_t end, bool only_bad);
/* With the cells picked. Returns 1 if it became a culprit, 0 if chance explains it, or -1. */
int search_convict(PartSearch *search, const Hypothesis *hypothesis, const Evidence *evidence,
                   Error *error);
/* A fault of the fabric, or congestion, may hide a worse one of a node. It explains a cell only as
 * far as it would lower it, by a share or to a cap. `evidence` is NULL to explain all. */
void search_explain(PartSearch *search, const Component *part, Way way, const Evidence *evidence,
                    const Culprit *culprit);
