/* The leagues and teams of schedule/tournament.h. Network pairs of different teams share nothing.
 */
#pragma once

#include "schedule/sharing.h"

#define NO_MEMBER UINT32_MAX

typedef struct {
    uint32_t *members; /* team after team; a short one ends in NO_MEMBER */
    uint32_t team_count;
    uint32_t team_size;
} League;

typedef struct {
    League *items;
    size_t count;
} Leagues;

/* `leagues` starts zeroed. Release it also after a failure. */
int leagues_form(Leagues *leagues, const Sharing *sharing, Error *error);
void leagues_free(Leagues *leagues);

static inline const uint32_t *league_team(const League *league, uint32_t team)
{
    return league->members + (size_t)team * league->team_size;
}
