#include "link/relay.h"

/* Pinning costs time for each partner, and larger chunks gain little. */
enum { CHUNK_LIMIT = 2 << 20 };

size_t relay_ring_bytes(size_t box_bytes)
{
    return size_min(box_bytes, (size_t)RELAY_SLOTS * CHUNK_LIMIT);
}

size_t relay_largest_chunk(const Site *site)
{
    return relay_ring_bytes(site->capacity) / RELAY_SLOTS;
}

size_t relay_slot_offset(const Relay *relay, uint64_t chunk)
{
    return chunk % relay->flow.window * slot_stride(relay->flow.post_bytes);
}

void relay_begin(Relay *relay, Size size)
{
    Flow *flow = &relay->flow;
    uint64_t chunks = (size.bytes + flow->post_bytes - 1) / flow->post_bytes;
    if (size.count || chunks > flow->posts_per_sample)
        flow->posts_per_sample = chunks * (size.count ? size.count : 1);
    relay->halfway = 0;
}

static int copy_chunk(Relay *relay, uint64_t chunk, Error *error)
{
    const Flow *flow = &relay->flow;
    Device *device = flow->site->device;
    Lane lane = relay->route.lane;
    size_t offset = relay_slot_offset(relay, chunk);
    char *slot = relay->ring.device + offset;
    if (DEVICE_CALL(device, copy, lane, relay->route.engine,
                    lane == LANE_OUT ? slot : flow->target.memory + offset,
                    lane == LANE_OUT ? flow->source.memory : slot, flow->post_bytes, error))
        return -1;
    return DEVICE_CALL(device, mark, lane, chunk, error);
}

int relay_post(Flow *flow, Error *error)
{
    Relay *relay = (Relay *)flow;
    return relay->route.lane == LANE_OUT ? copy_chunk(relay, flow->posted, error)
                                         : relay->handover->start(relay, flow->posted, error);
}

static int pass_on(Relay *relay, Error *error)
{
    bool out = relay->route.lane == LANE_OUT;
    for (; relay->halfway < relay->flow.posted; relay->halfway++) {
        uint64_t chunk = relay->halfway;
        int ready = out ? DEVICE_CALL(relay->flow.site->device, reached, LANE_OUT, chunk, error)
                        : relay->handover->test(relay, chunk, error);
        if (ready <= 0)
            return ready;
        if (out ? relay->handover->start(relay, chunk, error) : copy_chunk(relay, chunk, error))
            return -1;
    }
    return 0;
}

int relay_poll(Flow *flow, Error *error)
{
    Relay *relay = (Relay *)flow;
    if (pass_on(relay, error))
        return -1;
    if (flow->done == relay->halfway)
        return 0;
    return relay->route.lane == LANE_OUT ? relay->handover->test(relay, flow->done, error)
                                         : flow_poll_marks(flow, LANE_IN, error);
}
