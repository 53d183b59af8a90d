#include "analysis/compare/facts.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"

/* Add without checking each call: the first failure stays in `status`. */
typedef struct {
    Facts *facts;
    Fact owner; /* whose facts are being listed */
    const Coverage *coverage;
    int status;
    Error *error;
} Lister;

static void add(Lister *lister, FactKind kind, const char *name, const char *value, double amount)
{
    if (lister->status < 0 || !*value)
        return;
    Fact *fact = APPEND(lister->facts->items, lister->facts->count, lister->error);
    if (!fact) {
        lister->status = -1;
        return;
    }
    *fact = lister->owner;
    fact->name = name;
    fact->kind = kind;
    fact->amount = amount;
    TEXT_COPY(fact->value, value);
}

static void add_text(Lister *lister, FactKind kind, const char *name, const char *value)
{
    add(lister, kind, name, value, NAN);
}

/* An amount of which less is worse. Nothing is added for one that is unknown. */
static void add_amount(Lister *lister, const char *name, const char *prefix, double amount,
                       const char *unit)
{
    char value[LABEL_SIZE];
    text_format(value, sizeof value, "%s%g%s", prefix, amount, unit);
    if (amount >= 0)
        add(lister, FACT_HARDWARE, name, value, amount);
}

static void add_flag(Lister *lister, const char *name, int flag, const char *yes, const char *no)
{
    if (flag != UNKNOWN)
        add(lister, FACT_SETTING, name, flag ? yes : no, flag);
}

static void add_numa(Lister *lister, int numa)
{
    char value[LABEL_SIZE];
    text_format(value, sizeof value, "%d", numa);
    if (numa != UNKNOWN)
        add_text(lister, FACT_SETTING, "NUMA node", value);
}

/* Only the width of a link is certain at rest: an idle device lowers its speed. */
static void add_pcie(Lister *lister, const PciePath *path, int width_under_load)
{
    double narrowest = width_under_load > 0 ? (double)width_under_load : NAN;
    for (size_t i = width_under_load > 0; i < path->count; i++)
        if (path->hops[i].width > 0)
            narrowest = fmin(narrowest, path->hops[i].width);
    add_amount(lister, "PCIe link width", "x", narrowest, "");
}

static void add_links(Lister *lister, const Gpu *gpu)
{
    add_pcie(lister, &gpu->pcie, gpu->link_under_load.width);
    add_amount(lister, "PCIe speed under load", "", gpu->link_under_load.speed, " GT/s");
    double active = gpu->nvlink_count > 0 ? 0 : NAN;
    for (size_t i = 0; i < gpu->nvlink_count; i++)
        active += gpu->nvlinks[i].active == UNKNOWN ? NAN : (double)gpu->nvlinks[i].active;
    add_amount(lister, "number of active NVLinks", "", active, "");
    int known = 0;
    int refused = 0;
    for (size_t i = 0; i < GPU_LIMIT; i++) {
        known += gpu->peer_access[i] != UNKNOWN && (int)i != gpu->index;
        refused += gpu->peer_access[i] == 0 && (int)i != gpu->index;
    }
    if (known > 0)
        add_flag(lister, "peer access", refused < known, "available", "unavailable");
}

/* A matrix may hold one triangle, so among like nodes a column does as well as a row. */
static void cover(const Matrix *matrix, const Cells *cells, Basis basis, Coverage *coverage)
{
    for (const Cell *cell = cells->items; cell < cells->items + cells->count; cell++) {
        coverage[cell->from].any = true;
        coverage[cell->to].any |= basis != BASIS_EARLIER;
        if (matrix_crosses_nodes(matrix, cell))
            coverage[cell->from].network = coverage[cell->to].network = true;
    }
}

/* In a complete matrix, a GPU without any cell would otherwise pass as unchanged. An import has
 * only the tests that someone chose to run on that node. */
Coverage *facts_coverage(const Roster *roster, Error *error)
{
    Coverage *all = memory_array(roster->seat_count, sizeof *all, error);
    for (size_t i = 0; all && i < roster->result_count; i++) {
        const Matrix *matrix = &roster->results[i]->matrix;
        const Metric *metric = matrix_metric(matrix, metric_catalogue[METRIC_BANDWIDTH].name);
        if (!metric || matrix->endpoint_count < 2 || matrix->incomplete ||
            matrix_is_imported(matrix))
            continue;
        Coverage *coverage = all + roster->first_ids[i];
        cover(matrix, &metric->values, roster->basis, coverage);
        cover(matrix, &metric->failures, roster->basis, coverage);
        bool has_network = false;
        for (size_t k = 0; k < matrix->endpoint_count; k++)
            has_network |= coverage[k].network;
        for (size_t k = 0; k < matrix->endpoint_count; k++) {
            coverage[k].expects_any = true;
            coverage[k].expects_network = has_network;
        }
    }
    return all;
}

static void add_coverage(Lister *lister, const Coverage *coverage)
{
    if (coverage->expects_any)
        add(lister, FACT_COVERAGE, "its row of bandwidth",
            coverage->any ? "a measured one" : "empty", coverage->any);
}

/* A node without any cell is named by its rows. */
static void add_network_coverage(Lister *lister, const Node *node)
{
    Coverage sum = {0};
    for (size_t i = 0; i < node->endpoint_count; i++) {
        sum.any |= lister->coverage[node->endpoints[i]].any;
        sum.network |= lister->coverage[node->endpoints[i]].network;
    }
    if (sum.any && lister->coverage->expects_network)
        add(lister, FACT_COVERAGE, "its bandwidth with other nodes",
            sum.network ? "measured" : "unmeasured", sum.network);
}

