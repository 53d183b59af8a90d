/* Small kernels that exercise the fake. Each function launches one. */
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { REVERSED_BLOCK = 256 };

cudaError_t launch_copy(void *to, const void *from, size_t bytes, cudaStream_t stream);
/* Reverses each of two blocks of words through shared memory. */
cudaError_t launch_reverse(uint32_t *words, cudaStream_t stream);
cudaError_t launch_count(uint32_t *counter, unsigned threads, cudaStream_t stream);
/* Waits until the flag is 1, or until the time is up and then sets it to 2. */
cudaError_t launch_gate(uint64_t *flag, int64_t nanoseconds, cudaStream_t stream);
cudaError_t launch_ping_pong(uint64_t *own, uint64_t *other, unsigned first, unsigned trips,
                             cudaStream_t stream);

#ifdef __cplusplus
}
#endif
