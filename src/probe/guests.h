/* One member of a node's visit opens its inbox to all the others, its guests.
 *
 * Without NVSwitch a GPU can have only 8 peers, so more guests than that come in waves. */
#pragma once

#include "probe/session.h"

typedef struct {
    size_t owner;
    size_t number; /* of the wave, from 0 */
    size_t seats;  /* the most guests in any wave */
    /* This member, if it is a guest of this wave and has peer access to the owner: */
    char *inbox; /* the owner's; else NULL */
    size_t seat;
} Wave;

/* Every member calls it, and has `each` called for every wave. There is at least one. */
int guests_each_wave(Session *session, size_t owner, int (*each)(Session *, const Wave *, Error *),
                     Error *error);
/* The seat of a member other than the owner, in its wave. */
size_t guests_seat(const Wave *wave, size_t member);
