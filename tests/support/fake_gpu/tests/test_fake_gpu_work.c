/* Kernels, streams, the link model and planted faults. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "harness.h"

enum { BYTES = 1 << 16, REPEATS = 10 };

static char *to, *from;

static void threads_meet_at_barriers(void)
{
    uint32_t *words = pinned_block();
    for (uint32_t i = 0; i < 2 * REVERSED_BLOCK; i++)
        words[i] = i;
    /* A repeat that changes something must run again. */
    for (int i = 0; i < 3; i++)
        OK(launch_reverse(words, NULL));
    OK(cudaDeviceSynchronize());
    for (uint32_t i = 0; i < 2 * REVERSED_BLOCK; i++)
        assert_int_equal(words[i], i ^ (REVERSED_BLOCK - 1));
}

static void repeats_behind_a_gate_all_count(void)
{
    uint32_t *counter = block_on(0), count;
    uint64_t *flag = pinned_block();
    OK(launch_count(counter, 5, NULL));
    OK(launch_gate(flag, INT64_C(60000000000), NULL));
    for (int i = 0; i < REPEATS; i++)
        OK(launch_count(counter, 5, NULL));
    assert_int_equal(cudaStreamQuery(NULL), cudaErrorNotReady);
    *flag = 1;
    OK(cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDefault));
    assert_int_equal(count, 5 * (1 + REPEATS));
}

static void a_spinners_deadline_expires(void)
{
    uint64_t *flag = pinned_block();
    OK(launch_gate(flag, 1000000, NULL));
    OK(cudaDeviceSynchronize());
    assert_int_equal(*flag, 2);
}

static void streams_wait_for_events_and_the_legacy_stream(void)
{
    uint64_t *flag = pinned_block();
    cudaStream_t waiting = new_stream(), unrelated = new_stream(), blocking;
    cudaEvent_t opened;
    OK(cudaStreamCreateWithFlags(&blocking, cudaStreamDefault));
    OK(cudaEventCreate(&opened));
    OK(launch_gate(flag, INT64_C(60000000000), NULL));
    OK(cudaEventRecord(opened, blocking));
    OK(cudaStreamWaitEvent(waiting, opened, 0));
    OK(cudaMemsetAsync(flag + 1, 0, 8, unrelated));
    OK(cudaStreamSynchronize(unrelated));
    assert_int_equal(cudaEventQuery(opened), cudaErrorNotReady);
    assert_int_equal(cudaStreamQuery(waiting), cudaErrorNotReady);
    *flag = 1;
    OK(cudaStreamSynchronize(waiting));
    OK(cudaEventQuery(opened));
}

static void by_engine(cudaStream_t stream)
{
    for (int i = 0; i < REPEATS; i++)
        OK(cudaMemcpyAsync(to, from, BYTES, cudaMemcpyDefault, stream));
}

static void by_kernel(cudaStream_t stream)
{
    for (int i = 0; i < REPEATS; i++)
        OK(launch_copy(to, from, BYTES, stream));
}

static void expect_rate(void (*work)(cudaStream_t), double gigabytes_per_second)
{
    assert_float_equal((1e-9 * REPEATS * BYTES / timed(work)), gigabytes_per_second, 0.01);
}

static void connect_gpus(int source, int target)
{
    from = block_on(source);
    OK(cudaDeviceEnablePeerAccess(target, 0));
    to = block_on(target);
    OK(cudaDeviceEnablePeerAccess(source, 0));
}

static void a_slow_direction_is_slow_whoever_drives(void)
{
    connect_gpus(0, 1);
    for (int driver = 0; driver < 2; driver++) {
        OK(cudaSetDevice(driver));
        expect_rate(by_engine, 55);
        expect_rate(by_kernel, 55);
    }
    char *first = from;
    from = to;
    to = first;
    expect_rate(by_engine, 275);
    expect_rate(by_kernel, 275);
}

static void a_copy_without_peer_access_is_staged(void)
{
    from = block_on(0);
    to = block_on(1);
    expect_rate(by_engine, 12.5);
}

static size_t wrong_bytes_after(void (*work)(cudaStream_t))
{
    static char seen[BYTES];
    timed(work);
    OK(cudaMemcpy(seen, to, BYTES, cudaMemcpyDeviceToHost));
    size_t wrong = 0;
    for (size_t i = 0; i < BYTES; i++)
        wrong += seen[i] != 0;
    return wrong;
}

static void one_byte_of_one_pair_is_corrupted(void)
{
    connect_gpus(0, 1);
    assert_int_equal(wrong_bytes_after(by_engine), 1);
    assert_int_equal(wrong_bytes_after(by_kernel), 1);
    connect_gpus(2, 1);
    assert_int_equal(wrong_bytes_after(by_engine), 0);
    assert_int_equal(wrong_bytes_after(by_kernel), 0);
}

static void a_sticky_error_stays_with_its_gpu(void)
{
    void *block = block_on(1);
    assert_int_equal(cudaMalloc(&block, 1), cudaErrorLaunchFailure);
    assert_int_equal(cudaGetLastError(), cudaErrorLaunchFailure);
    assert_int_equal(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
    block_on(0);
}

static _Atomic int calls_returned;

static void *synchronize_twice(void *unused)
{
    for (int i = 0; i < 2; i++) {
        OK(cudaDeviceSynchronize());
        calls_returned++;
    }
    return unused;
}

static void a_hang_holds_one_call(void)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, synchronize_twice, NULL), 0);
    while (calls_returned == 0)
        clock_sleep(1e-3);
    clock_sleep(0.05);
    assert_int_equal(calls_returned, 1);
    block_on(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(threads_meet_at_barriers, "", NULL),
        CASE(repeats_behind_a_gate_all_count, "", NULL),
        CASE(a_spinners_deadline_expires, "", NULL),
        CASE(streams_wait_for_events_and_the_legacy_stream, "", NULL),
        CASE(a_slow_direction_is_slow_whoever_drives, "slow=0>1:20", NULL),
        CASE(a_copy_without_peer_access_is_staged, "", NULL),
        CASE(one_byte_of_one_pair_is_corrupted, "gpus=3 corrupt=0>1", NULL),
        CASE(a_sticky_error_stays_with_its_gpu, "sticky=1@cudaMalloc:2", NULL),
        CASE(a_hang_holds_one_call, "hang=0@cudaDeviceSynchronize:2", NULL),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
