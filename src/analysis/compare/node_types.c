/* Which nodes are alike: those with the same number of GPUs of one model. A bare matrix names no
 * model, so there the bandwidth within a node tells NVLink machines from PCIe ones. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/compare/roster.h"
#include "base/memory.h"
#include "model/statistics.h"

/* Designs differ by more than this factor, and most faults by less. */
static const double DESIGN_GAP = 1.5;

typedef struct {
    EndpointKind kind;
    const char *model;
    size_t cards;
    double usual; /* the upper quartile, which one slow GPU does not move; NAN if unknown */
    double best;
    size_t members;
    size_t references;
    size_t parent; /* the type that it counts as */
} NodeType;

typedef struct {
    NodeType *items;
    size_t count;
} NodeTypes;

static int measure_design(const Member *member, NodeType *type, Error *error)
{
    const Matrix *matrix = &member->result->matrix;
    const Metric *metric = matrix_metric(matrix, metric_catalogue[METRIC_BANDWIDTH].name);
    double *values = NULL;
    size_t count = 0;
    for (size_t i = 0; metric && i < member->node->endpoint_count; i++) {
        Cells row = cells_row(&metric->values, member->node->endpoints[i]);
        for (const Cell *cell = row.items; cell < row.items + row.count; cell++) {
            if (matrix_crosses_nodes(matrix, cell))
                continue;
            double *value = APPEND(values, count, error);
            if (!value) {
                free(values);
                return -1;
            }
            *value = cell->value;
        }
    }
    type->usual = statistics_quantile(values, count, 0.75);
    type->best = statistics_quantile(values, count, 1);
    free(values);
    return 0;
}

static bool is_same_design(const NodeType *a, const NodeType *b)
{
    bool apart = fabs(log(a->usual / b->usual)) > log(DESIGN_GAP) ||
                 fabs(log(a->best / b->best)) > log(DESIGN_GAP);
    return *a->model && *b->model ? strcmp(a->model, b->model) == 0 : !apart;
}

static int find_type(NodeTypes *types, Member *member, Error *error)
{
    NodeType own = {.kind = member_first_endpoint(member)->kind,
                    .model = member_model(member),
                    .cards = member->card_count,
                    .parent = types->count};
    if (measure_design(member, &own, error) < 0)
        return -1;
    NodeType *type = NULL;
    for (size_t i = 0; !type && i < types->count; i++) {
        NodeType *known = &types->items[i];
        if (known->kind == own.kind && known->cards == own.cards && is_same_design(known, &own))
            type = known;
    }
    if (!type) {
        if (!(type = APPEND(types->items, types->count, error)))
            return -1;
        *type = own;
    }
    type->members++;
    type->references += member->is_reference;
    member->group = type->parent;
    return 0;
}

/* A few nodes that lack up to a quarter of their GPUs are not a type, and neither is an unnamed
 * design that has nothing to be compared with. */
static bool is_broken_form_of(const NodeType *type, const NodeType *whole)
{
    if (type->kind != whole->kind || whole->references == 0)
        return false;
    bool lone = type->members == 1 || type->references == 0;
    if (type->cards == whole->cards)
        return lone && !(*type->model && *whole->model) &&
               (type->references < whole->references ||
                (type->references == whole->references && type > whole));
    return type->kind == ENDPOINT_GPU && type->cards < whole->cards &&
           4 * type->cards >= 3 * whole->cards && type->references <= whole->references &&
           is_same_design(type, whole);
}

static void adopt(NodeTypes *types, NodeType *type)
{
    size_t most = 0;
    for (size_t i = 0; i < types->count; i++) {
        const NodeType *whole = &types->items[i];
        if (whole->references > most && is_broken_form_of(type, whole)) {
            most = whole->references;
            type->parent = i;
        }
    }
}

int roster_group_by_type(Roster *roster, Error *error)
{
    NodeTypes types = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < roster->member_count; i++)
        status = find_type(&types, &roster->members[i], error);
    for (size_t i = 0; status == 0 && i < types.count; i++)
        adopt(&types, &types.items[i]);
    for (size_t i = 0; status == 0 && i < roster->member_count; i++)
        for (size_t *group = &roster->members[i].group; types.items[*group].parent != *group;)
            *group = types.items[*group].parent;
    free(types.items);
    return status;
}
