/* Differences as they are found, one metric and one node at a time, and how they become few
 * findings. */
#pragma once

#include "analysis/compare/roster.h"
#include "model/finding.h"

/* In the order of the findings. */
typedef enum {
    WEIGHT_WORSE,   /* a fault */
    WEIGHT_CHANGED, /* a note that still counts as a difference */
    WEIGHT_REMARK,
} Weight;

enum { PHRASE_SIZE = 320 };

/* Its summary will be "NODES PART: STATEMENT", and the figures if it has a unit. */
typedef struct {
    Finding finding;
    Weight weight;
    char part[PHRASE_SIZE]; /* "GPU 3", or empty */
    char statement[SENTENCE_SIZE];
    char unit[LABEL_SIZE];
    const char *against; /* "before" */
    bool is_measured;    /* it comes from cells */
    double least;        /* the smallest and largest change, as a share of what was expected */
    double most;
    size_t order;
} Difference;

typedef struct {
    Difference *items;
    size_t count;
    size_t compared_cells;
} Ledger;

/* The difference is valid until the next is added. `member` may be NULL. */
Difference *ledger_add(Ledger *ledger, Weight weight, Scope scope, const char *code,
                       const Member *member, Error *error);
int ledger_add_node(Ledger *ledger, Weight weight, const char *code, const char *node,
                    const char *statement, Error *error);
/* A remark on the comparison itself. Does nothing if the ledger has it already. */
int ledger_remark(Ledger *ledger, const char *code, Error *error, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Joins what several metrics say of one culprit, and what several nodes have in common. Afterwards
 * each item's finding is complete, and the items are in order. */
int ledger_close(Ledger *ledger, Error *error);
/* Moves the finding out of the ledger, to the end of `findings`. */
int ledger_hand_over(Difference *difference, Findings *findings, Error *error);
void ledger_free(Ledger *ledger);

/* "before", "on like nodes" */
const char *basis_words(Basis basis);
/* "GPU", or "endpoint" for host memory. */
const char *member_noun(const Member *member);
