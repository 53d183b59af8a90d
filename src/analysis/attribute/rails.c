#include "analysis/attribute/rails.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/statistics.h"

enum { RAIL_LIMIT = 16 };
static const char SWAPPED_RAILS[] = "swapped-rails";

/* What one endpoint reads with its nearest partners, by their rail. */
typedef struct {
    int rail;
    uint8_t tier;
    uint16_t cells[RAIL_LIMIT];
    float best[RAIL_LIMIT][2];
} RailProfile;

static void add_cell(RailProfile *own, int rail, const Residual *item)
{
    if (item->tier < own->tier)
        *own = (RailProfile){.rail = own->rail, .tier = item->tier};
    if (item->tier > own->tier || rail == UNKNOWN)
        return;
    float *best = own->best[rail];
    if (own->cells[rail]++ == 0)
        best[0] = best[1] = -INFINITY;
    best[1] = fmaxf(best[1], fminf(best[0], item->value));
    best[0] = fmaxf(best[0], item->value);
}

/* Congestion takes most cells down, and noise the best one up. */
static float value_with(const RailProfile *own, int rail)
{
    return own->best[rail][own->cells[rail] > LEAST_REPEATS];
}

/* Of the endpoints whose nearest partners are at one tier. */
typedef struct {
    double value; /* on their own rail */
    double gain;  /* of that over the others, or 0 if noise hides it */
} UsualRail;

static UsualRail usual_rail(const RailProfile *profiles, size_t count, uint8_t tier, double *room)
{
    size_t found = 0;
    for (const RailProfile *own = profiles; own < profiles + count; own++)
        if (own->tier == tier && own->rail != UNKNOWN && own->cells[own->rail] > 0)
            room[found++] = value_with(own, own->rail);
    double value = statistics_median(room, found);
    found = 0;
    for (const RailProfile *own = profiles; own < profiles + count; own++)
        for (int rail = 0; own->tier == tier && own->rail != UNKNOWN && rail < RAIL_LIMIT; rail++)
            if (rail != own->rail && own->cells[rail] > 0 && own->cells[own->rail] > 0)
                room[found++] = value_with(own, own->rail) - value_with(own, rail);
    double gain = statistics_median(room, found);
    return (UsualRail){
        value, gain > AGREEING_DEVIATIONS * statistics_spread(room, found, gain) ? gain : 0};
}

/* Whether its own rail has lost the gain, and that one has it over most others. In a sample, a rail
 * may also seem better because its partner was nearer. */
static bool belongs_to(const RailProfile *own, int other, UsualRail usual)
{
    double gain = usual.gain;
    if (own->rail == UNKNOWN || other == UNKNOWN || own->cells[own->rail] == 0 ||
        own->cells[other] == 0 ||
        value_with(own, own->rail) > usual.value - (1 - RAIL_GAIN_SHARE) * gain)
        return false;
    double least = value_with(own, other) - RAIL_GAIN_SHARE * gain;
    size_t rails = 0;
    size_t as_good = 0;
    for (int rail = 0; rail < RAIL_LIMIT; rail++) {
        rails += own->cells[rail] > 0;
        as_good += own->cells[rail] > 0 && value_with(own, rail) > least;
    }
    return gain > log(LEAST_NETWORK_LOSS) && value_with(own, own->rail) < least &&
           value_with(own, own->rail) > least - gain && 2 * as_good <= rails;
}

