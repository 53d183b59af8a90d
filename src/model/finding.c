#include "model/finding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

const char *const severity_names[SEVERITY_COUNT] = {"fault", "note"};
const char *const scope_names[SCOPE_COUNT] = {"gpu", "nic", "node", "link", "group"};

Finding *findings_add(Findings *findings, Severity severity, Scope scope, const char *code,
                      Error *error)
{
    Finding *finding = APPEND(findings->items, findings->count, error);
    if (finding)
        *finding = (Finding){.severity = severity,
                             .scope = scope,
                             .code = code,
                             .from = UNKNOWN,
                             .to = UNKNOWN,
                             .measured = NAN,
                             .expected = NAN};
    return finding;
}

int finding_add_node(Finding *finding, const char *node, Error *error)
{
    for (size_t i = finding->node_count; i-- > 0;)
        if (strcmp(finding->nodes[i], node) == 0)
            return 0;
    char *name = memory_format(error, "%s", node);
    char **slot = name ? APPEND(finding->nodes, finding->node_count, error) : NULL;
    if (!slot) {
        free(name);
        return -1;
    }
    *slot = name;
    return 0;
}

int finding_add_endpoint(Finding *finding, uint32_t endpoint, Error *error)
{
    uint32_t *slot = APPEND(finding->endpoints, finding->endpoint_count, error);
    if (!slot)
        return -1;
    *slot = endpoint;
    return 0;
}

size_t findings_fault_count(const Findings *findings)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++)
        count += findings->items[i].severity == SEVERITY_FAULT;
    return count;
}

void findings_free(Findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        Finding *finding = &findings->items[i];
        for (size_t node = 0; node < finding->node_count; node++)
            free(finding->nodes[node]);
        free(finding->nodes);
        free(finding->endpoints);
    }
    free(findings->items);
    *findings = (Findings){0};
}
