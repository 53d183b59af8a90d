/* How two ranks reach each other's memory. A transport is one file with a LinkType, and one line in
 * link.c. Both members make the same calls in the same order. */
#pragma once

#include "link/flow.h"

/* One direction of a pair's traffic, as this rank sees it. */
typedef struct {
    Lane lane;      /* LANE_OUT from this rank's outbox, LANE_IN to its inbox */
    Engine engine;  /* for links with memory */
    bool read;      /* for peer: the receiver drives the copy */
    bool both_ways; /* the other direction runs at the same time */
} Route;

/* What a link with memory lets this GPU address. */
typedef struct {
    Place offered;      /* memory of ours that the partner can read, */
    const void *remote; /* and the partner's like it */
    size_t bytes;       /* of each: a power of two */
    uint64_t *our_flag, *their_flag;
} LinkMemory;

typedef struct {
    double seconds;
    double cycles; /* of the GPU that kept the time, or NAN */
} LapTime;

enum { RALLY_BYTES = 8, LINK_REFUSED = 1 };

typedef struct Link Link;

typedef struct {
    size_t size; /* of its own structure, which begins with a Link */
    /* Whether this rank can use it, or else why not. */
    int (*offered)(const Device *device, Error *error);
    /* Optional: 0, -1, or on both sides LINK_REFUSED and a reason, where the hardware has no way.
     */
    int (*open)(Link *link, Error *error);
    /* Optional: ends what is in flight after a failure, so that the device can become idle. */
    void (*stop)(Link *link);
    /* Optional: gives back what `open` took, or a part of it, once the device is idle. */
    void (*close)(Link *link);
    /* Optional: gives back what the transport has kept beyond its visits. */
    void (*finish)(void);
    /* The flow is the link's, and valid until the next one in that lane. */
    Flow *(*flow)(Link *link, const Route *route);
    /* Leaves the serving side the time of each lap. A link without memory sends the start of its
     * outbox to the start of the partner's inbox. */
    int (*rally)(Link *link, const Rally *rally, LapTime *laps, Error *error);
} LinkType;

struct Link {
    const LinkType *type;
    Transport transport;
    Site *site;
    LinkMemory memory;                /* of peer and pinned-host; else zero */
    char *their_outbox, *their_inbox; /* of peer */
};

extern const LinkType peer_link, pinned_host_link, cuda_mpi_link, staged_mpi_link, nccl_link,
    host_mpi_link;

int link_offered(Transport transport, const Device *device, Error *error);
/* As LinkType.open. Whatever it yields, `*link` is to be closed. */
int link_open(Link **link, Transport transport, Site *site, Error *error);
/* Each takes NULL. */
void link_stop(Link *link);
void link_close(Link *link);
/* After the last visit. */
void links_finish(void);

/* For the transports. */
int link_needs_gpu(const Device *device, Error *error);
/* A flow's payload lies in the boxes, and the partner has its other side. */
Flow *link_join_flow(Link *link, Flow *flow, Lane lane);
int link_rally_flags(Link *link, const Rally *rally, LapTime *laps, Error *error);
