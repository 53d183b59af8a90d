#include "probe/session.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "probe/probe.h"

/* A rank that was itself held up past the deadline still lets its kernels notice the end. */
static const double least_rest = 0.05;

typedef struct {
    size_t box_bytes;
    char card[LABEL_SIZE]; /* empty unless it is shared */
} Greeting;

static size_t largest_transfer(const Visit *visit)
{
    return visit->bytes[visit->bytes[1] > visit->bytes[0]];
}

static int greet(Session *session, Error *error)
{
    Site *site = &session->site;
    Greeting ours = {.box_bytes = site->buffers->bytes}, all[GPU_LIMIT];
    if (session->endpoint->shared)
        TEXT_COPY(ours.card, session->endpoint->uuid);
    if (channel_exchange(&site->channel, &ours, all, sizeof ours, error))
        return -1;
    site->capacity = ours.box_bytes;
    session->one_card = ours.card[0] != '\0';
    for (size_t i = 0; i < site->channel.count; i++) {
        site->capacity = size_min(site->capacity, all[i].box_bytes);
        session->one_card &= strcmp(all[i].card, ours.card) == 0;
    }
    return 0;
}

int session_begin(Session *session, Error *error)
{
    const Visit *visit = session->visit;
    Site *site = &session->site;
    /* The rest of the time is for coming to rest after a failure. */
    double deadline = visit->deadline - fmin(1, (visit->deadline - clock_now()) / 5);
    site->channel = (Channel){visit->members, visit->member_count, visit->self,
                              .deadline = deadline, .serial = visit->serial};
    site->device->board->cancelled = 0;
    *session->stage = "connect";
    if (channel_open(&site->channel, error) || DEVICE_CALL(site->device, attach, error) ||
        buffers_reserve(site->buffers, site->device, largest_transfer(visit), error))
        return -1;
    return greet(session, error);
}

static void release_area(Session *session, NumaArea *area)
{
    if (area->memory.device)
        DEVICE_CALL(session->site.device, unpin, area->memory.host);
    if (area->memory.host)
        host_release(session->host, area->memory.host, area->memory.bytes);
    *area = (NumaArea){0};
}

void session_return_borrowed(Session *session)
{
    if (session->borrowed)
        DEVICE_CALL(session->site.device, unmap, session->borrowed);
    session->borrowed = NULL;
}

/* Unless the device is idle, memory stays as it is: giving it back would wait for the device. */
static void give_back(Session *session, bool idle)
{
    for (size_t i = 0; i < TRANSPORT_COUNT; i++) {
        if (idle)
            link_close(session->links[i]);
        else
            free(session->links[i]);
        session->links[i] = NULL;
    }
    for (size_t i = 0; idle && i < session->area_count; i++)
        release_area(session, &session->areas[i]);
    if (idle) {
        release_area(session, &session->near);
        session_return_borrowed(session);
    }
    free(session->areas);
    session->areas = NULL;
    session->area_count = 0;
}

int session_end(Session *session, Error *error)
{
    *session->stage = "disconnect";
    give_back(session, true);
    /* A GPU that broke meanwhile has unmapped nothing, so partners must not free theirs. */
    if (DEVICE_CALL(session->site.device, idle, LANE_OUT, error) < 0 ||
        channel_meet(&session->site.channel, error))
        return -1;
    channel_close(&session->site.channel);
    return 0;
}

/* False if it has a sticky error, or work that does not end. */
static bool comes_to_rest(Device *device, double deadline)
{
    Error ignored;
    double since = clock_now();
    deadline = fmax(deadline, since + least_rest);
    for (Lane lane = 0; lane < LANE_COUNT; lane++) {
        int idle;
        while (!(idle = DEVICE_CALL(device, idle, lane, &ignored)) && clock_now() < deadline)
            clock_doze(since);
        if (idle <= 0)
            return false;
    }
    return true;
}

static void note_failure(Outcome *outcome, CellStatus status, const char *stage, const char *cause)
{
    outcome->status = status;
    TEXT_COPY(outcome->stage, stage);
    TEXT_COPY(outcome->cause, cause);
}

void session_abandon(Session *session, const Error *cause)
{
    Site *site = &session->site;
    Outcome *outcome = session->outcome;
    /* It replaces wrong data found earlier, which has its own cell, as the status of the rest. */
    note_failure(outcome, site->channel.failure, *session->stage, cause->text);
    site->device->board->cancelled = 1;
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        site->device->board->gate_closed[lane] = 0;
    channel_raise_alarm(&site->channel, cause->text);
    for (size_t i = 0; i < TRANSPORT_COUNT; i++)
        link_stop(session->links[i]);

    outcome->broken = !comes_to_rest(site->device, session->visit->deadline);
    outcome->at_fault = outcome->broken || !site->channel.blameless;
    give_back(session, !outcome->broken);
    if (site->exposed || outcome->broken)
        buffers_retire(site->buffers);
    channel_close(&site->channel);
}

uint32_t session_endpoint(const Session *session, size_t member)
{
    return session->visit->members[member].endpoint;
}

uint64_t session_seed(Session *session)
{
    const Visit *visit = session->visit;
    uint64_t seed = random_mix(random_mix(visit->seed) + visit->serial);
    for (size_t i = 0; i < visit->member_count; i++)
        seed = random_mix(seed + visit->members[i].endpoint);
    return random_mix(seed + ++session->seeds_drawn);
}

