#include "link/link.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

static const LinkType *const link_types[TRANSPORT_COUNT] = {
    [TRANSPORT_PEER] = &peer_link,         [TRANSPORT_PINNED_HOST] = &pinned_host_link,
    [TRANSPORT_CUDA_MPI] = &cuda_mpi_link, [TRANSPORT_STAGED_MPI] = &staged_mpi_link,
    [TRANSPORT_NCCL] = &nccl_link,         [TRANSPORT_HOST_MPI] = &host_mpi_link,
};

int link_offered(Transport transport, const Device *device, Error *error)
{
    if (!link_types[transport])
        return error_set(error, "no transport was chosen");
    return link_types[transport]->offered(device, error);
}

int link_open(Link **link, Transport transport, Site *site, Error *error)
{
    const LinkType *type = link_types[transport];
    if (link_offered(transport, site->device, error))
        return error_prefix(error, "%s", transport_names[transport]);
    if (!(*link = memory_array(1, type->size, error)))
        return -1;
    **link = (Link){.type = type, .transport = transport, .site = site};
    site->exposed = true;
    return type->open ? type->open(*link, error) : 0;
}

void link_stop(Link *link)
{
    if (link && link->type->stop)
        link->type->stop(link);
}

void link_close(Link *link)
{
    if (link && link->type->close)
        link->type->close(link);
    free(link);
}

void links_finish(void)
{
    for (size_t i = 0; i < TRANSPORT_COUNT; i++)
        if (link_types[i] && link_types[i]->finish)
            link_types[i]->finish();
}

int link_needs_gpu(const Device *device, Error *error)
{
    return device->kind == ENDPOINT_GPU ? 0 : error_set(error, "it is for GPUs, not host memory");
}

Flow *link_join_flow(Link *link, Flow *flow, Lane lane)
{
    flow->site = link->site;
    flow->paired = true;
    if (lane == LANE_OUT)
        flow->source.memory = link->site->buffers->outbox;
    else
        flow->target.memory = link->site->buffers->inbox;
    return flow;
}

int link_rally_flags(Link *link, const Rally *rally, LapTime *laps, Error *error)
{
    Site *site = link->site;
    Device *device = site->device;
    if (DEVICE_CALL(device, rally, LANE_COMPUTE, rally, link->memory.our_flag,
                    link->memory.their_flag, site->channel.deadline - clock_now(), error) ||
        site_drain(site, LANE_COMPUTE, error))
        return -1;
    if (!device->board->finished) {
        error_write(error, "the partner's flag did not come by the deadline");
        return channel_fail(&site->channel, CELL_TIMEOUT);
    }
    for (unsigned i = 0; rally->serves && i < rally->laps; i++)
        laps[i] = (LapTime){(double)device->board->laps[i].ticks * device->tick_seconds,
                            (double)device->board->laps[i].cycles};
    return 0;
}
