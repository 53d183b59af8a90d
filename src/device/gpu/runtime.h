/* The GPU runtime under CUDA's names. This is the only file that knows CUDA from HIP. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef TOPOSWEEP_HIP

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#else
#include <hip/hip_runtime_api.h>
#endif

#define GPU_RUNTIME_NAME "HIP"
/* How a version number packs its parts: major * MAJOR + minor * MINOR + patch. */
enum { GPU_VERSION_MAJOR = 10000000, GPU_VERSION_MINOR = 100000 };

#define cudaDevAttrClockRate hipDeviceAttributeClockRate
#define cudaDevAttrL2CacheSize hipDeviceAttributeL2CacheSize
#define cudaDevAttrMemoryClockRate hipDeviceAttributeMemoryClockRate
#define cudaDevAttrMultiProcessorCount hipDeviceAttributeMultiprocessorCount
#define cudaDeviceCanAccessPeer hipDeviceCanAccessPeer
#define cudaDeviceGetAttribute hipDeviceGetAttribute
#define cudaDeviceGetByPCIBusId hipDeviceGetByPCIBusId
#define cudaDeviceGetPCIBusId hipDeviceGetPCIBusId
#define cudaDeviceProp hipDeviceProp_t
#define cudaErrorNoDevice hipErrorNoDevice
#define cudaErrorNotReady hipErrorNotReady
#define cudaError_t hipError_t
#define cudaEventCreate hipEventCreate
#define cudaEventDestroy hipEventDestroy
#define cudaEventElapsedTime hipEventElapsedTime
#define cudaEventQuery hipEventQuery
#define cudaEventRecord hipEventRecord
#define cudaEvent_t hipEvent_t
#define cudaFree hipFree
#define cudaFreeHost hipHostFree
#define cudaFuncAttributes hipFuncAttributes
#define cudaFuncGetAttributes hipFuncGetAttributes
#define cudaGetDeviceCount hipGetDeviceCount
#define cudaGetDeviceProperties hipGetDeviceProperties
#define cudaGetErrorName hipGetErrorName
#define cudaGetErrorString hipGetErrorString
#define cudaGetLastError hipGetLastError
#define cudaHostAlloc hipHostMalloc
#define cudaHostAllocMapped hipHostMallocMapped
#define cudaHostGetDevicePointer hipHostGetDevicePointer
#define cudaHostRegister hipHostRegister
#define cudaHostRegisterMapped hipHostRegisterMapped
#define cudaHostUnregister hipHostUnregister
#define cudaIpcCloseMemHandle hipIpcCloseMemHandle
#define cudaIpcGetMemHandle hipIpcGetMemHandle
#define cudaIpcMemHandle_t hipIpcMemHandle_t
#define cudaIpcMemLazyEnablePeerAccess hipIpcMemLazyEnablePeerAccess
#define cudaIpcOpenMemHandle hipIpcOpenMemHandle
#define cudaMalloc hipMalloc
#define cudaMemGetInfo hipMemGetInfo
#define cudaMemcpy2DAsync hipMemcpy2DAsync
#define cudaMemcpyAsync hipMemcpyAsync
#define cudaMemcpyDefault hipMemcpyDefault
#define cudaMemsetAsync hipMemsetAsync
#define cudaRuntimeGetVersion hipRuntimeGetVersion
#define cudaSetDevice hipSetDevice
#define cudaStreamCreateWithFlags hipStreamCreateWithFlags
#define cudaStreamDestroy hipStreamDestroy
#define cudaStreamNonBlocking hipStreamNonBlocking
#define cudaStreamQuery hipStreamQuery
#define cudaStreamWaitEvent hipStreamWaitEvent
#define cudaStream_t hipStream_t
#define cudaSuccess hipSuccess

/* Ordinary device memory is current only between kernels, which is no use to a flag. */
static inline hipError_t gpu_malloc_coherent(void **memory, size_t bytes)
{
    return hipExtMallocWithFlags(memory, bytes, hipDeviceMallocFinegrained);
}

static inline hipError_t gpu_uuid(int ordinal, const hipDeviceProp_t *properties, char bytes[16])
{
    (void)properties;
    return hipDeviceGetUuid((hipUUID *)bytes, ordinal);
}

/* HIP has no such attribute. */
static inline hipError_t gpu_supports_rdma(int *supported, int ordinal)
{
    (void)supported, (void)ordinal;
    return hipErrorNotSupported;
}

#ifdef __cplusplus
#define GPU_LAUNCH(kernel, blocks, threads, stream, ...)                                           \
    (kernel<<<dim3(blocks), dim3(threads), 0, stream>>>(__VA_ARGS__), hipGetLastError())

static __device__ inline void gpu_copy_uncached(uint4 *to, const uint4 *from)
{
    for (int half = 0; half < 2; half++)
        ((volatile uint64_t *)to)[half] = ((const volatile uint64_t *)from)[half];
}

/* A steady timer. Its rate differs between models, so the host measures it. */
static __device__ inline uint64_t gpu_ticks()
{
#if HIP_VERSION_MAJOR >= 6
    return (uint64_t)wall_clock64();
#else
    return __builtin_amdgcn_s_memrealtime();
#endif
}
#endif
enum { GPU_TICKS_PER_SECOND = 0 };

#else

#include <cuda_runtime.h>
#include <string.h>

#define GPU_RUNTIME_NAME "CUDA"
enum { GPU_VERSION_MAJOR = 1000, GPU_VERSION_MINOR = 10 };

static inline cudaError_t gpu_malloc_coherent(void **memory, size_t bytes)
{
    return cudaMalloc(memory, bytes);
}

static inline cudaError_t gpu_uuid(int ordinal, const struct cudaDeviceProp *properties,
                                   char bytes[16])
{
    (void)ordinal;
    memcpy(bytes, properties->uuid.bytes, 16);
    return cudaSuccess;
}

static inline cudaError_t gpu_supports_rdma(int *supported, int ordinal)
{
    return cudaDeviceGetAttribute(supported, cudaDevAttrGPUDirectRDMASupported, ordinal);
}

#ifdef __cplusplus
#include <cuda/std/chrono>

template <typename... Parameters, typename... Arguments>
static cudaError_t gpu_launch(void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                              cudaStream_t stream, Arguments... arguments)
{
    cudaLaunchConfig_t config = {};
    config.gridDim = blocks;
    config.blockDim = threads;
    config.stream = stream;
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}
#define GPU_LAUNCH(kernel, blocks, threads, stream, ...)                                           \
    gpu_launch(kernel, dim3(blocks), dim3(threads), stream, __VA_ARGS__)

/* Past the multiprocessor's own cache. */
static __device__ inline void gpu_copy_uncached(uint4 *to, const uint4 *from)
{
    __stcg(to, __ldcg(from));
}

/* %globaltimer: nanoseconds, in steps of 32 since Hopper and of about 1000 before. */
static __device__ inline uint64_t gpu_ticks()
{
    namespace chrono = cuda::std::chrono;
    return (uint64_t)chrono::duration_cast<chrono::nanoseconds>(
               chrono::system_clock::now().time_since_epoch())
        .count();
}
#endif
enum { GPU_TICKS_PER_SECOND = 1000000000 };

#endif
