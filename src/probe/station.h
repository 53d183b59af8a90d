/* One rank's device, buffers and links: all that the driver knows of measuring.
 *
 * The driver calls these from one worker thread, except where noted, and makes no MPI call itself
 * meanwhile unless it has abandoned the worker (link/mpi_gate.h). */
#pragma once

#include "link/channel.h"
#include "model/reading.h"
#include "node/host.h"

/* A bit for each probe, by its position in the list of probes. */
typedef uint64_t ProbeSet;

typedef enum {
    VISIT_SOLO,      /* one endpoint, with its node's NUMA nodes */
    VISIT_PAIR,      /* two endpoints */
    VISIT_NODE,      /* all usable endpoints of a node at once */
    VISIT_BISECTION, /* two endpoints, while the whole cluster does the same */
    VISIT_KIND_COUNT
} VisitKind;

/* Reads "all", "default" or names with commas. */
int probes_parse(const char *list, ProbeSet *probes, Error *error);
void probes_format(ProbeSet probes, char *text, size_t size);
/* Those of `probes` that belong in such a visit and can run there. */
ProbeSet probes_for_visit(ProbeSet probes, VisitKind kind, EndpointKind device, bool same_node);
/* A bit for each MetricId that they give. */
uint64_t probes_metrics(ProbeSet probes);

/* Called on the member that kept the time, after the timing. `reading` tells the cell and the size.
 * Both ways at once, each direction has samples of its own. */
typedef void SampleSink(void *context, const Reading *reading, const Sample *samples, size_t count);

/* Every member gets the same visit but for `self` and `deadline`. */
typedef struct {
    VisitKind kind;
    ProbeSet probes;
    const Member *members; /* by endpoint */
    size_t member_count;
    size_t self; /* position in `members` */
    bool same_node;
    /* TRANSPORT_UNKNOWN, within a node only: peer access where it exists, else pinned host memory.
     */
    Transport transport;
    uint32_t serial;  /* no two visits of one rank have the same: message tags derive from it */
    uint64_t seed;    /* of the run; payloads derive from it, the pair and the direction */
    size_t bytes[2];  /* of one transfer from members[0] and from members[1]; 0 to fit the link */
    unsigned count;   /* transfers or round trips in one sample; 0 to fit the link */
    unsigned repeats; /* samples; 0 for as many as the median needs to settle */
    SampleSink *sink; /* or NULL; this member's own */
    void *sink_context;
    double deadline;
} Visit;

enum { VISIT_READING_LIMIT = 512 };

/* Between them, the members of a visit that succeeds report each of its cells once; a symmetric
 * figure is reported for both directions. After a failure several may report the same cell: the
 * driver keeps the most telling one, and gives cells that nobody reported the visit's status. */
typedef struct {
    CellStatus status; /* the first failure of the visit, with its stage and cause */
    char stage[STAGE_SIZE];
    char cause[CAUSE_SIZE];
    bool at_fault;            /* it began on this rank's own device, not at a partner */
    bool broken;              /* a sticky error: the device is of no more use to this process */
    PcieLink link_under_load; /* from a solo visit */
    size_t count;
    Reading readings[VISIT_READING_LIMIT];
} Outcome;

typedef struct Station Station;

/* Before MPI_Init, which a solo visit does not need. `host` must outlive the station. */
Station *station_open(Host *host, const Seat *seat, Error *error);
/* Makes the station's device current in the calling thread, as a CUDA-aware MPI_Init needs. */
int station_attach_thread(Station *station, Error *error);
/* After MPI_Init: whether this rank can use a transport, or else why not. */
int station_offers(Station *station, Transport transport, Error *error);
/* Ends by the visit's deadline, unless it is stuck in a driver call. */
void station_visit(Station *station, const Visit *visit, Outcome *outcome);
/* From any thread: the stage of the visit in progress, as a literal. */
const char *station_stage(const Station *station);
/* Only after every rank's last visit has ended, and before MPI_Finalize. */
void station_close(Station *station);
