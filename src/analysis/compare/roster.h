/* The nodes of a comparison, in groups whose GPUs are matched slot by slot. */
#pragma once

#include "model/result.h"

/* What a node is judged against. */
typedef enum {
    BASIS_SIBLINGS, /* the other nodes of its group */
    BASIS_EARLIER,  /* itself, in another result */
    BASIS_TYPE,     /* another result's nodes of its type */
} Basis;

/* An endpoint, or a GPU that only the inventory lists. */
typedef struct {
    const char *pci;
    int partition;
    int index;
    int slot; /* equal for the GPUs in one place throughout a group */
    const char *model;
    const char *uuid;
    const Gpu *gpu; /* or NULL */
    int position;   /* in the matrix, or UNKNOWN */
} Card;

typedef struct {
    size_t source; /* position in Roster.results */
    const Result *result;
    const Node *node;
    const Inventory *inventory; /* or NULL */
    char name[NAME_SIZE];       /* the node's, with its result's where that is needed */
    bool judged;
    bool is_reference;
    size_t group;
    Card *cards; /* by slot, once the roster is finished */
    size_t card_count;
} Member;

/* Its first member is a reference with the most GPUs, if it has any reference. */
typedef struct {
    Member *members;
    size_t count;
} Group;

/* An endpoint's id is its position in the results' endpoint lists laid end to end. */
typedef struct {
    const Endpoint *endpoint;
    const Member *member; /* NULL for a node that takes no part */
    int slot;
} Seat;

typedef struct {
    Basis basis;
    const Result **results; /* unless siblings are compared: the judged one, then the reference */
    uint32_t *first_ids;
    size_t result_count;
    Member *members;
    size_t member_count;

    /* Set by roster_finish. */
    Group *groups;
    size_t group_count;
    Seat *seats; /* by id */
    size_t seat_count;
} Roster;

int roster_add_result(Roster *roster, const Result *result, Error *error);
/* The member is valid until the next is added. */
Member *roster_add_member(Roster *roster, size_t source, const Node *node, Error *error);
/* Gives like members the same group. */
int roster_group_by_type(Roster *roster, Error *error);
/* Once each member has its group. */
int roster_finish(Roster *roster, Error *error);
void roster_free(Roster *roster);

uint32_t roster_id(const Roster *roster, const Member *member, uint32_t position);
const Endpoint *member_first_endpoint(const Member *member);
/* The model of most of its GPUs; empty if unknown. */
const char *member_model(const Member *member);
/* NULL for an empty slot. */
const Card *member_card(const Member *member, int slot);
