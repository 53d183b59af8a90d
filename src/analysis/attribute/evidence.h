/* What the cells of one component show. */
#pragma once

#include <math.h>

#include "analysis/attribute/culprits.h"

/* That a component is to blame for some of its cells. */
typedef struct {
    Component part;
    Way way;
    bool inside; /* of an uplink: the cells that don't cross it instead */
    uint8_t least_tier;
    /* A part that is capped at some rate shows only on faster paths, and a PCIe link only on those
     * that are slower than NVLink. */
    const float *least_expected; /* by endpoint, or NULL */
    float most_expected;         /* or NAN */
} Hypothesis;

typedef struct {
    size_t cells;
    size_t partners; /* distinct pairs, and distinct other nodes, up to LEAST_REPEATS */
    size_t partner_nodes;
    double loss;   /* the median residual */
    double spread; /* about that, or about the median value if those agree better */
    const Residual *typical;
    size_t healthy;      /* cells that read much nearer to the expected value than to that */
    bool healthy_nearby; /* most of those on the shortest paths do */
    size_t retested;
    size_t recovered; /* of those, the ones that were healthy only alone */
    size_t unsure;
    size_t masked;    /* cells that are as slow, and expected to be */
    bool on_one_node; /* exactly one node is in all of the cells */
} Evidence;

static inline Hypothesis hypothesis_about(Component part, Way way)
{
    return (Hypothesis){part, way, false, 0, NULL, NAN};
}

/* Room to pick the unexplained cells of one hypothesis at a time. */
typedef struct {
    Residuals *residuals;
    uint32_t *picked; /* positions among the residuals */
    size_t count;
    uint32_t *marks; /* by endpoint: `mark` for the members of the part */
    uint32_t mark;
    double *values;
} Selection;

int selection_create(Selection *selection, Residuals *residuals, Error *error);
void selection_free(Selection *selection);
/* Marks the members of the part, for the picks that follow. */
void selection_focus(Selection *selection, Group members);
/* The cells that these members have in the hypothesis, each once. */
void selection_pick(Selection *selection, const Hypothesis *hypothesis, Group members);
/* Keeps the picked cells with a residual below `limit`, and returns how many it drops. */
size_t selection_keep_below(Selection *selection, double limit);
/* Of what is picked. */
Evidence selection_weigh(Selection *selection);

static inline Residual *selection_at(const Selection *selection, size_t i)
{
    return &selection->residuals->items[selection->picked[i]];
}

static inline bool residual_is_open(const Residual *item)
{
    return !(item->flags & (RESIDUAL_EXPLAINED | RESIDUAL_UNJUDGED));
}

/* The residual above which a cell does not show that loss. */
static inline double healthy_above(double loss)
{
    return fmax(loss / 3, -log(LEAST_HOST_LOSS));
}

/* By how much the cells of one fault with that loss differ at most. */
static inline double loss_scatter(const Residuals *residuals, double loss)
{
    return fmax(AGREEING_DEVIATIONS * residuals->noise.cell, UNEVEN_SHARE * -loss);
}

/* Whether the cell rules out that a part on its way has the loss of `typical`. On the network one
 * that is expected to be that slow anyway does not. */
static inline bool residual_clears(const Residuals *residuals, const Residual *item,
                                   const Residual *typical)
{
    double margin = healthy_above(typical->residual);
    return item->residual > margin &&
           !(residuals->zone == ZONE_NETWORK && residuals->reference == BY_PEERS &&
             item->value < typical->value - margin);
}

/* Whether no more of the cells are healthy than noise would make look so. */
bool evidence_is_unanimous(const Evidence *evidence, const Noise *noise);
