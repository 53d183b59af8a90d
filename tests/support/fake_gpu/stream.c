#include "stream.h"

#include <math.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { QUEUE_LIMIT = 1024 };

/* Work, a mark to reach, or a mark to wait for. */
typedef struct Entry {
    struct Entry *next;
    double earliest;
    Mark *reach, *await;
    Perform *perform;
    bool repeat; /* the same work was still in the queue just before it */
    size_t bytes;
    alignas(max_align_t) char description[];
} Entry;

struct CUstream_st {
    Stream *next;
    int gpu;
    bool blocking; /* ordered against the legacy stream */
    bool spinning;
    bool destroyed;
    Entry *head, *tail;
    Entry *last_work; /* while it is queued and only marks follow it */
    size_t length;
    uint64_t appended, seen_done; /* entries; the latter as far as the host knows */
    double clock;
    Effect last_effect;
    pthread_cond_t fed;
};

static Stream *streams;
static Stream *legacy[FAKE_GPU_LIMIT];
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static double host_time;

void mark_release(Mark *mark)
{
    if (mark && --mark->references == 0)
        free(mark);
}

void mark_observe(const Mark *mark)
{
    host_time = fmax(host_time, mark->time);
    if (mark->position > mark->stream->seen_done)
        mark->stream->seen_done = mark->position;
}

/* Running two queued copies of idempotent work back to back is the same as running one. */
static void do_work(Stream *stream, const Entry *entry)
{
    if (sticky_error(stream->gpu))
        return;
    if (!entry->repeat || !stream->last_effect.idempotent) {
        double start = stream->clock;
        runtime_unlock();
        Effect effect = entry->perform(entry->description, stream, start);
        runtime_lock();
        stream->last_effect = effect;
    }
    stream->clock += stream->last_effect.seconds;
}

static void do_entry(Stream *stream, const Entry *entry)
{
    stream->clock = fmax(stream->clock, entry->earliest);
    if (entry->perform) {
        do_work(stream, entry);
    } else if (entry->reach) {
        entry->reach->time = stream->clock;
        entry->reach->reached = true;
    } else {
        while (!entry->await->reached)
            runtime_wait(&progress);
        stream->clock = fmax(stream->clock, entry->await->time);
    }
}

static void pop(Stream *stream)
{
    Entry *entry = stream->head;
    stream->head = entry->next;
    stream->length--;
    if (stream->last_work == entry)
        stream->last_work = NULL;
    mark_release(entry->reach);
    mark_release(entry->await);
    free(entry);
    pthread_cond_broadcast(&progress);
}

static void *serve(void *argument)
{
    Stream *stream = argument;
    sigset_t all; /* the program's signals are not for the driver's threads */
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &all, NULL);

    runtime_lock();
    while (stream->head || !stream->destroyed) {
        if (stream->head) {
            do_entry(stream, stream->head);
            pop(stream);
        } else {
            runtime_wait(&stream->fed);
        }
    }
    runtime_unlock();
    return NULL;
}

/* A stream's record outlives it, so that later use of it is caught. */
static Stream *create(bool blocking)
{
    Stream *stream = allocate(sizeof *stream);
    *stream = (Stream){.next = streams,
                       .gpu = current_gpu(),
                       .blocking = blocking,
                       .fed = PTHREAD_COND_INITIALIZER};
    pthread_t thread;
    require(!pthread_create(&thread, NULL, serve, stream) && !pthread_detach(thread), "a thread");
    return streams = stream;
}

cudaError_t stream_resolve(cudaStream_t handle, Stream **stream)
{
    if (!handle && !legacy[current_gpu()])
        legacy[current_gpu()] = create(false);
    *stream = handle ? handle : legacy[current_gpu()];
    if ((*stream)->destroyed)
        return violation(cudaErrorInvalidResourceHandle, "a destroyed stream");
    return cudaSuccess;
}

int stream_gpu(const Stream *stream)
{
    return stream->gpu;
}

void stream_set_spinning(Stream *stream, bool spinning)
{
    stream->spinning = spinning;
    pthread_cond_broadcast(&progress);
}

