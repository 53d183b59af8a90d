#include "analysis/findings/describe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/codes.h"
#include "analysis/findings/switches.h"
#include "analysis/zones.h"
#include "base/hostlist.h"
#include "base/text.h"

enum { LISTED_GPUS = 4 };

/* A GPU that is bad on the network alone points at its NIC, unless others use that too. */
static PartKind kind_of(const Components *components, const Culprit *culprit)
{
    if (rail_is_one_switch(components, culprit))
        return PART_SWITCH;
    if (culprit->kind == PART_NIC && culprit->reference < BY_RULE &&
        !culprit_is_at_ports(components, culprit))
        return PART_GPU;
    if (culprit->kind != PART_GPU || !culprit_is_at_ports(components, culprit) ||
        culprit->endpoint_count != 1 || culprit->code)
        return culprit->kind;
    uint32_t endpoint = culprit->endpoints[0];
    const char *name = components_nic_name(components, endpoint);
    Group node = components_of_node(components, components->endpoints[endpoint].node);
    for (size_t i = 0; *name && i < node.count; i++)
        if (node.members[i] != endpoint &&
            strcmp(components_nic_name(components, node.members[i]), name) == 0)
            return PART_GPU;
    return PART_NIC;
}

const char *culprit_code(const Components *components, const Culprit *culprit)
{
#define CODES(part)                                                                                \
    {                                                                                              \
        "slow-" part, "late-" part, "failed-" part, "corrupt-" part                                \
    }
    static const char *const codes[PART_KIND_COUNT][SYMPTOM_COUNT] = {
        [PART_CLUSTER] = CODES("cells"),  [PART_SLOT] = CODES("rail"),
        [PART_SWITCH] = CODES("switch"),  [PART_UPLINK] = CODES("uplink"),
        [PART_NODES] = CODES("node"),     [PART_NODE] = CODES("node"),
        [PART_NIC] = CODES("nic"),        [PART_GPU] = CODES("gpu"),
        [PART_NODE_PAIR] = CODES("link"), [PART_PAIR] = CODES("link"),
        [PART_FABRIC] = CODES("cells")};
    bool failure = culprit->reference == BY_STATUS;
    bool proven = culprit_is_proven_fault(culprit);
    if (culprit->code)
        return culprit->code;
    if (culprit->reference == BY_RATING || culprit->reference == BY_SPEC)
        return culprit->reference == BY_RATING ? "below-rated" : "outside-spec";
    if (culprit->improved)
        return failure ? "recovered" : proven ? "faster" : "maybe-faster";
    if (culprit->as_change)
        return failure ? "failing" : proven ? "slower" : "maybe-slower";
    PartKind kind = kind_of(components, culprit);
    if (kind == PART_SLOT && !culprit_is_at_ports(components, culprit))
        kind = PART_GPU;
    if (kind == PART_FABRIC && culprit->at_switch)
        kind = PART_SWITCH;
    return codes[kind][culprit->symptom];
}

static const char *noun_of(const Components *components)
{
    return matrix_device(components->matrix) == ENDPOINT_HOST ? "rank" : "GPU";
}

/* "GPU 3" or "GPUs 2, 3", of the first node's endpoints. */
static void append_gpus(const Components *components, const Culprit *culprit, char *text,
                        size_t size)
{
    const Endpoint *ends = components->matrix->endpoints;
    int indexes[LISTED_GPUS + 1];
    size_t count = 0;
    for (size_t i = 0; i < culprit->endpoint_count && count <= LISTED_GPUS; i++)
        if (ends[culprit->endpoints[i]].node_id == ends[culprit->endpoints[0]].node_id) {
            size_t at = count++;
            for (; at > 0 && indexes[at - 1] > ends[culprit->endpoints[i]].index; at--)
                indexes[at] = indexes[at - 1];
            indexes[at] = ends[culprit->endpoints[i]].index;
        }
    text_append(text, size, "%s%s", noun_of(components), count > 1 ? "s" : "");
    for (size_t i = 0; i < count; i++)
        text_append(text, size, i < LISTED_GPUS ? "%s %d" : "%s ...", i ? "," : "", indexes[i]);
}

