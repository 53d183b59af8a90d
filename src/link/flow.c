#include "link/flow.h"

enum {
    COPY_WINDOW = 3,
    GATED_LIMIT = 128 /* a full launch queue would block the host behind the gate */
};

static int begin(Flow *flow, Size size, Error *error)
{
    (void)error;
    CopyFlow *copy = (CopyFlow *)flow;
    copy->size = (Size){size.bytes, size.count ? size.count : 1};
    flow->post_bytes = size.bytes * copy->size.count;
    flow->posts_per_sample = 1;
    flow->window = COPY_WINDOW;
    return 0;
}

static int post(Flow *flow, Error *error)
{
    const CopyFlow *copy = (CopyFlow *)flow;
    Device *device = flow->site->device;
    if (flow->posted == 0 && DEVICE_CALL(device, gate, copy->lane, error))
        return -1;
    for (unsigned i = 0; i < copy->size.count; i++) {
        if (flow->posted * copy->size.count + i == GATED_LIMIT)
            device->board->gate_closed[copy->lane] = 0;
        if (DEVICE_CALL(device, copy, copy->lane, copy->engine, copy->to, copy->from,
                        copy->size.bytes, error))
            return -1;
    }
    return DEVICE_CALL(device, mark, copy->lane, flow->posted, error);
}

int flow_poll_marks(Flow *flow, Lane lane, Error *error)
{
    Device *device = flow->site->device;
    double seconds = 0;
    int reached = DEVICE_CALL(device, reached, lane, flow->done, error);
    if (reached > 0 && flow->timed && flow->done > 0 &&
        DEVICE_CALL(device, between, lane, flow->done - 1, flow->done, &seconds, error))
        return -1;
    flow->time += seconds;
    return reached;
}

static int poll(Flow *flow, Error *error)
{
    Lane lane = ((CopyFlow *)flow)->lane;
    flow->site->device->board->gate_closed[lane] = 0;
    return flow_poll_marks(flow, lane, error);
}

/* A copy and its mark cost a few microseconds, which is under 1% of this pace. */
Flow *copy_flow_init(CopyFlow *copy, Site *site, Lane lane, Engine engine, void *to,
                     const void *from, size_t most)
{
    static const FlowType type = {begin, post, poll};
    Pace pace = {.least = most / 32, .most = most, .seconds = 0.6e-3, .most_count = 4};
    *copy = (CopyFlow){.flow = {.type = &type, .site = site, .pace = pace, .timed = true},
                       .lane = lane,
                       .engine = engine,
                       .to = to,
                       .from = from};
    return &copy->flow;
}
