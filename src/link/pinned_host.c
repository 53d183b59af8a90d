/* pinned-host: two GPUs of one node without peer access. Each rank has a ring of pinned host memory
 * that it sends through, and maps the partner's. */
#include <stdalign.h>
#include <stdatomic.h>

#include "link/relay.h"

/* After the ring. Each word has one writer at a time, and a cache line of its own. */
typedef struct {
    alignas(128) _Atomic uint64_t filled;  /* chunks, by the ring's owner */
    alignas(128) _Atomic uint64_t emptied; /* by the partner */
    alignas(128) uint64_t flag;            /* by the partner's GPU */
} Trailer;

enum { TRAILER_BYTES = 4096 };

static const double relay_spin = 1e-3;

typedef struct {
    Link link;
    Pinned theirs;
    Relay flows[2];
} PinnedLink;

static Trailer *trailer_of(char *segment, size_t bytes)
{
    return (Trailer *)(segment + bytes - TRAILER_BYTES);
}

static Trailer *counters_of(const Relay *relay)
{
    return trailer_of(relay->ring.host, relay->ring.bytes);
}

static int announce(Relay *relay, uint64_t chunk, Error *error)
{
    (void)error;
    if (relay->route.lane == LANE_OUT)
        counters_of(relay)->filled = chunk + 1;
    return 0;
}

static int is_handed_over(Relay *relay, uint64_t chunk, Error *error)
{
    (void)error;
    Trailer *counters = counters_of(relay);
    return (relay->route.lane == LANE_OUT ? counters->emptied : counters->filled) > chunk;
}

static int begin(Flow *flow, Size size, Error *error)
{
    (void)error;
    Relay *relay = (Relay *)flow;
    flow->payload_bytes = flow->post_bytes = size_min(size.bytes, flow->pace.most);
    flow->posts_per_sample = flow->window = flow->slots = RELAY_SLOTS;
    flow->spin = relay_spin;
    relay_begin(relay, size);
    if (relay->route.lane == LANE_OUT)
        counters_of(relay)->filled = counters_of(relay)->emptied = 0;
    return 0;
}

static int poll(Flow *flow, Error *error)
{
    Relay *relay = (Relay *)flow;
    int ended = relay_poll(flow, error);
    if (ended > 0 && relay->route.lane == LANE_IN)
        counters_of(relay)->emptied = flow->done + 1;
    return ended;
}

static int open_pinned(Link *link, Error *error)
{
    Site *site = link->site;
    Segment *ours = &site->buffers->shared;
    Pinned *theirs = &((PinnedLink *)link)->theirs;
    SegmentName names[2];
    if (segment_create(ours, site->device, relay_ring_bytes(site->buffers->bytes) + TRAILER_BYTES,
                       error) ||
        channel_exchange(&site->channel, &ours->name, names, sizeof ours->name, error) ||
        segment_map(theirs, site->device, &names[1 - site->channel.self], error))
        return -1;
    link->memory =
        (LinkMemory){.offered = {ours->memory.host, .on_host = true},
                     .remote = theirs->device,
                     .bytes = relay_ring_bytes(site->capacity),
                     .our_flag = &trailer_of(ours->memory.device, ours->memory.bytes)->flag,
                     .their_flag = &trailer_of(theirs->device, theirs->bytes)->flag};
    return 0;
}

static void close_pinned(Link *link)
{
    segment_unmap(&((PinnedLink *)link)->theirs, link->site->device);
}

static Flow *pinned_flow(Link *link, const Route *route)
{
    static const FlowType type = {begin, relay_post, poll};
    static const Handover handover = {announce, is_handed_over};
    PinnedLink *pinned = (PinnedLink *)link;
    Relay *relay = &pinned->flows[route->lane];
    bool in = route->lane == LANE_IN;
    size_t chunk = relay_largest_chunk(link->site);
    *relay =
        (Relay){.flow = {.type = &type,
                         .pace = {.least = chunk, .most = chunk, .most_count = 1, .budget = 2.5e-3},
                         .timed = in},
                .handover = &handover,
                .route = *route,
                .ring = in ? pinned->theirs : link->site->buffers->shared.memory};
    return link_join_flow(link, &relay->flow, route->lane);
}

const LinkType pinned_host_link = {.size = sizeof(PinnedLink),
                                   .offered = link_needs_gpu,
                                   .open = open_pinned,
                                   .close = close_pinned,
                                   .flow = pinned_flow,
                                   .rally = link_rally_flags};
