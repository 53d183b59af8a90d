/* The levels that a graph's scores gather at, and which of them are its design. */
#include <math.h>
#include <stdlib.h>

#include "analysis/check/graph.h"
#include "base/memory.h"
#include "model/cells.h"

enum { HUB_ROUNDS = 4 };

typedef struct {
    Graph *graph;
    Cell *ranked;      /* the edges with their scores, rising */
    uint32_t *degrees; /* by vertex: all 0 between uses */
    size_t count;
    double all_disjoint; /* of the whole graph */
} Clustering;

/* Positions 2i and 2i + 1 are the ends of edge i. */
static uint32_t end_at(const Cell *ranked, size_t position)
{
    return position % 2 ? ranked[position / 2].to : ranked[position / 2].from;
}

/* A fractional matching: a star counts 1, and edges spread evenly over n vertices n / 2. */
static double count_disjoint(const Clustering *clustering, size_t first, size_t end)
{
    uint32_t *degrees = clustering->degrees;
    const Cell *ranked = clustering->ranked;
    for (size_t i = 2 * first; i < 2 * end; i++)
        degrees[end_at(ranked, i)]++;
    double count = 0;
    for (size_t i = first; i < end; i++)
        count += 1 / fmax(degrees[ranked[i].from], degrees[ranked[i].to]);
    for (size_t i = 2 * first; i < 2 * end; i++)
        degrees[end_at(ranked, i)] = 0;
    return count + 1e-6;
}

/* With the few edges that noise has carried just outside the level. */
static double count_disjoint_around(const Clustering *clustering, size_t low, size_t high,
                                    double centre)
{
    const Cell *ranked = clustering->ranked;
    double reach = fmax(0.05, 1.6 * clustering->graph->tolerance);
    size_t strays = high - low < 4 ? 4 : (high + 2 - low) / 2;
    double own = count_disjoint(clustering, low, high + 1);
    for (size_t i = 0; i < strays && low > 0 && centre - ranked[low - 1].value < reach; i++)
        low--;
    for (size_t i = 0;
         i < strays && high + 1 < clustering->count && ranked[high + 1].value - centre < reach; i++)
        high++;
    return fmax(own, count_disjoint(clustering, low, high + 1));
}

static double middle_of(const Cell *ranked, size_t low, size_t high)
{
    return (ranked[(low + high) / 2].value + ranked[(low + high + 1) / 2].value) / 2;
}

/* The densest stretch becomes a level, and what lies on either side is treated likewise. */
static int add_levels(Clustering *clustering, size_t first, size_t end, Error *error)
{
    if (first == end)
        return 0;
    const Cell *ranked = clustering->ranked;
    Graph *graph = clustering->graph;
    size_t low = first;
    size_t high = first;
    for (size_t left = first, right = first; right < end; right++) {
        while (ranked[right].value - ranked[left].value > graph->tolerance)
            left++;
        if (right - left >= high - low) {
            low = left;
            high = right;
        }
    }
    double peak = ranked[(low + high) / 2].value;
    while (low > first && peak - ranked[low - 1].value <= graph->tolerance)
        low--;
    while (high + 1 < end && ranked[high + 1].value - peak <= graph->tolerance)
        high++;
    if (add_levels(clustering, first, low, error) < 0)
        return -1;
    Level *level = APPEND(graph->levels, graph->level_count, error);
    if (!level)
        return -1;
    *level = (Level){.centre = middle_of(ranked, low, high), .size = high + 1 - low};
    /* Noise can tear one level in two. */
    if (graph->level_count > 1 && level->centre - level[-1].centre < 1.5 * graph->tolerance) {
        level[-1].centre = middle_of(ranked, low - level[-1].size, high);
        level[-1].size += level->size;
        graph->level_count--;
    }
    return add_levels(clustering, high + 1, end, error);
}

/* A sample may meet a tier only here and there. It then leaves each vertex some better edges,
 * where damage takes all of its culprit's. */
static bool is_sampled_tier(const Clustering *clustering, size_t first, size_t end)
{
    const Graph *graph = clustering->graph;
    const Cell *ranked = clustering->ranked;
    size_t vertices = graph->vertex_count;
    if (graph->edge_count == vertices * (vertices - 1) / 2 ||
        40 * (end - first) < graph->edge_count)
        return false;
    for (size_t i = 0; i < 2 * end; i++)
        clustering->degrees[end_at(ranked, i)]++;
    size_t clinging = 0;
    for (size_t i = first; i < end; i++) {
        bool clings = false;
        for (size_t side = 0; side < 2; side++) {
            uint32_t vertex = end_at(ranked, 2 * i + side);
            size_t degree = clustering->degrees[vertex];
            clings |= (degree > 2 || degree == end - first) &&
                      20 * degree >= 17 * partition_group(&graph->ends, vertex).count;
        }
        clinging += clings;
    }
    for (size_t i = 0; i < 2 * end; i++)
        clustering->degrees[end_at(ranked, i)] = 0;
    return 4 * clinging < 3 * (end - first);
}

static void weigh_levels(const Clustering *clustering)
{
    Graph *graph = clustering->graph;
    size_t edges = clustering->count;
    double most_disjoint =
        fmin(count_disjoint(clustering, 0, edges) + graph->credit / 2, clustering->all_disjoint);
    size_t first = 0;
    for (Level *level = graph->levels; level < graph->levels + graph->level_count; level++) {
        level->disjoint =
            count_disjoint_around(clustering, first, first + level->size - 1, level->centre);
        first += level->size;
        double reach = (level->disjoint + fmin(graph->credit, 3 * level->disjoint)) / most_disjoint;
        level->repeats =
            level->size > 1 &&
            (reach >= (level->disjoint > 3.1 || graph->vertex_count == 4 ? 0.7 : 0.79) ||
             is_sampled_tier(clustering, first - level->size, first));
        level->cost = log((double)edges / (double)level->size);
    }
}

