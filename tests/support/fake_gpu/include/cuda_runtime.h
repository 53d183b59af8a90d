/* CUDA's C++ layer and device built-ins, so that a .cu file compiles as plain C++. */
#pragma once

#include "cuda_runtime_api.h"

#ifdef __cplusplus

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
/* A stream runs one block at a time, on a thread of its own. */
#define __shared__ static thread_local

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

inline void __syncthreads()
{
    fake_barrier();
}

/* A full fence, which must not reach the hooks that the compiler puts on atomic built-ins. */
__attribute__((no_sanitize("thread"), noinline)) inline void __threadfence_system()
{
    __sync_synchronize();
}

/* Each is an access of its own, which the compiler may not merge with the next. */
template <typename T> __attribute__((noipa)) T __ldcg(const T *address)
{
    return *address;
}

template <typename T> __attribute__((noipa)) void __stcg(T *address, T value)
{
    *address = value;
}

inline long long clock64()
{
    return fake_cycles();
}

template <typename T> __attribute__((no_sanitize("thread"), noinline)) T atomicAdd(T *word, T value)
{
    fake_atomic(word, sizeof *word);
    return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
}

template <typename T> __attribute__((no_sanitize("thread"), noinline)) T atomicMin(T *word, T value)
{
    fake_atomic(word, sizeof *word);
    T old = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (value < old && !__atomic_compare_exchange_n(word, &old, value, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED)) {
    }
    return old;
}

template <typename... Parameters>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, void (*kernel)(Parameters...))
{
    return cudaFuncGetAttributes(attributes, reinterpret_cast<const void *>(kernel));
}

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               Arguments &&...arguments)
{
    return [&](Parameters... values) {
        auto call = [=] { kernel(values...); };
        using Call = decltype(call);
        static_assert(__is_trivially_copyable(Call), "a kernel's arguments are copied as bytes");
#ifndef __clang_analyzer__
        __builtin_clear_padding(&call); /* launches are compared by their bytes */
#endif
        auto body = [](const void *copy) { (*static_cast<const Call *>(copy))(); };
        return fake_launch(config, reinterpret_cast<const void *>(kernel), body, &call,
                           sizeof call);
    }(static_cast<Arguments &&>(arguments)...);
}

#endif
