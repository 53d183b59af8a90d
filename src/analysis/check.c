#include "analysis/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/attribute/evidence.h"
#include "analysis/check_links.h"
#include "analysis/collectives/collectives.h"
#include "analysis/declared.h"
#include "analysis/expect/limits.h"
#include "analysis/findings/consolidate.h"
#include "analysis/findings/describe.h"
#include "analysis/findings/drain.h"
#include "analysis/residuals/noise.h"
#include "analysis/rules/coverage.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/ages/ages.h"

const char *const outcome_names[OUTCOME_FAULT + 1] = {"ok", "incomplete", "fault"};

static const char UNTESTED[] = "untested";

static bool site_wants_fault(const Spec *spec, const char *code, const char *node)
{
    for (size_t i = 0; spec && i < spec->section_count; i++) {
        const SpecSection *section = &spec->sections[i];
        if ((!node || spec_section_covers(section, node)) &&
            text_find((const char *const *)section->faults, section->fault_count, code) >= 0)
            return true;
    }
    return false;
}

static void apply_site_codes(Diagnosis *diagnosis, const CheckOptions *options)
{
    const Spec *spec = options->spec;
    const Components *components = &diagnosis->components;
    for (size_t i = 0; spec && i < diagnosis->culprits.count; i++) {
        Culprit *culprit = &diagnosis->culprits.items[i];
        const char *code = culprit_code(components, culprit);
        if (options->lone_node && strcmp(code, "unchecked-spec") == 0)
            continue;
        bool wanted = culprit->endpoint_count == 0 && site_wants_fault(spec, code, culprit->node);
        for (size_t k = 0; k < culprit->endpoint_count; k++)
            wanted |= site_wants_fault(spec, code,
                                       components->matrix->endpoints[culprit->endpoints[k]].node);
        if (wanted && culprit->proof == PROOF_SUFFICIENT) {
            culprit->severity = SEVERITY_FAULT;
            culprit->only_as_cause = false;
        }
    }
}

static int diagnose_links(Diagnosis *diagnosis, const Hostlist *expect,
                          const References *references, Error *error)
{
    Rules rules = {&diagnosis->components, &diagnosis->culprits, error, .status = 0};
    rules_on_losses(&rules);
    rules_on_run(&rules, expect);
    rules_on_soak_events(&rules);
    rules_on_decay(&rules);
    rules_on_devices(&rules);
    rules_on_link_errors(&rules);
    rules_on_siblings(&rules);
    rules_on_cabling(&rules);
    rules_on_peer_access(&rules);
    rules_on_network_routes(&rules);
    rules_on_domains(&rules);
    rules_on_nic_figures(&rules);
    if (rules.status < 0 || diagnosis_judge(diagnosis, references, error) < 0)
        return -1;
    rules_on_earlier_verdicts(&rules);
    rules_on_packet_loss(&rules);
    rules_on_detours(&rules);
    return rules.status;
}

int check_links(Diagnosis *diagnosis, Error *error)
{
    return diagnose_links(diagnosis, NULL, &(References){.peers = true, .ratings = true}, error);
}

static int diagnose(Diagnosis *diagnosis, const CheckOptions *options, const Matching *baseline,
                    Error *error)
{
    References references = {.peers = true,
                             .ratings = true,
                             .spec = options->spec,
                             .baseline = baseline,
                             .observe = options->observe,
                             .context = options->context};
    if (diagnose_links(diagnosis, options->expect, &references, error) < 0 ||
        collectives_judge(diagnosis, &references, NULL, error) < 0)
        return -1;
    Rules rules = {&diagnosis->components, &diagnosis->culprits, error, .status = 0};
    rules_on_coverage(&rules, diagnosis, UNTESTED, SEVERITY_NOTE);
    if (options->spec)
        rules_on_counts(&rules, options->spec);
    if (baseline)
        rules_on_differences(&rules, baseline);
    for (uint32_t i = 0; baseline && i < diagnosis->components.matrix->node_count; i++)
        if (baseline->nodes[i] == UNKNOWN)
            rule_note(&rules, (Subject){.node = diagnosis->components.matrix->nodes[i].name},
                      "no-like", "not compared: the baseline has no node of this type")
                ->stands_alone = true;
    apply_site_codes(diagnosis, options);
    return rules.status;
}

static int add_cabling(const Result *result, const CheckOptions *options, Findings *findings,
                       Error *error)
{
    size_t first = findings->count;
    if (options->declared && declared_check(result, options->declared, findings, error) < 0)
        return error_prefix(error, "%s", options->declared->path);
    for (Finding *finding = findings->items + first; finding < findings->items + findings->count;
         finding++)
        if (site_wants_fault(options->spec, finding->code,
                             finding->node_count ? finding->nodes[0] : NULL))
            finding->severity = SEVERITY_FAULT;
    return 0;
}

