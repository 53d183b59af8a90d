#include "sweep/remarks.h"

#include <string.h>

#include "base/text.h"

static bool has_infiniband(const Inventory *inventory)
{
    for (size_t i = 0; inventory && i < inventory->nic_count; i++)
        if (strcmp(inventory->nics[i].link_layer, "InfiniBand") == 0 &&
            strcmp(inventory->nics[i].state, "active") == 0)
            return true;
    return false;
}

static const char *why_absent(const Campaign *campaign, const char *node)
{
    if (hostlist_contains(&campaign->meeting->step_nodes, node))
        return "did not answer when the ranks met";
    return campaign->settings.relaunch ? "left out after the job step failed"
                                       : "not part of this launch";
}

static int name_absent_nodes(Campaign *campaign, const Hostlist *nodes, const Hostlist *but,
                             Error *error)
{
    const Result *result = &campaign->result;
    for (size_t i = 0; i < nodes->count; i++) {
        const char *node = nodes->names[i];
        if (meeting_crew(campaign->meeting, node) || result_inventory(result, node) ||
            hostlist_contains(but, node))
            continue;
        campaign->lacks_endpoints = true;
        if (journal_loss(campaign->journal, node, UNKNOWN, why_absent(campaign, node), error) < 0)
            return -1;
    }
    return 0;
}

/* Why a node that said hello has fewer endpoints than it should, or NULL. */
static const char *shortfall(const Campaign *campaign, const Crew *crew)
{
    for (size_t i = 0; i < crew->node.hello_count; i++)
        if (crew->hellos[i].failure[0] &&
            (campaign->device == ENDPOINT_HOST || crew->node.job_has_gpus ||
             !result_inventory(&campaign->result, crew->node.node) ||
             result_inventory(&campaign->result, crew->node.node)->gpu_count > 0))
            return crew->hellos[i].failure;
    return crew->node.hello_count < (size_t)crew->node.local_size
               ? "some of its ranks did not answer when they met"
               : NULL;
}

/* With too few ranks, or ranks that share, none is spent on a GPU that does not work. */
static int name_unseated_gpus(Campaign *campaign, const Crew *crew, Error *error)
{
    const Inventory *inventory = result_inventory(&campaign->result, crew->node.node);
    for (size_t i = 0; campaign->device == ENDPOINT_GPU && inventory && i < inventory->gpu_count;
         i++) {
        const Gpu *gpu = &inventory->gpus[i];
        bool seated = false;
        for (uint32_t endpoint = crew->first_endpoint; endpoint < crew->end_endpoint; endpoint++)
            seated |= result_gpu(&campaign->result, endpoint) == gpu;
        if (seated || gpu->allocated == 0 || !gpu->problem[0])
            continue;
        campaign->lacks_endpoints = true;
        if (journal_loss(campaign->journal, inventory->node, gpu->index, gpu->problem, error) < 0)
            return -1;
    }
    return 0;
}

static int name_missing_parts(Campaign *campaign, Error *error)
{
    const Meeting *meeting = campaign->meeting;
    size_t named = campaign->result.matrix.loss_count;
    /* Slurm's names for nodes need not be their host names. */
    bool names_agree = meeting->step_nodes.count == 0 ||
                       hostlist_contains(&meeting->step_nodes, meeting->by_leader[0]->node.node);
    if (names_agree &&
        (name_absent_nodes(campaign, &campaign->settings.expect, &(Hostlist){0}, error) < 0 ||
         name_absent_nodes(campaign, &meeting->step_nodes, &campaign->settings.expect, error) < 0))
        return -1;
    for (const Crew *crew = meeting->crews; crew < meeting->crews + meeting->crew_count; crew++) {
        const char *reason = shortfall(campaign, crew);
        campaign->lacks_endpoints |= reason != NULL;
        if ((reason &&
             journal_loss(campaign->journal, crew->node.node, UNKNOWN, reason, error) < 0) ||
            name_unseated_gpus(campaign, crew, error) < 0)
            return -1;
    }
    if (meeting->missing_ranks == 0 || campaign->result.matrix.loss_count > named ||
        campaign->settings.resume)
        return 0;
    char text[sizeof(Notice)];
    text_format(text, sizeof text,
                "%d of %d ranks did not answer when they met; --expect HOSTLIST names their nodes",
                meeting->missing_ranks, campaign->rank->launch.size);
    campaign->lacks_endpoints = true;
    return journal_notice(campaign->journal, "ranks-missing", text, error);
}