static int check_node(Group node, const RailProfile *profiles, const UsualRail *usual,
                      Culprits *culprits, Error *error)
{
    bool on_rail[RAIL_LIMIT] = {false};
    for (const uint32_t *a = node.members; a < node.members + node.count; a++)
        for (const uint32_t *b = node.members; b < a; b++) {
            const RailProfile *x = &profiles[*a];
            const RailProfile *y = &profiles[*b];
            if (x->tier < TIER_LIMIT && x->tier == y->tier &&
                belongs_to(x, y->rail, usual[x->tier]) && belongs_to(y, x->rail, usual[x->tier]))
                on_rail[x->rail] = on_rail[y->rail] = true;
        }
    uint32_t swapped[GPU_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < node.count; i++)
        if (profiles[node.members[i]].rail != UNKNOWN && on_rail[profiles[node.members[i]].rail])
            swapped[count++] = node.members[i];
    if (count == 0)
        return 0;
    Culprit *culprit = culprits_state(culprits, PART_NIC, (Group){swapped, count}, SWAPPED_RAILS,
                                      error, "cabled to each other's rails");
    if (!culprit)
        return -1;
    culprit->reference = BY_PEERS;

    culprit->zones = 1U << ZONE_NETWORK;
    culprit->loss = 1 - 1 / NOTABLE_GAP;
    return 0;
}

/* Returns 1 if the metric shows the rails, 0 if not, or -1. */
static int check_cells(const Residuals *cells, RailProfile *profiles, double *room,
                       Culprits *culprits, Error *error)
{
    const Matrix *matrix = cells->components->matrix;
    for (size_t i = 0; i < matrix->endpoint_count; i++) {
        int rail = matrix->endpoints[i].rail != UNKNOWN ? matrix->endpoints[i].rail
                                                        : matrix->endpoints[i].index;
        profiles[i] = (RailProfile){.rail = rail >= 0 && rail < RAIL_LIMIT ? rail : UNKNOWN,
                                    .tier = UINT8_MAX};
    }
    for (const Residual *item = cells->items; item < cells->items + cells->count; item++) {
        add_cell(&profiles[item->from], profiles[item->to].rail, item);
        add_cell(&profiles[item->to], profiles[item->from].rail, item);
    }
    UsualRail usual[TIER_LIMIT];
    for (size_t tier = 0; tier < TIER_LIMIT; tier++)
        usual[tier] = usual_rail(profiles, matrix->endpoint_count, (uint8_t)tier, room);
    for (uint32_t i = 0; i < matrix->node_count; i++) {
        Group node = components_of_node(cells->components, i);
        if (node.count <= GPU_LIMIT && check_node(node, profiles, usual, culprits, error) < 0)
            return -1;
    }
    return usual[0].gain > log(LEAST_NETWORK_LOSS);
}

int attribute_to_swapped_rails(const Components *components, Culprits *culprits, Error *error)
{
    static const MetricId telling[] = {METRIC_LATENCY, METRIC_BANDWIDTH};
    const Matrix *matrix = components->matrix;
    if (matrix->node_count < LEAST_REPEATS || matrix_device(matrix) == ENDPOINT_HOST)
        return 0;
    RailProfile *profiles = memory_array(matrix->endpoint_count, sizeof *profiles, error);
    double *room = memory_array(matrix->endpoint_count, RAIL_LIMIT * sizeof *room, error);
    int status = profiles && room ? 0 : -1;
    for (size_t i = 0; status == 0 && i < COUNT_OF(telling); i++) {
        const Metric *metric = matrix_metric(matrix, metric_catalogue[telling[i]].name);
        Residuals cells = {0};
        if (metric)
            status = residuals_of_metric(&cells, components, metric, ZONE_NETWORK, error) < 0
                         ? -1
                         : check_cells(&cells, profiles, room, culprits, error);
        residuals_free(&cells);
    }
    free(profiles);
    free(room);
    return status < 0 ? -1 : 0;
}

void swapped_rails_explain(Residuals *residuals, const Culprits *culprits)
{
    for (const Culprit *known = culprits->items; known < culprits->items + culprits->count; known++)
        for (size_t i = 0; residuals->zone == ZONE_NETWORK && known->code == SWAPPED_RAILS &&
                           i < known->endpoint_count;
             i++) {
            Residual *item;
            for (size_t k = 0; (item = residuals_cell_of(residuals, known->endpoints[i], k)); k++)
                item->flags |= RESIDUAL_EXPLAINED | RESIDUAL_CONVICTED;
        }
}