/* A low level that runs from a few vertices to many is those vertices' damage, and hides their part
 * of the levels above. Doubts them, and returns whether there were any. */
static bool doubt_hubs(const Clustering *clustering)
{
    Graph *graph = clustering->graph;
    uint32_t *degrees = clustering->degrees;
    const Cell *ranked = clustering->ranked;
    bool found = false;
    for (size_t k = 0; k + 1 < graph->level_count && !graph->levels[k].repeats && !found; k++) {
        size_t size = graph->levels[k].size;
        for (size_t i = 0; i < 2 * size; i++)
            degrees[end_at(ranked, i)]++;
        for (size_t i = 0; i < 2 * size; i++) {
            uint32_t hub = end_at(ranked, i);
            if (graph->doubted[hub] || degrees[hub] < 3 ||
                degrees[hub] < 2 * degrees[end_at(ranked, i ^ 1)] ||
                3 * (size_t)degrees[hub] < partition_group(&graph->ends, hub).count)
                continue;
            found = graph->doubted[hub] = true;
            graph->credit++;
        }
        for (size_t i = 0; i < 2 * size; i++)
            degrees[end_at(ranked, i)] = 0;
        ranked += size;
    }
    return found;
}

/* Noise carries a few edges of a large level just above it. */
static bool is_tail_of(const Graph *graph, const Level *level, const Level *below)
{
    return 12 * level->size <= below->size && level->centre - below->centre < 2 * graph->tolerance;
}

/* The design begins at the lowest level that repeats or, if none does, at the highest of weight.
 * Above it, whatever no single culprit could cause is kept too. */
static void keep_design(Graph *graph)
{
    size_t lowest = graph->level_count;
    double widest = 0;
    for (size_t i = graph->level_count; i-- > 0;) {
        lowest = graph->levels[i].repeats ? i : lowest;
        widest = fmax(widest, graph->levels[i].disjoint);
    }
    if (lowest == graph->level_count)
        while (2 * graph->levels[--lowest].disjoint < widest)
            continue;
    size_t kept = 0;
    for (size_t i = lowest; i < graph->level_count; i++)
        if (i == lowest || graph->levels[i].repeats ||
            ((graph->levels[i].disjoint > 1.4 ||
              (graph->credit > 0 && i + 1 == graph->level_count)) &&
             !is_tail_of(graph, &graph->levels[i], &graph->levels[kept - 1])))
            graph->levels[kept++] = graph->levels[i];
    graph->level_count = kept;
}

static int cluster_edges(Clustering *clustering, int doubted_ends, Error *error)
{
    Graph *graph = clustering->graph;
    size_t count = 0;
    for (size_t i = 0; i < clustering->count; i++) {
        Cell edge = clustering->ranked[i];
        if (graph->doubted[edge.from] + graph->doubted[edge.to] <= doubted_ends)
            clustering->ranked[count++] = edge;
    }
    clustering->count = count;
    free(graph->levels);
    graph->levels = NULL;
    graph->level_count = 0;
    if (add_levels(clustering, 0, count, error) < 0)
        return -1;
    weigh_levels(clustering);
    return 0;
}

int graph_find_levels(Graph *graph, bool shifted, Error *error)
{
    Clustering clustering = {graph, memory_array(graph->edge_count, sizeof(Cell), error),
                             memory_array(graph->vertex_count, sizeof(uint32_t), error),
                             graph->edge_count, 0};
    int status = -1;
    if (clustering.ranked && clustering.degrees) {
        for (size_t i = 0; i < graph->edge_count; i++)
            clustering.ranked[i] = (Cell){graph->edges[i].ends[0], graph->edges[i].ends[1],
                                          graph_shifted_score(graph, &graph->edges[i])};
        status = cells_sort_by_value(&(Cells){clustering.ranked, graph->edge_count}, error);
    }
    if (status == 0) {
        clustering.all_disjoint = count_disjoint(&clustering, 0, graph->edge_count);
        int rounds = !shifted && graph->vertex_count >= 6 ? HUB_ROUNDS : 0;
        do
            status = cluster_edges(&clustering, shifted, error);
        while (status == 0 && rounds-- > 0 && doubt_hubs(&clustering));
    }
    if (status == 0 && graph->level_count > 0)
        keep_design(graph);
    free(clustering.ranked);
    free(clustering.degrees);
    return status;
}

size_t graph_nearest_level(const Graph *graph, double score)
{
    size_t low = 0;
    size_t high = graph->level_count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (2 * score > graph->levels[middle].centre + graph->levels[middle + 1].centre)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double distance_to_level(const Graph *graph, double score)
{
    return fabs(score - graph->levels[graph_nearest_level(graph, score)].centre);
}

double graph_shifted_score(const Graph *graph, const Edge *edge)
{
    double a = graph->shifts[edge->ends[0]];
    double b = graph->shifts[edge->ends[1]];
    double both = edge->score + a + b;
    if (a == 0 || b == 0 || graph->level_count == 0)
        return both;
    /* Two losses on one path may add up, or the worse may hide the other. */
    double worse = edge->score + fmax(a, b);
    return distance_to_level(graph, worse) < distance_to_level(graph, both) ? worse : both;
}
