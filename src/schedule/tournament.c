#include "schedule/tournament.h"

#include <stdlib.h>

#include "base/memory.h"
#include "schedule/circle.h"
#include "schedule/teams.h"

struct Tournament {
    const Sharing *sharing;
    const Agenda *done;
    Leagues leagues;
    uint64_t *steps; /* the next of each league */
    Agenda within_domains;
    bool holds_domains;
};

static bool is_open(const Tournament *tournament, Pair pair)
{
    const Agenda *done = tournament->done;
    return sharing_plans(tournament->sharing, pair) &&
           !(done->count &&
             bsearch(&pair, done->items, done->count, sizeof(Booking), pair_compare));
}

static bool in_one_domain(const Tournament *tournament, Pair pair)
{
    const Port *ports = tournament->sharing->ports;
    return ports[pair.a].domain == ports[pair.b].domain;
}

static int by_domain(const void *a, const void *b, void *ports)
{
    uint32_t x = *(const uint32_t *)a;
    uint32_t y = *(const uint32_t *)b;
    const Port *port = ports;
    return pair_compare(&(Pair){port[x].domain, x}, &(Pair){port[y].domain, y});
}

/* Adds the open pairs among `members` that are, or are not, in one domain. */
static int list_among(const Tournament *tournament, const uint32_t *members, uint32_t count,
                      bool one_domain, Agenda *agenda, Error *error)
{
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = i + 1; j < count && members[j] != NO_MEMBER; j++) {
            Pair pair = pair_of(members[i], members[j]);
            if (in_one_domain(tournament, pair) == one_domain && is_open(tournament, pair) &&
                agenda_add(agenda, tournament->sharing, pair, circle_round_of(count, i, j), error) <
                    0)
                return -1;
        }
    return 0;
}

static int list_within_domains(Tournament *tournament, Error *error)
{
    const Sharing *sharing = tournament->sharing;
    uint32_t count = sharing->port_count;
    uint32_t *order =
        memory_copy(sharing->cluster->matrix.endpoints_by_node, count, sizeof *order, error);
    if (!order)
        return -1;
    qsort_r(order, count, sizeof *order, by_domain, sharing->ports);
    int status = 0;
    for (uint32_t first = 0, end = 0; first < count && status == 0; first = end) {
        while (end < count && in_one_domain(tournament, (Pair){order[first], order[end]}))
            end++;
        status = list_among(tournament, order + first, end - first, true,
                            &tournament->within_domains, error);
    }
    free(order);
    return status;
}

static bool shares_nothing(const Tournament *tournament)
{
    const Sharing *sharing = tournament->sharing;
    if (tournament->leagues.count != 1 || tournament->leagues.items[0].team_size != 1)
        return false;
    for (size_t i = 0; i < tournament->within_domains.count; i++) {
        const Booking *booking = &tournament->within_domains.items[i];
        const Node *node = &sharing->cluster->matrix.nodes[sharing->ports[booking->pair.a].node];
        uint32_t ids[PAIR_RESOURCE_LIMIT];
        const Port *ports = sharing->ports;
        if (sharing->options.same_rail &&
            ports_cross_rails(&ports[booking->pair.a], &ports[booking->pair.b]))
            return false;
        /* The only pair of a node has its links to itself. */
        if (sharing_resources(sharing, booking->pair, booking->route, ids) > 2 &&
            node->endpoint_count > 2)
            return false;
    }
    return true;
}

Tournament *tournament_create(const Sharing *sharing, const Agenda *done, Error *error)
{
    Tournament *tournament = memory_array(1, sizeof *tournament, error);
    if (!tournament)
        return NULL;
    tournament->sharing = sharing;
    tournament->done = done;
    if (leagues_form(&tournament->leagues, sharing, error) == 0 &&
        list_within_domains(tournament, error) == 0)
        tournament->steps = memory_array(tournament->leagues.count, sizeof(uint64_t), error);
    if (!tournament->steps) {
        tournament_destroy(tournament);
        return NULL;
    }
    tournament->holds_domains = !sharing->options.nodes_apart && shares_nothing(tournament);
    return tournament;
}

int tournament_list_rest(const Tournament *tournament, Agenda *agenda, Error *error)
{
    if (!tournament->holds_domains &&
        agenda_merge(agenda, &tournament->within_domains, 0, 1, error) < 0)
        return -1;
    for (size_t i = 0; i < tournament->leagues.count; i++) {
        const League *league = &tournament->leagues.items[i];
        for (uint32_t team = 0; team < league->team_count; team++)
            if (list_among(tournament, league_team(league, team), league->team_size, false, agenda,
                           error) < 0)
                return -1;
    }
    return 0;
}

/* A step is one round of the circle, with one member of the lower team and one of the higher. */
static uint64_t step_count(const League *league)
{
    return (uint64_t)circle_rounds(league->team_count) * league->team_size * league->team_size;
}

/* Writes a step's pairs and counts them. Without `pairs` it only looks for one between nodes. */
static size_t play(const Tournament *tournament, const League *league, uint64_t step, Pair *pairs,
                   bool *networked)
{
    const Port *ports = tournament->sharing->ports;
    uint32_t size = league->team_size;
    uint32_t round = (uint32_t)(step / size / size);
    uint32_t low_member = (uint32_t)(step / size % size);
    uint32_t high_member = (uint32_t)(step % size);
    size_t count = 0;
    *networked = false;
    for (uint32_t low = 0; low < circle_rounds(league->team_count); low++) {
        uint32_t high = circle_partner(league->team_count, round, low);
        if (high < low || high == league->team_count)
            continue;
        Pair pair =
            pair_of(league_team(league, low)[low_member], league_team(league, high)[high_member]);
        if (pair.b == NO_MEMBER || !is_open(tournament, pair) ||
            (!tournament->holds_domains && in_one_domain(tournament, pair)))
            continue;
        if (pairs)
            pairs[count] = pair;
        count++;
        *networked |= ports[pair.a].node != ports[pair.b].node;
        if (*networked && !pairs)
            break;
    }
    return count;
}

size_t tournament_next(Tournament *tournament, Pair *pairs)
{
    size_t count = 0;
    for (size_t i = 0; i < tournament->leagues.count; i++) {
        const League *league = &tournament->leagues.items[i];
        size_t added = 0;
        bool networked;
        while (!added && tournament->steps[i] < step_count(league))
            added = play(tournament, league, tournament->steps[i]++, pairs + count, &networked);
        count += added;
    }
    return count;
}

void tournament_count_rounds(const Tournament *tournament, ScheduleSize *size)
{
    /* Of several leagues each has only network rounds, so the longest gives both figures. */
    ScheduleSize longest = {0};
    for (size_t i = 0; i < tournament->leagues.count; i++) {
        const League *league = &tournament->leagues.items[i];
        ScheduleSize own = {0};
        for (uint64_t step = 0; step < step_count(league); step++) {
            bool networked;
            own.rounds += play(tournament, league, step, NULL, &networked) > 0;
            own.network_rounds += networked;
        }
        if (own.rounds > longest.rounds)
            longest = own;
    }
    size->rounds += longest.rounds;
    size->network_rounds += longest.network_rounds;
}

void tournament_destroy(Tournament *tournament)
{
    if (!tournament)
        return;
    leagues_free(&tournament->leagues);
    free(tournament->steps);
    free(tournament->within_domains.items);
    free(tournament);
}