/* An uplink with half of the nodes behind it is as much the other half's. A switch is not. */
static void keep_within(Findings *findings, const Matrix *matrix, const Hostlist *within)
{
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++) {
        Finding *finding = &findings->items[i];
        bool involved = !within || finding->node_count == 0 ||
                        (finding->scope == SCOPE_GROUP && finding->severity == SEVERITY_FAULT &&
                         2 * finding->node_count == matrix->node_count &&
                         (!*finding->switch_name || strstr(finding->code, "-uplink")));
        for (size_t k = 0; k < finding->node_count && !involved; k++)
            involved = hostlist_contains(within, finding->nodes[k]);
        if (involved)
            findings->items[kept++] = *finding;
        else
            finding_free(finding);
    }
    findings->count = kept;
}

static void cover_node(const Diagnosis *diagnosis, uint32_t node, Verdict *verdict)
{
    const Components *components = &diagnosis->components;
    Coverage *coverage = &verdict->coverage;
    Group own = components_of_node(components, node);
    size_t tested = 0;
    for (size_t i = 0; i < own.count; i++) {
        uint32_t endpoint = own.members[i];
        const Gpu *gpu = components->endpoints[endpoint].gpu;
        bool read = gpu && gpu->after.other_processes != UNKNOWN;
        bool another_card = i == 0 || !gpu || gpu != components->endpoints[own.members[i - 1]].gpu;
        /* A lone GPU has no pair: its health counters are what there is to judge. */
        size_t judged = diagnosis->judged[endpoint] ? diagnosis->judged[endpoint] : read;
        verdict->judged_cells += judged;
        tested += another_card && (judged > 0 || diagnosis->measured[0][endpoint] ||
                                   diagnosis->measured[1][endpoint]);
        coverage->network |=
            diagnosis->measured[1][endpoint] ||
            (components->nic_to_nic && components->matrix->run.rails == RAILS_JOINED &&
             diagnosis->measured[0][endpoint]);
        coverage->gpus_unread += another_card && components->retests && !coverage->host && !read;
    }
    size_t present = coverage->host ? own.count : components->nodes[node].gpus;
    coverage->nodes++;
    if (components->matrix->ages)
        coverage->oldest =
            fmin(coverage->oldest > 0 ? coverage->oldest : INFINITY,
                 matrix_node_time(components->matrix, components->matrix->nodes[node].name));
    /* In a log of pairs of nodes, one endpoint stands for all of a node's GPUs. */
    if (own.count == 1 && matrix_notice(components->matrix, "node-pairs"))
        return;
    coverage->gpus += present > tested ? present : tested;
    coverage->gpus_tested += tested;
}

/* The reader of a merged result must know that a repair since then would not show. */
static void date_finding(const Matrix *matrix, Finding *finding)
{
    double oldest = INFINITY;
    for (size_t i = 0; finding->scope <= SCOPE_LINK && i < finding->node_count; i++)
        oldest = fmin(oldest, matrix_node_time(matrix, finding->nodes[i]));
    if (oldest > NEVER && oldest < matrix->ages->time)
        text_append(finding->evidence, sizeof finding->evidence, "%slast swept %s",
                    *finding->evidence ? "; " : "", ages_text(oldest).text);
}

static int conclude(const Diagnosis *diagnosis, const Hostlist *within, Verdict *verdict,
                    Error *error)
{
    const Matrix *matrix = diagnosis->components.matrix;
    Findings *findings = &verdict->findings;
    keep_within(findings, matrix, within);
    findings_sort(findings);
    for (size_t i = 0; matrix->ages && i < findings->count; i++)
        date_finding(matrix, &findings->items[i]);
    verdict->coverage.host = matrix_device(matrix) == ENDPOINT_HOST;
    verdict->coverage.network = diagnosis->collectives_crossed_network;
    for (uint32_t i = 0; i < matrix->node_count; i++)
        if (!within || hostlist_contains(within, matrix->nodes[i].name))
            cover_node(diagnosis, i, verdict);
    for (const Culprit *culprit = diagnosis->culprits.items;
         culprit < diagnosis->culprits.items + diagnosis->culprits.count; culprit++) {
        bool involved = !within;
        for (size_t i = 0; i < culprit->endpoint_count && !involved; i++)
            involved = hostlist_contains(within, matrix->endpoints[culprit->endpoints[i]].node);
        if (involved && diagnosis_awaits(diagnosis, culprit))
            verdict->coverage.unconfirmed += culprit->kind == PART_PAIR ? 1 : culprit->cells;
    }
    verdict->complete = !matrix->incomplete && verdict->coverage.unconfirmed == 0;
    for (size_t i = 0; i < findings->count; i++)
        verdict->complete &= findings->items[i].code != UNTESTED;
    verdict->outcome = findings_fault_count(findings) > 0               ? OUTCOME_FAULT
                       : verdict->complete && verdict->judged_cells > 0 ? OUTCOME_OK
                                                                        : OUTCOME_INCOMPLETE;
    return drain_list(findings, diagnosis, within, &verdict->drain, &verdict->drain_count, error);
}