static void add_card(Lister *lister, const Member *member, const Card *card)
{
    const Gpu *gpu = card->gpu;
    const Endpoint *endpoint =
        card->position == UNKNOWN ? NULL : &member->result->matrix.endpoints[card->position];
    lister->owner = (Fact){.scope = SCOPE_GPU, .slot = card->slot, .member = member};
    add_text(lister, FACT_HARDWARE, "model", card->model);
    add_text(lister, FACT_IDENTITY, "UUID", card->uuid);
    add_text(lister, FACT_ADDRESS, "PCI address", card->pci);
    const Inventory *inventory = member->inventory;
    if (gpu && inventory && gpu->nic >= 0 && (size_t)gpu->nic < inventory->nic_count)
        add_text(lister, FACT_SETTING, "NIC", inventory->nics[gpu->nic].name);
    else if (endpoint)
        add_text(lister, FACT_SETTING, "NIC", endpoint->nic);
    if (endpoint)
        add_coverage(lister, &lister->coverage[card->position]);
    if (!gpu)
        return;
    add(lister, FACT_HARDWARE, "state", *gpu->problem ? gpu->problem : "usable", !*gpu->problem);
    add_numa(lister, gpu->numa);
    add_links(lister, gpu);
    add_flag(lister, "GPUDirect RDMA", gpu->gpudirect_rdma, "available", "unavailable");
}

static void add_nic(Lister *lister, const Member *member, const Nic *nic)
{
    lister->owner = (Fact){.scope = SCOPE_NIC, .member = member};
    TEXT_COPY(lister->owner.nic, nic->name);
    if (nic->port > 1)
        text_append(lister->owner.nic, LABEL_SIZE, ":%d", nic->port);
    bool active = text_find((const char *[]){"active", "up"}, 2, nic->state) >= 0;
    add(lister, FACT_HARDWARE, "state", nic->state, active);
    /* A port that is down reports a default rate. */
    if (active || !*nic->state)
        add_amount(lister, "rate", "", nic->rate_gbit, " Gb/s");
    add_text(lister, FACT_HARDWARE, "link layer", nic->link_layer);
    add_numa(lister, nic->numa);
    add_pcie(lister, &nic->pcie, UNKNOWN);
}

static void add_node(Lister *lister, const Inventory *inventory)
{
    add_text(lister, FACT_VERSION, "driver", inventory->driver_version);
    add_text(lister, FACT_VERSION, "CUDA", inventory->cuda_version);
    add_text(lister, FACT_VERSION, "MPI", inventory->mpi_version);
    add_text(lister, FACT_VERSION, "kernel", inventory->kernel_version);
    add_text(lister, FACT_SETTING, "IOMMU", inventory->iommu);
    add_flag(lister, "peer memory module", inventory->peermem_loaded, "loaded", "not loaded");
    if (inventory->package_count == 0)
        return;
    char value[LABEL_SIZE];
    add_text(lister, FACT_HARDWARE, "CPU", inventory->packages[0].model);
    text_format(value, sizeof value, "%zu", inventory->numa_count);
    add_text(lister, FACT_SETTING, "number of NUMA nodes", value);
    size_t rdma_ports = 0;
    for (size_t i = 0; i < inventory->nic_count; i++)
        rdma_ports += inventory->nics[i].rdma == 1;
    add_amount(lister, "number of RDMA ports", "", (double)rdma_ports, "");
}

/* The most used one: a partner that fell back does not change this node's. */
static void add_transports(Lister *lister, const Member *member)
{
    const Matrix *matrix = &member->result->matrix;
    size_t uses[2][TRANSPORT_COUNT] = {{0}};
    for (size_t i = 0; i < member->node->endpoint_count; i++) {
        Cells row = cells_row(&matrix->pair_classes, member->node->endpoints[i]);
        for (const Cell *cell = row.items; cell < row.items + row.count; cell++) {
            bool between = matrix_crosses_nodes(matrix, cell);
            uses[between][matrix->classes[(size_t)cell->value].transport]++;
        }
    }
    for (int between = 0; between < 2; between++) {
        int most = TRANSPORT_UNKNOWN;
        for (int transport = 0; transport < TRANSPORT_COUNT; transport++)
            most = uses[between][transport] > uses[between][most] ? transport : most;
        if (most != TRANSPORT_UNKNOWN)
            add_text(lister, FACT_TRANSPORT,
                     between ? "transport to other nodes" : "transport within the node",
                     transport_names[most]);
    }
}

int facts_add(Facts *facts, const Member *member, const Coverage *coverage, Error *error)
{
    Lister lister = {facts, {.scope = SCOPE_NODE, .member = member}, coverage, 0, error};
    const Inventory *inventory = member->inventory;
    add_transports(&lister, member);
    add_network_coverage(&lister, member->node);
    if (inventory)
        add_node(&lister, inventory);
    for (size_t i = 0; i < member->card_count; i++)
        add_card(&lister, member, &member->cards[i]);
    for (size_t i = 0; inventory && i < inventory->nic_count; i++)
        add_nic(&lister, member, &inventory->nics[i]);
    return lister.status;
}
