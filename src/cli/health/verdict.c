/* The line of `health`: check's verdict, less what another job or a broken install may explain. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/checking.h"
#include "cli/command.h"
#include "cli/health/health.h"
#include "format/result/files.h"
#include "present/diagnosis/verdict.h"
#include "present/terminal.h"

int health_could_not_test(const char *why)
{
    terminal_print(stdout, STYLE_WARNING, "UNTESTED: could not test: %s\n", why);
    return EXIT_INCOMPLETE;
}

static size_t count_usage(const NodeUsage *usage, const Inventory *inventory, GpuUsage wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < inventory->gpu_count; i++)
        count += usage->gpus[i] == wanted;
    return count;
}

/* "GPUs 0,2 left alone: in use by another job" */
static Phrase left_alone_phrase(const NodeUsage *usage, const Inventory *inventory)
{
    static const char *const causes[] = {[GPU_IN_USE] = "in use by another job",
                                         [GPU_SPLIT] = "split into partitions",
                                         [GPU_WITHHELD] = "withheld from this process"};
    Phrase phrase = {""};
    for (GpuUsage kind = GPU_IN_USE; kind <= GPU_WITHHELD; kind++) {
        size_t count = count_usage(usage, inventory, kind);
        if (count == 0)
            continue;
        text_append(phrase.text, sizeof phrase.text, "%sGPU%s", *phrase.text ? "; " : "",
                    count > 1 ? "s" : "");
        for (size_t i = 0, listed = 0; i < inventory->gpu_count; i++)
            if (usage->gpus[i] == kind)
                text_append(phrase.text, sizeof phrase.text, "%c%zu", listed++ ? ',' : ' ', i);
        text_append(phrase.text, sizeof phrase.text, " left alone: %s", causes[kind]);
    }
    return phrase;
}

/* Marks in `judged` the GPUs that `listed` shows to be unusable. That the runtime hides one counts
 * only beside one that it shows, and not beside a MIG instance, for which it hides all others. */
static void mark_unusable(const NodeUsage *usage, const Inventory *listed, Inventory *judged)
{
    bool runtime_works = count_usage(usage, listed, GPU_SPLIT) == 0 &&
                         usage->free_count + (int)count_usage(usage, listed, GPU_IN_USE) > 0;
    for (size_t i = 0; i < listed->gpu_count && i < judged->gpu_count; i++) {
        Gpu *gpu = &judged->gpus[i];
        if (usage->gpus[i] == GPU_FREE)
            continue;
        gpu->allocated =
            usage->gpus[i] == GPU_FAILED || (usage->gpus[i] == GPU_HIDDEN && runtime_works);
        if (judged != listed)
            TEXT_COPY(gpu->problem, listed->gpus[i].problem);
    }
}

/* A job that started on a GPU during the test takes its time and its memory. One on a neighbour
 * takes from the PCIe links that they share. Neither makes bytes wrong. */
static bool may_come_from_a_job(const Finding *finding, const Result *result,
                                const NodeUsage *usage)
{
    bool of_failure =
        text_starts_with(finding->code, "failed-") || text_starts_with(finding->code, "lost-gpu");
    bool of_rate =
        finding->metric[0] && !of_failure && !text_starts_with(finding->code, "corrupt-");
    for (size_t i = 0; (of_rate || of_failure) && i < finding->endpoint_count; i++) {
        const Gpu *gpu = result_gpu(result, finding->endpoints[i]);
        const Inventory *inventory = gpu ? result->inventories[0] : NULL;
        for (size_t k = 0; gpu && k < inventory->gpu_count; k++) {
            const Gpu *other = &inventory->gpus[k];
            bool busy = usage->gpus[k] == GPU_IN_USE || other->before.other_processes > 0 ||
                        other->after.other_processes > 0;
            if (busy && (other == gpu || (of_rate && other->pcie.host_bridge != UNKNOWN &&
                                          other->pcie.host_bridge == gpu->pcie.host_bridge)))
                return true;
        }
    }
    return false;
}

bool health_has_own_cause(const Finding *finding)
{
    static const char *const codes[] = {
        "degraded-pcie", "rising-errors", "lost-nvlink", "xid",          "needs-reset",
        "failed-remap",  "nic-down",      "port-errors", "packet-loss",  "flapping-link",
        "degraded-nic",  "no-gpudirect",  "left-domain", "fabric-health"};
    for (size_t i = 0; i < finding->cause_count; i++)
        if (finding->causes[i].severity == SEVERITY_FAULT &&
            text_find(codes, COUNT_OF(codes), finding->causes[i].code) >= 0)
            return true;
    return false;
}

/* Returns whether that leaves no fault of those that there were. */
static bool discount_other_jobs(Verdict *verdict, const Result *result, const NodeUsage *usage)
{
    Findings *findings = &verdict->findings;
    for (Finding *finding = findings->items; finding < findings->items + findings->count; finding++)
        if (may_come_from_a_job(finding, result, usage) && !health_has_own_cause(finding))
            finding->severity = SEVERITY_NOTE;
    findings_sort(findings);
    return verdict->outcome == OUTCOME_FAULT && findings_fault_count(findings) == 0;
}

