#include "analysis/compare/ledger.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostlist.h"
#include "base/memory.h"
#include "base/text.h"

/* Two nodes that are slow in the same way are two culprits; more suggest one cause. */
enum { NODES_FOR_ONE_CAUSE = 3, LONGEST_NODE_LIST = 120 };

const char *basis_words(Basis basis)
{
    static const char *const words[] = {[BASIS_SIBLINGS] = "on like nodes",
                                        [BASIS_EARLIER] = "before",
                                        [BASIS_TYPE] = "on the baseline's like nodes"};
    return words[basis];
}

const char *member_noun(const Member *member)
{
    return member_first_endpoint(member)->kind == ENDPOINT_GPU ? "GPU" : "endpoint";
}

Difference *ledger_add(Ledger *ledger, Weight weight, Scope scope, const char *code,
                       const Member *member, Error *error)
{
    Difference *difference = APPEND(ledger->items, ledger->count, error);
    if (!difference)
        return NULL;
    difference->finding =
        finding_make(weight == WEIGHT_WORSE ? SEVERITY_FAULT : SEVERITY_NOTE, scope, code);
    difference->weight = weight;
    difference->order = ledger->count;
    return member && finding_add_node(&difference->finding, member->name, error) < 0 ? NULL
                                                                                     : difference;
}

int ledger_add_node(Ledger *ledger, Weight weight, const char *code, const char *node,
                    const char *statement, Error *error)
{
    Difference *difference = ledger_add(ledger, weight, SCOPE_NODE, code, NULL, error);
    if (!difference)
        return -1;
    TEXT_COPY(difference->statement, statement);
    return finding_add_node(&difference->finding, node, error);
}

int ledger_remark(Ledger *ledger, const char *code, Error *error, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return error_set(error, "out of memory");
    char statement[SENTENCE_SIZE];
    TEXT_COPY(statement, text);
    free(text);
    for (size_t i = 0; i < ledger->count; i++)
        if (strcmp(ledger->items[i].statement, statement) == 0)
            return 0;
    Difference *remark = ledger_add(ledger, WEIGHT_REMARK, SCOPE_GROUP, code, NULL, error);
    if (remark)
        TEXT_COPY(remark->statement, statement);
    return remark ? 0 : -1;
}

static int compare_orders(const void *a, const void *b)
{
    const Difference *x = a;
    const Difference *y = b;
    return x->weight != y->weight ? (int)x->weight - (int)y->weight
                                  : (x->order > y->order) - (x->order < y->order);
}

static int compare_culprits(const Difference *x, const Difference *y)
{
    if (x->is_measured != y->is_measured)
        return x->is_measured - y->is_measured;
    if (x->finding.node_count != y->finding.node_count)
        return x->finding.node_count < y->finding.node_count ? -1 : 1;
    int order = strcmp(x->part, y->part);
    for (size_t i = 0; !order && i < x->finding.node_count; i++)
        order = strcmp(x->finding.nodes[i], y->finding.nodes[i]);
    return order;
}

static int compare_by_culprit(const void *a, const void *b)
{
    int order = compare_culprits(a, b);
    return order ? order : compare_orders(a, b);
}

static int compare_symptoms(const Difference *x, const Difference *y)
{
    int order = strcmp(x->finding.code, y->finding.code);
    order = order ? order : strcmp(x->part, y->part);
    return order ? order : strcmp(x->statement, y->statement);
}

static int compare_by_symptom(const void *a, const void *b)
{
    int order = compare_symptoms(a, b);
    return order ? order : compare_orders(a, b);
}

/* " is 15% lower"; nothing for a difference without figures. */
static void append_change(char *text, size_t size, const Difference *difference)
{
    const Finding *finding = &difference->finding;
    if (!isfinite(finding->measured / finding->expected))
        return;
    text_append(text, size, " is ");
    if (round(100 * difference->least) != round(100 * difference->most))
        text_append(text, size, "%.0f%% to ", 100 * difference->least);
    text_append(text, size, "%.0f%% %s", 100 * difference->most,
                finding->measured < finding->expected ? "lower" : "higher");
}

static void keep_as_evidence(Difference *lead, const Difference *other)
{
    /* A figure that proves nothing may bear a finding out, but not argue with it. */
    if (other->weight == WEIGHT_REMARK && lead->weight != WEIGHT_REMARK &&
        !strstr(other->finding.code, lead->finding.code))
        return;
    char *evidence = lead->finding.evidence;
    char clause[SENTENCE_SIZE];
    text_format(clause, sizeof clause, "%s%s", *evidence ? "; " : "also ", other->statement);
    append_change(clause, sizeof clause, other);
    if (strlen(evidence) + strlen(clause) < SENTENCE_SIZE)
        text_append(evidence, SENTENCE_SIZE, "%s", clause);
}

