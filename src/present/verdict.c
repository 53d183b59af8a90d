#include "present/verdict.h"

#include "base/text.h"
#include "present/terminal.h"
#include "present/wording.h"

Reason verdict_reason(const Verdict *verdict, bool complete)
{
    Reason reason;
    size_t faults = findings_fault_count(&verdict->findings);
    size_t notes = verdict->findings.count - faults;
    if (faults > 0)
        text_format(reason.text, sizeof reason.text, "FAULT: %s",
                    verdict->findings.items[0].summary);
    else if (verdict->judged_cells == 0)
        TEXT_COPY(reason.text, "INCOMPLETE: no cell could be judged");
    else
        text_format(reason.text, sizeof reason.text, "%s no fault in %s",
                    complete ? "OK:" : "INCOMPLETE: the sweep did not finish;",
                    counted(verdict->judged_cells, "cell").text);
    if (faults > 1)
        text_append(reason.text, sizeof reason.text, " (and %s)",
                    counted(faults - 1, "more fault").text);
    else if (faults == 0 && notes > 0)
        text_append(reason.text, sizeof reason.text, " (%s)", counted(notes, "note").text);
    return reason;
}

static void print_finding(FILE *stream, const Finding *finding)
{
    terminal_print(stream, finding->severity == SEVERITY_FAULT ? STYLE_BAD : STYLE_WARNING,
                   "\n%-5s  %s", severity_names[finding->severity], finding->code);
    terminal_print(stream, STYLE_PLAIN, "  %s\n", finding->summary);
    if (finding->evidence[0])
        terminal_print(stream, STYLE_DIM, "       Evidence: %s\n", finding->evidence);
    if (finding->advice[0])
        terminal_print(stream, STYLE_PLAIN, "       Next: %s\n", finding->advice);
}

void verdict_print(FILE *stream, const Verdict *verdict, bool complete, bool brief)
{
    bool faulty = findings_fault_count(&verdict->findings) > 0;
    bool sound = complete && verdict->judged_cells > 0;
    terminal_print(stream,
                   faulty  ? STYLE_BAD
                   : sound ? STYLE_GOOD
                           : STYLE_WARNING,
                   "%s\n", verdict_reason(verdict, complete).text);
    for (size_t i = 0; i < verdict->findings.count && !brief; i++)
        print_finding(stream, &verdict->findings.items[i]);
    if (faulty && !complete && !brief)
        terminal_print(stream, STYLE_WARNING,
                       "\nThe sweep did not finish, so there may be more.\n");
}
