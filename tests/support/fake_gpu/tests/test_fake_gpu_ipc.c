/* IPC between two processes. The case's own exports a block of GPU 0; a child imports it on GPU 1.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

static int channel;
static pid_t child;
static cudaIpcMemHandle_t handle;

static void tell(void)
{
    assert_int_equal(write(channel, &handle, sizeof handle), sizeof handle);
}

static void hear(void)
{
    assert_int_equal(read(channel, &handle, sizeof handle), sizeof handle);
}

static void *export_to(void (*importer)(void))
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    child = fork();
    channel = ends[child == 0];
    close(ends[child != 0]);
    if (child == 0) {
        hear();
        importer();
        _exit(0);
    }
    void *block = block_on(0);
    OK(cudaIpcGetMemHandle(&handle, block));
    tell();
    return block;
}

static void await_importer(void)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static cudaError_t try_open(void **mapped)
{
    return cudaIpcOpenMemHandle(mapped, handle, cudaIpcMemLazyEnablePeerAccess);
}

static void *import(void)
{
    void *mapped;
    OK(cudaSetDevice(1));
    OK(try_open(&mapped));
    return mapped;
}

static void count_and_close(void)
{
    void *mapped = import();
    assert_ptr_equal(import(), mapped);
    OK(cudaIpcCloseMemHandle(mapped));
    OK(launch_count(mapped, 77, NULL));
    OK(cudaDeviceSynchronize());
    OK(cudaIpcCloseMemHandle(mapped));
}

static void an_importers_stores_reach_the_exporter(void)
{
    void *block = export_to(count_and_close);
    await_importer();
    uint32_t counter;
    OK(cudaMemcpy(&counter, block, sizeof counter, cudaMemcpyDeviceToHost));
    assert_int_equal(counter, 77);
    OK(cudaFree(block));
}

static void leave_open(void)
{
    import();
}

static void freeing_waits_for_importers(void)
{
    void *block = export_to(leave_open);
    await_importer();
    assert_int_not_equal(cudaFree(block), cudaSuccess);
}

static void close_with_work_queued(void)
{
    void *mapped = import();
    OK(launch_gate(pinned_block(), INT64_C(60000000000), NULL));
    OK(cudaMemsetAsync(mapped, 1, 1, NULL));
    assert_int_not_equal(cudaIpcCloseMemHandle(mapped), cudaSuccess);
}

static void closing_waits_for_queued_work(void)
{
    export_to(close_with_work_queued);
    await_importer();
}

static void open_late(void)
{
    void *mapped;
    hear();
    assert_int_not_equal(try_open(&mapped), cudaSuccess);
}

static void a_freed_block_cannot_be_opened(void)
{
    OK(cudaFree(export_to(open_late)));
    block_on(0);
    tell();
    await_importer();
}

static void open_hidden_gpus(void)
{
    void *mapped;
    setenv("CUDA_VISIBLE_DEVICES", "1", 1);
    OK(try_open(&mapped));
}

static void a_gpu_hidden_by_the_variable_can_be_opened(void)
{
    export_to(open_hidden_gpus);
    await_importer();
}

static void open_from_another_cgroup(void)
{
    void *mapped;
    setenv("FAKE_GPU", "cgroup=1", 1);
    assert_int_equal(try_open(&mapped), cudaErrorInvalidValue);
}

static void a_gpu_hidden_by_a_cgroup_cannot(void)
{
    export_to(open_from_another_cgroup);
    await_importer();
}

static void ones_own_handle_is_refused(void)
{
    void *block = block_on(0);
    OK(cudaIpcGetMemHandle(&handle, block));
    assert_int_not_equal(try_open(&block), cudaSuccess);
}

static void another_hosts_handle_is_refused(void)
{
    enum { HOST_ID_OFFSET = 16 };
    void *block = block_on(0);
    OK(cudaIpcGetMemHandle(&handle, block));
    handle.reserved[HOST_ID_OFFSET] ^= 1;
    assert_int_not_equal(try_open(&block), cudaSuccess);
}

static void only_a_base_pointer_is_exported(void)
{
    assert_int_not_equal(cudaIpcGetMemHandle(&handle, (char *)block_on(0) + 256), cudaSuccess);
}

static void only_whole_backing_blocks_are_exported(void)
{
    void *small;
    OK(cudaMalloc(&small, 4096));
    assert_int_not_equal(cudaIpcGetMemHandle(&handle, small), cudaSuccess);
}

static void open_from_nine_gpus(void)
{
    for (int ordinal = 1; ordinal <= 9; ordinal++) {
        child = fork();
        if (child == 0) {
            void *mapped;
            OK(cudaSetDevice(ordinal));
            assert_int_equal(try_open(&mapped), ordinal <= 8 ? cudaSuccess : cudaErrorTooManyPeers);
            _exit(0);
        }
        await_importer();
    }
}

static void peers_are_counted_across_processes(void)
{
    export_to(open_from_nine_gpus);
    await_importer();
}

enum { TRIPS = 100 };
static uint64_t *flags;

static void answer(void)
{
    flags = import();
    OK(launch_ping_pong(flags + 1, flags, 0, TRIPS, NULL));
    OK(cudaDeviceSynchronize());
}

static void serve(cudaStream_t stream)
{
    OK(launch_ping_pong(flags, flags + 1, 1, TRIPS, stream));
}

static void kernels_of_two_processes_take_turns(void)
{
    flags = export_to(answer);
    assert_true(timed(serve) > 0);
    await_importer();
    uint64_t seen[2];
    OK(cudaMemcpy(seen, flags, sizeof seen, cudaMemcpyDefault));
    assert_memory_equal(seen, ((uint64_t[]){TRIPS, TRIPS}), sizeof seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_importers_stores_reach_the_exporter, "", NULL),
        CASE(freeing_waits_for_importers, "", "still open in an importer"),
        CASE(closing_waits_for_queued_work, "", "queued work still uses"),
        CASE(a_freed_block_cannot_be_opened, "", "has freed the block"),
        CASE(a_gpu_hidden_by_the_variable_can_be_opened, "", NULL),
        CASE(a_gpu_hidden_by_a_cgroup_cannot, "", NULL),
        CASE(ones_own_handle_is_refused, "", "own handle"),
        CASE(another_hosts_handle_is_refused, "", "another host"),
        CASE(only_a_base_pointer_is_exported, "", "not the start"),
        CASE(only_whole_backing_blocks_are_exported, "", "2 MiB"),
        CASE(peers_are_counted_across_processes, "gpus=16 fabric=pcie", "ninth peer of GPU 0"),
        CASE(kernels_of_two_processes_take_turns, "", NULL),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
