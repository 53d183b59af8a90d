/* What the cells within a node should read. */
#include <math.h>

#include "analysis/check/survey.h"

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

/* The nodes' own designs are the more precise, since each rests on many cells. But what most nodes
 * read in the same slots is right, however it breaks their symmetry. */
static void agree(Survey *survey, Group siblings)
{
    double *values = survey->scratch;
    for (size_t i = 0; i < siblings.count; i++)
        values[i] = survey->samples[siblings.members[i]].expected;
    double design = survey_level(survey, values, siblings.count, 0.5);
    for (size_t i = 0; i < siblings.count; i++)
        values[i] = survey->samples[siblings.members[i]].score;
    double usual = survey_level(survey, values, siblings.count, 0.5);
    double margin = fmax(0.02, 4.5 * survey->noise / sqrt((double)siblings.count));
    bool convincing = fabs(usual - design) > margin;
    /* Of a few nodes, most may be damaged in one cell, or one may be lucky: all must agree. */
    for (size_t i = 0; i < siblings.count && siblings.count < 4; i++)
        convincing &= fabs(survey->samples[siblings.members[i]].score - usual) <
                      fmax(0.02, 2 * survey->noise);
    for (size_t i = 0; i < siblings.count; i++)
        survey->samples[siblings.members[i]].expected = (float)(convincing ? usual : design);
}

int survey_expect_by_siblings(Survey *survey, Error *error)
{
    Partition slots;
    int status = partition_create(&slots, survey->count, slots_key, survey, error);
    for (size_t i = 0; i < slots.count; i++)
        if (partition_group(&slots, i).count > 1)
            agree(survey, partition_group(&slots, i));
    partition_free(&slots);
    return status;
}
