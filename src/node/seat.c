#include <string.h>

#include "base/text.h"
#include "node/binding.h"
#include "node/host_private.h"
#include "node/kernel.h"
#include "node/traffic.h"

static void name_gpu(const Gpu *gpu, Endpoint *endpoint)
{
    endpoint->kind = ENDPOINT_GPU;
    TEXT_COPY(endpoint->pci, gpu->pci);
    TEXT_COPY(endpoint->uuid, gpu->uuid);
    TEXT_COPY(endpoint->model, gpu->model);
}

static void name_nic(const Host *host, const Gpu *gpu, Endpoint *endpoint)
{
    endpoint->rail = host->rails[gpu->index];
    if (endpoint->rail != UNKNOWN)
        TEXT_COPY(endpoint->nic, host->inventory->nics[gpu->nic].name);
}

void host_describe_endpoint(const Host *host, const Gpu *gpu, Endpoint *endpoint)
{
    endpoint_init(endpoint, host->inventory->node, gpu->index);
    name_gpu(gpu, endpoint);
    name_nic(host, gpu, endpoint);
    TEXT_COPY(endpoint->cpus, gpu->cpus);
    endpoint->numa = gpu->numa;
}

static int move_near(const Host *host, const Gpu *gpu, Endpoint *endpoint, Error *error)
{
    if (host->rails[gpu->index] != UNKNOWN) {
        int pinned = traffic_pin(&host->inventory->nics[gpu->nic], error);
        if (pinned < 0)
            return -1;
        if (pinned)
            name_nic(host, gpu, endpoint);
    }
    return binding_apply(host->topology, gpu->cpus, endpoint, error);
}

/* Deals the NUMA nodes that have CPUs to the ranks, in blocks. */
static const char *share_of_cpus(const Inventory *inventory, const SeatRequest *request)
{
    int count = 0;
    for (size_t i = 0; i < inventory->numa_count; i++)
        count += inventory->numa_nodes[i].cpus[0] != '\0';
    int turn = request->local_rank * count / request->local_size;
    for (size_t i = 0; i < inventory->numa_count; i++)
        if (inventory->numa_nodes[i].cpus[0] && turn-- == 0)
            return inventory->numa_nodes[i].cpus;
    return "";
}

/* On a node with GPUs it sits where the rank of a GPU would, and so covers the same NICs. */
static int seat_on_host(const Host *host, const SeatRequest *request, Seat *seat, Error *error)
{
    const Inventory *inventory = host->inventory;
    seat->endpoint.kind = ENDPOINT_HOST;
    if (inventory->gpu_count > 0)
        return move_near(host, &inventory->gpus[(size_t)request->local_rank % inventory->gpu_count],
                         &seat->endpoint, error);
    return binding_apply(host->topology, share_of_cpus(inventory, request), &seat->endpoint, error);
}

/* Where no GPU is to be had: surplus, unless the job was promised one. */
static void seat_without_gpu(const Host *host, const SeatRequest *request, Seat *seat)
{
    int listed = allocation_listed_count();
    seat->idle = !host_job_has_gpus() || request->local_rank >= (listed > 0 ? listed : 1);
    if (!seat->idle)
        text_format(seat->problem, sizeof seat->problem,
                    "the job was given a GPU that can't be found: %s",
                    host->allocation.survey.problem);
}

/* The places that the ranks take. With too few ranks for all, or when ranks share, none is spent on
 * an unusable GPU while another works: the inventory still names its problem. */
static size_t list_places(const Allocation *allocation, const SeatRequest *request,
                          const Place *places[])
{
    size_t usable = allocation->survey.count;
    size_t ranks = (size_t)request->local_size;
    size_t spare = usable && (request->share_gpus || ranks <= usable) ? 0 : ranks - usable;
    size_t count = 0;
    for (size_t i = 0; i < allocation->count; i++) {
        const Place *place = &allocation->places[i];
        if (!place->visible && spare == 0)
            continue;
        spare -= !place->visible;
        places[count++] = place;
    }
    return count;
}

/* Whether other ranks of the node can't be seeing GPUs that this one does not. */
static bool sees_everything(const Inventory *inventory)
{
    bool restricted = allocation_listed_count() != UNKNOWN;
    for (size_t i = 0; i < inventory->gpu_count; i++) {
        const Gpu *gpu = &inventory->gpus[i];
        bool may_have_more = gpu->partitions != UNKNOWN || gpu->pcie.count == 0;
        if (gpu->allocated != 1 || (restricted && may_have_more))
            return false;
    }
    return true;
}

/* A device that is split takes an index for each partition. */
static int index_of(const Inventory *inventory, const Place *place)
{
    int index = place->partition == UNKNOWN ? 0 : place->partition;
    for (const Gpu *gpu = inventory->gpus; gpu < place->gpu; gpu++)
        index += gpu->partitions == UNKNOWN ? 1 : gpu->partitions;
    return index;
}

static void occupy(const Host *host, const Place *place, Seat *seat)
{
    name_gpu(place->gpu, &seat->endpoint);
    seat->endpoint.index = index_of(host->inventory, place);
    seat->endpoint.partition = place->partition;
    if (!place->visible) {
        TEXT_COPY(seat->problem, place->gpu->problem);
        return;
    }
    seat->ordinal = place->visible->ordinal;
    TEXT_COPY(seat->endpoint.uuid, place->visible->uuid);
    TEXT_COPY(seat->endpoint.model, place->visible->model);
}

/* Loading NVML is too slow to be left for the moment when a copy is in flight. */
static void prepare_link_reading(Host *host, const Gpu *gpu)
{
    PcieLink link = pcie_link_unknown;
    TEXT_COPY(link.pci, gpu->pci);
    kernel_read_link(&link);
    if (link.width == UNKNOWN && !host->nvml)
        host->nvml = nvml_open();
}

int host_take_seat(Host *host, const SeatRequest *request, Seat *seat, Error *error)
{
    int rank = request->local_rank;
    if (rank < 0 || rank >= request->local_size)
        return error_set(error, "the launcher calls this rank number %d of %d on its node", rank,
                         request->local_size);
    *seat = (Seat){.ordinal = UNKNOWN, .visible_gpus = (int)host->allocation.survey.count};
    endpoint_init(&seat->endpoint, host->inventory->node, rank);
    if (request->kind == ENDPOINT_HOST)
        return seat_on_host(host, request, seat, error);

    const Place *places[2 * GPU_LIMIT];
    int count = (int)list_places(&host->allocation, request, places);
    if (count == 0) {
        seat_without_gpu(host, request, seat);
        return 0;
    }
    seat->idle = rank >= count && !request->share_gpus && sees_everything(host->inventory);
    if (seat->idle)
        return 0;
    const Place *place = places[rank % count];
    occupy(host, place, seat);
    if (request->share_gpus && request->local_size > count) {
        seat->endpoint.index = rank;
        seat->endpoint.partition = place->partition == UNKNOWN ? rank / count : rank;
        seat->endpoint.shared = rank % count + count < request->local_size;
    }
    if (place->visible)
        prepare_link_reading(host, place->gpu);
    return move_near(host, place->gpu, &seat->endpoint, error);
}