/* Whether it may be any of its GPU's several ports. */
static bool port_is_unknown(const Components *components, const Culprit *culprit)
{
    return !culprit->nic && culprit->endpoint_count > 0 &&
           components->endpoints[culprit->endpoints[0]].ports.count > 1;
}

/* The GPU or NIC, without its node. Empty for a whole node. */
static void append_device(const Components *components, const Culprit *culprit, bool nic,
                          char *text, size_t size)
{
    size_t count = culprit->endpoint_count;
    const char *name = culprit->nic   ? culprit->nic->name
                       : nic && count ? components_nic_name(components, culprit->endpoints[0])
                                      : "";
    const char *last = nic && count && culprit->kind == PART_NIC && !culprit->nic
                           ? components_nic_name(components, culprit->endpoints[count - 1])
                           : name;
    if (*name && !port_is_unknown(components, culprit)) {
        text_append(text, size, "%s%s%s", name, strcmp(name, last) ? " and " : "",
                    strcmp(name, last) ? last : "");
    } else if (count > 0) {
        text_append(text, size, "%s", nic ? "NIC of " : "");
        append_gpus(components, culprit, text, size);
    } else if (culprit->gpu) {
        text_append(text, size, "GPU %d", culprit->gpu->index);
    }
}

static void name_pair(const Components *components, const Culprit *culprit, Finding *finding)
{
    const Matrix *matrix = components->matrix;
    bool turned = culprit->way == WAY_RECEIVING ||
                  (culprit->way == WAY_BOTH &&
                   endpoint_compare(&matrix->endpoints[culprit->endpoints[0]],
                                    &matrix->endpoints[culprit->endpoints[1]]) > 0);
    for (size_t i = 0; i < 2; i++) {
        const Endpoint *end = &matrix->endpoints[culprit->endpoints[i ^ turned]];
        if (i > 0)
            text_append(finding->part, NAME_SIZE, culprit->way == WAY_BOTH ? " and" : " to");
        if (i == 0 || finding->node_count > 1)
            text_append(finding->part, NAME_SIZE, "%s%.100s", i ? " " : "", end->node);
        if (matrix->nodes[end->node_id].endpoint_count > 1)
            text_append(finding->part, NAME_SIZE, " %s %d", noun_of(components), end->index);
    }
    if (culprit->way != WAY_BOTH) {
        finding->from = (int)culprit->endpoints[turned];
        finding->to = (int)culprit->endpoints[!turned];
    }
}

static bool is_uplink_of_rail(const Components *components, const Culprit *culprit)
{
    const EndpointInfo *ends = components->endpoints;
    bool one_rail = culprit->kind == PART_UPLINK && culprit->endpoint_count > 0 &&
                    components_of_node(components, ends[*culprit->endpoints].node).count > 1;
    for (size_t i = 1; one_rail && i < culprit->endpoint_count; i++)
        one_rail =
            ends[culprit->endpoints[i]].position[1] == ends[*culprit->endpoints].position[1] &&
            ends[culprit->endpoints[i]].node != ends[culprit->endpoints[i - 1]].node;
    return one_rail;
}

