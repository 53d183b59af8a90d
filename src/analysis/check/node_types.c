/* Which nodes are built alike: by what is recorded about them, then by the design that their own
 * cells show. */
#include <math.h>
#include <stdlib.h>

#include "analysis/check/survey.h"
#include "base/memory.h"
#include "base/random.h"
#include "model/statistics.h"

enum {
    TYPE_LIMIT = 32,   /* for nodes that are recorded alike; any further node stands alone */
    DAMAGED_LIMIT = 3, /* more nodes that are slow in the same way are a type of their own */
};
/* Healthy designs agree this closely. */
static const double same_level = 0.06;
/* One generation of NVLink to the next is more than this; damage to a whole node may be less. */
static const double generation_gap = 0.33;

/* How one node's design compares with another's. */
typedef struct {
    double gap;      /* the usual difference; negative if it is the slower */
    double agreeing; /* the share of its cells that differ by just that */
    bool dented;     /* many of its cells read the other's design, and none reads more */
    bool one_link;   /* all of its cells but one do */
    bool uneven;     /* some of its GPUs differ and some don't, as no other design would */
    bool outruns;    /* it has a link that is much faster than that */
} Likeness;

static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = random_mix(hash + (unsigned char)*text);
    return random_mix(hash + 1);
}

/* One slow NIC is damage; several that are all slower are another kind of node. */
static uint64_t hash_nics(const Inventory *inventory)
{
    double fastest = 0;
    size_t users = 0;
    for (size_t i = 0; i < inventory->gpu_count; i++) {
        int nic = inventory->gpus[i].nic;
        if (nic < 0 || (size_t)nic >= inventory->nic_count)
            continue;
        users += i == 0 || nic != inventory->gpus[i - 1].nic;
        fastest = fmax(fastest, fmin(inventory->nics[nic].rate_gbit, 1e6));
    }
    return users > 1 ? (uint64_t)fastest : 0;
}

static uint64_t record_key(const void *context, size_t position)
{
    const Cluster *cluster = context;
    const Node *node = &cluster->matrix->nodes[position];
    uint64_t hash = 0;
    for (size_t i = 0; i < node->endpoint_count; i++) {
        const Endpoint *endpoint = &cluster->matrix->endpoints[node->endpoints[i]];
        uint64_t slot = node->endpoint_count > 1 ? (uint64_t)endpoint->index : 0;
        hash = hash_text(hash + 2 * slot + endpoint->kind, endpoint->model);
    }
    const Inventory *inventory = result_inventory(cluster->result, node->name);
    if (!inventory)
        return hash;
    return hash_text(hash + hash_nics(inventory),
                     inventory->package_count ? inventory->packages[0].model : "");
}

static Likeness compare_designs(const Survey *survey, const Node *node, const Node *other)
{
    size_t count = 0;
    size_t equal = 0;
    size_t faster = 0;
    uint64_t differing = 0; /* GPUs, as bits */
    double margin = fmax(same_level, 3 * survey->noise);
    for (size_t a = 0; a < node->endpoint_count && count < survey->count; a++)
        for (size_t b = a + 1; b < node->endpoint_count; b++) {
            const Sample *own = survey_find(survey, node->endpoints[a], node->endpoints[b]);
            const Sample *theirs = survey_find(survey, other->endpoints[a], other->endpoints[b]);
            if (!own || !theirs)
                continue;
            survey->scratch[count++] = own->expected - theirs->expected;
            equal += fabsf(own->score - theirs->expected) <= margin;
            faster += own->score - theirs->expected > 1.5 * margin;
            if (fabsf(own->expected - theirs->expected) > margin)
                differing |= UINT64_C(1) << a % 64 | UINT64_C(1) << b % 64;
        }
    Likeness likeness = {count ? statistics_median(survey->scratch, count) : 0,
                         !count,
                         3 * equal >= count && !faster,
                         count >= 6 && equal + 1 == count,
                         (size_t)__builtin_popcountll(differing) < node->endpoint_count,
                         false};
    for (size_t i = 0; i < count; i++) {
        likeness.agreeing += (fabs(survey->scratch[i] - likeness.gap) <= margin) / (double)count;
        likeness.outruns |=
            survey->scratch[i] > fmax(likeness.gap + 2 * generation_gap, 2 * margin);
    }
    return likeness;
}

