#include "schedule/schedule.h"

#include <stdlib.h>

#include "base/memory.h"
#include "schedule/circle.h"
#include "schedule/sample.h"
#include "schedule/tournament.h"

/* A tournament leaves gaps where nodes are few or unlike. Up to this many pairs are packed anew. */
enum { REPACK_LIMIT = 512 * 511 / 2 };

struct Schedule {
    Sharing sharing;
    Agenda agenda; /* these rounds come first */
    size_t position;
    Agenda quick;           /* by pair: what an informative plan has put first */
    Tournament *tournament; /* or NULL */
    Pair *round;
    ScheduleSize size;
};

static uint64_t pairs_among(uint64_t count)
{
    return count * (count - 1) / 2;
}

static int compare_ints(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

/* The pairs that --same-rail drops if all are between domains. */
static int count_cross_rail(const Sharing *sharing, uint64_t *pairs, Error *error)
{
    int *rails = memory_array(sharing->port_count, sizeof *rails, error);
    if (!rails)
        return -1;
    size_t known = 0;
    for (uint32_t i = 0; i < sharing->port_count; i++)
        if (sharing->ports[i].rail != UNKNOWN)
            rails[known++] = sharing->ports[i].rail;
    qsort(rails, known, sizeof *rails, compare_ints);
    *pairs = 0;
    for (size_t i = 1, on_lower_rails = 0; i < known; i++) {
        if (rails[i] != rails[i - 1])
            on_lower_rails = i;
        *pairs += on_lower_rails;
    }
    free(rails);
    return 0;
}

static uint64_t count_cross_rail_listed(const Sharing *sharing, const Agenda *agenda)
{
    uint64_t count = 0;
    for (size_t i = 0; i < agenda->count; i++)
        count += ports_cross_rails(&sharing->ports[agenda->items[i].pair.a],
                                   &sharing->ports[agenda->items[i].pair.b]);
    return count;
}

static int list_within_nodes(const Sharing *sharing, Agenda *agenda, Error *error)
{
    const Matrix *matrix = &sharing->cluster->matrix;
    for (const Node *node = matrix->nodes; node < matrix->nodes + matrix->node_count; node++) {
        uint32_t count = (uint32_t)node->endpoint_count;
        for (uint32_t i = 0; i < count; i++)
            for (uint32_t j = i + 1; j < count; j++)
                if (agenda_add(agenda, sharing, pair_of(node->endpoints[i], node->endpoints[j]),
                               circle_round_of(count, i, j), error) < 0)
                    return -1;
    }
    return 0;
}

/* Network rounds and rounds within nodes take turns, so that a sweep cut short has seen both. */
static int plan_quick(Schedule *schedule, Error *error)
{
    const Sharing *sharing = &schedule->sharing;
    Agenda network = {0};
    Agenda local = {0};
    bool failed = sample_network_pairs(sharing, &network, error) < 0 ||
                  agenda_pack_in_order(&network, sharing, error) < 0 ||
                  list_within_nodes(sharing, &local, error) < 0 ||
                  agenda_pack_tightly(&local, sharing, error) < 0 ||
                  agenda_merge(&schedule->agenda, &network, 0, 2, error) < 0 ||
                  agenda_merge(&schedule->agenda, &local, 1, 2, error) < 0 ||
                  agenda_sort(&schedule->agenda, error) < 0;
    free(network.items);
    free(local.items);
    return failed ? -1 : 0;
}

/* Moves the tournament's rounds to the end of the agenda. */
static int absorb_tournament(Schedule *schedule, Agenda *agenda, Error *error)
{
    size_t count;
    for (uint32_t round = agenda_span(agenda);
         (count = tournament_next(schedule->tournament, schedule->round)) > 0; round++)
        for (size_t i = 0; i < count; i++)
            if (agenda_add(agenda, &schedule->sharing, schedule->round[i], round, error) < 0)
                return -1;
    tournament_destroy(schedule->tournament);
    schedule->tournament = NULL;
    return 0;
}

/* `rest` is what the tournament can't hold. Every planned cross-rail pair is in it or in `quick`.
 */
static int count_full(Schedule *schedule, const Agenda *rest, Error *error)
{
    const Sharing *sharing = &schedule->sharing;
    schedule->size.pairs = pairs_among(sharing->port_count);
    if (!sharing->options.same_rail)
        return 0;
    uint64_t dropped;
    if (count_cross_rail(sharing, &dropped, error) < 0)
        return -1;
    schedule->size.pairs -= dropped - count_cross_rail_listed(sharing, rest) -
                            count_cross_rail_listed(sharing, &schedule->quick);
    return 0;
}

static int move_to_end(Schedule *schedule, Agenda *rounds, Error *error)
{
    int status = agenda_merge(&schedule->agenda, rounds, agenda_span(&schedule->agenda), 1, error);
    rounds->count = 0;
    return status;
}

/* Takes the pairs that need no network out of `rest`, into rounds of their own. */
static int plan_local_pairs(Schedule *schedule, Agenda *rest, Error *error)
{
    const Sharing *sharing = &schedule->sharing;
    Agenda local = {0};
    size_t kept = 0;
    bool failed = false;
    for (size_t i = 0; i < rest->count && !failed; i++) {
        Booking booking = rest->items[i];
        if (booking.route == ROUTE_NETWORK)
            rest->items[kept++] = booking;
        else
            failed = agenda_add(&local, sharing, booking.pair, booking.round, error) < 0;
    }
    rest->count = kept;
    failed = failed || agenda_pack_tightly(&local, sharing, error) < 0 ||
             agenda_pack_tightly(rest, sharing, error) < 0 ||
             move_to_end(schedule, &local, error) < 0;
    free(local.items);
    return failed ? -1 : 0;
}

/* Plans every pair that the agenda does not have yet. */
static int plan_remainder(Schedule *schedule, Error *error)
{
    const Sharing *sharing = &schedule->sharing;
    if (agenda_merge(&schedule->quick, &schedule->agenda, 0, 1, error) < 0)
        return -1;
    if (schedule->quick.count)
        qsort(schedule->quick.items, schedule->quick.count, sizeof(Booking), pair_compare);
    schedule->tournament = tournament_create(sharing, &schedule->quick, error);
    Agenda rest = {0};
    bool failed =
        !schedule->tournament || tournament_list_rest(schedule->tournament, &rest, error) < 0 ||
        count_full(schedule, &rest, error) < 0 || agenda_pack_tightly(&rest, sharing, error) < 0;
    if (!failed && sharing->options.nodes_apart)
        failed = plan_local_pairs(schedule, &rest, error) < 0;
    if (!failed && schedule->size.pairs <= REPACK_LIMIT)
        failed = absorb_tournament(schedule, &rest, error) < 0 ||
                 agenda_pack_tightly(&rest, sharing, error) < 0;
    failed = failed || move_to_end(schedule, &rest, error) < 0;
    free(rest.items);
    return failed ? -1 : 0;
}

static int plan_listed(Schedule *schedule, const Pair *pairs, size_t count, Error *error)
{
    const Sharing *sharing = &schedule->sharing;
    for (size_t i = 0; i < count; i++) {
        Pair pair = pair_of(pairs[i].a, pairs[i].b);
        if (pair.a == pair.b || pair.b >= sharing->port_count)
            return error_set(error, "%u and %u are no pair of %u endpoints", pair.a, pair.b,
                             sharing->port_count);
        if (agenda_add(&schedule->agenda, sharing, pair,
                       circle_round_of(sharing->port_count, pair.a, pair.b), error) < 0)
            return -1;
    }
    return agenda_pack_tightly(&schedule->agenda, sharing, error);
}

static Schedule *begin(const Result *cluster, const ScheduleOptions *options, Error *error)
{
    Schedule *schedule = memory_array(1, sizeof *schedule, error);
    if (!schedule)
        return NULL;
    schedule->round = memory_array(cluster->matrix.endpoint_count / 2, sizeof(Pair), error);
    if (schedule->round && sharing_init(&schedule->sharing, cluster, options, error) == 0)
        return schedule;
    schedule_destroy(schedule);
    return NULL;
}

/* Counts the rounds of a schedule that was planned, and destroys one that was not. */
static Schedule *finish(Schedule *schedule, int status)
{
    if (status < 0) {
        schedule_destroy(schedule);
        return NULL;
    }
    const Agenda *agenda = &schedule->agenda;
    const Port *ports = schedule->sharing.ports;
    bool networked = false;
    for (size_t i = 0; i < agenda->count; i++) {
        const Booking *booking = &agenda->items[i];
        networked |= ports[booking->pair.a].node != ports[booking->pair.b].node;
        if (i + 1 == agenda->count || booking[1].round != booking->round) {
            schedule->size.rounds++;
            schedule->size.network_rounds += networked;
            networked = false;
        }
    }
    if (schedule->tournament)
        tournament_count_rounds(schedule->tournament, &schedule->size);
    else
        schedule->size.pairs = agenda->count;
    return schedule;
}

Schedule *schedule_create(const Result *cluster, const ScheduleOptions *options, Error *error)
{
    Schedule *schedule = begin(cluster, options, error);
    if (!schedule)
        return NULL;
    int status = options->quick || options->informative ? plan_quick(schedule, error) : 0;
    if (status == 0 && !options->quick)
        status = plan_remainder(schedule, error);
    return finish(schedule, status);
}

Schedule *schedule_create_listed(const Result *cluster, const ScheduleOptions *options,
                                 const Pair *pairs, size_t count, Error *error)
{
    Schedule *schedule = begin(cluster, options, error);
    return schedule ? finish(schedule, plan_listed(schedule, pairs, count, error)) : NULL;
}

bool schedule_next(Schedule *schedule, Round *round)
{
    const Agenda *agenda = &schedule->agenda;
    size_t first = schedule->position;
    size_t count = 0;
    while (schedule->position < agenda->count &&
           agenda->items[schedule->position].round == agenda->items[first].round)
        schedule->round[count++] = agenda->items[schedule->position++].pair;
    if (count == 0 && schedule->tournament)
        count = tournament_next(schedule->tournament, schedule->round);
    *round = (Round){schedule->round, count};
    return count > 0;
}

ScheduleSize schedule_size(const Schedule *schedule)
{
    return schedule->size;
}

void schedule_destroy(Schedule *schedule)
{
    if (!schedule)
        return;
    tournament_destroy(schedule->tournament);
    sharing_free(&schedule->sharing);
    free(schedule->agenda.items);
    free(schedule->quick.items);
    free(schedule->round);
    free(schedule);
}
