#include "analysis/check/culprit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

typedef struct {
    Culprits *culprits;
    const Cluster *cluster;
    Culprit **of_endpoint; /* the culprit that is just this endpoint, or its NIC */
    Culprit **of_node;
} Merger;

Culprit *culprits_add(Culprits *culprits, const Suspect *suspect, Error *error)
{
    size_t own = suspect->own.count;
    uint32_t *members = memory_array(own + suspect->other.count, sizeof *members, error);
    Culprit *culprit = members ? APPEND(culprits->items, culprits->count, error) : NULL;
    if (!culprit) {
        free(members);
        return NULL;
    }
    for (size_t i = 0; i < own + suspect->other.count; i++)
        members[i] = i < own ? suspect->own.members[i] : suspect->other.members[i - own];
    culprit->members = members;
    culprit->suspect = *suspect;
    culprit->suspect.own.members = members;
    culprit->suspect.other.members = members + own;
    return culprit;
}

void culprits_free(Culprits *culprits)
{
    for (size_t i = 0; i < culprits->count; i++)
        free(culprits->items[i].members);
    free(culprits->items);
    *culprits = (Culprits){0};
}

static void absorb(Culprit *keeper, Culprit *other)
{
    other->absorbed = true;
    keeper->zones |= other->severity == keeper->severity ? other->zones : 0;
    if (other->metric && other->metric != keeper->metric &&
        !strstr(keeper->also, other->metric->name))
        text_append(keeper->also, sizeof keeper->also, "%s%s", keeper->also[0] ? ", " : "",
                    other->metric->name);
}

/* Of two culprits that are the same part, the earlier stays, unless it is only a note. */
static void claim(Culprit **holder, Culprit *culprit)
{
    if (*holder && (*holder)->severity <= culprit->severity) {
        absorb(*holder, culprit);
        return;
    }
    if (*holder)
        absorb(culprit, *holder);
    *holder = culprit;
}

static int widen(Culprit *culprit, Unit unit, Group endpoints, Error *error)
{
    uint32_t *members = memory_copy(endpoints.members, endpoints.count, sizeof *members, error);
    if (!members)
        return -1;
    free(culprit->members);
    culprit->members = members;
    culprit->suspect = (Suspect){unit, culprit->suspect.way, {members, endpoints.count}, {0}};
    return 0;
}

static bool has_failed(const Culprit *culprit)
{
    return culprit && culprit->symptom >= SYMPTOM_FAILED;
}

static bool is_network_only(const Culprit *culprit)
{
    return culprit && culprit->suspect.unit == UNIT_ENDPOINT && culprit->zones == ZONE_NETWORK &&
           culprit->tally.typical.path != PATH_NVLINK_CLIQUE;
}

/* Without a record of the NICs, neighbours that lose just the same are taken to share one. */
static bool share_a_nic(const Merger *merger, uint32_t a, uint32_t b)
{
    const Culprit *first = merger->of_endpoint[a];
    const Culprit *second = merger->of_endpoint[b];
    const Endpoint *endpoints = merger->cluster->matrix->endpoints;
    if (!is_network_only(second) || first->symptom != second->symptom ||
        first->severity != second->severity)
        return false;
    if (endpoints[a].nic[0] || endpoints[b].nic[0])
        return strcmp(endpoints[a].nic, endpoints[b].nic) == 0;
    double doubt = first->noise * sqrt(3 / (double)first->tally.bad);
    return first->metric == second->metric && first->suspect.way == second->suspect.way &&
           fabs(first->tally.loss - second->tally.loss) < fmax(0.01, 4 * doubt);
}

static int join_nics(const Merger *merger, Group node, uint32_t *sharing, Error *error)
{
    const Endpoint *endpoints = merger->cluster->matrix->endpoints;
    for (size_t i = 0; i < node.count; i++) {
        Culprit *first = merger->of_endpoint[node.members[i]];
        if (!is_network_only(first))
            continue;
        bool recorded = endpoints[node.members[i]].nic[0];
        size_t count = 0;
        sharing[count++] = node.members[i];
        for (size_t k = i + 1; k < node.count && (recorded || k == i + count); k++)
            if (share_a_nic(merger, node.members[i], node.members[k]))
                sharing[count++] = node.members[k];
        while (!recorded && (i % count != 0 || node.count % count != 0))
            count--;
        for (size_t k = 1; k < count; k++) {
            absorb(first, merger->of_endpoint[sharing[k]]);
            merger->of_endpoint[sharing[k]] = first;
        }
        if (widen(first, count == node.count ? UNIT_NODE : UNIT_NIC, (Group){sharing, count},
                  error) < 0)
            return -1;
    }
    return 0;
}

/* A node most of whose endpoints failed has failed, and a node explains its endpoints' trouble of
 * the same kind, unless they were singled out by the same figures. */
