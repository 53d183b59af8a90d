#include "link/link.h"

static int offered(const Device *device, Error *error)
{
    (void)device;
    return error_set(error, "this toposweep was built without NCCL's header");
}

const LinkType nccl_link = {.offered = offered};
