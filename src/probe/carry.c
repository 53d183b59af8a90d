#include "probe/carry.h"

#include <math.h>

#include "base/clock.h"

enum { SHARE_OF_A_BOX = 16 };

int carry_copy(Site *site, void *to, const void *from, size_t bytes, Error *error)
{
    if (DEVICE_CALL(site->device, copy, LANE_OUT, ENGINE_COPY, to, from, bytes, error))
        return -1;
    return site_await(site, LANE_OUT, INFINITY, error);
}

static int meet_awake(Channel *channel, Error *error)
{
    if (channel_offer(channel, NULL, 0, error))
        return -1;
    int met;
    for (double since = clock_now(); !(met = channel_collect(channel, NULL, error));)
        if (channel_pause(channel, since, INFINITY, error))
            return -1;
    return met < 0 ? -1 : 0;
}

int carry_across(Link *link, size_t sender, const char *from, size_t bytes, Error *error)
{
    Site *site = link->site;
    bool sends = sender == site->channel.self;
    if (link->their_inbox)
        return sends && carry_copy(site, link->their_inbox, from, bytes, error)
                   ? -1
                   : meet_awake(&site->channel, error);
    for (size_t at = 0; at < bytes; at += link->memory.bytes) {
        size_t piece = size_min(bytes - at, link->memory.bytes);
        if ((at > 0 && meet_awake(&site->channel, error)) ||
            (sends &&
             carry_copy(site, site->buffers->shared.memory.device, from + at, piece, error)) ||
            meet_awake(&site->channel, error) ||
            (!sends &&
             carry_copy(site, site->buffers->inbox + at, link->memory.remote, piece, error)))
            return -1;
    }
    return 0;
}

size_t carry_size(const Session *session, size_t sender, size_t usual)
{
    size_t asked = session->visit->bytes[sender];
    return asked ? asked : size_min(usual, session->site.capacity / SHARE_OF_A_BOX);
}
