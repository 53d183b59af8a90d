/* The fake reads its settings once and has errors that last, so each case runs in a new process. */
#pragma once

#include "kernels.h"
#include "support/unit.h"

enum { BLOCK = 2 << 20 };

typedef struct {
    void (*body)(void);
    const char *settings;  /* for FAKE_GPU */
    const char *violation; /* part of the only one that must be recorded, or NULL for none */
} Case;

#define CASE(body, settings, violation)                                                            \
    {                                                                                              \
#body, run_case, NULL, NULL, &(Case)                                                       \
        {                                                                                          \
            body, settings, violation                                                              \
        }                                                                                          \
    }
#define OK(call) assert_int_equal(call, cudaSuccess)

void run_case(void **state);

/* Makes that ordinal current, and allocates a BLOCK there. */
void *block_on(int ordinal);
void *pinned_block(void);
cudaStream_t new_stream(void);
/* Seconds on the GPU's clock that `work` takes in a new stream of the current GPU. */
double timed(void (*work)(cudaStream_t stream));
