#include "kernels.h"

#include <cuda/std/chrono>

template <typename Kernel, typename... Arguments>
static cudaError_t launch(Kernel kernel, unsigned blocks, unsigned threads, cudaStream_t stream,
                          Arguments... arguments)
{
    cudaLaunchConfig_t config = {blocks, threads, 0, stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

static __device__ int64_t now()
{
    return cuda::std::chrono::system_clock::now().time_since_epoch().count();
}

static __global__ void copy(uint4 *to, const uint4 *from, size_t count)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        to[i] = from[i];
}

cudaError_t launch_copy(void *to, const void *from, size_t bytes, cudaStream_t stream)
{
    return launch(copy, 2, 64, stream, static_cast<uint4 *>(to), static_cast<const uint4 *>(from),
                  bytes / sizeof(uint4));
}

static __global__ void reverse(uint32_t *words)
{
    __shared__ uint32_t tile[REVERSED_BLOCK];
    words += blockIdx.x * REVERSED_BLOCK;
    tile[threadIdx.x] = words[threadIdx.x];
    __syncthreads();
    words[threadIdx.x] = tile[REVERSED_BLOCK - 1 - threadIdx.x];
}

cudaError_t launch_reverse(uint32_t *words, cudaStream_t stream)
{
    return launch(reverse, 2, REVERSED_BLOCK, stream, words);
}

static __global__ void count(uint32_t *counter)
{
    atomicAdd(counter, 1U);
}

cudaError_t launch_count(uint32_t *counter, unsigned threads, cudaStream_t stream)
{
    return launch(count, 1, threads, stream, counter);
}

static __global__ void gate(volatile uint64_t *flag, int64_t nanoseconds)
{
    int64_t deadline = now() + nanoseconds;
    while (*flag != 1) {
        if (now() > deadline) {
            *flag = 2;
            return;
        }
    }
}

cudaError_t launch_gate(uint64_t *flag, int64_t nanoseconds, cudaStream_t stream)
{
    return launch(gate, 1, 1, stream, flag, nanoseconds);
}

static __global__ void ping_pong(volatile uint64_t *own, volatile uint64_t *other, unsigned first,
                                 unsigned trips)
{
    for (unsigned trip = 1; trip <= trips; trip++) {
        if (first)
            *other = trip;
        while (*own < trip) {
        }
        if (!first)
            *other = trip;
    }
}

cudaError_t launch_ping_pong(uint64_t *own, uint64_t *other, unsigned first, unsigned trips,
                             cudaStream_t stream)
{
    return launch(ping_pong, 1, 1, stream, own, other, first, trips);
}
