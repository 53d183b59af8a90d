/* The runtime's results as Errors. */
#pragma once

#include "base/error.h"
#include "device/gpu/runtime.h"

/* Yields 0 for success. Otherwise it names the call and the cause, and clears the runtime's last
 * error so that a later launch is not blamed for it. */
int gpu_check(cudaError_t status, const char *call, Error *error);
#define GPU_CALL(error, function, ...) gpu_check(function(__VA_ARGS__), #function, (error))
/* For giving something back. If that fails the device is broken, which its next use will tell. */
#define GPU_UNDO(function, ...) (void)GPU_CALL(&(Error){0}, function, __VA_ARGS__)