static int name_part(const Components *components, const Culprit *culprit, Finding *finding,
                     Error *error)
{
    PartKind kind = kind_of(components, culprit);
    char *part = finding->part;
    if (name_switch_part(components, culprit, part))
        return 0;
    char *nodes = hostlist_format((const char *const *)finding->nodes, finding->node_count, error);
    if (!nodes)
        return -1;
    if (kind == PART_PAIR)
        name_pair(components, culprit, finding);
    else if (kind == PART_NODE_PAIR)
        text_format(part, NAME_SIZE, "%.120s and %.120s", finding->nodes[0], finding->nodes[1]);
    else if (kind == PART_FABRIC || kind == PART_CLUSTER)
        TEXT_COPY(finding->part, kind == PART_FABRIC                        ? "fabric"
                                 : culprit->endpoint_count || culprit->node ? "all nodes"
                                                                            : "");
    else if (kind != PART_SLOT && strlen(nodes) > NAME_SIZE / 2 && finding->node_count > 1)
        text_format(part, NAME_SIZE, "%s%zu nodes", kind == PART_UPLINK ? "uplink of " : "",
                    finding->node_count);
    else if (kind != PART_SLOT)
        text_format(part, NAME_SIZE, "%s%s", kind == PART_UPLINK ? "uplink of " : "", nodes);
    free(nodes);
    bool has_device =
        kind == PART_NIC || kind == PART_GPU || is_uplink_of_rail(components, culprit);
    if (has_device && (culprit->endpoint_count || culprit->gpu || culprit->nic))
        text_append(part, NAME_SIZE, " ");
    if (has_device || kind == PART_SLOT)
        append_device(components, culprit,
                      kind == PART_NIC ||
                          (kind < PART_NIC && culprit_is_at_ports(components, culprit)),
                      part, NAME_SIZE);
    if (kind == PART_SLOT)
        text_append(part, NAME_SIZE, " of all nodes");
    return 0;
}

static void ticket_number(char field[LABEL_SIZE], int number)
{
    if (number != UNKNOWN)
        text_format(field, LABEL_SIZE, "%d", number);
}

static void fill_ticket(Finding *finding, const Inventory *inventory, const Gpu *gpu,
                        const Nic *nic)
{
    if (inventory) {
        TEXT_COPY(finding->ticket[TICKET_CHASSIS_SERIAL], inventory->chassis_serial);
        ticket_number(finding->ticket[TICKET_TRAY], inventory->tray);
        ticket_number(finding->ticket[TICKET_SLOT], inventory->slot);
    }
    if (gpu) {
        TEXT_COPY(finding->ticket[TICKET_SERIAL], gpu->serial);
        TEXT_COPY(finding->ticket[TICKET_BOARD_PART], gpu->board_part);
        TEXT_COPY(finding->ticket[TICKET_VBIOS], gpu->vbios);
        ticket_number(finding->ticket[TICKET_MODULE], gpu->module);
    }
    if (nic) {
        TEXT_COPY(finding->ticket[TICKET_GUID], nic->guid);
        TEXT_COPY(finding->ticket[TICKET_BOARD_ID], nic->board_id);
        TEXT_COPY(finding->ticket[TICKET_FIRMWARE], nic->firmware);
        ticket_number(finding->ticket[TICKET_MTU], nic->mtu);
    }
}

static void identify(const Components *components, const Culprit *culprit, Finding *finding)
{
    PartKind kind = kind_of(components, culprit);
    const Endpoint *endpoint =
        culprit->endpoint_count ? &components->matrix->endpoints[culprit->endpoints[0]] : NULL;
    const EndpointInfo *info = endpoint ? &components->endpoints[culprit->endpoints[0]] : NULL;
    bool one_nic = kind == PART_NIC && !port_is_unknown(components, culprit);
    const Gpu *gpu = culprit->gpu || !info ? culprit->gpu : info->gpu;
    const Nic *nic = culprit->nic || !info ? culprit->nic : info->nic;
    if (one_nic) {
        TEXT_COPY(finding->device, nic ? nic->name : endpoint ? endpoint->nic : "");
        TEXT_COPY(finding->pci, nic ? nic->pci : "");
    } else if (kind == PART_GPU && (culprit->endpoint_count == 1 || culprit->gpu)) {
        TEXT_COPY(finding->pci, endpoint && *endpoint->pci ? endpoint->pci : gpu ? gpu->pci : "");
        TEXT_COPY(finding->uuid, endpoint && *endpoint->uuid ? endpoint->uuid
                                 : gpu                       ? gpu->uuid
                                                             : "");
        TEXT_COPY(finding->device, finding->pci);
    }
    if (finding->node_count == 1 && !part_is_shared(kind))
        fill_ticket(finding, result_inventory(components->result, finding->nodes[0]),
                    kind == PART_GPU && (culprit->endpoint_count == 1 || culprit->gpu) ? gpu : NULL,
                    one_nic ? nic : NULL);
}

