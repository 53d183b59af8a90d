#include "support/merging.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/merge.h"
#include "format/result/matrix_json.h"
#include "support/unit.h"

static Error error;

void merging_add(Result *current, Result *result)
{
    Merge merge = {0};
    if (current->matrix.ages)
        assert_ok(merge_add(&merge, current, &error), &error);
    assert_ok(merge_add(&merge, result, &error), &error);
    assert_ok(merge_finish(&merge, NULL, &error), &error);
    assert_int_equal(merge.set_count, 1);
    *current = merge.sets->result;
    merge.sets->result = (Result){0};
    merge_free(&merge);
}

void merging_add_night(Result *current, const SimMonth *month, int night)
{
    Result result = {0};
    assert_ok(simulate_night(month, night, &result, &error), &error);
    merging_add(current, &result);
}

char *merging_text(const Result *result)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    assert_non_null(stream);
    assert_ok(matrix_json_write(stream, &result->matrix, &error), &error);
    assert_int_equal(fclose(stream), 0);
    return text;
}

Result merging_open(const Result *current)
{
    Result view = {.inventories = current->inventories,
                   .inventory_count = current->inventory_count};
    char *text = merging_text(current);
    assert_ok(matrix_json_parse(text, strlen(text), &view.matrix, &error), &error);
    assert_ok(merge_review(&view, &error), &error);
    free(text);
    return view;
}

void merging_close(Result *view)
{
    matrix_free(&view->matrix);
}

Verdict merging_check(const Result *current)
{
    Result view = merging_open(current);
    Verdict verdict;
    assert_ok(check_result(&view, &(CheckOptions){0}, &verdict, &error), &error);
    merging_close(&view);
    return verdict;
}

bool merging_drains(const Verdict *verdict, int node)
{
    char name[NAME_SIZE];
    simulation_node_name(node, name);
    for (size_t i = 0; i < verdict->drain_count; i++)
        if (strcmp(verdict->drain[i], name) == 0)
            return true;
    return false;
}
