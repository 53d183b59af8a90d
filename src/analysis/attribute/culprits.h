/* What the diagnosis has against which parts, before it is put into words. */
#pragma once

#include "analysis/residuals/residuals.h"
#include "model/matrix/pair.h"
#include "model/verdict/finding.h"

typedef enum { WAY_BOTH, WAY_SENDING, WAY_RECEIVING, WAY_COUNT } Way;

typedef enum {
    PROOF_SUFFICIENT,
    PROOF_AWAITED,   /* it takes a retest */
    PROOF_WITHDRAWN, /* slow under load, normal when retested alone */
} Proof;

/* The collectives that suffer from a culprit, told by the smallest group. */
typedef struct {
    size_t count;
    size_t ranks;
    const char *code;
    char text[SENTENCE_SIZE];
} Effect;

typedef struct {
    PartKind kind;
    uint32_t *endpoints; /* ascending; may be none */
    size_t endpoint_count;
    unsigned zones; /* a bit for each in which it shows, or could */
    Severity severity;
    Proof proof;
    Reference reference;

    /* From cells. */
    Symptom symptom;
    bool improved;
    bool uneven;        /* its cells agree neither in their loss nor in their value */
    bool within_domain; /* as of its Component */
    bool as_change;     /* told as a difference, in the codes of `compare` */
    Way way;            /* of a pair, as seen from its first endpoint or node */
    const Metric *metric;
    uint64_t other_metrics; /* a bit for the position of each of the first 64 that show it too */
    CellStatus status;
    double measured; /* in the metric's unit */
    double expected;
    double loss; /* the share that is lost, for ranking */
    size_t cells;
    size_t healthy_cells; /* beside them, where only some of a part's cells show it */
    size_t retested;
    Pairs pairs; /* of the fabric, where single pairs show it: its endpoints don't tell which */

    /* From a rule, which may also put its own code and words on cells. */
    const char *code;
    char text[SENTENCE_SIZE];
    const char *node;    /* where there is no endpoint */
    const char *partner; /* a cause that concerns only its cells with this node */
    const Gpu *gpu;
    const Nic *nic;
    const IbDevice *at_switch; /* where its endpoints don't tell which; */
    const Cable *cable;        /* and the one of its links that is at fault */
    bool only_as_cause;        /* not worth a finding of its own */
    bool stands_alone;         /* never the cause of another */
    bool explains_cells; /* it is the finding, and what the cells show of the part its cause */

    bool of_collective; /* groups show it, not links */
    Effect effect;
} Culprit;

/* A pair, or one endpoint twice, that is worth measuring again. */
typedef struct {
    Pair pair;
    const Metric *metric; /* NULL for all in which it failed */
    double urgency;
} Doubt;

/* From the least urgent kind of doubt to the most. */
enum { URGENCY_SAMPLE, URGENCY_CONVICTED, URGENCY_PAIR, URGENCY_PART, URGENCY_FAILURE };

/* Zeroed, it is empty. */
typedef struct {
    Culprit *items;
    size_t count;
    Doubt *doubts;
    size_t doubt_count;
} Culprits;

/* A fault of that part with no evidence yet. It is valid until the next is added. */
Culprit *culprits_add(Culprits *culprits, PartKind kind, Group endpoints, Error *error);
/* The same for a rule's, with its words. */
Culprit *culprits_state(Culprits *culprits, PartKind kind, Group endpoints, const char *code,
                        Error *error, const char *format, ...) PRINTF_LIKE(6, 7);
/* The same for pairs with no part in common. `ends` has both of each in turn. */
Culprit *culprits_add_scattered(Culprits *culprits, Group ends, Error *error);
int culprits_doubt(Culprits *culprits, Pair pair, const Metric *metric, double urgency,
                   Error *error);
/* Sets the endpoints of the parts of these kinds that their peers prove slow in one of the zones,
 * be that a fault or a note. */
void culprits_mark_slow(const Culprits *culprits, unsigned zones, PartKind first, PartKind last,
                        bool *marks);
void culprits_free(Culprits *culprits);

/* Returns how many are left. */
size_t positions_sort_uniquely(uint32_t *positions, size_t count);

/* Takes over what the residuals are about, and the figures of a typical one. */
void culprit_set_evidence(Culprit *culprit, const Residuals *residuals, const Residual *typical);
void culprit_add_metric(Culprit *culprit, const Matrix *matrix, const Metric *metric);
bool culprit_shows_in(const Culprit *culprit, const Matrix *matrix, const Metric *metric);

static inline Group culprit_endpoints(const Culprit *culprit)
{
    return (Group){culprit->endpoints, culprit->endpoint_count};
}

/* Whether it shows only in what passes through NICs. */
static inline bool culprit_is_at_ports(const Components *components, const Culprit *culprit)
{
    return culprit->zones && !(culprit->zones & ~components_port_zones(components));
}

static inline bool culprit_is_proven_fault(const Culprit *culprit)
{
    return culprit->severity == SEVERITY_FAULT && culprit->proof == PROOF_SUFFICIENT;
}

/* A fault that nothing can make a note any more. Without models, slow nodes may yet turn out to be
 * a type. Only a final one spares its cells the other references. */
bool culprit_is_final(const Components *components, const Culprit *culprit);

/* What all nodes share, or what lies between them, is mended without draining one. */
static inline bool part_is_shared(PartKind kind)
{
    return kind <= PART_UPLINK || kind == PART_FABRIC;
}
/* How many endpoints both have. */
size_t culprits_shared_endpoints(const Culprit *a, const Culprit *b);
