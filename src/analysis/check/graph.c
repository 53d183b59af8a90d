#include "analysis/check/graph.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/statistics.h"

static const double least_tolerance = 0.03;
/* Minus the logarithm of the chance that an edge lies on no level: one in a thousand. */
static const double stray_cost = 7;
/* A bridged pair is this much faster than one without a bridge, at least. */
static const double unlike_links = 0.55;
enum { CREDIT_LIMIT = 3 };

static uint64_t end_key(const void *edges, size_t position)
{
    return ((const Edge *)edges)[position / 2].ends[position % 2];
}

/* The scores of a vertex's edges; if `sound`, only of those that lead to an undoubted vertex. */
static size_t row_of(const Graph *graph, size_t vertex, bool sound, double *scores)
{
    Group ends = partition_group(&graph->ends, vertex);
    size_t count = 0;
    for (size_t i = 0; i < ends.count; i++) {
        const Edge *edge = &graph->edges[ends.members[i] / 2];
        if (!sound || !graph->doubted[edge->ends[1 - ends.members[i] % 2]])
            scores[count++] = edge->score;
    }
    return count;
}

/* Doubts each vertex whose best edge and whose usual edge are both worse than most others', so that
 * it has no say in what the design is. Returns how many of them have nearer and farther neighbours:
 * leaving those out thins the lower levels. */
static size_t doubt_vertices(Graph *graph, double *scratch)
{
    size_t count = graph->vertex_count;
    double *best = scratch + count;
    double *usual = best + count;
    for (size_t vertex = 0; vertex < count; vertex++) {
        size_t degree = row_of(graph, vertex, false, scratch);
        size_t middle = degree / 2;
        best[vertex] = statistics_quantile(scratch, degree, 1);
        usual[vertex] = statistics_quantile(scratch, degree,
                                            degree > 1 ? (double)middle / (double)(degree - 1) : 1);
    }
    double limits[2];
    for (size_t kind = 0; kind < 2; kind++) {
        for (size_t vertex = 0; vertex < count; vertex++)
            scratch[vertex] = (kind ? usual : best)[vertex];
        limits[kind] = statistics_quantile(scratch, count, 0.75);
    }
    /* The neighbour of an absent vertex has lost its best edge, and is no worse for that. */
    if (graph->absent > 0)
        limits[0] = limits[1];
    /* Noise can put half of a small graph just below the rest. */
    double margin = 1.25 * graph->tolerance;
    size_t below = 0;
    for (size_t vertex = 0; vertex < count; vertex++)
        below += best[vertex] < limits[0] - margin && usual[vertex] < limits[1] - margin;
    margin *= 2 * below >= count ? 2.5 : 1;
    size_t credit = 0;
    for (size_t vertex = 0; vertex < count; vertex++) {
        graph->doubted[vertex] =
            best[vertex] < limits[0] - margin && usual[vertex] < limits[1] - margin;
        credit += graph->doubted[vertex] && best[vertex] - usual[vertex] > graph->tolerance;
    }
    return credit < CREDIT_LIMIT ? credit : CREDIT_LIMIT;
}

/* How unlikely the scores are after a shift, which it also centres on the levels that they meet. */
static double misfit(const Graph *graph, const double *scores, size_t count, double *shift)
{
    double total = 0;
    double correction = 0;
    double fitting = 0;
    for (size_t i = 0; i < count; i++) {
        const Level *level = &graph->levels[graph_nearest_level(graph, scores[i] + *shift)];
        double gap = level->centre - scores[i] - *shift;
        double deviations = 3 * gap / graph->tolerance;
        double cost = level->cost + deviations * deviations / 2;
        total += fmin(cost, stray_cost);
        correction += cost < stray_cost ? gap : 0;
        fitting += cost < stray_cost;
    }
    *shift += fitting > 0 ? correction / fitting : 0;
    return total;
}

/* A vertex with edges below the design may be slow on all of them: looks for the loss that puts its
 * edges back on the levels, and fits better than calling one more edge damaged. */