static void join_metrics(Ledger *ledger)
{
    qsort(ledger->items, ledger->count, sizeof(Difference), compare_by_culprit);
    size_t kept = 0;
    for (size_t i = 0; i < ledger->count; i++) {
        Difference *item = &ledger->items[i];
        Difference *lead = &ledger->items[kept ? kept - 1 : 0];
        if (kept > 0 && item->is_measured && compare_culprits(lead, item) == 0) {
            keep_as_evidence(lead, item);
            finding_free(&item->finding);
        } else {
            ledger->items[kept++] = *item;
        }
    }
    ledger->count = kept;
}

/* The figures of the worst node stand for all. */
static int absorb(Difference *lead, Difference *other, Error *error)
{
    Finding *finding = &lead->finding;
    for (size_t i = 0; i < other->finding.node_count; i++)
        if (finding_append_node(finding, other->finding.nodes[i], error) < 0)
            return -1;
    for (size_t i = 0; i < other->finding.endpoint_count; i++)
        if (finding_add_endpoint(finding, other->finding.endpoints[i], error) < 0)
            return -1;
    if (other->most > lead->most) {
        lead->most = other->most;
        finding->measured = other->finding.measured;
        finding->expected = other->finding.expected;
        TEXT_COPY(finding->evidence, other->finding.evidence);
    }
    lead->least = fmin(lead->least, other->least);
    finding->scope = SCOPE_GROUP;
    finding->from = finding->to = UNKNOWN;
    finding_free(&other->finding);
    return 0;
}

static int join_nodes(Ledger *ledger, Error *error)
{
    Difference *items = ledger->items;
    qsort(items, ledger->count, sizeof *items, compare_by_symptom);
    for (size_t first = 0, end; first < ledger->count; first = end) {
        for (end = first + 1; end < ledger->count && !compare_symptoms(&items[first], &items[end]);)
            end++;
        if (items[first].is_measured &&
            (end - first < NODES_FOR_ONE_CAUSE || items[first].finding.node_count > 1))
            continue;
        for (size_t i = first + 1; i < end; i++)
            if (absorb(&items[first], &items[i], error) < 0)
                return -1;
    }
    size_t kept = 0;
    for (size_t i = 0; i < ledger->count; i++)
        if (items[i].finding.code)
            items[kept++] = items[i];
    ledger->count = kept;
    return 0;
}

static int name_nodes(Finding *finding, Error *error)
{
    finding_sort_nodes(finding);
    char *list = hostlist_format((const char *const *)finding->nodes, finding->node_count, error);
    if (!list)
        return -1;
    if (finding->node_count > 2 && strlen(list) > LONGEST_NODE_LIST)
        text_format(finding->summary, SENTENCE_SIZE, "%s and %zu more nodes", finding->nodes[0],
                    finding->node_count - 1);
    else
        TEXT_COPY(finding->summary, list);
    free(list);
    return 0;
}

static int write_summary(Difference *difference, Error *error)
{
    Finding *finding = &difference->finding;
    char *summary = finding->summary;
    /* A link between nodes names them in its part. */
    bool part_stands_alone = finding->scope == SCOPE_LINK && finding->node_count == 2;
    if (finding->node_count > 0 && !part_stands_alone && name_nodes(finding, error) < 0)
        return -1;
    text_append(summary, SENTENCE_SIZE, "%s%s", *summary && *difference->part ? " " : "",
                difference->part);
    text_append(summary, SENTENCE_SIZE, "%s%s", *summary ? ": " : "", difference->statement);
    append_change(summary, SENTENCE_SIZE, difference);
    if (isfinite(finding->measured / finding->expected))
        text_append(summary, SENTENCE_SIZE, " than %s (%.4g against %.4g %s)", difference->against,
                    finding->measured, finding->expected, difference->unit);
    return 0;
}

int ledger_close(Ledger *ledger, Error *error)
{
    if (ledger->count == 0)
        return 0;
    join_metrics(ledger);
    if (join_nodes(ledger, error) < 0)
        return -1;
    qsort(ledger->items, ledger->count, sizeof(Difference), compare_orders);
    for (size_t i = 0; i < ledger->count; i++)
        if (write_summary(&ledger->items[i], error) < 0)
            return -1;
    return 0;
}

int ledger_hand_over(Difference *difference, Findings *findings, Error *error)
{
    Finding *finding = APPEND(findings->items, findings->count, error);
    if (!finding)
        return -1;
    *finding = difference->finding;
    difference->finding = (Finding){0};
    return 0;
}

void ledger_free(Ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++)
        finding_free(&ledger->items[i].finding);
    free(ledger->items);
    *ledger = (Ledger){0};
}
