#include "present/history.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/checking.h"
#include "cli/command.h"
#include "format/documents/history.h"
#include "format/result/files.h"
#include "present/report.h"
#include "present/terminal.h"

typedef struct {
    const char *path;
    double time; /* infinite where it has none, or can't be read: reading it whole will tell */
} DatedPath;

static int oldest_first(const void *left, const void *right)
{
    const DatedPath *a = left;
    const DatedPath *b = right;
    return a->time != b->time ? (a->time < b->time ? -1 : 1)
                              : text_compare_natural(a->path, b->path);
}

/* A name that leads to nothing is a slip in the command, not a sweep that went wrong. */
static int put_in_order(const Operands *paths, DatedPath *dated, Error *error)
{
    for (int i = 0; i < paths->count; i++) {
        struct stat status;
        dated[i].path = paths->items[i];
        if (stat(dated[i].path, &status) < 0)
            return error_errno(error, "%s", dated[i].path);
        if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
            return error_set(error, "%s is no file or folder, and can't be read twice",
                             dated[i].path);
        if (result_load_time(dated[i].path, &dated[i].time, error) < 0 || isnan(dated[i].time))
            dated[i].time = INFINITY;
    }
    qsort(dated, (size_t)paths->count, sizeof *dated, oldest_first);
    return 0;
}

static int add_result(History *history, const char *path, const CheckInputs *inputs, Error *error)
{
    Result result;
    Error cause;
    if (result_load(path, &result, &cause) < 0)
        return history_skip(history, path, SKIP_UNREADABLE, cause.text, error);
    /* A node's result counts towards the others' history, and no sweep is expected to have all. */
    CheckOptions options = inputs->options;
    options.within = options.expect = NULL;
    int status = check_inputs_attach(inputs, &result, error) < 0
                     ? error_prefix(error, "%s", path)
                     : history_add(history, path, &result, &options, error);
    result_free(&result);
    return status;
}

static int compose(History *history, const Operands *paths, const CheckArguments *arguments,
                   Error *error)
{
    CheckInputs inputs;
    DatedPath *dated = memory_array((size_t)paths->count, sizeof *dated, error);
    bool failed = check_inputs_load(&inputs, arguments, NULL, error) < 0 || !dated ||
                  put_in_order(paths, dated, error) < 0;
    for (int i = 0; !failed && i < paths->count; i++)
        failed = add_result(history, dated[i].path, &inputs, error) < 0;
    for (size_t i = 0; i < history->skipped_count; i++)
        terminal_print(stderr, STYLE_PLAIN, "toposweep: left out: %s\n",
                       history->skipped[i].explanation);
    failed =
        failed || history_finish(history, inputs.options.within, inputs.options.expect, error) < 0;
    check_inputs_free(&inputs);
    free(dated);
    return failed ? -1 : 0;
}

int command_history(int argc, char **argv)
{
    CheckArguments arguments = {0};
    const char *page = NULL;
    bool nodes = false;
    bool json = false;
    const Option options[] = {
        {"output", 'o', OPTION_TEXT, (void *)&page, "FILE.html",
         "also draw it on one page; an earlier one is replaced"},
        {"nodes", 0, OPTION_FLAG, &nodes, NULL, "also print a line for each node"},
        {"within", 0, OPTION_TEXT, (void *)&arguments.within, "HOSTLIST",
         "report only what involves these nodes"},
        {"expect", 0, OPTION_TEXT, (void *)&arguments.expect, "HOSTLIST",
         "name any of these nodes that no result has"},
        SPEC_AND_BASELINE_OPTIONS(arguments),
        CABLING_OPTION(arguments),
        {"json", 0, OPTION_FLAG, &json, NULL, "print the history as JSON"},
    };
    const Usage usage = {
        "history RESULT... [OPTION...]",
        "Follows each part through results, given in any order: since when it has a fault,\n"
        "what recurs, declines or was replaced, and what was not swept. Exits 1 if a fault\n"
        "stands or recurs, else 3 if a result could not be read or has no valid date.",
        options,
        COUNT_OF(options),
        1,
        INT_MAX};
    Error error;
    Operands paths;
    ParseOutcome outcome = options_parse(&usage, argc, argv, &paths, &error);
    if (outcome != PARSE_OK)
        return options_explain(&usage, outcome, &error);

    History history = {0};
    bool failed = (page && report_check_path(page, &error) < 0) ||
                  compose(&history, &paths, &arguments, &error) < 0 ||
                  (page && history_save_page(page, &history, &error) < 0) ||
                  (json && history_json_write(stdout, &history, &error) < 0);
    if (!failed && !json)
        history_print(stdout, &history, nodes);
    int status =
        failed ? command_fail(EXIT_USAGE, &error) : check_exit_status(history_outcome(&history));
    history_free(&history);
    return status;
}
