/* Which GPUs' memory each of this process's contexts has mapped. Needs the lock. */
#pragma once

#include "runtime.h"

bool peer_enabled(int accessor, int owner);
/* The mapping that an opened IPC handle holds. */
cudaError_t peer_import(int accessor, int owner);
void peer_release_import(int accessor, int owner);
