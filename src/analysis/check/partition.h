/* Sorts positions into groups of equal key, in linear time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    size_t count;       /* of groups, which are numbered as they first appear */
    uint32_t *group_of; /* by position */
    uint32_t *starts;   /* by group, into `members`, and one more for the end */
    uint32_t *members;  /* positions, rising within each group */
} Partition;

typedef struct {
    const uint32_t *members;
    size_t count;
} Group;

typedef uint64_t PartitionKey(const void *context, size_t position);

/* Free it after a failure too. */
int partition_create(Partition *partition, size_t count, PartitionKey *key, const void *context,
                     Error *error);
void partition_free(Partition *partition);

static inline Group partition_group(const Partition *partition, size_t group)
{
    return (Group){partition->members + partition->starts[group],
                   partition->starts[group + 1] - partition->starts[group]};
}

/* One key for two numbers below 65,536, whichever comes first. It takes 32 bits. */
static inline uint64_t unordered_key(uint32_t a, uint32_t b)
{
    return a < b ? (uint64_t)a << 16 | b : (uint64_t)b << 16 | a;
}
