#include "link/messages.h"

#include <limits.h>
#include <math.h>

#include "base/clock.h"

enum {
    /* Below the eager limit of Open MPI's TCP, so that on a slow link messages end evenly spaced.
     * A window of them outlasts the burst that a traffic shaper allows. */
    LEAST_BYTES = 32 << 10,
    SMALL_BYTES = 128 << 10,
    LARGE_WINDOW = 4,
};

/* Only a rank that is inside MPI moves data. A fast link needs it there all the time; on a slow one
 * the window lasts for milliseconds, and the core is better left to others. */
static const double fast_spin = 2e-3;
static const double slow_spin = 30e-6;
static const double fast_budget = 5e-3;
static const double slow_budget = 30e-3;
/* A slow link gives few samples in its budget, and its figure is the one that gets a node drained.
 */
static const double slow_patience = 0.5;

void messages_init(Messages *messages, Channel *channel, Lane lane)
{
    *messages = (Messages){.channel = channel, .lane = lane};
    for (size_t slot = 0; slot < MESSAGE_WINDOW_LIMIT; slot++)
        messages->requests[slot] = MPI_REQUEST_NULL;
}

/* A synchronous send ends only once it is received, so that no more than a window is under way. */
int messages_start(Messages *messages, unsigned slot, void *memory, size_t bytes, Error *error)
{
    int partner = channel_partner(messages->channel);
    int tag = channel_tag(messages->channel, TAG_DATA);
    MPI_Request *request = &messages->requests[slot];
    if (bytes > INT_MAX)
        return error_set(error, "an MPI message holds less than 2 GiB");
    int status = messages->lane == LANE_OUT
                     ? MPI_CALL(error, MPI_Issend, memory, (int)bytes, MPI_BYTE, partner, tag,
                                MPI_COMM_WORLD, request)
                     : MPI_CALL(error, MPI_Irecv, memory, (int)bytes, MPI_BYTE, partner, tag,
                                MPI_COMM_WORLD, request);
    return status ? channel_fail(messages->channel, CELL_ERROR) : 0;
}

int messages_test(Messages *messages, unsigned slot, Error *error)
{
    int ended = mpi_call_test(&messages->requests[slot], error);
    return ended < 0 ? channel_fail(messages->channel, CELL_ERROR) : ended;
}

void messages_abandon(Messages *messages)
{
    if (messages->channel)
        mpi_call_abandon(messages->requests, MESSAGE_WINDOW_LIMIT);
}

Pace messages_pace(size_t most)
{
    return (Pace){.least = LEAST_BYTES, .most = most, .seconds = 250e-6, .most_count = 1};
}

/* A sample spans all that the receiver may see end at once: its own window, and with small messages
 * the sender's next, which MPI holds for it. Shorter samples were by turns ten times too fast. */
void messages_shape(Flow *flow, size_t bytes, size_t room)
{
    bool small = bytes <= SMALL_BYTES;
    flow->payload_bytes = flow->post_bytes = bytes;
    flow->window = flow->slots =
        (unsigned)size_min(small ? MESSAGE_WINDOW_LIMIT : LARGE_WINDOW, room / slot_stride(bytes));
    flow->posts_per_sample = (uint64_t)flow->window * (small ? 2 : 1);
    bool slow = bytes == LEAST_BYTES;
    flow->spin = slow ? slow_spin : fast_spin;
    flow->pace.budget = slow ? slow_budget : fast_budget;
    flow->pace.patience = slow ? slow_patience : 0;
}

static int await_message(Messages *messages, Error *error)
{
    int ended;
    for (double since = clock_now(); !(ended = messages_test(messages, 0, error));)
        if (channel_pause(messages->channel, since, fast_spin, error))
            return -1;
    return ended < 0 ? -1 : 0;
}

static int stage(Site *site, Lane lane, void *to, const void *from, Error *error)
{
    if (DEVICE_CALL(site->device, copy, lane, ENGINE_COPY, to, from, RALLY_BYTES, error))
        return -1;
    return site_drain(site, lane, error);
}

typedef struct {
    Site *site;
    const Pinned *staging;
    Messages out, in;
} Player;

static int hit(Player *player, Error *error)
{
    Channel *channel = &player->site->channel;
    char *ball = player->site->buffers->outbox;
    if (player->staging) {
        if (stage(player->site, LANE_OUT, player->staging->device, ball, error))
            return -1;
        ball = player->staging->host;
    }
    if (MPI_CALL(error, MPI_Isend, ball, RALLY_BYTES, MPI_BYTE, channel_partner(channel),
                 channel_tag(channel, TAG_DATA), MPI_COMM_WORLD, player->out.requests))
        return channel_fail(channel, CELL_ERROR);
    return await_message(&player->out, error);
}

static int field(Player *player, Error *error)
{
    const Pinned *staging = player->staging;
    char *inbox = player->site->buffers->inbox;
    size_t offset = slot_stride(RALLY_BYTES);
    if (messages_start(&player->in, 0, staging ? staging->host + offset : inbox, RALLY_BYTES,
                       error) ||
        await_message(&player->in, error))
        return -1;
    return staging ? stage(player->site, LANE_IN, inbox, staging->device + offset, error) : 0;
}

static int play(Player *player, bool serves, unsigned trips, Error *error)
{
    for (unsigned trip = 0; trip < trips; trip++)
        if ((serves && hit(player, error)) || field(player, error) ||
            (!serves && hit(player, error)))
            return -1;
    return 0;
}

int messages_rally(Site *site, const Pinned *staging, const Rally *rally, LapTime *laps,
                   Error *error)
{
    Player player = {.site = site, .staging = staging};
    messages_init(&player.out, &site->channel, LANE_OUT);
    messages_init(&player.in, &site->channel, LANE_IN);
    int status = play(&player, rally->serves, 1, error);
    for (unsigned lap = 0; lap < rally->laps && !status; lap++) {
        double start = clock_now();
        status = play(&player, rally->serves, rally->trips, error);
        laps[lap] = (LapTime){clock_now() - start, NAN};
    }
    messages_abandon(&player.out);
    messages_abandon(&player.in);
    return status;
}
