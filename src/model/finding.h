/* What `check` and `compare` have to say. A zeroed Findings is empty. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "model/endpoint.h"

typedef enum { SEVERITY_FAULT, SEVERITY_NOTE, SEVERITY_COUNT } Severity;
typedef enum { SCOPE_GPU, SCOPE_NIC, SCOPE_NODE, SCOPE_LINK, SCOPE_GROUP, SCOPE_COUNT } Scope;

extern const char *const severity_names[SEVERITY_COUNT];
extern const char *const scope_names[SCOPE_COUNT];

enum { SENTENCE_SIZE = 512 };

typedef struct {
    Severity severity;
    Scope scope;
    const char *code; /* a literal; stable across releases */
    char **nodes;
    size_t node_count;
    uint32_t *endpoints; /* the culprit, not its victims */
    size_t endpoint_count;
    char device[LABEL_SIZE]; /* a NIC's name or a PCI address */
    int from;                /* endpoints of a fault in one direction, or UNKNOWN */
    int to;
    char metric[LABEL_SIZE];
    double measured;
    double expected;
    char summary[SENTENCE_SIZE]; /* one line that stands alone */
    char evidence[SENTENCE_SIZE];
    char advice[SENTENCE_SIZE];
} Finding;

typedef struct {
    Finding *items;
    size_t count;
} Findings;

/* All that is not given here is unknown. */
Finding finding_make(Severity severity, Scope scope, const char *code);
void finding_free(Finding *finding);
/* Adds a finding so made. It is valid until the next is added. */
Finding *findings_add(Findings *findings, Severity severity, Scope scope, const char *code,
                      Error *error);
/* Does nothing if the finding has that node already. */
int finding_add_node(Finding *finding, const char *node, Error *error);
/* For many nodes: append them unchecked, then sort them, which drops repeats. */
int finding_append_node(Finding *finding, const char *node, Error *error);
void finding_sort_nodes(Finding *finding);
int finding_add_endpoint(Finding *finding, uint32_t endpoint, Error *error);
/* Faults first, then by node and endpoint. */
void findings_sort(Findings *findings);
size_t findings_fault_count(const Findings *findings);
void findings_free(Findings *findings);
