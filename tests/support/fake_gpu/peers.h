/* Which GPUs' memory each context has mapped. Needs the lock. */
#pragma once

#include <stdatomic.h>

#include "runtime.h"

/* The mappings that one process takes part in, at either end. Its importers write here too, because
 * a GPU's peers are counted over the whole system. */
typedef struct {
    atomic_int mappings[FAKE_GPU_LIMIT][FAKE_GPU_LIMIT]; /* [accessor][owner] */
} Ledger;

/* The file that holds this process's ledger. */
int peer_ledger_file(void);

bool peer_enabled(int accessor, int owner);
/* The mapping that an opened IPC handle holds. */
cudaError_t peer_import(int accessor, int owner, int exporters_ledger_file, Ledger **exporters);
void peer_release_import(int accessor, int owner, Ledger *exporters);
