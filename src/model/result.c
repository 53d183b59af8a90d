#include "model/result.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static size_t first_at_or_after(const Result *result, const char *node)
{
    size_t low = 0;
    size_t high = result->inventory_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (text_compare_natural(result->inventories[middle]->node, node) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_at(const Result *result, size_t at, const char *node)
{
    return at < result->inventory_count && strcmp(result->inventories[at]->node, node) == 0;
}

int result_add_inventory(Result *result, Inventory *inventory, Error *error)
{
    size_t at = first_at_or_after(result, inventory->node);
    if (is_at(result, at, inventory->node)) {
        inventory_destroy(result->inventories[at]);
    } else if (memory_append(&result->inventories, &result->inventory_count, sizeof(Inventory *),
                             error)) {
        memmove(&result->inventories[at + 1], &result->inventories[at],
                (result->inventory_count - 1 - at) * sizeof(Inventory *));
    } else {
        inventory_destroy(inventory);
        return -1;
    }
    result->inventories[at] = inventory;
    return 0;
}

Inventory *result_inventory(const Result *result, const char *node)
{
    size_t at = first_at_or_after(result, node);
    return is_at(result, at, node) ? result->inventories[at] : NULL;
}

const Gpu *result_gpu(const Result *result, uint32_t endpoint)
{
    const Endpoint *wanted = &result->matrix.endpoints[endpoint];
    return inventory_gpu_of(result_inventory(result, wanted->node), wanted);
}

PairClass result_class(const Result *result, uint32_t from, uint32_t to)
{
    const PairClass *recorded = matrix_class(&result->matrix, from, to);
    if (recorded)
        return *recorded;
    const Endpoint *a = &result->matrix.endpoints[from];
    const Endpoint *b = &result->matrix.endpoints[to];
    return path_between(a, result_inventory(result, a->node), b, result_inventory(result, b->node));
}

void result_free(Result *result)
{
    for (size_t i = 0; i < result->inventory_count; i++)
        inventory_destroy(result->inventories[i]);
    free(result->inventories);
    matrix_free(&result->matrix);
    *result = (Result){0};
}
