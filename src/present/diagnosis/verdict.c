#include "present/diagnosis/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/ages/ages.h"
#include "present/terminal.h"

#define ADD(phrase, ...) text_append((phrase).text, sizeof(phrase).text, __VA_ARGS__)

enum { DETAIL_INDENT = 7 };

Phrase coverage_phrase(const Coverage *coverage)
{
    Phrase phrase = {""};
    ADD(phrase, "%s", counted(coverage->nodes, "node").text);
    if (coverage->gpus == 0 && coverage->network)
        ADD(phrase, "; single GPUs not tested");
    else
        ADD(phrase, ", %s of %s", grouped(coverage->gpus_tested).text,
            counted(coverage->gpus, coverage->host ? "rank" : "GPU").text);
    if (coverage->host || !coverage->network)
        ADD(phrase, "; %s not tested",
            !coverage->host     ? "network"
            : coverage->network ? "GPUs"
                                : "GPUs and network");
    if (coverage->gpus_unread > 0)
        ADD(phrase, "; health of %s could not be read", counted(coverage->gpus_unread, "GPU").text);
    if (coverage->oldest > 0)
        ADD(phrase, "; all swept since %.10s", ages_text(coverage->oldest).text);
    return phrase;
}

Phrase incomplete_phrase(const Verdict *verdict, const Matrix *matrix)
{
    Phrase phrase = {""};
    size_t unconfirmed = verdict->coverage.unconfirmed;
    if (matrix->incomplete)
        ADD(phrase, "%s did not finish",
            matrix_is_imported(matrix) || matrix->ages ? "a run" : "the sweep");
    if (unconfirmed > 0)
        ADD(phrase, "%s%s await%s a retest", *phrase.text ? ", " : "",
            counted(unconfirmed, "suspect pair").text, unconfirmed == 1 ? "s" : "");
    if (verdict->judged_cells == 0 && verdict->outcome == OUTCOME_INCOMPLETE)
        ADD(phrase, "%snothing could be judged", *phrase.text ? ", " : "");
    if (!*phrase.text && (!verdict->complete || verdict->outcome == OUTCOME_INCOMPLETE))
        ADD(phrase, "not everything was measured");
    return phrase;
}

/* `sinfo -R` shows 20 characters of a reason, so the part and the code come first. */
static void write_fault(FILE *stream, const Finding *worst, size_t others)
{
    fprintf(stream, "FAULT: %s%s%s: %s", worst->part, *worst->part ? " " : "", worst->code,
            finding_symptom(worst));
    for (size_t i = 0; i < worst->cause_count; i++)
        fprintf(stream, "; %s", worst->causes[i].summary);
    if (others > 0)
        fprintf(stream, " (and %s)", counted(others, "more fault").text);
}

static void write_line(FILE *stream, const Verdict *verdict, const Matrix *matrix)
{
    size_t faults = findings_fault_count(&verdict->findings);
    if (faults > 0) {
        write_fault(stream, &verdict->findings.items[0], faults - 1);
        return;
    }
    if (verdict->outcome == OUTCOME_OK)
        fputs("OK: ", stream);
    else
        fprintf(stream, "INCOMPLETE: %s; ", incomplete_phrase(verdict, matrix).text);
    fputs(coverage_phrase(&verdict->coverage).text, stream);
    if (verdict->findings.count > 0)
        fprintf(stream, " (%s)", counted(verdict->findings.count, "note").text);
}

char *verdict_line(const Verdict *verdict, const Matrix *matrix, Error *error)
{
    char *line = NULL;
    size_t length;
    FILE *stream = open_memstream(&line, &length);
    if (stream) {
        write_line(stream, verdict, matrix);
        bool failed = ferror(stream);
        if (fclose(stream) == 0 && !failed)
            return line;
    }
    error_write_errno(error, "can't compose the verdict");
    free(line);
    return NULL;
}

static void add_detail(Phrase *phrase, const char *label, const char *value)
{
    if (*value)
        ADD(*phrase, "%s%s %s", *phrase->text ? ", " : "", label, value);
}

void finding_print_details(FILE *stream, const Finding *finding, int indent)
{
    Phrase device = {""};
    add_detail(&device, "PCI", finding->pci);
    add_detail(&device, "UUID", finding->uuid);
    for (int i = 0; i < TICKET_SWITCH_GUID; i++)
        add_detail(&device, ticket_items[i].label, finding->ticket[i]);
    if (*device.text)
        terminal_print(stream, STYLE_PLAIN, "%*sDevice: %s\n", indent, "", device.text);
    Phrase cabled = {""};
    ADD(cabled, "%s", finding->switch_name);
    if (finding->port != UNKNOWN)
        ADD(cabled, ", port %d", finding->port);
    add_detail(&cabled, "GUID", finding->ticket[TICKET_SWITCH_GUID]);
    if (*cabled.text)
        terminal_print(stream, STYLE_PLAIN, "%*sSwitch: %s\n", indent, "", cabled.text);
    for (size_t i = 0; i < finding->cause_count; i++)
        terminal_print(stream, STYLE_PLAIN, "%*s%s: %s (%s)\n", indent, "",
                       strstr(finding->causes[i].code, "-collective") ? "Effect" : "Cause",
                       finding->causes[i].summary, finding->causes[i].code);
}

static void print_finding(FILE *stream, const Finding *finding)
{
    terminal_print(stream, finding->severity == SEVERITY_FAULT ? STYLE_BAD : STYLE_WARNING,
                   "\n%-5s  %s", severity_names[finding->severity], finding->code);
    terminal_print(stream, STYLE_PLAIN, "  %s\n", finding->summary);
    finding_print_details(stream, finding, DETAIL_INDENT);
    if (*finding->evidence)
        terminal_print(stream, STYLE_DIM, "%*sEvidence: %s\n", DETAIL_INDENT, "",
                       finding->evidence);
    if (*finding->advice)
        terminal_print(stream, STYLE_PLAIN, "%*sNext: %s\n", DETAIL_INDENT, "", finding->advice);
}

/* What a FAULT line has no room for. */
static int print_extent(FILE *stream, const Verdict *verdict, const Matrix *matrix, Error *error)
{
    char *nodes = hostlist_format((const char *const *)verdict->drain, verdict->drain_count, error);
    if (!nodes)
        return -1;
    terminal_print(stream, STYLE_BOLD, "\nDrain: %s\n",
                   verdict->drain_count ? nodes : "none; no fault lies in a single node");
    free(nodes);
    terminal_print(stream, STYLE_PLAIN, "Tested: %s\n", coverage_phrase(&verdict->coverage).text);
    Phrase incomplete = incomplete_phrase(verdict, matrix);
    if (*incomplete.text)
        terminal_print(stream, STYLE_WARNING, "There may be more: %s\n", incomplete.text);
    return 0;
}

int verdict_print(FILE *stream, const Verdict *verdict, const Matrix *matrix, bool brief,
                  Error *error)
{
    static const Style styles[] = {[OUTCOME_OK] = STYLE_GOOD,
                                   [OUTCOME_INCOMPLETE] = STYLE_WARNING,
                                   [OUTCOME_FAULT] = STYLE_BAD};
    char *line = verdict_line(verdict, matrix, error);
    if (!line)
        return -1;
    terminal_print(stream, styles[verdict->outcome], "%s\n", line);
    free(line);
    if (brief)
        return 0;
    for (size_t i = 0; i < verdict->findings.count; i++)
        print_finding(stream, &verdict->findings.items[i]);
    return verdict->outcome == OUTCOME_FAULT ? print_extent(stream, verdict, matrix, error) : 0;
}
