#include "analysis/compare/buckets.h"

#include <stdlib.h>

#include "base/memory.h"

int buckets_fill(Buckets *buckets, size_t bucket_count, size_t item_count, BucketChoice choose,
                 const void *context, Error *error)
{
    *buckets = (Buckets){memory_array(bucket_count + 2, sizeof(size_t), error), NULL};
    size_t *starts = buckets->starts;
    if (!starts)
        return -1;
    size_t chosen[2];
    for (size_t item = 0; item < item_count; item++)
        for (size_t i = choose(context, item, chosen); i-- > 0;)
            starts[chosen[i] + 2]++;
    for (size_t i = 2; i < bucket_count + 2; i++)
        starts[i] += starts[i - 1];
    if (!(buckets->items = memory_array(starts[bucket_count + 1], sizeof(uint32_t), error)))
        return -1;
    for (size_t item = 0; item < item_count; item++)
        for (size_t i = choose(context, item, chosen); i-- > 0;)
            buckets->items[starts[chosen[i] + 1]++] = (uint32_t)item;
    return 0;
}

void buckets_free(Buckets *buckets)
{
    free(buckets->starts);
    free(buckets->items);
    *buckets = (Buckets){0};
}