int check_result(const Result *result, const CheckOptions *options, Verdict *verdict, Error *error)
{
    *verdict = (Verdict){0};
    Diagnosis diagnosis;
    Components earlier = {0};
    Matching baseline = {0};
    bool failed =
        diagnosis_create(&diagnosis, result, error) < 0 ||
        (options->baseline && (components_create(&earlier, options->baseline, error) < 0 ||
                               matching_create(&baseline, &diagnosis.components, &earlier,
                                               MATCH_BASELINE, error) < 0)) ||
        diagnose(&diagnosis, options, options->baseline ? &baseline : NULL, error) < 0 ||
        findings_from_culprits(&diagnosis.components, &diagnosis.culprits, true, &verdict->findings,
                               error) < 0 ||
        add_cabling(result, options, &verdict->findings, error) < 0 ||
        conclude(&diagnosis, options->within, verdict, error) < 0;
    matching_free(&baseline);
    components_free(&earlier);
    diagnosis_free(&diagnosis);
    if (failed)
        verdict_free(verdict);
    return failed ? -1 : 0;
}

void verdict_free(Verdict *verdict)
{
    findings_free(&verdict->findings);
    for (size_t i = 0; i < verdict->drain_count; i++)
        free(verdict->drain[i]);
    free(verdict->drain);
    *verdict = (Verdict){0};
}

static void set_cell(ExpectedCell *cells, const Metric *metric, uint32_t from, uint32_t to,
                     ExpectedCell cell)
{
    Cells row = cells_row(&metric->values, from);
    size_t low = 0;
    for (size_t high = row.count; metric->shape != SHAPE_NUMA && low < high;) {
        size_t middle = low + (high - low) / 2;
        if (row.items[middle].to < to)
            low = middle + 1;
        else
            high = middle;
    }
    /* A GPU is judged by its best NUMA node. */
    for (size_t i = 1; metric->shape == SHAPE_NUMA && i < row.count; i++)
        low = residual_scale(metric, row.items[i].value) >
                      residual_scale(metric, row.items[low].value)
                  ? i
                  : low;
    cells[row.items + low - metric->values.items] = cell;
}

static void record_expected(const Residuals *residuals, void *cells)
{
    double least =
        fmax(FEW_CELLS_FACTOR * residuals->tolerance.note, noise_limit(&residuals->noise, 1));
    for (const Residual *item = residuals->items; item < residuals->items + residuals->count;
         item++) {
        if (item->flags & RESIDUAL_UNJUDGED)
            continue;
        ExpectedCell cell = {residual_figure(residuals->metric, item->expected),
                             item->flags & RESIDUAL_FAULTY ||
                                 (residual_is_open(item) && item->residual < -least)};
        set_cell(cells, residuals->metric, item->from, item->to, cell);
        if (item->flags & RESIDUAL_MIRRORED)
            set_cell(cells, residuals->metric, item->to, item->from, cell);
    }
}

ExpectedCell *check_expected_cells(const Result *result, const Metric *metric, Error *error)
{
    ExpectedCell *cells = memory_array(metric->values.count, sizeof *cells, error);
    for (size_t i = 0; cells && i < metric->values.count; i++)
        cells[i].expected = NAN;
    Diagnosis diagnosis;
    References references = {
        .peers = true, .only = metric, .observe = record_expected, .context = cells};
    if (diagnosis_create(&diagnosis, result, error) < 0 || !cells ||
        diagnosis_judge(&diagnosis, &references, error) < 0) {
        free(cells);
        cells = NULL;
    }
    diagnosis_free(&diagnosis);
    return cells;
}

ExpectedGroup *check_expected_groups(const Result *result, Error *error)
{
    const Matrix *matrix = &result->matrix;
    ExpectedGroup *groups =
        memory_array(matrix->group_metric_count * matrix->group_count, sizeof *groups, error);
    if (!groups || matrix->group_count == 0)
        return groups;
    Components components = {0};
    GroupInfo *infos = components_create(&components, result, error) < 0
                           ? NULL
                           : group_infos_create(&components, error);
    bool failed = !infos;
    for (size_t i = 0; !failed && i < matrix->group_metric_count; i++) {
        GroupFigure *figures = group_figures(&components, infos, matrix->group_metrics[i],
                                             &(References){.peers = true, .ratings = true}, error);
        for (size_t k = 0; figures && k < matrix->group_count; k++)
            groups[i * matrix->group_count + k] = (ExpectedGroup){
                infos[k].node_count, figures[k].allowed, figures[k].expected, figures[k].low};
        failed = !figures;
        free(figures);
    }
    group_infos_free(infos, matrix);
    components_free(&components);
    if (failed)
        free(groups);
    return failed ? NULL : groups;
}
