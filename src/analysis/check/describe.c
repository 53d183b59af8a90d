/* Puts culprits into words. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/check/culprit.h"
#include "base/hostlist.h"
#include "base/memory.h"
#include "base/text.h"

#define SAY(field, ...) text_append((field), sizeof(field), __VA_ARGS__)

enum { LISTED_LIMIT = 8, NAME_LIST_LIMIT = 160 };

static const char *const codes[][SCOPE_COUNT] = {
    [SYMPTOM_SLOW] = {"slow-gpu", "slow-nic", "slow-node", "slow-link", "slow-uplink"},
    [SYMPTOM_LATE] = {"late-gpu", "late-nic", "late-node", "late-link", "late-uplink"},
    [SYMPTOM_FAILED] = {"failed-gpu", "failed-nic", "failed-node", "failed-link", "failed-uplink"},
    [SYMPTOM_CORRUPT] = {"corrupt-gpu", "corrupt-nic", "corrupt-node", "corrupt-link",
                         "corrupt-uplink"},
    [SYMPTOM_LOST] = {"lost-gpu", NULL, "lost-node"},
};
static const char *const scatter_codes[] = {"slow-cells", "late-cells", "failed-cells",
                                            "corrupt-cells"};

/* By scope: within a node, then on the network. */
static const char *const advice_by_scope[SCOPE_COUNT][2] = {
    {"Look at the GPU's links under load (nvidia-smi nvlink -s, lspci -vv), then reset or reseat "
     "it.",
     "Look at the GPU's PCIe link under load (lspci -vv), then reset or reseat it."},
    {NULL, "Look at the port's rate and error counters (ibstat, perfquery), its PCIe link and its "
           "cable."},
    {"Check Fabric Manager, ACS and the IOMMU, and compare the node with a sibling (toposweep "
     "compare).",
     "Check the node's ports, cables and GPUDirect RDMA, and compare it with a sibling (toposweep "
     "compare)."},
    {"Measure the pair in depth (toposweep pair); reseat its bridge or look at its NVLinks.",
     "Measure the pair in depth (toposweep pair), and trace its route through the switches."},
    {"Look at the link above these GPUs' PCIe switch (lspci -vv).",
     "Look at the uplinks of the switch that these share."},
};

static Scope scope_of(const Culprit *culprit)
{
    static const Scope scopes[] = {
        [UNIT_NODE] = SCOPE_NODE, [UNIT_ENDPOINT] = SCOPE_GPU, [UNIT_NIC] = SCOPE_NIC,
        [UNIT_RAILS] = SCOPE_NIC, [UNIT_GROUP] = SCOPE_GROUP,  [UNIT_NODE_PAIR] = SCOPE_LINK,
        [UNIT_LINK] = SCOPE_LINK, [UNIT_SCATTER] = SCOPE_GROUP};
    return scopes[culprit->suspect.unit];
}