static const char *where_words(const Culprit *culprit)
{
    for (Zone zone = 0; zone < ZONE_COUNT && culprit->kind < PART_NODE_PAIR; zone++)
        if (culprit->zones == 1U << zone)
            return zone_words[zone];
    return "";
}

static void append_figures(const Culprit *culprit, char *text)
{
    static const char *const references[] = {
        [BY_PEERS] = "expected", [BY_BASELINE] = "was", [BY_RATING] = "rated", [BY_SPEC] = "limit"};
    const Metric *metric = culprit->metric;
    int digits = culprit->reference == BY_SPEC ? 5 : culprit->expected < 1000 ? 3 : 6;
    double change = 100 * (culprit->measured / culprit->expected - 1);
    if (strcmp(metric->name, metric_catalogue[METRIC_BANDWIDTH].name) != 0)
        text_append(text, SENTENCE_SIZE, "%s ", metric->name);
    text_append(text, SENTENCE_SIZE, "%.*g %s, %s %.*g (%+.*f%%)", digits, culprit->measured,
                metric->unit, references[culprit->reference], digits, culprit->expected,
                fabs(change) < 1 ? 1 : 0, fmin(change, 1e9));
}

static const char *way_words(const Culprit *culprit)
{
    if (culprit->way == WAY_BOTH || culprit->kind > PART_NODE_PAIR)
        return "";
    if (culprit->kind == PART_NODE_PAIR)
        return " in one direction";
    return culprit->way == WAY_SENDING ? " when sending" : " when receiving";
}

static void write_symptom(const Culprit *culprit, char *text)
{
    static const char *const failures[] = {[CELL_OK] = "",
                                           [CELL_TIMEOUT] = "transfers time out",
                                           [CELL_CORRUPT] = "",
                                           [CELL_ERROR] = "transfers fail with an error",
                                           [CELL_UNREACHABLE] = "transfers can't connect"};
    *text = '\0';
    if (culprit->code) {
        text_append(text, SENTENCE_SIZE, "%s", culprit->text);
        return;
    }
    if (culprit->reference != BY_STATUS)
        append_figures(culprit, text);
    else
        text_append(text, SENTENCE_SIZE, "%s",
                    culprit->improved                     ? "transfers that failed now work"
                    : culprit->symptom == SYMPTOM_CORRUPT ? "corrupt data"
                                                          : failures[culprit->status]);
    text_append(text, SENTENCE_SIZE, "%s%s", where_words(culprit), way_words(culprit));
    if (culprit->kind == PART_FABRIC)
        text_append(text, SENTENCE_SIZE,
                    culprit->way != WAY_BOTH
                        ? " in %zu pairs, towards NICs that are healthy within their leaf"
                    : culprit->at_switch ? " in %zu of the pairs that pass through it"
                                         : " in %zu pairs with no part in common",
                    culprit->cells);
    if (culprit->healthy_cells > 0)
        text_append(text, SENTENCE_SIZE, " in %zu of %zu measurements", culprit->cells,
                    culprit->cells + culprit->healthy_cells);
    if (culprit->proof == PROOF_AWAITED)
        text_append(text, SENTENCE_SIZE, ", not confirmed by a retest");
}