/* A few nodes that look like a damaged form of a more common type are taken for just that. */
static bool is_damaged_form(const Survey *survey, uint32_t odd, uint32_t common)
{
    const Cluster *cluster = survey->cluster;
    const Node *nodes = cluster->matrix->nodes;
    uint32_t few = cluster->type_sizes[odd];
    uint32_t many = cluster->type_sizes[common];
    Likeness likeness = compare_designs(survey, &nodes[odd], &nodes[common]);
    bool same_model = cluster->matrix->endpoints[nodes[odd].endpoints[0]].model[0];
    bool same_shape = likeness.agreeing >= 0.95 || (few == 1 && likeness.agreeing >= 0.7);
    if (likeness.dented &&
        (few == 1 ? many > 1 || likeness.one_link : likeness.uneven && many >= 2 * few))
        return true;
    if (few > many || likeness.gap > same_level || (few == many && few > 1))
        return false;
    if (few == many) /* nothing tells which of two unlike nodes is the rule */
        return !likeness.outruns && (same_model || (same_shape && likeness.gap > -generation_gap));
    if (same_model && (few == 1 || same_shape))
        return true;
    return same_shape && !likeness.outruns &&
           (few == 1 || (few <= DAMAGED_LIMIT && likeness.gap > -generation_gap));
}

static void split_by_design(Cluster *cluster, const Survey *survey, Group alike)
{
    const Node *nodes = cluster->matrix->nodes;
    uint32_t types[TYPE_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < alike.count; i++) {
        uint32_t node = alike.members[i];
        size_t type = 0;
        for (; type < count; type++) {
            Likeness likeness = compare_designs(survey, &nodes[node], &nodes[types[type]]);
            if (fabs(likeness.gap) <= same_level && likeness.agreeing > 0.95)
                break;
        }
        cluster->type_of[node] = type < count ? types[type] : node;
        cluster->type_sizes[cluster->type_of[node]]++;
        if (type == count && count < TYPE_LIMIT)
            types[count++] = node;
    }
    for (size_t odd = 0; odd < count; odd++) {
        uint32_t from = types[odd];
        uint32_t best = from;
        for (size_t common = 0; common < count; common++) {
            uint32_t to = types[common];
            if (to != from &&
                (best == from || cluster->type_sizes[to] > cluster->type_sizes[best]) &&
                is_damaged_form(survey, from, to))
                best = to;
        }
        for (size_t i = 0; i < alike.count && best != from; i++)
            if (cluster->type_of[alike.members[i]] == from) {
                cluster->type_of[alike.members[i]] = best;
                cluster->type_sizes[best]++;
                cluster->type_sizes[from]--;
            }
    }
}

int cluster_find_types(Cluster *cluster, Error *error)
{
    const Metric *metric = cluster_main_metric(cluster);
    Survey survey = {.cluster = cluster};
    Partition alike;
    int status = partition_create(&alike, cluster->matrix->node_count, record_key, cluster, error);
    /* Host memory is timed by the CPU, and shows its load rather than a design. */
    if (status == 0 && metric && cluster->matrix->endpoints[0].kind == ENDPOINT_GPU &&
        (survey_create(&survey, cluster, metric, ZONE_NODE, error) < 0 ||
         survey_expect_by_symmetry(&survey, error) < 0))
        status = -1;
    for (size_t i = 0; i < alike.count && status == 0; i++)
        split_by_design(cluster, &survey, partition_group(&alike, i));
    survey_free(&survey);
    partition_free(&alike);
    return status;
}
