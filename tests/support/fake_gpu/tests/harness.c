#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

_Noreturn static void run_body(const Case *test, int log)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", log);
    setenv("FAKE_GPU_LOG", path, 1);
    setenv("FAKE_GPU", test->settings, 1);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("CUDA_DEVICE_ORDER");
    unsetenv("CUDA_MODULE_LOADING");
    alarm(60);
    test->body();
    _exit(0);
}

void run_case(void **state)
{
    const Case *test = *state;
    int log = memfd_create("violations", 0), status;
    assert_true(log >= 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        run_body(test, log);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);

    char text[1024] = "";
    assert_true(read(log, text, sizeof text - 1) >= 0);
    close(log);
    if (test->violation) {
        assert_contains(text, test->violation);
        assert_ptr_equal(strchr(text, '\n'), strrchr(text, '\n'));
    } else {
        assert_string_equal(text, "");
    }
}

void *block_on(int ordinal)
{
    void *memory;
    OK(cudaSetDevice(ordinal));
    OK(cudaMalloc(&memory, BLOCK));
    return memory;
}

void *pinned_block(void)
{
    void *memory;
    OK(cudaHostAlloc(&memory, BLOCK, cudaHostAllocMapped));
    return memory;
}

cudaStream_t new_stream(void)
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

double timed(void (*work)(cudaStream_t stream))
{
    cudaStream_t stream = new_stream();
    cudaEvent_t start, end;
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    OK(cudaEventRecord(start, stream));
    work(stream);
    OK(cudaEventRecord(end, stream));
    OK(cudaStreamSynchronize(stream));
    float milliseconds;
    OK(cudaEventElapsedTime(&milliseconds, start, end));
    return milliseconds / 1e3;
}