int remarks_at_start(Campaign *campaign, Error *error)
{
    const Settings *settings = &campaign->settings;
    const Result *result = &campaign->result;
    bool infiniband = false;
    for (size_t i = 0; i < result->inventory_count; i++)
        infiniband |= has_infiniband(result->inventories[i]);
    if (infiniband && result->matrix.node_count > 1 &&
        campaign->transports[BETWEEN_NODES] == TRANSPORT_STAGED_MPI &&
        journal_notice(
            campaign->journal, "staged-on-infiniband",
            "these nodes have InfiniBand, but data between them was staged through host memory; "
            "GPUDirect needs a CUDA-aware MPI or NCCL",
            error) < 0)
        return -1;
    if (settings->device == DEVICE_AUTO && campaign->device == ENDPOINT_HOST &&
        journal_notice(campaign->journal, "no-gpu",
                       "no node has a GPU, so this sweep measured between the ranks' host memory",
                       error) < 0)
        return -1;
    if (settings->relaunch &&
        journal_notice(campaign->journal, "relaunch", settings->relaunch, error) < 0)
        return -1;
    return name_missing_parts(campaign, error);
}

/* An endpoint that left with all its cells measured is no loss. */
static const char *why_lost(const Campaign *campaign, uint32_t endpoint)
{
    const Attendee *attendee = &campaign->attendees[endpoint];
    if (attendee->reason[0])
        return attendee->reason;
    if (attendee->rank != UNKNOWN)
        return attendee->silent ? "stopped answering" : NULL;
    const char *node = campaign->result.matrix.endpoints[endpoint].node;
    if (!attendee->missed_cells && !campaign->cut_short)
        return NULL;
    return meeting_crew(campaign->meeting, node) ? "had no rank in the last launch"
                                                 : why_absent(campaign, node);
}

static int name_losses(Campaign *campaign, const Node *node, Error *error)
{
    const char *common = why_lost(campaign, node->endpoints[0]);
    for (size_t i = 0; common && i < node->endpoint_count; i++) {
        const char *reason = why_lost(campaign, node->endpoints[i]);
        if (!reason || strcmp(reason, common) != 0 || campaign->attendees[node->endpoints[i]].out)
            common = NULL;
    }
    if (common)
        return journal_loss(campaign->journal, node->name, UNKNOWN, common, error);
    for (size_t i = 0; i < node->endpoint_count; i++) {
        const char *reason = why_lost(campaign, node->endpoints[i]);
        if (reason && journal_loss(campaign->journal, node->name,
                                   campaign->result.matrix.endpoints[node->endpoints[i]].index,
                                   reason, error) < 0)
            return -1;
    }
    return 0;
}

static bool any_cell_is(const Matrix *matrix, CellStatus status)
{
    for (size_t i = 0; i < matrix->metric_count; i++)
        for (size_t k = 0; k < matrix->metrics[i]->failures.count; k++)
            if (matrix->metrics[i]->failures.items[k].value == (double)status)
                return true;
    return false;
}

static int note_tcp(Campaign *campaign, Error *error)
{
    const Meeting *meeting = campaign->meeting;
    for (const Crew *crew = meeting->crews;
         campaign->result.matrix.node_count > 1 && crew < meeting->crews + meeting->crew_count;
         crew++) {
        if (!crew->said_farewell || crew->rdma_open || crew->first_endpoint == crew->end_endpoint ||
            !has_infiniband(result_inventory(&campaign->result, crew->node.node)))
            continue;
        char text[sizeof(Notice)];
        text_format(
            text, sizeof text,
            "%s has InfiniBand, but its traffic went over TCP: MPI opened no RDMA device there",
            crew->node.node);
        return journal_notice(campaign->journal, "tcp-on-infiniband", text, error);
    }
    return 0;
}

int remarks_at_end(Campaign *campaign, Error *error)
{
    const Matrix *matrix = &campaign->result.matrix;
    for (size_t i = 0; i < matrix->node_count; i++)
        if (name_losses(campaign, &matrix->nodes[i], error) < 0)
            return -1;
    if (any_cell_is(matrix, CELL_TIME_SLICED) &&
        journal_notice(campaign->journal, "time-sliced",
                       "ranks took turns on a shared GPU, so latencies between them "
                       "mean nothing and are left out; MPS lets them run at once",
                       error) < 0)
        return -1;
    return note_tcp(campaign, error);
}
