/* Explains cells that have no value, and parts that the sweep gave up on. */
#include <math.h>
#include <stdlib.h>

#include "analysis/check/search.h"
#include "base/memory.h"
#include "base/text.h"

/* A lost node without an endpoint has no cells to explain, and is a finding at once. */
static int describe_absent(const Loss *loss, Findings *findings, Error *error)
{
    bool whole = loss->index == UNKNOWN;
    Finding *finding = findings_add(findings, SEVERITY_FAULT, whole ? SCOPE_NODE : SCOPE_GPU,
                                    whole ? "lost-node" : "lost-gpu", error);
    if (!finding || finding_add_node(finding, loss->node, error) < 0)
        return -1;
    TEXT_COPY(finding->summary, loss->node);
    if (!whole)
        text_append(finding->summary, sizeof finding->summary, " GPU %d", loss->index);
    text_append(finding->summary, sizeof finding->summary, ": never measured%s%s",
                *loss->reason ? ": " : "", loss->reason);
    TEXT_COPY(finding->advice, "Read the node's kernel and Slurm logs.");
    return 0;
}

static int blame_losses(const Cluster *cluster, Culprits *culprits, Findings *findings,
                        Error *error)
{
    const Matrix *matrix = cluster->matrix;
    for (const Loss *loss = matrix->losses; loss < matrix->losses + matrix->loss_count; loss++) {
        bool whole = loss->index == UNKNOWN;
        int found = whole ? matrix_find_node(matrix, loss->node)
                          : matrix_find_endpoint(matrix, loss->node, loss->index);
        if (found < 0) {
            if (describe_absent(loss, findings, error) < 0)
                return -1;
            continue;
        }
        uint32_t id = (uint32_t)found;
        Suspect suspect = {whole ? UNIT_NODE : UNIT_ENDPOINT,
                           WAY_BOTH,
                           whole ? node_group(cluster, id) : (Group){&id, 1},
                           {0}};
        Culprit *culprit = culprits_add(culprits, &suspect, error);
        if (!culprit)
            return -1;
        culprit->symptom = SYMPTOM_LOST;
        culprit->zones = ZONE_NODE | ZONE_NETWORK;
        culprit->remark = loss->reason;
    }
    return 0;
}

static int rail_of(const Cluster *cluster, uint32_t endpoint, uint32_t run)
{
    int recorded = cluster->matrix->endpoints[endpoint].rail;
    return recorded != UNKNOWN ? recorded : (int)(cluster->slot_of[endpoint] / run);
}

/* True if, with `run` slots to a NIC, most cells work on a rail and nearly none across. */
static bool shows_separate_rails(Survey *survey, uint32_t run)
{
    for (uint32_t i = 0; i < survey->cluster->matrix->endpoint_count; i++)
        survey->rail_of[i] = rail_of(survey->cluster, i, run);
    size_t tried[2] = {0, 0};
    size_t failed[2] = {0, 0};
    for (const Sample *sample = survey->samples; sample < survey->samples + survey->count;
         sample++) {
        bool across = survey->rail_of[sample->from] != survey->rail_of[sample->to];
        tried[across]++;
        failed[across] += sample->status != CELL_OK && sample->status != CELL_CORRUPT;
    }
    return tried[1] > 0 && 10 * failed[1] >= 9 * tried[1] && 2 * failed[0] <= tried[0] &&
           tried[0] > 0;
}

/* Rails that are not joined are a design. Then a cell that works across them is the odd one. */
static int allow_for_rails(Survey *survey, bool *separate, Error *error)
{
    if (!(survey->rail_of =
              memory_array(survey->cluster->matrix->endpoint_count, sizeof(int), error)))
        return -1;
    uint32_t run = 1;
    while (run <= 4 && !shows_separate_rails(survey, run))
        run++;
    if (run > 4 && !shows_separate_rails(survey, 1))
        return 0;
    *separate = true;
    for (Sample *sample = survey->samples; sample < survey->samples + survey->count; sample++)
        if (survey->rail_of[sample->from] != survey->rail_of[sample->to])
            sample->residual = sample->status == CELL_OK ? 1 : NAN;
    return 0;
}

static int add_note(Findings *findings, const char *code, const char *summary, const char *advice,
                    Error *error)
{
    Finding *finding = findings_add(findings, SEVERITY_NOTE, SCOPE_GROUP, code, error);
    if (!finding)
        return -1;
    TEXT_COPY(finding->summary, summary);
    TEXT_COPY(finding->advice, advice);
    return 0;
}

int blame_failures(const Cluster *cluster, Culprits *culprits, Findings *findings, Error *error)
{
    const Matrix *matrix = cluster->matrix;
    bool separate = false;
    bool time_sliced = false;
    int status = blame_losses(cluster, culprits, findings, error);
    for (size_t i = 0; i < matrix->metric_count; i++) {
        const Metric *metric = matrix->metrics[i];
        for (size_t k = 0; k < metric->failures.count; k++)
            time_sliced |= metric->failures.items[k].value == CELL_TIME_SLICED;
        if (metric->shape != SHAPE_PAIR || metric->failures.count == 0)
            continue;
        for (Zone zone = ZONE_NODE; zone <= ZONE_NETWORK && status == 0; zone++) {
            Survey survey;
            if (survey_create_of_failures(&survey, cluster, metric, zone, error) < 0 ||
                (zone == ZONE_NETWORK && allow_for_rails(&survey, &separate, error) < 0) ||
                search_run(&survey, true, false, culprits, error) < 0)
                status = -1;
            survey_free(&survey);
        }
    }
    if (status == 0 && separate)
        status = add_note(findings, "separate-rails",
                          "the rails are not joined: only GPUs on the same rail reach each other",
                          "Sweep with --same-rail.", error);
    if (status == 0 && time_sliced)
        status = add_note(findings, "time-sliced",
                          "ranks took turns on one card, so some cells have no value",
                          "Give each rank a GPU of its own, or start MPS.", error);
    return status;
}
