#include "base/error.h"

#ifdef TOPOSWEEP_NCCL
#include "link/nccl_library.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

static int look_up(void *handle, const char *name, void *function, Error *error)
{
    void *symbol = dlsym(handle, name);
    if (!symbol)
        return error_set(error, "NCCL lacks %s; version 2.14 or later is needed", name);
    memcpy(function, &symbol, sizeof symbol);
    return 0;
}

const NcclLibrary *nccl_library(Error *error)
{
    static NcclLibrary library;
    static bool loaded;
    if (loaded)
        return &library;
    void *handle = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        error_write(error, "can't load NCCL: %s", dlerror());
        return NULL;
    }
#define LOOK_UP(name) !look_up(handle, #name, &library.name, error) &&
    loaded = NCCL_FUNCTIONS(LOOK_UP) true;
    return loaded ? &library : NULL;
}
#endif