static int rising(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static int add_members(const Culprit *culprit, const Cluster *cluster, Finding *finding,
                       Error *error)
{
    size_t count = culprit->suspect.own.count + culprit->suspect.other.count;
    uint32_t *nodes = memory_array(count, sizeof *nodes, error);
    int status = nodes ? 0 : -1;
    for (size_t i = 0; i < count && status == 0; i++) {
        nodes[i] = cluster->node_of[culprit->members[i]];
        status = finding_add_endpoint(finding, culprit->members[i], error);
    }
    if (status == 0) {
        qsort(finding->endpoints, count, sizeof(uint32_t), rising);
        qsort(nodes, count, sizeof *nodes, rising);
    }
    for (size_t i = 0; i < count && status == 0; i++)
        status = finding_add_node(finding, cluster->matrix->nodes[nodes[i]].name, error);
    free(nodes);
    return status;
}

static const char *noun_of(const Endpoint *endpoint)
{
    return endpoint->kind == ENDPOINT_HOST ? "endpoint" : "GPU";
}

/* "GPU 3", "GPUs 2, 3" */
static void say_indexes(const Matrix *matrix, Group members, Finding *finding)
{
    SAY(finding->summary, "%s%s", noun_of(&matrix->endpoints[members.members[0]]),
        members.count > 1 ? "s" : "");
    for (size_t i = 0; i < members.count && i < LISTED_LIMIT; i++)
        SAY(finding->summary, "%s %d", i ? "," : "", matrix->endpoints[members.members[i]].index);
    SAY(finding->summary, "%s", members.count > LISTED_LIMIT ? ", ..." : "");
}

static int say_nodes(Finding *finding, Error *error)
{
    char *list = hostlist_format((const char *const *)finding->nodes, finding->node_count, error);
    if (!list)
        return -1;
    if (strlen(list) <= NAME_LIST_LIMIT)
        SAY(finding->summary, "%s", list);
    else
        SAY(finding->summary, "%s and %zu more nodes", finding->nodes[0], finding->node_count - 1);
    free(list);
    return 0;
}

static void say_pair(const Culprit *culprit, const Matrix *matrix, Finding *finding)
{
    const Suspect *suspect = &culprit->suspect;
    bool reversed = suspect->way == WAY_IN;
    uint32_t ends[2] = {(reversed ? suspect->other : suspect->own).members[0],
                        (reversed ? suspect->own : suspect->other).members[0]};
    for (size_t i = 0; i < 2; i++) {
        const Endpoint *end = &matrix->endpoints[ends[i]];
        SAY(finding->summary, "%s%s",
            i == 0                     ? ""
            : suspect->way == WAY_BOTH ? " and "
                                       : " to ",
            end->node);
        if (suspect->unit == UNIT_LINK && matrix->nodes[end->node_id].endpoint_count > 1)
            SAY(finding->summary, " %s %d", noun_of(end), end->index);
    }
    if (suspect->unit == UNIT_LINK && suspect->way != WAY_BOTH) {
        finding->from = (int)ends[0];
        finding->to = (int)ends[1];
    }
}

static int say_subject(const Culprit *culprit, const Matrix *matrix, Finding *finding, Error *error)
{
    Group own = culprit->suspect.own;
    const Endpoint *first = &matrix->endpoints[own.members[0]];
    Unit unit = culprit->suspect.unit;
    if (culprit->suspect.other.count > 0) {
        say_pair(culprit, matrix, finding);
        return 0;
    }
    if (say_nodes(finding, error) < 0)
        return -1;
    if (unit == UNIT_NIC) {
        TEXT_COPY(finding->device, first->nic);
        SAY(finding->summary, " NIC %s%sof ", first->nic, first->nic[0] ? " " : "");
    } else if (unit == UNIT_ENDPOINT) {
        TEXT_COPY(finding->device, first->pci);
    }
    if (unit != UNIT_NODE && finding->node_count == 1) {
        SAY(finding->summary, "%s", unit == UNIT_NIC ? "" : " ");
        say_indexes(matrix, own, finding);
    } else if (unit == UNIT_GROUP &&
               own.count < matrix->nodes[first->node_id].endpoint_count * finding->node_count) {
        SAY(finding->summary, " (the rail of %s %d)", noun_of(first), first->index);
    }
    return 0;
}

static void say_where(const Culprit *culprit, Finding *finding)
{
    static const char *const ways[] = {[WAY_OUT] = " when sending",
                                       [WAY_IN] = " when receiving",
                                       [WAY_BOTH] = " in both directions"};
    const Suspect *suspect = &culprit->suspect;
    if (culprit->metric->shape != SHAPE_PAIR) {
        SAY(finding->summary, " in %s", culprit->metric->name);
        return;
    }
    if (suspect->unit == UNIT_GROUP)
        SAY(finding->summary, " towards all others");
    else if (suspect->unit == UNIT_NODE && ~culprit->zones & (ZONE_NODE | ZONE_NETWORK))
        SAY(finding->summary, culprit->zones & ZONE_NODE ? " between its GPUs" : " on the network");
    if (3 * culprit->tally.bad < 2 * culprit->tally.cells)
        SAY(finding->summary, " on %zu of %zu paths", culprit->tally.bad, culprit->tally.cells);
    else if (suspect->way != WAY_BOTH ? suspect->other.count == 0
                                      : culprit->symptom != SYMPTOM_LATE && culprit->tally.bad > 1)
        SAY(finding->summary, "%s", ways[suspect->way]);
}

/* The tally is of the zone that was searched first. */
static const char *zone_words(const Culprit *culprit, const Cluster *cluster)
{
    const Sample *typical = &culprit->tally.typical;
    if (cluster->node_of[typical->from] != cluster->node_of[typical->to])
        return "between nodes";
    return culprit->zones & ZONE_NETWORK ? "within the node, and between nodes too"
                                         : "within the node";
}

static void say_figures(const Culprit *culprit, const Cluster *cluster, Finding *finding)
{
    const Metric *metric = culprit->metric;
    const Tally *tally = &culprit->tally;
    finding->expected = survey_value(metric, tally->typical.expected);
    finding->measured = survey_value(metric, tally->typical.expected - tally->loss);
    double percent = 100 * fabs(finding->measured / finding->expected - 1);
    if (culprit->suspect.unit == UNIT_SCATTER) {
        SAY(finding->summary, "%zu pairs with no part in common are %s", tally->bad,
            culprit->symptom == SYMPTOM_LATE ? "late" : "slow");
        SAY(finding->evidence, "one reads %.4g %s in %s where its like reads %.4g",
            finding->measured, metric->unit, metric->name, finding->expected);
        return;
    }
    if (culprit->suspect.unit == UNIT_RAILS)
        SAY(finding->summary, "their cables are on each other's rails, which costs %.0f%% in %s",
            percent, metric->name);
    else if (culprit->symptom == SYMPTOM_LATE)
        SAY(finding->summary, "latency %.0f%% above its like", percent);
    else
        SAY(finding->summary, "%.0f%% below its like", percent);
    if (culprit->suspect.unit != UNIT_RAILS)
        say_where(culprit, finding);
    SAY(finding->evidence, "%s reads %.4g %s where its like reads %.4g", metric->name,
        finding->measured, metric->unit, finding->expected);
    if (metric->shape == SHAPE_PAIR)
        SAY(finding->evidence, ", in %zu of %zu cells %s; noise is %.1f%%", tally->bad,
            tally->cells, zone_words(culprit, cluster), 100 * culprit->noise);
    if (tally->confirmed > 0)
        SAY(finding->evidence, "; %zu of %zu retested cells are no better alone", tally->confirmed,
            tally->retested);
}

static void say_failure(const Culprit *culprit, Finding *finding)
{
    static const char *const verbs[CELL_STATUS_COUNT] = {[CELL_TIMEOUT] = "time out",
                                                         [CELL_CORRUPT] = "corrupt data",
                                                         [CELL_ERROR] = "end in an error",
                                                         [CELL_UNREACHABLE] = "can't connect"};
    const Tally *tally = &culprit->tally;
    const char *verb = verbs[tally->typical.status];
    if (culprit->suspect.unit == UNIT_SCATTER) {
        SAY(finding->summary, "the transfers of %zu pairs %s", tally->bad, verb);
    } else if (culprit->suspect.unit == UNIT_RAILS) {
        SAY(finding->summary, "their cables seem to be on each other's rails: transfers %s", verb);
    } else {
        SAY(finding->summary, "transfers %s", verb);
        say_where(culprit, finding);
    }
    SAY(finding->evidence, "%zu of %zu cells of %s have no value; a typical status is %s",
        tally->bad, tally->cells, culprit->metric->name, cell_status_names[tally->typical.status]);
}

static const char *advice_for(const Culprit *culprit, Scope scope)
{
    if (culprit->suspect.unit == UNIT_RAILS)
        return "Swap the two cables back.";
    if (culprit->symptom == SYMPTOM_LOST)
        return "Read the node's kernel and Slurm logs, then finish the sweep with run --resume.";
    if (culprit->symptom == SYMPTOM_CORRUPT)
        return "Run no job on it. Check ACS, the IOMMU, the driver's version and the ECC counters.";
    if (culprit->suspect.unit == UNIT_SCATTER && culprit->symptom == SYMPTOM_FAILED)
        return "The journal has each cause. Check the transport, ACS and the IOMMU.";
    if (culprit->suspect.unit == UNIT_SCATTER)
        return "Sweep again while the machine is idle, and compare the two results.";
    if (culprit->symptom == SYMPTOM_FAILED && scope == SCOPE_GPU)
        return "Look for Xid errors in the kernel's log, then reset the GPU.";
    return advice_by_scope[scope][!(culprit->zones & ZONE_NODE) || scope == SCOPE_NIC];
}

static int describe(const Culprit *culprit, const Cluster *cluster, Findings *findings,
                    Error *error)
{
    Scope scope = scope_of(culprit);
    const char *code = codes[culprit->symptom][scope];
    if (culprit->suspect.unit == UNIT_SCATTER)
        code = scatter_codes[culprit->symptom];
    else if (culprit->suspect.unit == UNIT_RAILS)
        code = "swapped-rails";
    Finding *finding = findings_add(findings, culprit->severity, scope, code, error);
    if (!finding || add_members(culprit, cluster, finding, error) < 0 ||
        say_subject(culprit, cluster->matrix, finding, error) < 0)
        return -1;
    SAY(finding->summary, ": ");
    TEXT_COPY(finding->advice, advice_for(culprit, scope));
    if (culprit->symptom == SYMPTOM_LOST) {
        SAY(finding->summary, "lost during the sweep: %s", culprit->remark);
        SAY(finding->evidence, "the sweep went on without it");
        return 0;
    }
    TEXT_COPY(finding->metric, culprit->metric->name);
    if (culprit->symptom >= SYMPTOM_FAILED)
        say_failure(culprit, finding);
    else
        say_figures(culprit, cluster, finding);
    if (culprit->also[0])
        SAY(finding->evidence, "; it also shows in %s", culprit->also);
    if (culprit->remark)
        SAY(finding->evidence, "; no fault, because %s", culprit->remark);
    return 0;
}

int culprits_describe(const Culprits *culprits, const Cluster *cluster, Findings *findings,
                      Error *error)
{
    for (size_t i = 0; i < culprits->count; i++)
        if (!culprits->items[i].absorbed &&
            describe(&culprits->items[i], cluster, findings, error) < 0)
            return -1;
    return 0;
}
