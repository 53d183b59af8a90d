/* Items sorted into numbered buckets, in linear time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    size_t *starts; /* bucket k is items[starts[k]] up to items[starts[k + 1]] */
    uint32_t *items;
} Buckets;

/* Gives the buckets of an item, and returns how many: none, one or two. */
typedef size_t (*BucketChoice)(const void *context, size_t item, size_t buckets[2]);

/* Free the buckets on failure too. */
int buckets_fill(Buckets *buckets, size_t bucket_count, size_t item_count, BucketChoice choose,
                 const void *context, Error *error);
void buckets_free(Buckets *buckets);