static int merge_node(const Merger *merger, uint32_t id, uint32_t *scratch, Error *error)
{
    Group node = node_group(merger->cluster, id);
    Culprit *failed = NULL;
    size_t failures = 0;
    size_t slow_to_host = 0;
    for (size_t i = node.count; i-- > 0;) {
        Culprit *part = merger->of_endpoint[node.members[i]];
        failed = has_failed(part) ? part : failed;
        failures += has_failed(part);
        slow_to_host += part && part->zones == ZONE_SINGLE && part->severity == SEVERITY_FAULT;
    }
    Culprit *common = failures > 1 && 2 * failures > node.count ? failed : NULL;
    if (!common && slow_to_host == node.count && node.count > 1)
        common = merger->of_endpoint[node.members[0]];
    if (common) {
        if (widen(common, UNIT_NODE, node, error) < 0)
            return -1;
        claim(&merger->of_node[id], common);
    }
    if (join_nics(merger, node, scratch, error) < 0)
        return -1;
    for (size_t i = 0; i < node.count; i++) {
        Culprit *part = merger->of_endpoint[node.members[i]];
        Culprit *whole = merger->of_node[id];
        if (!part || part == whole || part == common || part->absorbed)
            continue;
        if (part->suspect.unit == UNIT_NODE)
            claim(&merger->of_node[id], part);
        else if (whole && whole->severity <= part->severity &&
                 (has_failed(part) ? has_failed(whole)
                                   : (part->zones & ~whole->zones) == 0 &&
                                         (part->metric != whole->metric || whole == common)))
            absorb(whole, part);
    }
    return 0;
}

static bool lose_alike(const Culprit *part, const Culprit *link)
{
    return part->symptom == link->symptom &&
           fabs(part->tally.loss - link->tally.loss) < fmax(0.05, 3 * link->noise);
}

/* A part that has too few cells in a zone to be named there still explains a like loss. */
static Culprit *explanation_of(const Merger *merger, const Culprit *pair, uint32_t endpoint)
{
    Culprit *parts[] = {merger->of_node[merger->cluster->node_of[endpoint]],
                        pair->suspect.unit == UNIT_LINK ? merger->of_endpoint[endpoint] : NULL};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i] && !parts[i]->absorbed && parts[i]->severity <= pair->severity &&
            has_failed(parts[i]) >= has_failed(pair) &&
            (parts[i]->zones & pair->zones || parts[i]->zones & ZONE_SINGLE ||
             lose_alike(parts[i], pair)))
            return parts[i];
    return NULL;
}

/* A GPU that loses as much on a link within its node as on the network is no slow NIC. */
static void charge_link_to_gpu(const Merger *merger, const Culprit *link)
{
    for (size_t end = 0; end < 2; end++) {
        Culprit *gpu = merger->of_endpoint[link->members[end]];
        if (is_network_only(gpu) && lose_alike(gpu, link))
            gpu->zones |= ZONE_NODE;
    }
}

static int merge(const Merger *merger, uint32_t *scratch, Error *error)
{
    const Cluster *cluster = merger->cluster;
    Culprit *end = merger->culprits->items + merger->culprits->count;
    for (Culprit *culprit = merger->culprits->items; culprit < end; culprit++) {
        uint32_t first = culprit->members[0];
        if (culprit->suspect.unit == UNIT_ENDPOINT)
            claim(&merger->of_endpoint[first], culprit);
        else if (culprit->suspect.unit == UNIT_NODE)
            claim(&merger->of_node[cluster->node_of[first]], culprit);
    }
    for (const Culprit *culprit = merger->culprits->items; culprit < end; culprit++)
        if (culprit->suspect.unit == UNIT_LINK && culprit->zones == ZONE_NODE)
            charge_link_to_gpu(merger, culprit);
    for (uint32_t node = 0; node < cluster->matrix->node_count; node++)
        if (merge_node(merger, node, scratch, error) < 0)
            return -1;
    Culprit *scatters[SYMPTOM_LOST] = {0};
    for (Culprit *culprit = merger->culprits->items; culprit < end; culprit++) {
        const Suspect *suspect = &culprit->suspect;
        if (suspect->unit == UNIT_SCATTER)
            claim(&scatters[culprit->symptom], culprit);
        if (suspect->other.count == 0)
            continue;
        culprit->absorbed = explanation_of(merger, culprit, suspect->own.members[0]) ||
                            explanation_of(merger, culprit, suspect->other.members[0]);
    }
    return 0;
}

int culprits_merge(Culprits *culprits, const Cluster *cluster, Error *error)
{
    if (culprits->count == 0)
        return 0;
    const Matrix *matrix = cluster->matrix;
    Merger merger = {culprits, cluster,
                     memory_array(matrix->endpoint_count, sizeof(Culprit *), error),
                     memory_array(matrix->node_count, sizeof(Culprit *), error)};
    uint32_t *scratch = memory_array(matrix->endpoint_count, sizeof *scratch, error);
    int status =
        merger.of_endpoint && merger.of_node && scratch ? merge(&merger, scratch, error) : -1;
    free((void *)merger.of_endpoint);
    free((void *)merger.of_node);
    free(scratch);
    return status;
}