static void write_evidence(const Components *components, const Culprit *culprit, char *text)
{
    static const char *const sources[] = {
        [BY_STATUS] = "",
        [BY_PEERS] = ", against the best that the same hardware reaches on such paths",
        [BY_BASELINE] = ", against the earlier result",
        [BY_RATING] = "the best pair of each GPU, against the rate of its links",
        [BY_SPEC] = "the median of each GPU, against the spec's limit"};
    if (culprit->code)
        return;
    if (culprit->reference == BY_STATUS)
        text_format(text, SENTENCE_SIZE, "%zu measurement%s", culprit->cells,
                    culprit->cells == 1 ? "" : "s");
    else if (culprit->pairs.count > 0 && culprit->other_metrics)
        text_format(text, SENTENCE_SIZE, "the median of %zu pairs, each in its worst metric",
                    culprit->cells);
    else if (culprit->reference <= BY_BASELINE)
        text_format(text, SENTENCE_SIZE, "%s%zu measurement%s of %s",
                    culprit->cells > 1 ? "the median of " : "", culprit->cells,
                    culprit->cells == 1 ? "" : "s", culprit->metric->name);
    text_append(text, SENTENCE_SIZE, "%s", sources[culprit->reference]);
    if (culprit->retested > 0 && culprit->reference != BY_STATUS)
        text_append(text, SENTENCE_SIZE, "; %zu confirmed by a retest", culprit->retested);
    const char *lead = "; it also shows in ";
    for (size_t i = 0; i < components->matrix->metric_count && i < 64; i++)
        if (culprit->other_metrics >> i & 1) {
            text_append(text, SENTENCE_SIZE, "%s%s", lead, components->matrix->metrics[i]->name);
            lead = ", ";
        }
}

/* The GPUs' worth of capacity that is lost. Wrong bytes cost more than all of it, a link a share of
 * its ends', and a rule's fault is taken for half. */
static double weight_of(const Culprit *culprit)
{
    double size = culprit->kind >= PART_NODE_PAIR ? 0.25 : fmax((double)culprit->endpoint_count, 1);
    double loss = culprit->reference == BY_RULE ? 0.5 : culprit->loss;
    return culprit->symptom == SYMPTOM_CORRUPT ? 4 * GPU_LIMIT + size : size * loss;
}

static int list_members(const Components *components, const Culprit *culprit, Finding *finding,
                        Error *error)
{
    const Matrix *matrix = components->matrix;
    const char *last = "";
    bool everyone = part_is_shared(culprit->kind) && culprit->endpoint_count == 0 &&
                    (culprit->node || culprit->severity == SEVERITY_FAULT) && culprit->zones;
    for (uint32_t i = 0; i < (everyone ? matrix->endpoint_count : culprit->endpoint_count); i++) {
        uint32_t endpoint = everyone ? i : culprit->endpoints[i];
        const char *node = matrix->endpoints[endpoint].node;
        if (((!everyone || !culprit->node) && finding_add_endpoint(finding, endpoint, error) < 0) ||
            (strcmp(node, last) != 0 && finding_append_node(finding, node, error) < 0))
            return -1;
        last = node;
    }
    if (finding->node_count == 0 && culprit->node &&
        finding_append_node(finding, culprit->node, error) < 0)
        return -1;
    finding_sort_nodes(finding);
    return pairs_add_all(&finding->pairs, &culprit->pairs, error);
}

static int describe_effect(const Culprit *culprit, Finding *finding, Error *error)
{
    const Effect *effect = &culprit->effect;
    if (effect->count == 0)
        return 0;
    char text[2 * SENTENCE_SIZE];
    TEXT_COPY(text, effect->text);
    if (*finding->part)
        text_append(text, sizeof text, ", explained by %s", finding->part);
    if (effect->count > 1)
        text_append(text, sizeof text, " (and %zu more collective%s)", effect->count - 1,
                    effect->count > 2 ? "s" : "");
    return finding_add_cause(finding, culprit->severity, effect->code, text, error);
}

