/* Streams: each has a thread that does its work in order, and a clock that advances by what the
 * link model says that work takes. Needs the lock. */
#pragma once

#include "region.h"

typedef struct CUstream_st Stream;

typedef struct {
    double seconds;
    bool idempotent; /* doing it again at once would change nothing */
} Effect;

/* Does a copy or a kernel, without the lock. `start` is the stream's clock. */
typedef Effect Perform(const void *description, Stream *stream, double start);

/* A point in a stream, shared by the events and the streams that wait for it. */
typedef struct {
    Stream *stream;
    uint64_t position;
    int references;
    bool reached;
    double time;
} Mark;

/* The program's stream or, for NULL, the current GPU's legacy stream. */
cudaError_t stream_resolve(cudaStream_t handle, Stream **stream);
int stream_gpu(const Stream *stream);
/* Says that its kernel is polling memory for a value from elsewhere. */
void stream_set_spinning(Stream *stream, bool spinning);

/* Copies the description, which must have no undefined padding, and whose pointers are aligned. */
void stream_push_work(Stream *stream, Perform *perform, const void *description, size_t bytes);
/* The caller releases the mark. */
Mark *stream_push_mark(Stream *stream);
void stream_push_wait(Stream *stream, Mark *mark);
void mark_release(Mark *mark);
/* The host has seen the mark reached, so what it queues from now on starts later. That holds only
 * for a stream that it has seen run dry: one that it keeps fed has no gaps, however slow the CPU.
 */
void mark_observe(const Mark *mark);

cudaError_t stream_drain(Stream *stream);
/* The wait that a call hides inside it, which is a violation behind a spinning kernel. */
cudaError_t streams_drain_implicitly(int gpu);
/* A violation if queued work points into the region. */
cudaError_t streams_expect_unused(const Region *region);
