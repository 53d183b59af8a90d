/* Two swapped cables: two NICs of a node are far from their own rails, and near each other's. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/check/search.h"
#include "base/memory.h"

enum { RAIL_LIMIT = 32 };

typedef struct {
    double sum;
    double count;
} Mean;

/* What the endpoints on one rail of a node read. */
typedef struct {
    size_t same_rail;        /* pairs on that rail */
    Mean lost;               /* those of them that are bad */
    Mean across;             /* all other cells */
    Mean toward[RAIL_LIMIT]; /* by rail: the cells with the nodes of the bad pairs */
} RailView;

typedef struct {
    uint32_t node;
    int rails[2];
    double strength; /* 0 if nothing is swapped */
} Swap;

static void add(Mean *mean, const Sample *sample)
{
    if (sample && !isnan(sample->residual))
        *mean = (Mean){mean->sum + sample->residual, mean->count + 1};
}

static double mean_of(Mean mean)
{
    return mean.sum / mean.count;
}

static bool is_rail(int rail)
{
    return rail >= 0 && rail < RAIL_LIMIT;
}

static void view_pair(const Survey *survey, const Sample *sample, RailView *view)
{
    double least = fmax(0.03, 2.2 * survey->noise);
    Mean pair = {0};
    view->same_rail++;
    if (sample->residual > -least / 2)
        return;
    add(&pair, sample);
    add(&pair, survey_find(survey, sample->to, sample->from));
    if (mean_of(pair) > -least)
        return;
    view->lost = (Mean){view->lost.sum + mean_of(pair), view->lost.count + 1};
    Group others = node_group(survey->cluster, survey->cluster->node_of[sample->to]);
    for (size_t i = 0; i < others.count; i++) {
        int rail = survey->rail_of[others.members[i]];
        if (is_rail(rail)) {
            add(&view->toward[rail], survey_find(survey, sample->from, others.members[i]));
            add(&view->toward[rail], survey_find(survey, others.members[i], sample->from));
        }
    }
}

static bool has_active_port(const Cluster *cluster, uint32_t endpoint)
{
    const Endpoint *own = &cluster->matrix->endpoints[endpoint];
    const Inventory *inventory = result_inventory(cluster->result, own->node);
    for (size_t i = 0; inventory && i < inventory->nic_count; i++)
        if (strcmp(inventory->nics[i].name, own->nic) == 0)
            return strcmp(inventory->nics[i].state, "active") == 0;
    return false;
}

static void view_node(const Search *search, uint32_t node, RailView views[RAIL_LIMIT])
{
    const Survey *survey = search->survey;
    Group endpoints = node_group(survey->cluster, node);
    memset(views, 0, RAIL_LIMIT * sizeof *views);
    for (size_t i = 0; i < endpoints.count; i++) {
        uint32_t endpoint = endpoints.members[i];
        int rail = survey->rail_of[endpoint];
        if (!is_rail(rail))
            continue;
        /* Between separate rails nothing is tried, and a live port that reaches nobody on its own
         * rail is all the evidence there can be. */
        if (search->failures && survey->cluster->matrix->run.rails == RAILS_SEPARATE &&
            has_active_port(survey->cluster, endpoint))
            views[rail].across.count += 2;
        for (size_t at = search->row_starts[endpoint]; at < search->row_starts[endpoint + 1];
             at++) {
            const Sample *sample = &survey->samples[at];
            if (survey->rail_of[sample->to] != rail)
                add(&views[rail].across, sample);
            else if (!isnan(sample->residual))
                view_pair(survey, sample, &views[rail]);
        }
    }
}

/* It gains on the other rail what it loses on its own. */
static bool is_on_rail(const Survey *survey, const RailView *view, int rail)
{
    Mean gain = view->toward[rail];
    return gain.count > 0 && mean_of(gain) > -mean_of(view->lost) / 2 &&
           mean_of(gain) * sqrt(gain.count / (survey->mirrored ? 2 : 1)) > 3.5 * survey->noise;
}

/* In a sample it may never meet that rail: then it is far from its own, and from no other. */
static bool is_off_rail(const RailView *view, int rail)
{
    return view->toward[rail].count == 0 && view->lost.count >= 2 &&
           view->lost.count > 0.7 * (double)view->same_rail && view->across.count >= 2 &&
           mean_of(view->across) > mean_of(view->lost) / 4;
}

static Swap find_swap(const Search *search, uint32_t node)
{
    RailView views[RAIL_LIMIT];
    view_node(search, node, views);
    Swap best = {.node = node};
    for (int a = 0; a < RAIL_LIMIT; a++)
        for (int b = a + 1; b < RAIL_LIMIT && views[a].lost.count > 0; b++) {
            double strength = views[a].lost.count + views[b].lost.count;
            if (views[b].lost.count > 0 && strength > best.strength &&
                (is_on_rail(search->survey, &views[a], b) || is_off_rail(&views[a], b)) &&
                (is_on_rail(search->survey, &views[b], a) || is_off_rail(&views[b], a)))
                best = (Swap){node, {a, b}, strength};
        }
    /* If a third rail is as bad, it is the node's route and no cable. */
    for (int rail = 0; rail < RAIL_LIMIT; rail++)
        if (rail != best.rails[0] && rail != best.rails[1] &&
            3 * views[rail].lost.count > best.strength)
            best.strength = 0;
    return best;
}

static int convict_swap(Search *search, Swap swap, Error *error)
{
    const Survey *survey = search->survey;
    Group node = node_group(survey->cluster, swap.node);
    uint32_t *members = memory_array(node.count, sizeof *members, error);
    if (!members)
        return -1;
    Suspect suspect = {UNIT_RAILS, WAY_BOTH, {members, 0}, {0}};
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < node.count; i++)
            if (survey->rail_of[node.members[i]] == swap.rails[side])
                members[suspect.own.count++] = node.members[i];
    Tally tally = search_tally(search, &suspect, 0);
    int status = tally.bad > 0 && !search_convict(search, &suspect, &tally, error) ? -1 : 0;
    free(members);
    return status;
}

static int strongest_first(const void *a, const void *b)
{
    const Swap *x = a;
    const Swap *y = b;
    if (x->strength != y->strength)
        return x->strength > y->strength ? -1 : 1;
    return x->node < y->node ? -1 : 1;
}

int search_swapped_rails(Search *search, Error *error)
{
    const Survey *survey = search->survey;
    const Matrix *matrix = survey->cluster->matrix;
    if (matrix->endpoint_count == matrix->node_count ||
        metric_rank(survey->metric) == RANK_ADVISORY || matrix->endpoints[0].kind == ENDPOINT_HOST)
        return 0;
    Swap *swaps = memory_array(matrix->node_count, sizeof *swaps, error);
    if (!swaps)
        return -1;
    for (uint32_t node = 0; node < matrix->node_count; node++)
        swaps[node] = find_swap(search, node);
    qsort(swaps, matrix->node_count, sizeof *swaps, strongest_first);
    int status = 0;
    /* Its partners look swapped too, until the culprit's cells are set aside. */
    for (size_t i = 0; i < matrix->node_count && swaps[i].strength > 0 && status == 0; i++) {
        Swap swap = find_swap(search, swaps[i].node);
        status = swap.strength > 0 ? convict_swap(search, swap, error) : 0;
    }
    free(swaps);
    return status;
}
