/* Kernels of one thread, which wait for memory.
 *
 * A flag has one writer, only rises, and publishes no other data. Volatile accesses, which are
 * relaxed at system scope, are then enough, and need no atomics that PCIe may lack. */
#include "device/gpu/kernels.h"
#include "device/pattern.h"

enum {
    POLLS_PER_LOOK = 8, /* at the timer */
    /* Asking the host takes microseconds, so a wait must have lasted far longer than a healthy
     * round trip first. */
    TICKS_BEFORE_ASKING = 50000
};

static __device__ inline bool await(const volatile uint64_t *flag, uint64_t value,
                                    uint64_t deadline, const volatile Board *board)
{
    uint64_t since = 0;
    for (unsigned polls = 1; *flag != value; polls++) {
        if (polls % POLLS_PER_LOOK != 0)
            continue;
        uint64_t now = gpu_ticks();
        since = since ? since : now;
        if (now > deadline || (now - since > TICKS_BEFORE_ASKING && board->cancelled))
            return false;
    }
    return true;
}

static __device__ inline Lap lap_since(Lap start)
{
    return Lap{gpu_ticks() - start.ticks, (uint64_t)clock64() - start.cycles};
}

static __global__ void gate_kernel(Lane lane, uint64_t patience, const volatile Board *board)
{
    await(&board->gate_closed[lane], 0, gpu_ticks() + patience, board);
}

static __global__ void rally_kernel(Rally rally, const volatile uint64_t *ours,
                                    volatile uint64_t *theirs, uint64_t patience, Board *board)
{
    uint64_t deadline = gpu_ticks() + patience, value = rally.key;
    for (unsigned lap = 0; lap <= rally.laps; lap++) {
        Lap start = lap_since(Lap{});
        for (unsigned trips = lap == 0 ? 1 : rally.trips; trips > 0; trips--, value++) {
            if (rally.serves)
                *theirs = value;
            if (!await(ours, value, deadline, board))
                return;
            if (!rally.serves)
                *theirs = value;
        }
        if (rally.serves && lap > 0)
            board->laps[lap - 1] = lap_since(start);
    }
    static_cast<volatile Board *>(board)->finished = 1;
}

/* Each address follows from the word before it, so a wrong word leads the chase astray. The first
 * hop is not timed: it misses the TLB. */
static __global__ void chase_kernel(Chase chase, Board *board)
{
    if (blockIdx.x != chase.processor)
        return;
    const size_t step = CHASE_STRIDE / 8, mask = chase.bytes / 8 - 1;
    const uint64_t *words = static_cast<const uint64_t *>(chase.memory);
    size_t at = chase.first_line * step & mask;
    uint64_t errors = words[at] ^ pattern_word(chase.seed, at);
    Lap start = {};
    if (!errors)
        start = lap_since(start);
    size_t expected = at;
    for (unsigned hop = 0; hop < chase.hops; hop++) {
        expected = (expected + step) & mask;
        at = expected ^ (errors & mask);
        errors |= words[at] ^ pattern_word(chase.seed, expected);
    }
    if (errors)
        static_cast<volatile Board *>(board)->wrong = 8 * (chase.first_line * step & mask) + 1;
    else
        board->laps[0] = lap_since(start);
}

cudaError_t load_latency_kernels(void)
{
    return load_kernels(gate_kernel, rally_kernel, chase_kernel);
}

cudaError_t launch_gate(cudaStream_t stream, Lane lane, uint64_t patience, Board *board)
{
    return GPU_LAUNCH(gate_kernel, 1, 1, stream, lane, patience, board);
}

cudaError_t launch_rally(cudaStream_t stream, const Rally *rally, uint64_t *ours, uint64_t *theirs,
                         uint64_t patience, Board *board)
{
    return GPU_LAUNCH(rally_kernel, 1, 1, stream, *rally, ours, theirs, patience, board);
}

/* The blocks of so small a grid go to a multiprocessor each. */
cudaError_t launch_chase(cudaStream_t stream, const Chase *chase, Board *board)
{
    return GPU_LAUNCH(chase_kernel, chase->processor + 1, 1, stream, *chase, board);
}
