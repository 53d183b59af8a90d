/* Tells design from damage in a graph whose structure nobody has described: the GPUs of one node,
 * or the nodes of a fabric.
 *
 * A design repeats: its few levels (bridged, same socket, across sockets; leaf, pod, core) each
 * occur all over the graph. Damage only slows, and clings to a few vertices or edges. */
#pragma once

#include <stdbool.h>

#include "analysis/check/partition.h"

/* Scores are logarithms, and higher is better. */
typedef struct {
    uint32_t ends[2];
    double score;
    double expected;
} Edge;

/* Sets each edge's `expected` to the score of its design. `noise` is one score's standard
 * deviation. It renumbers the ends, and no two edges may have the same. `whole_size` counts the
 * vertices with those that have lost all edges, or is 0. */
int graph_expect(Edge *edges, size_t count, size_t whole_size, double noise, Error *error);

/* What follows is shared by the steps of that inference. */

typedef struct {
    double centre;
    double cost;     /* minus the logarithm of its share of the edges */
    size_t size;     /* in edges */
    double disjoint; /* how many of them share no vertex: the fewest culprits that could cause it */
    bool repeats;    /* too widespread to be damage */
} Level;

typedef struct {
    Edge *edges;
    size_t edge_count;
    size_t vertex_count;
    Partition ends;   /* by vertex; member m is end m % 2 of edge m / 2 */
    double tolerance; /* scores that are closer are the same */
    double *shifts;   /* by vertex: what it loses on all of its edges */
    bool *doubted;    /* by vertex */
    size_t absent;    /* vertices without an edge */
    double credit;    /* how many disjoint edges of a level the doubted vertices may hide */
    Level *levels;    /* those of the design, rising */
    size_t level_count;
} Graph;

/* Finds the design's levels. Before the vertices are `shifted` it leaves out the doubted ones, and
 * may doubt more; afterwards only the edges between two of them. */
int graph_find_levels(Graph *graph, bool shifted, Error *error);
size_t graph_nearest_level(const Graph *graph, double score);
/* An edge's score as it would be between sound vertices. */
double graph_shifted_score(const Graph *graph, const Edge *edge);
/* Raises the `expected` of edges that fell onto a lower level, where the pattern shows it. */
int graph_mend_pattern(Graph *graph, Error *error);
