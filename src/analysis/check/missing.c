/* Nodes that have fewer GPUs than those with the same model. */
#include <stdlib.h>

#include "analysis/check/culprit.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "model/statistics.h"

static uint64_t model_key(const void *context, size_t node)
{
    const Matrix *matrix = context;
    uint64_t hash = 0;
    for (const char *letter = matrix->endpoints[matrix->nodes[node].endpoints[0]].model; *letter;
         letter++)
        hash = random_mix(hash + (unsigned char)*letter);
    return hash;
}

/* An inventory also lists the GPUs that the job was not given. Without one, the endpoints count. */
static size_t gpus_of(const Cluster *cluster, uint32_t id)
{
    const Node *node = &cluster->matrix->nodes[id];
    const Inventory *inventory = result_inventory(cluster->result, node->name);
    if (cluster->matrix->endpoints[node->endpoints[0]].kind == ENDPOINT_HOST)
        return 0;
    return inventory && inventory->gpu_count ? inventory->gpu_count : node->endpoint_count;
}

static int add_missing(const Cluster *cluster, uint32_t id, size_t usual, Culprits *culprits,
                       Findings *findings, Error *error)
{
    const char *name = cluster->matrix->nodes[id].name;
    Finding *finding = findings_add(findings, SEVERITY_FAULT, SCOPE_GPU, "missing-gpu", error);
    if (!finding || finding_add_node(finding, name, error) < 0)
        return -1;
    finding->measured = (double)gpus_of(cluster, id);
    finding->expected = (double)usual;
    text_format(finding->summary, sizeof finding->summary,
                "%s: has %zu GPUs where its like has %zu", name, gpus_of(cluster, id), usual);
    TEXT_COPY(finding->evidence, "most nodes with the same model of GPU have that many");
    TEXT_COPY(finding->advice,
              "Look for a GPU that fell off the bus (lspci, Xid 79), then power-cycle the node.");
    /* The GPUs after the gap may be renumbered, so its slots are no longer its siblings'. */
    Culprit *culprit = culprits_add(
        culprits, &(Suspect){UNIT_GROUP, WAY_BOTH, node_group(cluster, id), {0}}, error);
    if (!culprit)
        return -1;
    culprit->zones = ZONE_NETWORK;
    culprit->absorbed = true;
    return 0;
}

/* Nodes are built with 2, 4, 6 or 8 GPUs, so a smaller count that is odd, or rare and close to the
 * usual one, is no other type. */
static int check_family(const Cluster *cluster, Group family, double *counts, Culprits *culprits,
                        Findings *findings, Error *error)
{
    for (size_t i = 0; i < family.count; i++)
        counts[i] = (double)gpus_of(cluster, family.members[i]);
    size_t usual = (size_t)statistics_quantile(counts, family.count, family.count == 2 ? 1 : 0.6);
    size_t full = 0;
    for (size_t i = 0; i < family.count; i++)
        full += counts[i] == (double)usual;
    for (size_t i = 0; i < family.count && 2 * full >= family.count && usual % 2 == 0; i++) {
        size_t own = gpus_of(cluster, family.members[i]);
        bool rare = family.count - full == 1 && full > 1;
        if (own < usual && 2 * own > usual && (own % 2 == 1 || rare) &&
            add_missing(cluster, family.members[i], usual, culprits, findings, error) < 0)
            return -1;
    }
    return 0;
}

int blame_missing_gpus(const Cluster *cluster, Culprits *culprits, Findings *findings, Error *error)
{
    const Matrix *matrix = cluster->matrix;
    Partition families = {0};
    double *counts = memory_array(matrix->node_count, sizeof *counts, error);
    int status =
        counts ? partition_create(&families, matrix->node_count, model_key, matrix, error) : -1;
    for (size_t i = 0; i < families.count && status == 0; i++)
        status =
            check_family(cluster, partition_group(&families, i), counts, culprits, findings, error);
    partition_free(&families);
    free(counts);
    return status;
}
