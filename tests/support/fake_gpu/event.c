#include "stream.h"

/* An event's record outlives it, so that later use of it is caught. */
struct CUevent_st {
    cudaEvent_t next;
    int gpu;
    bool timed;
    bool destroyed;
    Mark *mark; /* of its latest recording */
};

static cudaEvent_t events;

static cudaError_t expect_live(cudaEvent_t event)
{
    if (event && !event->destroyed)
        return cudaSuccess;
    violation(cudaErrorInvalidResourceHandle, "not a live event");
    return cudaErrorInvalidResourceHandle;
}

static cudaError_t poll_event(cudaEvent_t event)
{
    if (!event->mark)
        return cudaSuccess;
    if (!event->mark->reached)
        return cudaErrorNotReady;
    mark_observe(event->mark);
    return fail(sticky_error(event->gpu));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    *event = allocate(sizeof **event);
    **event = (struct CUevent_st){
        .next = events, .gpu = current_gpu(), .timed = !(flags & cudaEventDisableTiming)};
    events = *event;
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(expect_live(event));
    mark_release(event->mark);
    event->destroyed = true;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(expect_live(event));
    TRY(stream_resolve(stream, &stream));
    if (event->gpu != stream_gpu(stream))
        return violation(cudaErrorInvalidResourceHandle, "GPU %d's event in GPU %d's stream",
                         event->gpu, stream_gpu(stream));
    Mark *mark = stream_push_mark(stream);
    mark_release(event->mark);
    event->mark = mark;
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(expect_live(event));
    return poll_event(event);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    (void)flags; /* they matter only to graph capture */
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(expect_live(event));
    TRY(stream_resolve(stream, &stream));
    if (event->mark)
        stream_push_wait(stream, event->mark);
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(expect_live(start));
    TRY(expect_live(end));
    if (!start->mark || !end->mark || !start->timed || !end->timed)
        return violation(cudaErrorInvalidResourceHandle, "an event without a time");
    if (start->gpu != end->gpu)
        return violation(cudaErrorInvalidResourceHandle, "events of GPUs %d and %d", start->gpu,
                         end->gpu);
    TRY(poll_event(start));
    TRY(poll_event(end));
    *milliseconds = (float)((end->mark->time - start->mark->time) * 1e3);
    return cudaSuccess;
}
