/* staged-mpi: from the GPU to pinned host memory, by MPI to the partner's, and on to its GPU. */
#include "base/clock.h"
#include "link/messages.h"
#include "link/relay.h"

typedef struct {
    Relay relay;
    Messages messages;
} StagedFlow;

typedef struct {
    Link link;
    StagedFlow flows[2];
} StagedLink;

static int start_message(Relay *relay, uint64_t chunk, Error *error)
{
    return messages_start(&((StagedFlow *)relay)->messages, (unsigned)(chunk % relay->flow.window),
                          relay->ring.host + relay_slot_offset(relay, chunk),
                          relay->flow.post_bytes, error);
}

static int test_message(Relay *relay, uint64_t chunk, Error *error)
{
    return messages_test(&((StagedFlow *)relay)->messages, (unsigned)(chunk % relay->flow.window),
                         error);
}

static int begin(Flow *flow, Size size, Error *error)
{
    (void)error;
    messages_shape(flow, size_min(size.bytes, flow->pace.most), RELAY_SLOTS * flow->pace.most);
    relay_begin((Relay *)flow, size);
    return 0;
}

/* The host drives this stream, so its clock keeps the time. */
static int poll(Flow *flow, Error *error)
{
    int ended = relay_poll(flow, error);
    flow->time = clock_now();
    return ended;
}

static int open_staged(Link *link, Error *error)
{
    Buffers *buffers = link->site->buffers;
    return segment_create(&buffers->staging, link->site->device,
                          2 * relay_ring_bytes(buffers->bytes), error);
}

static void stop_staged(Link *link)
{
    messages_abandon(&((StagedLink *)link)->flows[LANE_OUT].messages);
    messages_abandon(&((StagedLink *)link)->flows[LANE_IN].messages);
}

static Flow *staged_flow(Link *link, const Route *route)
{
    static const FlowType type = {begin, relay_post, poll};
    static const Handover handover = {start_message, test_message};
    StagedFlow *staged = &((StagedLink *)link)->flows[route->lane];
    const Pinned *rings = &link->site->buffers->staging.memory;
    size_t bytes = rings->bytes / 2, offset = route->lane == LANE_IN ? bytes : 0;
    staged->relay = (Relay){.flow = {.type = &type,
                                     .pace = messages_pace(relay_largest_chunk(link->site)),
                                     .timed = route->lane == LANE_IN},
                            .handover = &handover,
                            .route = *route,
                            .ring = {rings->host + offset, rings->device + offset, bytes}};
    messages_init(&staged->messages, &link->site->channel, route->lane);
    return link_join_flow(link, &staged->relay.flow, route->lane);
}

static int staged_rally(Link *link, const Rally *rally, LapTime *laps, Error *error)
{
    return messages_rally(link->site, &link->site->buffers->staging.memory, rally, laps, error);
}

const LinkType staged_mpi_link = {.size = sizeof(StagedLink),
                                  .offered = link_needs_gpu,
                                  .open = open_staged,
                                  .stop = stop_staged,
                                  .flow = staged_flow,
                                  .rally = staged_rally};
