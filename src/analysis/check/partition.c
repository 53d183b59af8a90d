#include "analysis/check/partition.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"

/* An open hash table. `number` is one more than the key's group, and 0 in a free slot. */
typedef struct {
    uint64_t key;
    uint32_t number;
} Slot;

typedef struct {
    Slot *slots;
    size_t size; /* a power of two */
} Numbering;

/* Keys come in runs, such as a node's partners, so a run stays together in memory. A taken slot is
 * likely part of another run, and is left by an odd step that clears it. */
static Slot *slot_of(const Numbering *numbering, uint64_t key)
{
    enum { RUN = 16 };
    size_t at = (random_mix(key / RUN) * RUN + key % RUN) & (numbering->size - 1);
    while (numbering->slots[at].number && numbering->slots[at].key != key)
        at = (at + RUN + 1) & (numbering->size - 1);
    return &numbering->slots[at];
}

static int grow(Numbering *numbering, Error *error)
{
    Numbering larger = {.size = numbering->size ? 2 * numbering->size : 32};
    if (!(larger.slots = memory_array(larger.size, sizeof(Slot), error)))
        return -1;
    for (size_t i = 0; i < numbering->size; i++)
        if (numbering->slots[i].number)
            *slot_of(&larger, numbering->slots[i].key) = numbering->slots[i];
    free(numbering->slots);
    *numbering = larger;
    return 0;
}

static int number_keys(Partition *partition, size_t count, PartitionKey *key, const void *context,
                       Error *error)
{
    Numbering numbering = {0};
    int status = 0;
    for (size_t i = 0; i < count; i++) {
        if ((!numbering.slots || 2 * partition->count >= numbering.size) &&
            (status = grow(&numbering, error)) < 0)
            break;
        uint64_t value = key(context, i);
        Slot *slot = slot_of(&numbering, value);
        if (!slot->number)
            *slot = (Slot){value, (uint32_t)++partition->count};
        partition->group_of[i] = slot->number - 1;
    }
    free(numbering.slots);
    return status;
}

int partition_create(Partition *partition, size_t count, PartitionKey *key, const void *context,
                     Error *error)
{
    *partition = (Partition){.group_of = memory_array(count, sizeof(uint32_t), error),
                             .members = memory_array(count, sizeof(uint32_t), error)};
    if (!partition->group_of || !partition->members ||
        number_keys(partition, count, key, context, error) < 0 ||
        !(partition->starts = memory_array(partition->count + 2, sizeof(uint32_t), error))) {
        partition->count = 0;
        return -1;
    }
    for (size_t i = 0; i < count; i++)
        partition->starts[partition->group_of[i] + 2]++;
    for (size_t group = 0; group < partition->count; group++)
        partition->starts[group + 2] += partition->starts[group + 1];
    for (size_t i = 0; i < count; i++)
        partition->members[partition->starts[partition->group_of[i] + 1]++] = (uint32_t)i;
    return 0;
}

void partition_free(Partition *partition)
{
    free(partition->group_of);
    free(partition->starts);
    free(partition->members);
    *partition = (Partition){0};
}
