#include "link/direct.h"

#include "base/clock.h"

static int begin(Flow *flow, Size size, Error *error)
{
    (void)error;
    messages_shape(flow, size.bytes, flow->site->capacity);
    if (size.count)
        flow->posts_per_sample = size.count;
    return 0;
}

static int post(Flow *flow, Error *error)
{
    unsigned slot = (unsigned)(flow->posted % flow->window);
    char *memory = flow->source.memory ? flow->source.memory
                                       : flow->target.memory + slot * slot_stride(flow->post_bytes);
    return messages_start(&((DirectFlow *)flow)->messages, slot, memory, flow->post_bytes, error);
}

static int poll(Flow *flow, Error *error)
{
    unsigned slot = (unsigned)(flow->done % flow->window);
    int ended = messages_test(&((DirectFlow *)flow)->messages, slot, error);
    flow->time = clock_now();
    return ended;
}

void direct_stop(Link *link)
{
    messages_abandon(&((DirectLink *)link)->flows[LANE_OUT].messages);
    messages_abandon(&((DirectLink *)link)->flows[LANE_IN].messages);
}

Flow *direct_flow(Link *link, const Route *route)
{
    static const FlowType type = {begin, post, poll};
    DirectFlow *direct = &((DirectLink *)link)->flows[route->lane];
    direct->flow = (Flow){.type = &type,
                          .pace = messages_pace(link->site->capacity / 4),
                          .timed = route->lane == LANE_IN};
    messages_init(&direct->messages, &link->site->channel, route->lane);
    return link_join_flow(link, &direct->flow, route->lane);
}

int direct_rally(Link *link, const Rally *rally, LapTime *laps, Error *error)
{
    return messages_rally(link->site, NULL, rally, laps, error);
}
