#include <string.h>

#include "base/text.h"
#include "model/pci.h"
#include "node/devices.h"
#include "node/host.h"

static bool is_on_gpu(const Seat *seat)
{
    return !seat->idle && seat->endpoint.kind == ENDPOINT_GPU && seat->endpoint.pci[0];
}

static int compare_hardware(const Endpoint *a, const Endpoint *b)
{
    int order = pci_compare(a->pci, b->pci);
    if (!order)
        order = a->partition - b->partition;
    return order ? order : strcmp(a->uuid, b->uuid);
}

/* Returns whether any two of the others have one index. */
static bool idle_duplicates(Seat *const *seats, size_t count)
{
    bool collision = false;
    for (size_t i = 0; i < count; i++) {
        bool collides = false;
        for (size_t earlier = 0; earlier < i && is_on_gpu(seats[i]); earlier++) {
            if (!is_on_gpu(seats[earlier]))
                continue;
            seats[i]->idle = compare_hardware(&seats[i]->endpoint, &seats[earlier]->endpoint) == 0;
            collides |= seats[i]->endpoint.index == seats[earlier]->endpoint.index;
        }
        collision |= collides && !seats[i]->idle;
    }
    return collision;
}

static void renumber(Seat *const *seats, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_on_gpu(seats[i]))
            continue;
        Endpoint *endpoint = &seats[i]->endpoint;
        endpoint->index = 0;
        for (size_t j = 0; j < count; j++)
            endpoint->index +=
                is_on_gpu(seats[j]) && compare_hardware(&seats[j]->endpoint, endpoint) < 0;
    }
    for (size_t i = 0; i < count; i++) {
        Endpoint *endpoint = &seats[i]->endpoint;
        if (!is_on_gpu(seats[i]) || endpoint->partition == UNKNOWN)
            continue;
        endpoint->partition = 0;
        for (size_t j = 0; j < count; j++)
            endpoint->partition += is_on_gpu(seats[j]) &&
                                   seats[j]->endpoint.index < endpoint->index &&
                                   strcmp(seats[j]->endpoint.pci, endpoint->pci) == 0;
    }
}

/* Ranks that were asked to share may each have been shown a card of their own. */
static void confirm_sharing(Seat *const *seats, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t on_card = 0;
        for (size_t j = 0; j < count; j++)
            on_card +=
                is_on_gpu(seats[j]) && strcmp(seats[j]->endpoint.pci, seats[i]->endpoint.pci) == 0;
        seats[i]->endpoint.shared &= on_card > 1;
    }
}

static void record(const Seat *seat, Gpu *gpu)
{
    if (gpu->allocated != 1)
        TEXT_COPY(gpu->problem, seat->problem);
    gpu->allocated = 1;
    if (!gpu->model[0])
        TEXT_COPY(gpu->model, seat->endpoint.model);
    if (!gpu->uuid[0] && seat->endpoint.partition == UNKNOWN)
        TEXT_COPY(gpu->uuid, seat->endpoint.uuid);
}

void host_settle_seats(Seat *const *seats, size_t count, Inventory *inventory)
{
    if (idle_duplicates(seats, count))
        renumber(seats, count);
    confirm_sharing(seats, count);
    for (size_t i = 0; inventory && i < count; i++) {
        Gpu *gpu = is_on_gpu(seats[i]) ? devices_find_gpu(inventory, seats[i]->endpoint.pci) : NULL;
        if (gpu)
            record(seats[i], gpu);
    }
}
