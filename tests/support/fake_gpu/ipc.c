/* Legacy IPC. A handle names the exporter's memfd, which the importer opens through /proc. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "region.h"
#include "stream.h"

enum { BACKING_BLOCK = 2 << 20 };

typedef struct {
    uint64_t serial;
    size_t bytes;
    uint32_t host_id;
    pid_t exporter;
    int file;
    int ledger_file;
    int owner;
} Handle;

_Static_assert(sizeof(Handle) <= sizeof(cudaIpcMemHandle_t), "a handle is 64 plain bytes");

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *pointer)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    Region *region;
    TRY(region_expect(pointer, REGION_DEVICE, &region));
    if (region->bytes % BACKING_BLOCK != 0)
        return violation(
            cudaErrorInvalidValue,
            "%zu bytes are no multiple of 2 MiB: their neighbours would be exported too",
            region->bytes);
    Handle content = {
        region->sharing->serial, region->bytes, machine()->host_id, getpid(), region->file,
        peer_ledger_file(),      region->owner};
    memset(handle, 0, sizeof *handle);
    memcpy(handle, &content, sizeof content);
    return cudaSuccess;
}

static cudaError_t check_origin(const Handle *handle)
{
    if (handle->serial == 0 || handle->owner < 0 || handle->owner >= FAKE_GPU_LIMIT)
        return violation(cudaErrorInvalidValue, "not a handle");
    if (handle->host_id != machine()->host_id)
        return violation(cudaErrorInvalidResourceHandle, "a handle from another host");
    if (handle->exporter == getpid())
        return violation(cudaErrorDeviceUninitialized, "this process's own handle");
    if (machine()->outside_cgroup[handle->owner])
        return fail(cudaErrorInvalidValue);
    return cudaSuccess;
}

static Region *find_opened(const Handle *handle)
{
    for (Region *region = region_first(); region; region = region->next)
        if (region->kind == REGION_IMPORTED && region->exporter == handle->exporter &&
            region->sharing->serial == handle->serial && region->context == current_gpu())
            return region;
    return NULL;
}

static int open_file_of(pid_t process, int file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", process, file);
    return open(path, O_RDWR | O_CLOEXEC);
}

/* The exporter's file, or -1 if it has freed the block or ended. */
static int open_exported(const Handle *handle)
{
    int file = open_file_of(handle->exporter, handle->file);
    uint64_t serial;
    if (file < 0 ||
        (pread(file, &serial, sizeof serial, 0) == sizeof serial && serial == handle->serial))
        return file;
    close(file);
    return -1;
}

static cudaError_t import(const Handle *handle, Region **region)
{
    int ledger_file = open_file_of(handle->exporter, handle->ledger_file);
    if (ledger_file < 0) {
        fail(cudaErrorInvalidResourceHandle); /* no importer can know that the exporter died */
        return cudaErrorInvalidResourceHandle;
    }
    int file = open_exported(handle);
    if (file < 0) {
        close(ledger_file);
        violation(cudaErrorInvalidResourceHandle, "the exporter has freed the block");
        return cudaErrorInvalidResourceHandle;
    }
    Ledger *ledger;
    cudaError_t status = peer_import(current_gpu(), handle->owner, ledger_file, &ledger);
    if (!status) {
        *region = region_add_device(REGION_IMPORTED, file, handle->bytes, handle->owner);
        (*region)->exporter = handle->exporter;
        (*region)->exporters_ledger = ledger;
        atomic_fetch_add(&(*region)->sharing->importers, 1);
    }
    close(file);
    close(ledger_file);
    return status;
}

cudaError_t cudaIpcOpenMemHandle(void **pointer, cudaIpcMemHandle_t handle, unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (flags != cudaIpcMemLazyEnablePeerAccess)
        return violation(cudaErrorInvalidValue, "the flags must be cudaIpcMemLazyEnablePeerAccess");
    Handle content;
    memcpy(&content, &handle, sizeof content);
    TRY(check_origin(&content));
    Region *region = find_opened(&content);
    if (!region)
        TRY(import(&content, &region));
    region->openings++;
    *pointer = region->base;
    return cudaSuccess;
}

cudaError_t cudaIpcCloseMemHandle(void *pointer)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    Region *region;
    TRY(region_expect(pointer, REGION_IMPORTED, &region));
    if (region->openings == 1)
        TRY(streams_expect_unused(region));
    if (--region->openings > 0)
        return cudaSuccess;
    atomic_fetch_sub(&region->sharing->importers, 1);
    peer_release_import(region->context, region->owner, region->exporters_ledger);
    region_remove(region);
    return cudaSuccess;
}