int describe_finding(const Components *components, const Culprit *culprit, Findings *findings,
                     Error *error)
{
    static const Scope scopes[PART_KIND_COUNT] = {
        [PART_CLUSTER] = SCOPE_FABRIC, [PART_SLOT] = SCOPE_FABRIC,  [PART_SWITCH] = SCOPE_GROUP,
        [PART_UPLINK] = SCOPE_GROUP,   [PART_NODES] = SCOPE_GROUP,  [PART_NODE] = SCOPE_NODE,
        [PART_NIC] = SCOPE_NIC,        [PART_GPU] = SCOPE_GPU,      [PART_NODE_PAIR] = SCOPE_LINK,
        [PART_PAIR] = SCOPE_LINK,      [PART_FABRIC] = SCOPE_FABRIC};
    bool fault = culprit_is_proven_fault(culprit) && !culprit->improved;
    Finding *finding = findings_add(findings, fault ? SEVERITY_FAULT : SEVERITY_NOTE,
                                    scopes[kind_of(components, culprit)],
                                    culprit_code(components, culprit), error);
    if (!finding || list_members(components, culprit, finding, error) < 0 ||
        name_part(components, culprit, finding, error) < 0)
        return -1;
    identify(components, culprit, finding);
    char symptom[SENTENCE_SIZE];
    write_symptom(culprit, symptom);
    text_format(finding->summary, SENTENCE_SIZE, "%s%s%s", finding->part,
                *finding->part ? ": " : "", symptom);
    write_evidence(components, culprit, finding->evidence);
    locate_in_cabling(components, culprit, finding);
    TEXT_COPY(finding->advice, culprit->proof == PROOF_AWAITED && !culprit->of_collective
                                   ? "Sweep again, or measure it alone with toposweep pair."
                                   : code_advice(finding->code));
    if (culprit->within_domain)
        text_append(
            finding->advice, sizeof finding->advice,
            " These nodes reach each other by NVLink, so only their equal loss points at a "
            "common switch. A sweep with --transport rdma tells it from faults of their own.");
    TEXT_COPY(finding->metric, culprit->metric ? culprit->metric->name : "");
    finding->measured = isfinite(culprit->measured) ? culprit->measured : NAN;
    finding->expected = isfinite(culprit->expected) ? culprit->expected : NAN;
    finding->weight = weight_of(culprit);
    finding->zones = culprit->zones;
    return describe_effect(culprit, finding, error);
}

int describe_cause(const Components *components, const Culprit *cause, const Culprit *effect,
                   Finding *finding, Error *error)
{
    char text[NAME_SIZE + SENTENCE_SIZE] = "";
    PartKind kind = kind_of(components, cause);
    bool other_port =
        cause->nic && *finding->device && strcmp(cause->nic->name, finding->device) != 0;
    if ((kind == PART_GPU || kind == PART_NIC) &&
        (kind != kind_of(components, effect) || cause->endpoint_count != effect->endpoint_count ||
         other_port || (cause->nic && port_is_unknown(components, effect))))
        append_device(components, cause, kind == PART_NIC, text, NAME_SIZE);
    if (cause->cable && kind == PART_UPLINK && name_switch_part(components, cause, text) &&
        finding->port == UNKNOWN)
        locate_in_cabling(components, cause, finding);
    char symptom[SENTENCE_SIZE];
    write_symptom(cause, symptom);
    text_append(text, sizeof text, "%s%s", *text ? ": " : "", symptom);
    /* A recorded fault says better what to do than the figures that it spoils. */
    const char *advice = cause->code ? code_advice(cause->code) : "";
    if (cause->severity == SEVERITY_FAULT && *advice && !effect->code &&
        strcmp(finding->advice, code_advice(finding->code)) == 0)
        TEXT_COPY(finding->advice, advice);
    finding->weight =
        fmax(finding->weight, cause->severity == SEVERITY_FAULT ? weight_of(cause) : 0);
    return finding_add_cause(finding, cause->severity, culprit_code(components, cause), text,
                             error) < 0
               ? -1
               : describe_effect(cause, finding, error);
}
