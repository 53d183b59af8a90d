/* Runs a kernel on the CPU, and times it by the link model. */
#pragma once

#include "grid.h"
#include "stream.h"

/* On the stream's thread, without the lock. */
Effect kernel_run(const Grid *grid, const void *arguments, Stream *stream, double start);
