/* What every call shares: one lock, the current GPU, errors and the record of violations. */
#pragma once

#include <cuda_runtime_api.h>
#include <pthread.h>

#include "base/error.h"
#include "machine.h"

/* Opens an API function: holds the lock until it returns, and returns any error that is due. With
 * NEEDS_CONTEXT the current GPU gets a context, as in CUDA, and its sticky error applies. */
#define BEGIN_CALL(need)                                                                           \
    __attribute__((cleanup(call_end))) const cudaError_t due = call_begin(__func__, need);         \
    if (due)                                                                                       \
    return fail(due)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        cudaError_t status = (call);                                                               \
        if (status)                                                                                \
            return status;                                                                         \
    } while (0)

typedef enum { NEEDS_DRIVER, NEEDS_CONTEXT } Need;

cudaError_t call_begin(const char *name, Need need);
void call_end(const cudaError_t *due);

void runtime_lock(void);
void runtime_unlock(void);
/* Sleeps without the lock until `condition` is signalled. */
void runtime_wait(pthread_cond_t *condition);

/* The rest needs the lock. */

/* Keeps an error for cudaGetLastError and returns it. */
cudaError_t fail(cudaError_t error);
/* As fail(), for what no correct program does: it also goes to standard error and FAKE_GPU_LOG. */
cudaError_t violation(cudaError_t error, const char *format, ...) PRINTF_LIKE(2, 3);

int current_gpu(void);
cudaError_t gpu_of_ordinal(int ordinal, int *gpu);

/* An error that ends this process's use of the GPU. */
void sticky_raise(int gpu, cudaError_t error);
cudaError_t sticky_error(int gpu);

/* Zeroed memory for the fake's own records; aborts without it. */
void *allocate(size_t bytes);
/* A file of zeros that other processes can open through /proc, and a writable view of one. */
int shared_create(size_t bytes);
void *shared_map(int file, size_t offset, size_t bytes);
/* Aborts if the system refuses the fake something that it needs. */
void require(bool granted, const char *what);
