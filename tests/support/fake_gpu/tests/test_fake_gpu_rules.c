/* What CUDA forbids within one process, and how it numbers devices. */
#include <stdlib.h>

#include "harness.h"

static void access_needs_its_own_direction(void)
{
    void *first = block_on(0), *second = block_on(1);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    OK(launch_copy(first, second, 64, NULL));
    OK(cudaDeviceSynchronize());
    OK(cudaSetDevice(0));
    OK(launch_copy(first, second, 64, NULL));
    assert_int_equal(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    assert_int_equal(cudaMalloc(&first, 1), cudaErrorIllegalAddress);
}

static void access_ends_when_disabled(void)
{
    void *first = block_on(0), *second = block_on(1);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    assert_int_equal(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
    assert_int_equal(cudaGetLastError(), cudaErrorPeerAccessAlreadyEnabled);
    OK(cudaGetLastError());
    OK(cudaDeviceDisablePeerAccess(0));
    OK(launch_copy(first, second, 64, NULL));
    assert_int_equal(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

static void a_kernel_cannot_read_pageable_memory(void)
{
    static _Alignas(16) char pageable[64];
    OK(launch_copy(block_on(0), pageable, sizeof pageable, NULL));
    assert_int_equal(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

static void a_kernel_cannot_overrun_a_block(void)
{
    void *small;
    OK(cudaMalloc(&small, 64));
    OK(launch_copy(small, block_on(0), 80, NULL));
    assert_int_equal(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

static void a_copy_cannot_overrun_a_block(void)
{
    char *to = block_on(0);
    assert_int_equal(cudaMemcpy(to + 1, block_on(0), BLOCK, cudaMemcpyDefault),
                     cudaErrorInvalidValue);
}

static void atomics_need_nvlink(void)
{
    uint32_t *counter = block_on(0);
    for (int ordinal = 1; ordinal <= 2; ordinal++) {
        OK(cudaSetDevice(ordinal));
        OK(cudaDeviceEnablePeerAccess(0, 0));
        OK(launch_count(counter, 1, NULL));
        OK(cudaDeviceSynchronize());
    }
}

static void a_ninth_peer_needs_a_free_place(void)
{
    for (int peer = 1; peer <= 8; peer++)
        OK(cudaDeviceEnablePeerAccess(peer, 0));
    int can;
    OK(cudaDeviceCanAccessPeer(&can, 0, 9));
    assert_false(can);
    assert_int_equal(cudaDeviceEnablePeerAccess(9, 0), cudaErrorTooManyPeers);
    OK(cudaDeviceDisablePeerAccess(1));
    OK(cudaDeviceEnablePeerAccess(9, 0));
}

static void a_switch_has_no_peer_limit(void)
{
    for (int peer = 1; peer < 16; peer++)
        OK(cudaDeviceEnablePeerAccess(peer, 0));
}

static void access_can_be_denied_one_way(void)
{
    assert_int_equal(cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessUnsupported);
    OK(cudaSetDevice(1));
    OK(cudaDeviceEnablePeerAccess(0, 0));
}

static void a_launch_needs_the_current_gpus_stream(void)
{
    cudaStream_t stream = new_stream();
    assert_int_equal(launch_count(block_on(1), 1, stream), cudaErrorInvalidResourceHandle);
}

static void an_event_needs_its_gpus_stream(void)
{
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    OK(cudaSetDevice(1));
    assert_int_equal(cudaEventRecord(event, new_stream()), cudaErrorInvalidResourceHandle);
}

static void elapsed_time_needs_one_gpu(void)
{
    cudaEvent_t events[2];
    for (int ordinal = 0; ordinal < 2; ordinal++) {
        OK(cudaSetDevice(ordinal));
        OK(cudaEventCreate(&events[ordinal]));
        OK(cudaEventRecord(events[ordinal], NULL));
    }
    float milliseconds;
    assert_int_equal(cudaEventElapsedTime(&milliseconds, events[0], events[1]),
                     cudaErrorInvalidResourceHandle);
}

static void a_stray_context_is_caught(void)
{
    new_stream();
    assert_int_equal(cudaSetDevice(1), cudaErrorDevicesUnavailable);
}

/* Returns device memory from before the spinner started. */
static void *start_spinner(void)
{
    void *block = block_on(0);
    OK(launch_gate(pinned_block(), INT64_C(60000000000), new_stream()));
    return block;
}

static void a_first_launch_blocks_behind_a_spinner(void)
{
    assert_int_not_equal(launch_count(start_spinner(), 1, new_stream()), cudaSuccess);
}

static void eager_loading_does_not_block(void)
{
    setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    OK(launch_count(start_spinner(), 1, new_stream()));
}

static void freeing_blocks_behind_a_spinner(void)
{
    assert_int_not_equal(cudaFree(start_spinner()), cudaSuccess);
}

static void the_queue_behind_a_spinner_is_bounded(void)
{
    void *block = block_on(0);
    OK(launch_gate(pinned_block(), INT64_C(60000000000), NULL));
    for (int i = 0; i < 1024; i++)
        OK(cudaMemsetAsync(block, 0, 1, NULL));
}

static void expect_buses(const char *const *buses, int expected_count)
{
    int count;
    OK(cudaGetDeviceCount(&count));
    assert_int_equal(count, expected_count);
    for (int ordinal = 0; ordinal < expected_count; ordinal++) {
        char bus[16];
        OK(cudaDeviceGetPCIBusId(bus, sizeof bus, ordinal));
        assert_string_equal(bus, buses[ordinal]);
    }
}

static void visibility_picks_from_the_fastest_first(void)
{
    setenv("CUDA_VISIBLE_DEVICES", "2,0,7,1", 1);
    expect_buses((const char *[]){"0000:22:00.0", "0000:2A:00.0"}, 2);
}

static void a_cgroup_renumbers_the_pci_order(void)
{
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    expect_buses((const char *[]){"0000:1A:00.0", "0000:2A:00.0"}, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(access_needs_its_own_direction, "", "GPU 0 has no access to GPU 1"),
        CASE(access_ends_when_disabled, "", "GPU 1 has no access to GPU 0"),
        CASE(a_kernel_cannot_read_pageable_memory, "", "left device and pinned memory"),
        CASE(a_kernel_cannot_overrun_a_block, "", "left device and pinned memory"),
        CASE(a_copy_cannot_overrun_a_block, "", "past the end"),
        CASE(atomics_need_nvlink, "gpus=4 fabric=bridged", "GPU 2 has no native atomics"),
        CASE(a_ninth_peer_needs_a_free_place, "gpus=16 fabric=pcie", "ninth peer"),
        CASE(a_switch_has_no_peer_limit, "gpus=16 fabric=switch", NULL),
        CASE(access_can_be_denied_one_way, "deny=0>1", NULL),
        CASE(a_launch_needs_the_current_gpus_stream, "", "GPU 0's stream while GPU 1"),
        CASE(an_event_needs_its_gpus_stream, "", "GPU 0's event in GPU 1's stream"),
        CASE(elapsed_time_needs_one_gpu, "", "events of GPUs 0 and 1"),
        CASE(a_stray_context_is_caught, "one-context=1", "a context on GPU 1"),
        CASE(a_first_launch_blocks_behind_a_spinner, "", "cudaLaunchKernelEx: it would block"),
        CASE(eager_loading_does_not_block, "", NULL),
        CASE(freeing_blocks_behind_a_spinner, "", "cudaFree: it would block"),
        CASE(the_queue_behind_a_spinner_is_bounded, "", "queue is full"),
        CASE(visibility_picks_from_the_fastest_first, "gpus=3 order=2,0,1", NULL),
        CASE(a_cgroup_renumbers_the_pci_order, "gpus=3 order=2,0,1 cgroup=0,2", NULL),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
