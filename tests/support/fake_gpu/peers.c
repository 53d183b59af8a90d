#include "peers.h"

#include <sys/mman.h>

enum { PEER_LIMIT = 8 }; /* without a switch */

static bool enabled[FAKE_GPU_LIMIT][FAKE_GPU_LIMIT];
static int imports[FAKE_GPU_LIMIT][FAKE_GPU_LIMIT];

int peer_ledger_file(void)
{
    static int file = -1;
    if (file < 0)
        file = shared_create(sizeof(Ledger));
    return file;
}

static Ledger *own_ledger(void)
{
    static Ledger *ledger;
    if (!ledger)
        ledger = shared_map(peer_ledger_file(), 0, sizeof *ledger);
    return ledger;
}

bool peer_enabled(int accessor, int owner)
{
    return enabled[accessor][owner] || imports[accessor][owner] > 0;
}

static bool has_room(const Ledger *ledger, int gpu, int peer)
{
    int others = 0;
    for (int other = 0; other < FAKE_GPU_LIMIT; other++)
        others += other != gpu && other != peer &&
                  (ledger->mappings[gpu][other] > 0 || ledger->mappings[other][gpu] > 0);
    return machine()->fabric == FABRIC_SWITCH || gpu == peer || others < PEER_LIMIT;
}

static void count_mapping(int accessor, int owner, Ledger *owners, int change)
{
    own_ledger()->mappings[accessor][owner] += change;
    owners->mappings[accessor][owner] += change;
}

/* A refusal is no violation: trying is the only way to ask about a GPU that has no ordinal. The
 * mapping counts before it is judged, so that importers can't slip in side by side. */
static cudaError_t admit(int accessor, int owner, Ledger *owners)
{
    if (accessor != owner && !machine_can_access(accessor, owner))
        return fail(cudaErrorPeerAccessUnsupported);
    count_mapping(accessor, owner, owners, 1);
    bool accessor_has_room = has_room(own_ledger(), accessor, owner);
    if (accessor_has_room && has_room(owners, owner, accessor))
        return cudaSuccess;
    count_mapping(accessor, owner, owners, -1);
    return violation(cudaErrorTooManyPeers, "a ninth peer of GPU %d",
                     accessor_has_room ? owner : accessor);
}

cudaError_t peer_import(int accessor, int owner, int exporters_ledger_file, Ledger **exporters)
{
    *exporters = shared_map(exporters_ledger_file, 0, sizeof(Ledger));
    cudaError_t status = admit(accessor, owner, *exporters);
    if (status)
        munmap(*exporters, sizeof(Ledger));
    else
        imports[accessor][owner]++;
    return status;
}

void peer_release_import(int accessor, int owner, Ledger *exporters)
{
    imports[accessor][owner]--;
    count_mapping(accessor, owner, exporters, -1);
    munmap(exporters, sizeof(Ledger));
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int ordinal, int peer)
{
    BEGIN_CALL(NEEDS_DRIVER);
    int accessor, owner;
    TRY(gpu_of_ordinal(ordinal, &accessor));
    TRY(gpu_of_ordinal(peer, &owner));
    *can = machine_can_access(accessor, owner) && has_room(own_ledger(), accessor, owner) &&
           has_room(own_ledger(), owner, accessor);
    return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    int owner;
    TRY(gpu_of_ordinal(peer, &owner));
    if (flags != 0)
        return violation(cudaErrorInvalidValue, "the flags must be 0");
    if (owner == current_gpu())
        return violation(cudaErrorInvalidDevice, "GPU %d is no peer of itself", owner);
    if (peer_enabled(current_gpu(), owner))
        return fail(cudaErrorPeerAccessAlreadyEnabled);
    TRY(admit(current_gpu(), owner, own_ledger()));
    enabled[current_gpu()][owner] = true;
    return cudaSuccess;
}

cudaError_t cudaDeviceDisablePeerAccess(int peer)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    int owner;
    TRY(gpu_of_ordinal(peer, &owner));
    if (!enabled[current_gpu()][owner])
        return fail(cudaErrorPeerAccessNotEnabled);
    enabled[current_gpu()][owner] = false;
    count_mapping(current_gpu(), owner, own_ledger(), -1);
    return cudaSuccess;
}
