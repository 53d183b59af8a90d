/* What the cells between nodes should read: the level of the two nodes' distance, on one rail or
 * across, and whatever the two slots gain or lose on every node of their types. */
#include <math.h>
#include <stdlib.h>

#include "analysis/check/survey.h"
#include "base/memory.h"
#include "model/statistics.h"

enum { PROBE_CELLS = 32768, SLOT_CELLS = 128, RAIL_SIZE_LIMIT = 8 };

/* A guess at which slots share a rail: runs of `size` slots or, if not `in_runs`, every size-th.
 * A size of 1 goes by the record. */
typedef struct {
    uint32_t size;
    bool in_runs;
} Wiring;

typedef struct {
    Survey *survey;
    Wiring wiring;
    const int *recorded;    /* by endpoint: its rail or, where none is recorded, its slot */
    const uint32_t *probes; /* positions of the samples that a wiring is tried on */
} Fabric;

static uint32_t rail_of(const Fabric *fabric, uint32_t endpoint)
{
    uint32_t slot = fabric->survey->cluster->slot_of[endpoint];
    if (fabric->wiring.size == 1)
        return (uint32_t)fabric->recorded[endpoint];
    return fabric->wiring.in_runs ? slot / fabric->wiring.size : slot % fabric->wiring.size;
}

static uint64_t kind_of(const Fabric *fabric, const Sample *sample)
{
    return sample_class(sample) << 1 |
           (rail_of(fabric, sample->from) == rail_of(fabric, sample->to));
}

static uint64_t block_key(const void *context, size_t position)
{
    const Fabric *fabric = context;
    const Sample *sample = &fabric->survey->samples[position];
    const uint32_t *node_of = fabric->survey->cluster->node_of;
    return kind_of(fabric, sample) << 32 |
           unordered_key(node_of[sample->from], node_of[sample->to]);
}

static uint32_t type_of(const Cluster *cluster, uint32_t endpoint)
{
    return cluster->type_of[cluster->node_of[endpoint]];
}

static uint64_t layer_key(const void *context, size_t position)
{
    const Fabric *fabric = context;
    const Cluster *cluster = fabric->survey->cluster;
    const Sample *sample = &fabric->survey->samples[position];
    return kind_of(fabric, sample) << 32 |
           unordered_key(type_of(cluster, sample->from), type_of(cluster, sample->to));
}

static uint64_t probe_key(const void *context, size_t position)
{
    return block_key(context, ((const Fabric *)context)->probes[position]);
}

/* How badly a wiring's blocks hold together, with a price on each block. */
static int misfit(const Fabric *fabric, size_t probe_count, double *total, Error *error)
{
    const Survey *survey = fabric->survey;
    Partition blocks;
    int status = partition_create(&blocks, probe_count, probe_key, fabric, error);
    double scale = fmax(survey->noise, 0.005);
    *total = 3 * (double)blocks.count;
    for (size_t i = 0; i < blocks.count; i++) {
        Group block = partition_group(&blocks, i);
        for (size_t k = 0; k < block.count; k++)
            survey->scratch[k] = survey->samples[fabric->probes[block.members[k]]].score;
        double median = statistics_median(survey->scratch, block.count);
        for (size_t k = 0; k < block.count; k++) {
            double deviations = (survey->scratch[k] - median) / scale;
            *total += deviations * deviations < 9 ? deviations * deviations : 9;
        }
    }
    partition_free(&blocks);
    return status;
}

/* Tries each way to share NICs, up to one rail for all, on the cells of the first few nodes. */
static int find_wiring(Fabric *fabric, Error *error)
{
    const Survey *survey = fabric->survey;
    const Cluster *cluster = survey->cluster;
    uint32_t *probes = memory_array(survey->count, sizeof *probes, error);
    if (!probes)
        return -1;
    size_t nodes = 1 + cluster->matrix->node_count * PROBE_CELLS / (2 * survey->count + 1);
    size_t count = 0;
    uint32_t slots = 0;
    for (uint32_t i = 0; i < survey->count; i++) {
        const Sample *sample = &survey->samples[i];
        if (cluster->node_of[sample->from] < nodes || cluster->node_of[sample->to] < nodes) {
            probes[count++] = i;
            slots =
                cluster->slot_of[sample->from] < slots ? slots : cluster->slot_of[sample->from] + 1;
        }
    }
    Fabric trial = {fabric->survey, fabric->wiring, fabric->recorded, probes};
    double least = 0;
    int status = misfit(&trial, count, &least, error);
    least -= 20;
    for (uint32_t size = 2; size <= slots && size <= RAIL_SIZE_LIMIT; size++)
        for (int in_runs = 1; in_runs >= 0 && slots % size == 0 && status == 0; in_runs--) {
            double total = 0;
            trial.wiring = (Wiring){size, in_runs};
            status = misfit(&trial, count, &total, error);
            fabric->wiring = total < least ? trial.wiring : fabric->wiring;
            least = fmin(least, total);
        }
    free(probes);
    return status;
}

