/* What `check` prints. */
#pragma once

#include <stdio.h>

#include "analysis/check.h"

typedef struct {
    char text[SENTENCE_SIZE + 64];
} Reason;

/* The verdict in one line, as a reason to drain a node: it begins with FAULT, INCOMPLETE or OK. */
Reason verdict_reason(const Verdict *verdict, bool complete);
/* That line and, unless `brief`, each finding. */
void verdict_print(FILE *stream, const Verdict *verdict, bool complete, bool brief);
