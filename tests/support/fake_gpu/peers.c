#include "peers.h"

enum { PEER_LIMIT = 8 }; /* without a switch */

static bool enabled[FAKE_GPU_LIMIT][FAKE_GPU_LIMIT];
static int imports[FAKE_GPU_LIMIT][FAKE_GPU_LIMIT];

bool peer_enabled(int accessor, int owner)
{
    return enabled[accessor][owner] || imports[accessor][owner] > 0;
}

static bool has_room(int accessor, int owner)
{
    int others = 0;
    for (int gpu = 0; gpu < FAKE_GPU_LIMIT; gpu++)
        others += gpu != owner && gpu != accessor && peer_enabled(accessor, gpu);
    return machine()->fabric == FABRIC_SWITCH || others < PEER_LIMIT;
}

/* A refusal is no violation: trying is the only way to ask about a GPU that has no ordinal. */
static cudaError_t admit(int accessor, int owner)
{
    if (!machine_can_access(accessor, owner))
        return fail(cudaErrorPeerAccessUnsupported);
    if (!has_room(accessor, owner))
        return violation(cudaErrorTooManyPeers, "a ninth peer of GPU %d", accessor);
    return cudaSuccess;
}

cudaError_t peer_import(int accessor, int owner)
{
    if (accessor != owner)
        TRY(admit(accessor, owner));
    imports[accessor][owner]++;
    return cudaSuccess;
}

void peer_release_import(int accessor, int owner)
{
    imports[accessor][owner]--;
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int ordinal, int peer)
{
    BEGIN_CALL(NEEDS_DRIVER);
    int accessor, owner;
    TRY(gpu_of_ordinal(ordinal, &accessor));
    TRY(gpu_of_ordinal(peer, &owner));
    *can = machine_can_access(accessor, owner) && has_room(accessor, owner);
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
    TRY(admit(current_gpu(), owner));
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
    return cudaSuccess;
}
