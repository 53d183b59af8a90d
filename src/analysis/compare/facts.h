/* What is known of a node's hardware and software, as a list that can be laid beside another's. */
#pragma once

#include "analysis/compare/ledger.h"

typedef enum {
    FACT_VERSION,
    FACT_SETTING,
    FACT_HARDWARE,
    FACT_TRANSPORT,
    FACT_COVERAGE,
    FACT_IDENTITY, /* of one device: no other node's is the same */
    FACT_ADDRESS,  /* like nodes may number their buses differently */
} FactKind;

typedef struct {
    const char *name; /* a literal: "PCIe link width" */
    FactKind kind;
    Scope scope;          /* node, GPU or NIC */
    int slot;             /* of a GPU */
    char nic[LABEL_SIZE]; /* name and port */
    char value[LABEL_SIZE];
    double amount; /* where less is worse; else NAN */
    const Member *member;
} Fact;

typedef struct {
    Fact *items;
    size_t count;
} Facts;

/* Which cells of `bandwidth` were tried for an endpoint. */
typedef struct {
    bool any;
    bool network;
    bool expects_any;     /* its result is a complete one */
    bool expects_network; /* and has cells between nodes */
} Coverage;

/* One for each seat. The caller frees them. */
Coverage *facts_coverage(const Roster *roster, Error *error);
/* Appends all that is known of the member. `coverage` is by position in its matrix. */
int facts_add(Facts *facts, const Member *member, const Coverage *coverage, Error *error);
/* Enters how each judged member differs from its group's references. */
int compare_facts(const Roster *roster, Ledger *ledger, Error *error);
