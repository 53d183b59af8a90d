/* NCCL, loaded when a run first asks for it. Only for builds that have its header. */
#pragma once

#include <nccl.h>

#include "base/error.h"

#define NCCL_FUNCTIONS(EACH)                                                                       \
    EACH(ncclGetUniqueId)                                                                          \
    EACH(ncclCommInitRankConfig)                                                                   \
    EACH(ncclCommGetAsyncError)                                                                    \
    EACH(ncclCommAbort)                                                                            \
    EACH(ncclGetErrorString)                                                                       \
    EACH(ncclGetLastError)                                                                         \
    EACH(ncclGroupStart)                                                                           \
    EACH(ncclGroupEnd)                                                                             \
    EACH(ncclSend)                                                                                 \
    EACH(ncclRecv)

#define NCCL_MEMBER(name) __typeof__(&(name)) name; // NOLINT(bugprone-macro-parentheses)
typedef struct {
    NCCL_FUNCTIONS(NCCL_MEMBER)
} NcclLibrary;

/* It stays loaded. */
const NcclLibrary *nccl_library(Error *error);
