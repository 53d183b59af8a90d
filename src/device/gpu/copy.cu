#include "device/gpu/kernels.h"

enum { THREADS = 512, WIDE_THREADS = 256, TWO_COPIES_THREADS = 1024, DEPTH = 4, WARP = 32 };

static __device__ inline void copy_odd_bytes(void *to, const void *from, size_t bytes)
{
    if (thread_position() < bytes % sizeof(uint4)) {
        size_t at = bytes - 1 - thread_position();
        static_cast<char *>(to)[at] = static_cast<const char *>(from)[at];
    }
}

/* One block a multiprocessor, with several loads in flight a thread to cover a link's latency. */
static __global__ void copy_kernel(uint4 *to, const uint4 *from, size_t bytes)
{
    size_t count = bytes / sizeof(uint4), stride = thread_count(), at = thread_position();
    for (; at + (DEPTH - 1) * stride < count; at += DEPTH * stride) {
        uint4 held[DEPTH];
#pragma unroll
        for (size_t i = 0; i < DEPTH; i++)
            held[i] = from[at + i * stride];
#pragma unroll
        for (size_t i = 0; i < DEPTH; i++)
            to[at + i * stride] = held[i];
    }
    for (; at < count; at += stride)
        to[at] = from[at];
    copy_odd_bytes(to, from, bytes);
}

/* One element a thread keeps the accesses in address order, which suits DRAM best. */
static __global__ void wide_copy_kernel(uint4 *to, const uint4 *from, size_t bytes)
{
    if (thread_position() < bytes / sizeof(uint4))
        to[thread_position()] = from[thread_position()];
    copy_odd_bytes(to, from, bytes);
}

/* Two kernels would not do over PCIe: one's writes would starve the other's requests to read. Warps
 * take turns between the copies, and each thread moves its element again and again, so that the
 * rate is the link's and not that of the host's DRAM. */
static __global__ void two_copies_kernel(Copy first, Copy second, size_t bytes, unsigned count)
{
    size_t warp = thread_position() / WARP, at = warp / 2 * WARP + thread_position() % WARP;
    Copy copy = warp % 2 ? second : first;
    for (unsigned i = 0; i < count && at < bytes / sizeof(uint4); i++)
        gpu_copy_uncached(static_cast<uint4 *>(copy.to) + at,
                          static_cast<const uint4 *>(copy.from) + at);
    copy_odd_bytes(first.to, first.from, bytes);
    copy_odd_bytes(second.to, second.from, bytes);
}

cudaError_t load_copy_kernels(void)
{
    return load_kernels(copy_kernel, wide_copy_kernel, two_copies_kernel);
}

cudaError_t launch_copy(cudaStream_t stream, unsigned processors, void *to, const void *from,
                        size_t bytes)
{
    return GPU_LAUNCH(copy_kernel, blocks_for(bytes / sizeof(uint4), THREADS, processors), THREADS,
                      stream, static_cast<uint4 *>(to), static_cast<const uint4 *>(from), bytes);
}

cudaError_t launch_wide_copy(cudaStream_t stream, void *to, const void *from, size_t bytes)
{
    return GPU_LAUNCH(wide_copy_kernel, blocks_for(bytes / sizeof(uint4), WIDE_THREADS, INT32_MAX),
                      WIDE_THREADS, stream, static_cast<uint4 *>(to),
                      static_cast<const uint4 *>(from), bytes);
}

cudaError_t launch_two_copies(cudaStream_t stream, const Copy copies[2], size_t bytes,
                              unsigned count)
{
    return GPU_LAUNCH(two_copies_kernel,
                      blocks_for(bytes / sizeof(uint4), TWO_COPIES_THREADS / 2, INT32_MAX),
                      TWO_COPIES_THREADS, stream, copies[0], copies[1], bytes, count);
}
