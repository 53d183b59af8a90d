/* Loading and launching kernels. */
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

enum { KERNEL_LIMIT = 64, ARGUMENT_LIMIT = 4096 };

typedef struct {
    Grid grid;
    alignas(max_align_t) char arguments[ARGUMENT_LIMIT]; /* queued only as far as they are used */
} Launch;

/* Loading is lazy by default, and waits for the GPU to be idle. */
static cudaError_t load(const void *kernel)
{
    static const void *loaded[FAKE_GPU_LIMIT][KERNEL_LIMIT];
    const void **known = loaded[current_gpu()];
    for (size_t i = 0; i < KERNEL_LIMIT; i++) {
        if (known[i] == kernel)
            return cudaSuccess;
        if (!known[i]) {
            known[i] = kernel;
            const char *mode = getenv("CUDA_MODULE_LOADING");
            bool eager = mode && strcmp(mode, "EAGER") == 0;
            return eager ? cudaSuccess : streams_drain_implicitly(current_gpu());
        }
    }
    return violation(cudaErrorMemoryAllocation, "more kernels than the fake can hold");
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    attributes->maxThreadsPerBlock = FAKE_BLOCK_LIMIT;
    return load(kernel);
}

static Effect perform_launch(const void *description, Stream *stream, double start)
{
    const Grid *grid = description;
    return kernel_run(grid, (const char *)description + offsetof(Launch, arguments), stream, start);
}

static cudaError_t check_config(const cudaLaunchConfig_t *config, size_t argument_bytes)
{
    size_t threads = volume(config->blockDim);
    dim3 grid = config->gridDim;
    if (threads == 0 || threads > FAKE_BLOCK_LIMIT || config->blockDim.z > 64 ||
        volume(grid) == 0 || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535)
        return violation(cudaErrorInvalidConfiguration, "an empty or oversized grid or block");
    if (argument_bytes > ARGUMENT_LIMIT || config->dynamicSmemBytes || config->numAttrs)
        return violation(cudaErrorNotSupported, "a launch that the fake does not model");
    return cudaSuccess;
}

/* Named as the program knows it, for violations and triggers. */
static cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, const void *kernel,
                                      const Launch *launch)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_resolve(config->stream, &stream));
    if (stream_gpu(stream) != current_gpu())
        return violation(cudaErrorInvalidResourceHandle, "GPU %d's stream while GPU %d is current",
                         stream_gpu(stream), current_gpu());
    TRY(check_config(config, launch->grid.argument_bytes));
    TRY(load(kernel));
    stream_push_work(stream, perform_launch, launch,
                     offsetof(Launch, arguments) + launch->grid.argument_bytes);
    return cudaSuccess;
}

cudaError_t fake_launch(const cudaLaunchConfig_t *config, const void *kernel,
                        void (*body)(const void *), const void *arguments, size_t bytes)
{
    Launch launch;
    memset(&launch, 0, offsetof(Launch, arguments));
    launch.grid = (Grid){config->gridDim, config->blockDim, body, bytes};
    if (bytes <= ARGUMENT_LIMIT)
        memcpy(launch.arguments, arguments, bytes);
    return cudaLaunchKernelEx(config, kernel, &launch);
}
