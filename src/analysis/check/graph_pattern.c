/* A damaged edge can land on a lower level of the design, where its score looks sound. The pattern
 * of the other edges still shows where it belongs. */
#include <math.h>
#include <stdlib.h>

#include "analysis/check/graph.h"
#include "base/memory.h"

enum {
    LEVEL_LIMIT = 8, /* more levels are a continuum, with no pattern */
    GAP_LIMIT = 3,   /* more gaps in a symmetry are part of the design */
};

/* What the edges of one level and above make of a vertex. */
typedef struct {
    uint32_t parent; /* towards the root of its component */
    uint32_t degree;
    bool at_gap;
    /* At a root, of its whole component. */
    size_t vertices;
    size_t vertices_at_gaps;
    size_t edges;
    size_t gaps;
} Vertex;

static Vertex *root_of(Vertex *vertices, uint32_t at)
{
    while (vertices[at].parent != at)
        at = vertices[at].parent = vertices[vertices[at].parent].parent;
    return &vertices[at];
}

static void connect(const Graph *graph, double level, Vertex *vertices)
{
    for (uint32_t i = 0; i < graph->vertex_count; i++)
        vertices[i] = (Vertex){.parent = i};
    for (const Edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++) {
        if (edge->expected < level)
            continue;
        vertices[edge->ends[0]].degree++;
        vertices[edge->ends[1]].degree++;
        uint32_t root = root_of(vertices, edge->ends[1])->parent;
        root_of(vertices, edge->ends[0])->parent = root;
    }
}

/* NULL for an edge between two components. */
static Vertex *component_of(Vertex *vertices, const Edge *edge)
{
    Vertex *root = root_of(vertices, edge->ends[0]);
    return root == root_of(vertices, edge->ends[1]) ? root : NULL;
}

/* Behind one switch all are equally near: fills the gaps of a component that is nearly a clique. */
static void close_cliques(Graph *graph, double level, Vertex *vertices)
{
    Edge *end = graph->edges + graph->edge_count;
    for (const Edge *edge = graph->edges; edge < end; edge++) {
        Vertex *root = component_of(vertices, edge);
        if (root)
            root->edges++;
        if (root && edge->expected < level) {
            root->gaps++;
            vertices[edge->ends[0]].at_gap = vertices[edge->ends[1]].at_gap = true;
        }
    }
    for (uint32_t i = 0; i < graph->vertex_count; i++) {
        root_of(vertices, i)->vertices++;
        root_of(vertices, i)->vertices_at_gaps += vertices[i].at_gap;
    }
    for (Edge *edge = graph->edges; edge < end; edge++) {
        const Vertex *root = component_of(vertices, edge);
        if (root && edge->expected < level && 5 * root->gaps <= root->edges &&
            (2 * root->vertices_at_gaps <= root->vertices ||
             (root->gaps <= GAP_LIMIT && root->vertices >= 8))) {
            edge->expected = level;
            vertices[edge->ends[0]].degree++;
            vertices[edge->ends[1]].degree++;
        }
    }
}

static bool is_on_common_level(const Graph *graph, const Edge *edge)
{
    double score = graph_shifted_score(graph, edge);
    const Level *level = &graph->levels[graph_nearest_level(graph, score)];
    return (level->repeats || level->size > GAP_LIMIT) &&
           fabs(score - level->centre) <= 1.5 * graph->tolerance;
}

/* Where all vertices have equally many edges of a level but for two that each lack one, the edge
 * between those two is the missing one. With more such vertices it must stand out by itself. */
static void restore_symmetry(Graph *graph, double level, const Vertex *vertices)
{
    size_t count = graph->vertex_count;
    if (count < 6 || graph->edge_count != count * (count - 1) / 2)
        return;
    uint32_t full = 0;
    for (size_t i = 0; i < count; i++)
        full = vertices[i].degree > full ? vertices[i].degree : full;
    size_t lacking = 0;
    /* Take a vertex out of a mesh, and its neighbours lack an edge too. */
    bool certain = count % 4 == 0;
    for (size_t i = 0; i < count; i++) {
        lacking += full - vertices[i].degree;
        certain &= !graph->doubted[i];
    }
    Edge *gaps[GAP_LIMIT];
    size_t gap_count = 0;
    for (Edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++) {
        if (edge->expected >= level || vertices[edge->ends[0]].degree == full ||
            vertices[edge->ends[1]].degree == full ||
            ((lacking > 2 || !certain) && is_on_common_level(graph, edge)))
            continue;
        if (gap_count == GAP_LIMIT)
            return;
        gaps[gap_count++] = edge;
    }
    for (size_t i = 0; i < gap_count && lacking == 2 * gap_count; i++)
        gaps[i]->expected = level;
}

int graph_mend_pattern(Graph *graph, Error *error)
{
    bool sampled = 5 * graph->edge_count < 2 * graph->vertex_count * (graph->vertex_count - 1);
    if (graph->level_count < 2 || graph->level_count > LEVEL_LIMIT || sampled)
        return 0;
    Vertex *vertices = memory_array(graph->vertex_count, sizeof *vertices, error);
    if (!vertices)
        return -1;
    for (size_t i = graph->level_count - 1; i > 0; i--) {
        connect(graph, graph->levels[i].centre, vertices);
        close_cliques(graph, graph->levels[i].centre, vertices);
        restore_symmetry(graph, graph->levels[i].centre, vertices);
    }
    free(vertices);
    return 0;
}
