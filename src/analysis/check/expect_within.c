/* What the cells within a node should read. */
#include <math.h>
#include <stdlib.h>

#include "analysis/check/survey.h"
#include "base/memory.h"

enum { FEW_SIBLINGS = 4 };

static uint64_t pair_key(const void *context, size_t position)
{
    const Sample *sample = &((const Survey *)context)->samples[position];
    return sample_class(sample) << 32 | unordered_key(sample->from, sample->to);
}

static uint64_t node_key(const void *context, size_t position)
{
    const Survey *survey = context;
    const Sample *sample = &survey->samples[position];
    return sample_class(sample) << 32 | survey->cluster->node_of[sample->from];
}

int survey_expect_by_symmetry(Survey *survey, Error *error)
{
    for (size_t i = 0; i < survey->count; i++)
        survey->samples[i].expected = 0;
    return survey_expect_by_graph(survey, pair_key, node_key, survey, error);
}

/* Leaves the path out, because damage changes it: a pair without its bridge is a PCIe pair. */
static uint64_t slots_key(const void *context, size_t position)
{
    const Survey *survey = context;
    const Cluster *cluster = survey->cluster;
    const Sample *sample = &survey->samples[position];
    return (uint64_t)sample->transport << 48 |
           (uint64_t)cluster->type_of[cluster->node_of[sample->from]] << 32 |
           (uint64_t)cluster->slot_of[sample->from] << 16 | cluster->slot_of[sample->to];
}

static double level_of(const Survey *survey, Group siblings, bool measured, double quantile)
{
    for (size_t i = 0; i < siblings.count; i++) {
        const Sample *sample = &survey->samples[siblings.members[i]];
        survey->scratch[i] = measured ? sample->score : sample->expected;
    }
    return survey_level(survey, survey->scratch, siblings.count, quantile);
}

/* Counts for each endpoint its cells that are well below a sibling's. */
static void count_dents(const Survey *survey, Group siblings, uint32_t *dents)
{
    double best = level_of(survey, siblings, true, 1);
    for (size_t i = 0; i < siblings.count; i++) {
        const Sample *sample = &survey->samples[siblings.members[i]];
        bool dented = best - sample->score > fmax(0.07, 4 * survey->noise);
        dents[sample->from] += dented;
        dents[sample->to] += dented;
    }
}

/* The nodes' own designs are the more precise, since each rests on many cells. But what all nodes
 * read in the same slots is right, however it breaks their symmetry. */
static void agree(Survey *survey, Group siblings, const uint32_t *dents)
{
    double design = level_of(survey, siblings, false, 0.5);
    double usual = level_of(survey, siblings, true, 0.5);
    double margin = fmax(0.02, 4.5 * survey->noise / sqrt((double)siblings.count));
    bool convincing =
        usual - design > margin || design - level_of(survey, siblings, true, 0.85) > margin;
    /* On a few nodes, different faults may meet in one cell. */
    bool damaged = false;
    for (size_t i = 0; i < siblings.count && siblings.count < FEW_SIBLINGS; i++) {
        const Sample *sample = &survey->samples[siblings.members[i]];
        damaged |= dents[sample->from] > 1 || dents[sample->to] > 1;
        convincing &= !damaged && fabs(sample->score - usual) < fmax(0.02, 2 * survey->noise);
    }
    /* Of two designs the better holds only if a cell bears it out. */
    if (siblings.count == 2 && !damaged && design - usual > fmax(0.05, 4 * survey->noise))
        design = level_of(survey, siblings, false, 0);
    for (size_t i = 0; i < siblings.count; i++)
        survey->samples[siblings.members[i]].expected = (float)(convincing ? usual : design);
}

int survey_expect_by_siblings(Survey *survey, Error *error)
{
    Partition slots = {0};
    uint32_t *dents = memory_array(survey->cluster->matrix->endpoint_count, sizeof *dents, error);
    int status = dents ? partition_create(&slots, survey->count, slots_key, survey, error) : -1;
    for (size_t i = 0; i < slots.count; i++)
        if (partition_group(&slots, i).count < FEW_SIBLINGS)
            count_dents(survey, partition_group(&slots, i), dents);
    for (size_t i = 0; i < slots.count; i++)
        if (partition_group(&slots, i).count > 1)
            agree(survey, partition_group(&slots, i), dents);
    partition_free(&slots);
    free(dents);
    return status;
}