static Phrase untested_phrase(const NodeUsage *usage, const Inventory *listed, const char *why)
{
    Phrase phrase = left_alone_phrase(usage, listed);
    if (usage->free_count > 0)
        TEXT_COPY(phrase.text, why);
    for (size_t i = 0; !*phrase.text && i < listed->gpu_count; i++)
        if (listed->gpus[i].problem[0])
            text_format(phrase.text, sizeof phrase.text, "no usable GPU: %s",
                        listed->gpus[i].problem);
    if (!*phrase.text)
        text_format(phrase.text, sizeof phrase.text, "%s has no GPU", listed->node);
    return phrase;
}

static int print_line(const Verdict *verdict, const Result *result, const char *remark,
                      const NodeUsage *usage, const Inventory *listed)
{
    Error error;
    char *line = verdict_line(verdict, &result->matrix, &error);
    if (!line)
        return health_could_not_test(error.text);
    Phrase left_alone = left_alone_phrase(usage, listed);
    terminal_print(stdout, STYLE_PLAIN, "%s%s%s%s\n", line, remark, *left_alone.text ? "; " : "",
                   left_alone.text);
    free(line);
    return check_exit_status(verdict->outcome);
}

/* For GPUs without a fault. `why` is the cause if the ports' sweep has left no result. */
static int print_with_ports(const HealthTest *test, const CheckOptions *options, Verdict *of_gpus,
                            const Result *gpus, const Inventory *listed, const char *why)
{
    static const char in_doubt[] = "; ports were slow or failed, which the switches may explain";
    const NodeUsage *usage = &test->usage;
    Result ports = {0};
    Verdict verdict = {0};
    Error unused;
    PortsOutcome outcome = test->tried_ports ? PORTS_NOT_SET_UP : PORTS_NOT_TESTED;
    if (result_load(test->ports_result, &ports, &unused) == 0 && ports.inventory_count == 1) {
        mark_unusable(usage, listed, ports.inventories[0]);
        if (check_result(&ports, &(CheckOptions){.spec = options->spec, .lone_node = true},
                         &verdict, &unused) == 0) {
            discount_other_jobs(&verdict, &ports, usage);
            outcome = health_judge_ports(&ports, options->baseline, &verdict);
        }
    }
    of_gpus->coverage.network = outcome == PORTS_TESTED;
    int status;
    if (outcome == PORTS_FAULTY) {
        status = print_line(&verdict, &ports, "", usage, listed);
    } else if (outcome == PORTS_NOT_SET_UP) {
        Error cause;
        error_write(&cause, "its ports: %s",
                    verdict.findings.count ? finding_symptom(verdict.findings.items) : why);
        status = health_could_not_test(cause.text);
    } else {
        status =
            print_line(of_gpus, gpus, outcome == PORTS_IN_DOUBT ? in_doubt : "", usage, listed);
    }
    verdict_free(&verdict);
    result_free(&ports);
    return status;
}

static int print(const HealthTest *test, const CheckOptions *options, Verdict *verdict,
                 const Result *result, const Inventory *listed, const char *why)
{
    const NodeUsage *usage = &test->usage;
    if (discount_other_jobs(verdict, result, usage))
        return health_could_not_test("another job may have disturbed the measurements");
    /* The library's set-up is the same on every node: draining this one mends nothing. */
    if (findings_fault_count(&verdict->findings) == 1 &&
        strcmp(verdict->findings.items->code, "collective-setup") == 0)
        return health_could_not_test(finding_symptom(verdict->findings.items));
    if (verdict->outcome == OUTCOME_FAULT)
        return print_line(verdict, result, "", usage, listed);
    if (verdict->judged_cells == 0)
        return health_could_not_test(untested_phrase(usage, listed, why).text);
    return print_with_ports(test, options, verdict, result, listed, why);
}

int health_judge(const HealthTest *test, const CheckOptions *options, const char *why)
{
    Result listed = {0}, measured = {0};
    Verdict verdict;
    Error error;
    if (!test->listed)
        return health_could_not_test(why);
    if (result_load_inventories(test->scratch, &listed, &error) < 0 ||
        matrix_finish(&listed.matrix, &error) < 0 || listed.inventory_count != 1) {
        result_free(&listed);
        return health_could_not_test("the node's inventory can't be read back");
    }
    /* Without measurements the inventory may still show a fault. */
    Result *judged =
        result_load(test->result, &measured, &error) == 0 && measured.inventory_count == 1
            ? &measured
            : &listed;
    CheckOptions applied = *options;
    applied.baseline = judged == &measured ? options->baseline : NULL;
    mark_unusable(&test->usage, listed.inventories[0], judged->inventories[0]);
    int status = check_result(judged, &applied, &verdict, &error) < 0
                     ? health_could_not_test(error.text)
                     : print(test, options, &verdict, judged, listed.inventories[0], why);
    verdict_free(&verdict);
    result_free(&measured);
    result_free(&listed);
    return status;
}
