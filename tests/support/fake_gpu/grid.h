/* Runs the threads of a grid on the calling thread: block after block, and within a block each
 * thread until it ends or meets __syncthreads. */
#pragma once

#include <cuda_runtime_api.h>

typedef struct {
    dim3 blocks;
    dim3 threads;
    void (*body)(const void *arguments);
    size_t argument_bytes;
} Grid;

static inline size_t volume(dim3 size)
{
    return (size_t)size.x * size.y * size.z;
}

/* Calls `each` in place of the body, once for each thread, with the built-in variables set. */
void grid_run(const Grid *grid, void (*each)(void));
/* From inside a thread. */
void grid_barrier(void);
_Noreturn void grid_abandon(void);
/* The threads' stacks. */
const void *grid_stacks(size_t *bytes);
