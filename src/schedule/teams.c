#include "schedule/teams.h"

#include <stdlib.h>

#include "base/groups.h"
#include "base/memory.h"

typedef struct {
    uint32_t league;
    uint32_t group_size;
    uint32_t group;
    int rail;
    uint32_t endpoint;
} Player;

/* Disjoint sets of resources, each named by its lowest number. */
static void unite(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = groups_find(parents, a);
    b = groups_find(parents, b);
    parents[a > b ? a : b] = a > b ? b : a;
}

/* By league, then the larger groups first, each with its members by rail. */
static int compare_players(const void *a, const void *b)
{
    const Player *x = a;
    const Player *y = b;
    if (x->league != y->league)
        return x->league < y->league ? -1 : 1;
    if (x->group_size != y->group_size)
        return x->group_size > y->group_size ? -1 : 1;
    if (x->group != y->group)
        return x->group < y->group ? -1 : 1;
    if (x->rail != y->rail)
        return x->rail < y->rail ? -1 : 1;
    return (x->endpoint > y->endpoint) - (x->endpoint < y->endpoint);
}

static void find_groups(const Sharing *sharing, uint32_t *parents, uint32_t *sizes, Player *players)
{
    const Port *ports = sharing->ports;
    groups_reset(parents, sharing->resource_count);
    for (uint32_t i = 0; i < sharing->port_count; i++)
        for (uint32_t k = 0; k < ports[i].network.count; k++)
            unite(parents, ports[i].card, ports[i].network.ids[k]);
    for (uint32_t i = 0; i < sharing->port_count; i++)
        sizes[groups_find(parents, ports[i].card)]++;
    for (uint32_t i = 0; i < sharing->port_count; i++) {
        uint32_t group = groups_find(parents, ports[i].card);
        players[i] = (Player){0, sizes[group], group, ports[i].rail, i};
    }
}

static int by_rail(const void *a, const void *b)
{
    int x = ((const Player *)a)->rail;
    int y = ((const Player *)b)->rail;
    return (x > y) - (x < y);
}

/* An endpoint of unknown rail meets all others, so there is then one league. */
static void split_into_leagues(Player *players, uint32_t count, uint32_t *parents)
{
    for (uint32_t i = 0; i < count; i++)
        if (players[i].rail == UNKNOWN)
            return;
    qsort(players, count, sizeof *players, by_rail);
    for (uint32_t i = 1; i < count; i++)
        if (players[i].rail == players[i - 1].rail)
            unite(parents, players[i].group, players[i - 1].group);
    for (uint32_t i = 0; i < count; i++)
        players[i].league = groups_find(parents, players[i].group);
}

static uint32_t enlist(const Player *group, uint32_t *places)
{
    for (uint32_t i = 0; i < group->group_size; i++)
        places[i] = group[i].endpoint;
    return group->group_size;
}

/* Each team takes the largest group that is left and is filled up with the smallest. */
static int add_league(Leagues *leagues, const Player *first, const Player *end, Error *error)
{
    League *league = APPEND(leagues->items, leagues->count, error);
    if (!league)
        return -1;
    uint32_t size = league->team_size = first->group_size;
    /* Any two teams in a row hold more than one team's worth. */
    league->members = memory_array(2 * (size_t)(end - first) + size, sizeof(uint32_t), error);
    if (!league->members)
        return -1;
    while (first < end) {
        uint32_t *places = league->members + (size_t)league->team_count++ * size;
        uint32_t taken = enlist(first, places);
        first += taken;
        while (first < end && taken + end[-1].group_size <= size) {
            end -= end[-1].group_size;
            taken += enlist(end, places + taken);
        }
        while (taken < size)
            places[taken++] = NO_MEMBER;
    }
    return 0;
}

int leagues_form(Leagues *leagues, const Sharing *sharing, Error *error)
{
    uint32_t count = sharing->port_count;
    Player *players = memory_array(count, sizeof *players, error);
    uint32_t *parents = memory_array(sharing->resource_count, sizeof *parents, error);
    uint32_t *sizes = memory_array(sharing->resource_count, sizeof *sizes, error);
    int status = players && parents && sizes ? 0 : -1;
    if (status == 0) {
        find_groups(sharing, parents, sizes, players);
        if (sharing->options.same_rail)
            split_into_leagues(players, count, parents);
        qsort(players, count, sizeof *players, compare_players);
    }
    for (uint32_t first = 0, end = 0; first < count && status == 0; first = end) {
        while (end < count && players[end].league == players[first].league)
            end++;
        status = add_league(leagues, players + first, players + end, error);
    }
    free(players);
    free(parents);
    free(sizes);
    return status;
}

void leagues_free(Leagues *leagues)
{
    for (size_t i = 0; i < leagues->count; i++)
        free(leagues->items[i].members);
    free(leagues->items);
}
