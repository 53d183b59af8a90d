#include "analysis/merge.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cli/command.h"
#include "cli/options.h"
#include "format/documents/merge.h"
#include "format/result/files.h"
#include "format/result/merged_folder.h"
#include "present/ages.h"
#include "present/terminal.h"
#include "present/wording.h"

/* The folder itself goes first, and is left out until it has a result. Moves the paths that it
 * reads to the front, in that order. */
static int read_inputs(Merge *merge, const MergedFolder *folder, Operands paths, Error *error)
{
    int count = 0;
    bool named = false;
    for (int i = 0; i < paths.count; i++) {
        char *path = paths.items[i];
        bool own = merged_folder_is(folder, path);
        if (own && (named || !folder->has_result))
            continue;
        paths.items[count++] = own ? paths.items[0] : path;
        paths.items[0] = own ? path : paths.items[0];
        named |= own;
    }
    if (folder->has_result && !named)
        return error_set(error,
                         "%s holds a merged result; to keep it current, name it as a RESULT too",
                         folder->path);
    for (int i = 0; i < count; i++) {
        Result result;
        if (result_load_whole(paths.items[i], &result, error) < 0)
            return -1;
        if (merge_add(merge, &result, error) < 0)
            return error_prefix(error, "%s", paths.items[i]);
    }
    return 0;
}

static int report(const Merge *merge, const char *folder, char *const *paths, bool json,
                  Error *error)
{
    const Matrix *matrix = &merge->sets->result.matrix;
    for (const MergedSet *set = merge->sets + 1; set < merge->sets + merge->set_count; set++)
        for (size_t i = 0; i < set->input_count; i++)
            terminal_print(stderr, STYLE_WARNING, "toposweep: %s is kept apart: %s\n",
                           paths[set->inputs[i]], set->reason);
    const Notice *apart = matrix_notice(matrix, NOTICE_INCOMPARABLE);
    if (apart)
        terminal_print(stderr, STYLE_WARNING, "toposweep: %s\n", apart->text);
    if (json)
        return merge_json_write(stdout, merge, folder, paths, error);
    terminal_print(stdout, STYLE_BOLD, "%s: %s on %s, from %s%s\n", folder,
                   counted(matrix->endpoint_count, endpoint_noun(matrix)).text,
                   counted(matrix->node_count, "node").text,
                   counted(merge->sets->input_count, "result").text,
                   matrix->incomplete ? ", incomplete" : "");
    return ages_print(stdout, matrix, false, error);
}

static int check_own_set(const Merge *merge, const MergedFolder *folder, Error *error)
{
    for (size_t i = 1; folder->has_result && i < merge->set_count; i++)
        if (merge->sets[i].inputs[0] == 0)
            return error_set(error, "%s would be replaced, not kept current: %s", folder->path,
                             merge->sets[i].reason);
    return 0;
}

int command_merge(int argc, char **argv)
{
    const char *output = NULL;
    const char *gone = NULL;
    bool json = false;
    const Option options[] = {
        {"output", 'o', OPTION_TEXT, (void *)&output, "DIR",
         "a new or empty folder, or a merged RESULT to keep current"},
        {"forget", 0, OPTION_TEXT, (void *)&gone, "HOSTLIST",
         "leave out these nodes, and all that is known of them"},
        {"json", 0, OPTION_FLAG, &json, NULL, "print the summary as JSON"},
    };
    const Usage usage = {
        "merge RESULT... -o DIR [OPTION...]",
        "Makes one result with the latest value of each pair and the latest inventory of each\n"
        "node, and records their ages. Results may come in any order, and may be merged ones.\n"
        "Exits 3 if some were measured differently or have no valid date, and are kept apart.",
        options,
        COUNT_OF(options),
        1,
        INT_MAX};
    Error error;
    Operands paths;
    Hostlist forget = {0};
    ParseOutcome outcome = options_parse(&usage, argc, argv, &paths, &error);
    if (outcome == PARSE_OK && !output)
        outcome = error_set(&error, "name the result's folder with -o DIR");
    if (outcome == PARSE_OK && gone && hostlist_parse(gone, &forget, &error) < 0)
        outcome = error_prefix(&error, "--forget");
    if (outcome != PARSE_OK)
        return options_explain(&usage, outcome, &error);

    MergedFolder folder;
    Merge merge = {0};
    bool failed = merged_folder_open(&folder, output, &error) < 0 ||
                  read_inputs(&merge, &folder, paths, &error) < 0 ||
                  merge_finish(&merge, &forget, &error) < 0 ||
                  check_own_set(&merge, &folder, &error) < 0 ||
                  merged_folder_save(&folder, &merge.sets->result, paths.items, &error) < 0;
    merged_folder_close(&folder);
    int status = failed || report(&merge, output, paths.items, json, &error) < 0
                     ? command_fail(EXIT_USAGE, &error)
                 : merge.set_count > 1 ? EXIT_INCOMPLETE
                                       : EXIT_FINE;
    merge_free(&merge);
    hostlist_free(&forget);
    return status;
}