static double fit_shift(const Graph *graph, double *scores, size_t count)
{
    double lowest = graph->levels[0].centre;
    size_t below = 0;
    for (size_t i = 0; i < count; i++)
        if (scores[i] < lowest - graph->tolerance) {
            double score = scores[i];
            scores[i] = scores[below];
            scores[below++] = score;
        }
    double best = 0;
    double least = below ? misfit(graph, scores, count, &(double){0}) - stray_cost : 0;
    for (int quarter = 0; below && quarter <= 4; quarter++) {
        double shift = lowest - statistics_quantile(scores, below, quarter / 4.0);
        misfit(graph, scores, count, &shift);
        double cost = misfit(graph, scores, count, &shift);
        if (cost < least) {
            least = cost;
            best = shift;
        }
    }
    return best;
}

static int shift_vertices(Graph *graph, Error *error)
{
    double *scratch = memory_array(3 * graph->vertex_count, sizeof *scratch, error);
    if (!scratch)
        return -1;
    graph->credit = (double)(doubt_vertices(graph, scratch) + graph->absent);
    int status = graph_find_levels(graph, false, error);
    size_t shifted = 0;
    for (size_t vertex = 0; status == 0 && graph->level_count && vertex < graph->vertex_count;
         vertex++) {
        graph->shifts[vertex] = fit_shift(graph, scratch, row_of(graph, vertex, true, scratch));
        shifted += graph->shifts[vertex] > 0;
    }
    free(scratch);
    /* What most vertices share is no damage, but a level that was overlooked. */
    bool overlooked = 2 * shifted > graph->vertex_count;
    bool changed = shifted > 0;
    for (size_t vertex = 0; vertex < graph->vertex_count; vertex++) {
        changed |= graph->doubted[vertex];
        graph->shifts[vertex] = overlooked ? 0 : graph->shifts[vertex];
        graph->doubted[vertex] = graph->shifts[vertex] > 0;
    }
    graph->credit = overlooked ? INFINITY : (double)graph->absent;
    return status == 0 && changed ? graph_find_levels(graph, true, error) : status;
}

/* Between two levels an edge gets the lower, which is no cause for alarm. */
static void assign_levels(Graph *graph)
{
    for (Edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++) {
        double score = graph_shifted_score(graph, edge);
        size_t level = graph_nearest_level(graph, score);
        if (level > 0 && graph->levels[level].centre - score > graph->tolerance)
            level--;
        edge->expected = graph->levels[level].centre;
    }
}

/* Four vertices in two near pairs: a level of two edges, which one damaged edge leaves unseen. */
static void match_two_pairs(Graph *graph)
{
    if (graph->vertex_count != 4 || graph->edge_count != 6)
        return;
    Edge *near[2] = {NULL, NULL};
    size_t count = 0;
    for (Edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++)
        if (edge->score > edge->expected + 2 * graph->tolerance)
            near[count++ % 2] = edge;
    if (count != 2 || fabs(near[0]->score - near[1]->score) > unlike_links)
        return;
    for (size_t i = 0; i < 4; i++)
        if (near[0]->ends[i / 2] == near[1]->ends[i % 2])
            return;
    near[0]->expected = near[1]->expected = fmax(near[0]->score, near[1]->score);
}

int graph_expect(Edge *edges, size_t count, size_t whole_size, double noise, Error *error)
{
    Graph graph = {
        .edges = edges, .edge_count = count, .tolerance = fmax(least_tolerance, 3.3 * noise)};
    int status = partition_create(&graph.ends, 2 * count, end_key, edges, error);
    graph.vertex_count = graph.ends.count;
    graph.absent = whole_size > graph.vertex_count ? whole_size - graph.vertex_count : 0;
    graph.shifts = memory_array(graph.vertex_count, sizeof *graph.shifts, error);
    graph.doubted = memory_array(graph.vertex_count, sizeof *graph.doubted, error);
    if (!graph.shifts || !graph.doubted)
        status = -1;
    for (size_t i = 0; status == 0 && i < 2 * count; i++) {
        edges[i / 2].ends[i % 2] = graph.ends.group_of[i];
        edges[i / 2].expected = edges[i / 2].score;
    }
    if (status == 0 && count > 1)
        status = shift_vertices(&graph, error);
    if (status == 0 && graph.level_count > 0) {
        assign_levels(&graph);
        match_two_pairs(&graph);
        status = graph_mend_pattern(&graph, error);
    }
    /* Shifts are guesses: no design is better than everything that was measured. */
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++)
        best = fmax(best, edges[i].score);
    for (size_t i = 0; i < count; i++)
        edges[i].expected = fmin(edges[i].expected, best);
    partition_free(&graph.ends);
    free(graph.shifts);
    free(graph.doubted);
    free(graph.levels);
    return status;
}