static int open_link(Session *session, Transport transport, Error *error)
{
    Link **link = &session->links[transport];
    if (*link)
        return 0;
    *session->stage = "connect";
    int status = link_open(link, transport, &session->site, error);
    if (status == LINK_REFUSED) {
        link_close(*link);
        *link = NULL;
    }
    return status;
}

Link *session_link(Session *session, Transport transport, Error *error)
{
    if (transport == TRANSPORT_UNKNOWN && session->site.device->kind == ENDPOINT_HOST)
        transport = TRANSPORT_HOST_MPI;
    if (transport == TRANSPORT_UNKNOWN) {
        int status =
            session->no_peer_access ? LINK_REFUSED : open_link(session, TRANSPORT_PEER, error);
        if (status < 0)
            return NULL;
        session->no_peer_access = status == LINK_REFUSED;
        transport = session->no_peer_access ? TRANSPORT_PINNED_HOST : TRANSPORT_PEER;
    }
    int status = open_link(session, transport, error);
    session->refused = status == LINK_REFUSED;
    return status ? NULL : session->links[transport];
}

Link *session_memory_link(Session *session, Error *error)
{
    Transport asked = session->visit->transport;
    bool has_memory = asked == TRANSPORT_PEER || asked == TRANSPORT_PINNED_HOST;
    return session_link(session, has_memory ? asked : TRANSPORT_UNKNOWN, error);
}

size_t session_host_box(const Session *session)
{
    size_t box = session->site.device->ample_bytes / HOST_BOX_RATIO;
    while (box < largest_transfer(session->visit))
        box *= 2;
    return box;
}

static int make_area(Session *session, NumaArea *area, int numa, size_t box, Error *error)
{
    Device *device = session->site.device;
    area->numa = numa;
    Pinned *memory = &area->memory;
    memory->bytes = 2 * box;
    if (!(memory->host = host_allocate_on(session->host, numa, memory->bytes, error)))
        return -1;
    (void)madvise(memory->host, memory->bytes, MADV_HUGEPAGE); /* they pin far quicker */
    memory->device = DEVICE_CALL(device, pin, memory->host, memory->bytes, error);
    return memory->device ? 0 : error_prefix(error, "NUMA node %d", numa);
}

const NumaArea *session_near_area(Session *session, size_t box, Error *error)
{
    if (session->near.memory.bytes >= 2 * box)
        return &session->near;
    release_area(session, &session->near);
    const Inventory *inventory = host_inventory(session->host);
    int numa = session->endpoint->numa;
    for (size_t i = 0; i < inventory->numa_count; i++)
        if (numa == UNKNOWN || !host_numa_usable(session->host, numa))
            numa = inventory->numa_nodes[i].index;
    return make_area(session, &session->near, numa, slot_stride(box), error) ? NULL
                                                                             : &session->near;
}

/* Memory that can't be had or pinned, as on some nodes without CPUs, costs only its own cell. */
static int visit_area(Session *session, const Probe *probe, NumaArea *area, int numa,
                      NumaProbe *each, Error *error)
{
    *session->stage = "connect";
    if (area->memory.device || !make_area(session, area, numa, session_host_box(session), error))
        return each(session, probe, area, error);
    Reading reading = reading_of(probe->metric, session_endpoint(session, 0), (uint32_t)numa,
                                 TRANSPORT_PINNED_HOST);
    reading_refuse(&reading, error);
    release_area(session, area);
    if (DEVICE_CALL(session->site.device, idle, LANE_OUT, error) < 0)
        return -1;
    return session_report(session, &reading, error);
}

int session_each_numa(Session *session, const Probe *probe, NumaProbe *each, Error *error)
{
    const Inventory *inventory = host_inventory(session->host);
    if (!session->areas) {
        if (!(session->areas = memory_array(inventory->numa_count, sizeof(NumaArea), error)))
            return -1;
        session->area_count = inventory->numa_count;
    }
    for (size_t i = 0; i < inventory->numa_count; i++) {
        int numa = inventory->numa_nodes[i].index;
        if (host_numa_usable(session->host, numa) &&
            visit_area(session, probe, &session->areas[i], numa, each, error))
            return -1;
    }
    return 0;
}

Reading reading_of(MetricId metric, uint32_t from, uint32_t to, Transport transport)
{
    return (Reading){.metric = metric,
                     .from = from,
                     .to = to,
                     .transport = transport,
                     .value = NAN,
                     .spread = NAN};
}

void reading_refuse(Reading *reading, const Error *cause)
{
    reading->status = CELL_ERROR;
    TEXT_COPY(reading->stage, "connect");
    TEXT_COPY(reading->cause, cause->text);
}

void reading_judge(Reading *reading, uint64_t wrong)
{
    if (!wrong)
        return;
    reading->status = CELL_CORRUPT;
    reading->value = reading->spread = NAN;
    TEXT_COPY(reading->stage, "verify");
    text_format(reading->cause, sizeof reading->cause, "wrong data near byte %llu",
                (unsigned long long)wrong - 1);
}

int session_report(Session *session, const Reading *reading, Error *error)
{
    Outcome *outcome = session->outcome;
    if (outcome->count == VISIT_READING_LIMIT)
        return error_set(error, "a visit gives at most %d readings", VISIT_READING_LIMIT);
    outcome->readings[outcome->count++] = *reading;
    if (reading->status == CELL_CORRUPT && outcome->status == CELL_OK)
        note_failure(outcome, reading->status, reading->stage, reading->cause);
    return 0;
}
