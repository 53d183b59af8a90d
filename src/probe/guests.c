#include "probe/guests.h"

enum { PEER_LIMIT = 8 };

typedef struct {
    bool knows_of_switch;
    bool shared;
    MemoryHandle handle;
    size_t box_bytes;
} Invitation;

/* Only a node's first rank has asked NVML. */
static bool knows_of_switch(Session *session)
{
    const Gpu *gpu = inventory_gpu_of(host_inventory(session->host), session->endpoint);
    for (size_t i = 0; gpu && i < gpu->nvlink_count; i++)
        if (gpu->nvlinks[i].active == 1 && gpu->nvlinks[i].end == NVLINK_TO_SWITCH)
            return true;
    return false;
}

static size_t place_among_guests(const Wave *wave, size_t member)
{
    return member - (member > wave->owner);
}

size_t guests_seat(const Wave *wave, size_t member)
{
    return place_among_guests(wave, member) % wave->seats;
}

/* A broken GPU refuses too, and must not pass for one without peer access. */
static int enter(Session *session, const Invitation *invitation, Wave *wave, Error *error)
{
    Device *device = session->site.device;
    size_t self = session->visit->self;
    wave->inbox = NULL;
    if (self == wave->owner || place_among_guests(wave, self) / wave->seats != wave->number)
        return 0;
    if (!invitation->shared ||
        !(session->borrowed = DEVICE_CALL(device, map, &invitation->handle, error)))
        return DEVICE_CALL(device, idle, LANE_OUT, error) < 0 ? -1 : 0;
    wave->inbox = (char *)session->borrowed + invitation->box_bytes;
    wave->seat = guests_seat(wave, self);
    return 0;
}

int guests_each_wave(Session *session, size_t owner, int (*each)(Session *, const Wave *, Error *),
                     Error *error)
{
    Site *site = &session->site;
    Invitation ours = {knows_of_switch(session), .box_bytes = site->buffers->bytes}, all[GPU_LIMIT];
    *session->stage = "connect";
    if (owner == session->visit->self) {
        site->exposed = true;
        ours.shared = !DEVICE_CALL(site->device, share, site->buffers->outbox, &ours.handle, error);
        if (DEVICE_CALL(site->device, idle, LANE_OUT, error) < 0)
            return -1;
    }
    if (channel_exchange(&site->channel, &ours, all, sizeof ours, error))
        return -1;
    bool unlimited = session->one_card;
    for (size_t i = 0; i < site->channel.count; i++)
        unlimited |= all[i].knows_of_switch;
    size_t guests = site->channel.count > 1 ? site->channel.count - 1 : 1;
    size_t waves = unlimited ? 1 : (guests + PEER_LIMIT - 1) / PEER_LIMIT;
    for (Wave wave = {owner, .seats = (guests + waves - 1) / waves}; wave.number < waves;
         wave.number++) {
        *session->stage = "connect";
        if (enter(session, &all[owner], &wave, error) || each(session, &wave, error))
            return -1;
        session_return_borrowed(session);
        if (channel_meet(&site->channel, error))
            return -1;
    }
    return 0;
}
