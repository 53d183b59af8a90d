#include "probe/time_slices.h"

#include <math.h>

/* No link within a node is this slow. */
static const double sliced_round_trip = 500e-6;

int is_time_sliced(Session *session, Link *link, Error *error)
{
    if (!session->one_card || session->slicing_known)
        return session->time_sliced;
    Rally rally = {session_seed(session), .laps = 2, .trips = 1,
                   .serves = session->visit->self == 0};
    LapTime laps[2] = {{0}};
    *session->stage = "warm-up";
    if (link->type->rally(link, &rally, laps, error))
        return -1;
    bool sliced = fmin(laps[0].seconds, laps[1].seconds) > sliced_round_trip, both[2];
    if (channel_exchange(&session->site.channel, &sliced, both, sizeof sliced, error))
        return -1;
    session->slicing_known = true;
    return session->time_sliced = both[0];
}
