/* From cells to graphs and back. */
#include <math.h>
#include <stdlib.h>

#include "analysis/check/survey.h"
#include "base/memory.h"
#include "model/statistics.h"

typedef struct {
    Partition blocks;
    PartitionKey *layer_key;
    const void *context;
} Blocks;

double survey_level(const Survey *survey, double *values, size_t count, double quantile)
{
    if (count == 1)
        return values[0];
    double last = (double)(count - 1);
    double seed = statistics_quantile(values, count, ceil(quantile * last) / last);
    double reach = fmax(0.025, 4 * survey->noise);
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        if (fabs(values[i] - seed) <= reach)
            values[near++] = values[i];
    return near ? statistics_median(values, near) : seed;
}

double survey_block_level(const Survey *survey, Group block)
{
    for (size_t i = 0; i < block.count; i++) {
        const Sample *sample = &survey->samples[block.members[i]];
        survey->scratch[i] = sample->score - sample->expected;
    }
    /* Among thousands of pairs, noise parts the directions of some by more than a level's reach,
     * and the better one alone would lift the pair to the next tier. */
    const double *scores = survey->scratch;
    if (survey->zone == ZONE_NETWORK && block.count == 2 &&
        fabs(scores[0] - scores[1]) < 7 * survey->noise)
        return (scores[0] + scores[1]) / 2;
    return survey_level(survey, survey->scratch, block.count, 0.78);
}

static uint64_t layer_of_block(const void *context, size_t block)
{
    const Blocks *blocks = context;
    return blocks->layer_key(blocks->context, partition_group(&blocks->blocks, block).members[0]);
}

/* The GPUs that a cell's graph would have if none had failed; 0 if that is not known. */
static size_t whole_size(const Survey *survey, const Sample *any)
{
    const Cluster *cluster = survey->cluster;
    return survey->zone == ZONE_NODE && any->path == PATH_UNKNOWN
               ? cluster->matrix->nodes[cluster->node_of[any->from]].endpoint_count
               : 0;
}

/* Without one of four GPUs, its neighbour is equally far from both of the others. */
static bool is_remnant_of_two_pairs(const Survey *survey, const Sample *any, const Edge *edges,
                                    size_t count)
{
    if (count != 3 || whole_size(survey, any) != 4)
        return false;
    double scores[] = {edges[0].score, edges[1].score, edges[2].score};
    return statistics_median(scores, 3) - statistics_quantile(scores, 3, 0) <
           fmax(0.06, 4 * survey->noise);
}

static int expect_layer(Survey *survey, const Partition *blocks, Group layer, Error *error)
{
    Edge *edges = memory_array(layer.count, sizeof *edges, error);
    if (!edges)
        return -1;
    const uint32_t *node_of = survey->cluster->node_of;
    double variance = 0;
    for (size_t i = 0; i < layer.count; i++) {
        Group block = partition_group(blocks, layer.members[i]);
        const Sample *first = &survey->samples[block.members[0]];
        edges[i] = (Edge){{first->from, first->to}, survey_block_level(survey, block), 0};
        for (size_t end = 0; end < 2 && survey->zone == ZONE_NETWORK; end++)
            edges[i].ends[end] = node_of[edges[i].ends[end]];
        double cells = fmax(1, (double)block.count / (survey->mirrored ? 2 : 1));
        /* A median scatters more than a mean. */
        variance += (cells > 2 ? 1.5 : 1) / cells / (double)layer.count;
    }
    const Sample *any = &survey->samples[partition_group(blocks, layer.members[0]).members[0]];
    int status = graph_expect(edges, layer.count, whole_size(survey, any),
                              survey->noise * sqrt(variance), error);
    bool remnant = is_remnant_of_two_pairs(survey, any, edges, layer.count);
    for (size_t i = 0; i < layer.count; i++) {
        Group block = partition_group(blocks, layer.members[i]);
        for (size_t k = 0; k < block.count; k++)
            survey->samples[block.members[k]].expected +=
                (float)(remnant ? edges[i].score : edges[i].expected);
    }
    free(edges);
    return status;
}

int survey_expect_by_graph(Survey *survey, PartitionKey *block_key, PartitionKey *layer_key,
                           const void *context, Error *error)
{
    Blocks blocks = {.layer_key = layer_key, .context = context};
    Partition layers = {0};
    int status = partition_create(&blocks.blocks, survey->count, block_key, context, error);
    if (status == 0)
        status = partition_create(&layers, blocks.blocks.count, layer_of_block, &blocks, error);
    for (size_t i = 0; i < layers.count && status == 0; i++)
        status = expect_layer(survey, &blocks.blocks, partition_group(&layers, i), error);
    partition_free(&blocks.blocks);
    partition_free(&layers);
    return status;
}
