#include "device/gpu/status.h"

#include "base/memory.h"

/* CUDA's numbers, which are stable. HIP uses none of them for anything else but 35, alike. */
static const struct {
    int status;
    const char *advice;
} advice[] = {
    {34, "a stub of libcuda was loaded; take the toolkit's stubs folder off LD_LIBRARY_PATH"},
    {35, "there is no driver, or it is older than this build's runtime"},
    {46, "another process holds the GPU in exclusive mode, or its mode prohibits use"},
    {209, "this build has no machine code for the GPU; see CMAKE_CUDA_ARCHITECTURES"},
    {802, "on an NVSwitch machine, see whether Fabric Manager runs"},
    {803, "the driver's library and its kernel module differ; the node may need a reboot"},
    {804, "the cuda-compat package does not support this GPU"},
};

int gpu_check(cudaError_t status, const char *call, Error *error)
{
    if (status == cudaSuccess)
        return 0;
    (void)cudaGetLastError();
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (advice[i].status == (int)status)
            return error_set(error, "%s: %s: %s", call, cudaGetErrorName(status), advice[i].advice);
    return error_set(error, "%s: %s: %s", call, cudaGetErrorName(status),
                     cudaGetErrorString(status));
}