static Entry *append(Stream *stream, size_t bytes)
{
    Entry *entry = allocate(sizeof *entry + bytes);
    entry->earliest = stream->seen_done == stream->appended++ ? host_time : 0;
    entry->bytes = bytes;
    *(stream->head ? &stream->tail->next : &stream->head) = entry;
    stream->length++;
    pthread_cond_signal(&stream->fed);
    return stream->tail = entry;
}

static Mark *append_mark(Stream *stream)
{
    Mark *mark = allocate(sizeof *mark);
    *mark = (Mark){stream, stream->appended + 1, .references = 2};
    return append(stream, 0)->reach = mark;
}

void stream_push_wait(Stream *stream, Mark *mark)
{
    mark->references++;
    append(stream, 0)->await = mark;
    stream->last_work = NULL;
}

static void order_against_legacy(Stream *stream)
{
    const Stream *base = legacy[stream->gpu];
    for (Stream *other = streams; other; other = other->next) {
        bool ordered = (stream == base && other->blocking) || (other == base && stream->blocking);
        if (ordered && other->gpu == stream->gpu && other->head) {
            Mark *mark = append_mark(other);
            stream_push_wait(stream, mark);
            mark_release(mark);
        }
    }
}

static void prepare_push(Stream *stream)
{
    while (stream->length >= QUEUE_LIMIT && !stream->spinning)
        runtime_wait(&progress);
    if (stream->length == QUEUE_LIMIT)
        violation(cudaSuccess, "the launch queue is full behind a spinning kernel");
    order_against_legacy(stream);
}

Mark *stream_push_mark(Stream *stream)
{
    prepare_push(stream);
    return append_mark(stream);
}

void stream_push_work(Stream *stream, Perform *perform, const void *description, size_t bytes)
{
    prepare_push(stream);
    const Entry *last = stream->last_work;
    Entry *entry = stream->last_work = append(stream, bytes);
    entry->perform = perform;
    entry->repeat = last && last->perform == perform && last->bytes == bytes &&
                    memcmp(last->description, description, bytes) == 0;
    memcpy(entry->description, description, bytes);
}

cudaError_t stream_drain(Stream *stream)
{
    while (stream->head)
        runtime_wait(&progress);
    host_time = fmax(host_time, stream->clock);
    stream->seen_done = stream->appended;
    return fail(sticky_error(stream->gpu));
}

cudaError_t streams_drain_implicitly(int gpu)
{
    for (;;) {
        bool busy = false;
        for (const Stream *stream = streams; stream; stream = stream->next) {
            if (stream->gpu == gpu && stream->spinning)
                return violation(cudaErrorLaunchTimeout, "it would block behind a spinning kernel");
            busy |= stream->gpu == gpu && stream->head;
        }
        if (!busy)
            return fail(sticky_error(gpu));
        runtime_wait(&progress);
    }
}

static bool points_into(const Entry *entry, const Region *region)
{
    for (size_t at = 0; at + sizeof(void *) <= entry->bytes; at += sizeof(void *)) {
        const void *pointer;
        memcpy(&pointer, entry->description + at, sizeof pointer);
        if (region_holds(region, pointer, 1))
            return true;
    }
    return false;
}

cudaError_t streams_expect_unused(const Region *region)
{
    for (const Stream *stream = streams; stream; stream = stream->next)
        for (const Entry *entry = stream->head; entry; entry = entry->next)
            if (points_into(entry, region))
                return violation(cudaErrorInvalidValue, "queued work still uses the memory");
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    *stream = create(flags != cudaStreamNonBlocking);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (!stream || stream->destroyed)
        return violation(cudaErrorInvalidResourceHandle, "not a live stream of the program's");
    stream->destroyed = true;
    pthread_cond_signal(&stream->fed);
    return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_resolve(stream, &stream));
    return stream->head ? cudaErrorNotReady : stream_drain(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_resolve(stream, &stream));
    return stream_drain(stream);
}

cudaError_t cudaDeviceSynchronize(void)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    for (Stream *stream = streams; stream; stream = stream->next)
        if (stream->gpu == current_gpu())
            TRY(stream_drain(stream));
    return cudaSuccess;
}