static uint64_t slots_key(const void *context, size_t position)
{
    const Survey *survey = context;
    const Cluster *cluster = survey->cluster;
    const Sample *sample = &survey->samples[position];
    return (uint64_t)type_of(cluster, sample->from) << 48 |
           (uint64_t)type_of(cluster, sample->to) << 32 |
           (uint64_t)cluster->slot_of[sample->from] << 16 | cluster->slot_of[sample->to];
}

/* What two slots read below their blocks on nearly all pairs of nodes, if that is more than noise.
 * It takes more than one pair of GPUs to show a rule. */
static float slot_offset(const Survey *survey, Group slots)
{
    const Sample *first = &survey->samples[slots.members[0]];
    const Sample *last = &survey->samples[slots.members[slots.count - 1]];
    if (slots.count == 1 ||
        (slots.count == 2 && first->from == last->to && first->to == last->from))
        return NAN;
    size_t count = slots.count < SLOT_CELLS ? slots.count : SLOT_CELLS;
    for (size_t i = 0; i < count; i++)
        survey->scratch[i] = survey->samples[slots.members[i * slots.count / count]].residual;
    if (count == 2 && fabs(survey->scratch[0] - survey->scratch[1]) > fmax(0.03, 5 * survey->noise))
        return NAN;
    double offset = survey_level(survey, survey->scratch, count, 0.9);
    return offset < -fmax(0.02, 5 * survey->noise / sqrt((double)count)) ? (float)offset : 0;
}

/* A pair of slots that shows no rule of its own follows its neighbour in the row. */
static void fill_missing_offsets(Survey *survey)
{
    Sample *samples = survey->samples;
    const uint32_t *slot_of = survey->cluster->slot_of;
    for (size_t i = 0; i < survey->count; i++) {
        if (!isnan(samples[i].expected))
            continue;
        size_t neighbour = slot_of[samples[i].to] % 2 ? i - 1 : i + 1;
        bool usable = neighbour < survey->count && samples[neighbour].from == samples[i].from &&
                      !isnan(samples[neighbour].expected);
        samples[i].expected = usable ? samples[neighbour].expected : 0;
    }
}

static int find_slot_offsets(const Fabric *fabric, Error *error)
{
    Survey *survey = fabric->survey;
    Partition groups;
    int status = partition_create(&groups, survey->count, block_key, fabric, error);
    for (size_t i = 0; i < groups.count; i++) {
        Group block = partition_group(&groups, i);
        float level = (float)survey_block_level(survey, block);
        for (size_t k = 0; k < block.count; k++) {
            Sample *sample = &survey->samples[block.members[k]];
            sample->residual = sample->score - level;
        }
    }
    partition_free(&groups);
    if (status == 0)
        status = partition_create(&groups, survey->count, slots_key, survey, error);
    for (size_t i = 0; i < groups.count; i++) {
        Group slots = partition_group(&groups, i);
        float offset = slot_offset(survey, slots);
        for (size_t k = 0; k < slots.count && offset != 0; k++)
            survey->samples[slots.members[k]].expected = offset;
    }
    partition_free(&groups);
    fill_missing_offsets(survey);
    return status;
}

static uint64_t whole_layer_key(const void *context, size_t position)
{
    const Fabric *fabric = context;
    return kind_of(fabric, &fabric->survey->samples[position]);
}

