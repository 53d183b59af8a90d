/* Nested ranges on a profiler's time line (NVTX). They cost nothing when none is attached. */
#pragma once

void trace_begin(const char *name);
void trace_end(void);