/* By type: how far its nodes' best blocks lie below those of the best type, as with slower NICs. */
static int find_handicaps(const Fabric *fabric, double *handicaps, Error *error)
{
    const Survey *survey = fabric->survey;
    const Cluster *cluster = survey->cluster;
    size_t nodes = cluster->matrix->node_count;
    for (size_t type = 0; type < nodes; type++)
        handicaps[type] = NAN;
    Partition blocks;
    int status = partition_create(&blocks, survey->count, block_key, fabric, error);
    double best = NAN;
    for (size_t i = 0; i < blocks.count; i++) {
        Group block = partition_group(&blocks, i);
        const Sample *first = &survey->samples[block.members[0]];
        double level = survey_block_level(survey, block);
        for (int end = 0; end < 2; end++) {
            double *own = &handicaps[type_of(cluster, end ? first->to : first->from)];
            *own = fmax(*own, level);
        }
        best = fmax(best, level);
    }
    partition_free(&blocks);
    for (size_t type = 0; type < nodes; type++)
        handicaps[type] =
            best - handicaps[type] > fmax(0.04, 3 * survey->noise) ? best - handicaps[type] : 0;
    return status;
}

/* Types may differ in their NICs, so each pair of types has a design of its own. But a few nodes of
 * one type show too little of the switches that all share: a cell is sound by either view. */
static int expect_of_mixed_types(const Fabric *fabric, Error *error)
{
    Survey *survey = fabric->survey;
    const Cluster *cluster = survey->cluster;
    Survey whole = *survey;
    whole.samples = memory_copy(survey->samples, survey->count, sizeof(Sample), error);
    double *handicaps = memory_array(cluster->matrix->node_count, sizeof *handicaps, error);
    int status = whole.samples && handicaps ? find_handicaps(fabric, handicaps, error) : -1;
    for (size_t i = 0; i < whole.count && status == 0; i++)
        whole.samples[i].expected -= (float)fmax(handicaps[type_of(cluster, whole.samples[i].from)],
                                                 handicaps[type_of(cluster, whole.samples[i].to)]);
    if (status < 0 ||
        survey_expect_by_graph(&whole, block_key, whole_layer_key, fabric, error) < 0 ||
        survey_expect_by_graph(survey, block_key, layer_key, fabric, error) < 0)
        status = -1;
    bool same_nics = true;
    for (size_t type = 0; type < cluster->matrix->node_count && status == 0; type++)
        same_nics &= handicaps[type] == 0;
    for (size_t i = 0; i < whole.count && status == 0; i++) {
        Sample *sample = &survey->samples[i];
        uint32_t type = type_of(cluster, sample->from);
        /* The only two nodes of a type have no other pair to be judged by. */
        bool lone =
            same_nics && type == type_of(cluster, sample->to) && cluster->type_sizes[type] == 2;
        if (lone || sample->expected - whole.samples[i].expected > fmax(0.03, 2 * survey->noise))
            sample->expected = whole.samples[i].expected;
    }
    free(whole.samples);
    free(handicaps);
    return status;
}

int survey_expect_network(Survey *survey, Error *error)
{
    const Matrix *matrix = survey->cluster->matrix;
    for (size_t i = 0; i < survey->count; i++)
        survey->samples[i].expected = 0;
    free(survey->rail_of);
    if (!(survey->rail_of = memory_array(matrix->endpoint_count, sizeof(int), error)))
        return -1;
    for (size_t i = 0; i < matrix->endpoint_count; i++) {
        int recorded = matrix->endpoints[i].rail;
        survey->rail_of[i] = recorded != UNKNOWN ? recorded : (int)survey->cluster->slot_of[i];
    }
    Fabric fabric = {survey, {1, true}, survey->rail_of, NULL};
    /* The index of a node's only GPU tells nothing, nor does that of a rank in host memory. */
    bool has_slots =
        matrix->endpoint_count > matrix->node_count && matrix->endpoints[0].kind == ENDPOINT_GPU;
    if (has_slots && (find_wiring(&fabric, error) < 0 || find_slot_offsets(&fabric, error) < 0))
        return -1;
    if (!has_slots)
        fabric.wiring.size = UINT32_MAX;
    for (uint32_t i = 0; i < matrix->endpoint_count; i++)
        if (matrix->endpoints[i].rail == UNKNOWN)
            survey->rail_of[i] = (int)rail_of(&fabric, i);
    if (survey->cluster->type_sizes[survey->cluster->type_of[0]] < matrix->node_count)
        return expect_of_mixed_types(&fabric, error);
    return survey_expect_by_graph(survey, block_key, layer_key, &fabric, error);
}
