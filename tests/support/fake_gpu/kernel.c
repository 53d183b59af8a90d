/* Kernels are compiled with -fsanitize=thread but not linked with its library. The compiler then
 * announces each load and store to the __tsan_ functions here, just before it happens. */
#include "kernel.h"

#include <linux/futex.h>
#include <math.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "footprint.h"

enum { WARP = 32, POLL_LIMIT = 4, TIMER_STEP_NS = 32 };

/* A wait shorter than this is taken to be the CPU's doing, and is hidden from the GPU's clock. A
 * longer one counts, so that deadlines expire. */
static const double free_wait = 0.5;

typedef struct {
    const void *address;
    uint64_t value;
    double round_trip;
} Poll;

typedef struct {
    double clock;
    double computing;       /* for how long it has done nothing but read the timer */
    Poll polls[POLL_LIMIT]; /* the latest volatile loads since the last volatile store */
    size_t poll_count;
} Thread;

typedef struct {
    const Grid *grid;
    const void *arguments;
    Stream *stream;
    Footprint footprint;
    bool latency_bound; /* too few threads to hide a load's round trip */
    bool reactive;      /* it uses flags, atomics or the timer */
    double start, end;
    Thread *thread;
    double spinning_since; /* real time, or 0 */
    const void *to_wake;   /* a volatile store that was announced */
} Kernel;

static _Thread_local Kernel *kernel;

static void wake_pollers(void)
{
    if (kernel->to_wake)
        syscall(SYS_futex, kernel->to_wake, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
    kernel->to_wake = NULL;
}

static double counted_wait(void)
{
    return kernel->spinning_since > 0 ? fmax(0, clock_now() - kernel->spinning_since - free_wait)
                                      : 0;
}

static void set_spinning(bool spinning)
{
    if (spinning == (kernel->spinning_since > 0))
        return;
    kernel->thread->clock += counted_wait();
    kernel->spinning_since = spinning ? clock_now() : 0;
    runtime_lock();
    stream_set_spinning(kernel->stream, spinning);
    runtime_unlock();
}

static void forget_polls(void)
{
    set_spinning(false);
    kernel->thread->poll_count = 0;
}

/* Another kernel's store wakes it at once; the host's is seen at the next look. */
static void sleep_on(const Poll *poll)
{
    double seconds = fmin(20e-3, 100e-6 + (clock_now() - kernel->spinning_since) / 4);
    struct timespec timeout = {.tv_nsec = (long)(seconds * 1e9)};
    syscall(SYS_futex, poll->address, FUTEX_WAIT, (uint32_t)poll->value, &timeout, NULL, 0);
    runtime_lock();
    cudaError_t error = sticky_error(kernel->footprint.gpu);
    runtime_unlock();
    if (error) {
        set_spinning(false);
        grid_abandon();
    }
}

__attribute__((noinline)) static Area *look_up(const void *address, size_t bytes)
{
    Area *area = footprint_find(&kernel->footprint, address, bytes);
    if (!area) {
        set_spinning(false);
        grid_abandon();
    }
    return *footprint_guess(&kernel->footprint, address) = area;
}

static inline Area *touch(const void *address, size_t bytes)
{
    Area *area = *footprint_guess(&kernel->footprint, address);
    return area_holds(area, address, bytes) ? area : look_up(address, bytes);
}

static inline void load(const void *address, size_t bytes)
{
    if (!kernel)
        return;
    Area *area = touch(address, bytes);
    area->loaded += bytes;
    if (kernel->latency_bound)
        kernel->thread->clock += area->round_trip;
}

static inline void store(void *address, size_t bytes)
{
    if (!kernel)
        return;
    Area *area = touch(address, bytes);
    area->stored += bytes;
    area->last_store = address;
}

/* Looking at a word again is spinning, and costs nothing on the GPU's clock. A load is charged only
 * once it has left the list without that, as the loads of a pointer chase do. */
static void note_poll(Poll poll)
{
    Thread *thread = kernel->thread;
    for (size_t i = 0; i < thread->poll_count; i++) {
        if (thread->polls[i].address != poll.address)
            continue;
        if (thread->polls[i].value != poll.value) {
            forget_polls();
            break;
        }
        set_spinning(true);
        if (i == 0)
            sleep_on(&poll);
        return;
    }
    if (thread->poll_count == POLL_LIMIT) {
        thread->clock += thread->polls[0].round_trip;
        memmove(thread->polls, thread->polls + 1, --thread->poll_count * sizeof(Poll));
    }
    thread->polls[thread->poll_count++] = poll;
}

static void react(void)
{
    wake_pollers();
    kernel->reactive = true;
    kernel->thread->computing = 0;
}

static void load_volatile(const void *address, size_t bytes)
{
    if (!kernel)
        return;
    const Area *area = touch(address, bytes);
    react();
    uint64_t value =
        bytes == 8 ? *(const volatile uint64_t *)address : *(const volatile uint32_t *)address;
    note_poll((Poll){address, value, area->round_trip});
}

/* In a ping-pong each side's store stands for the whole round trip, so that neither needs to know
 * the other's clock. */
static void store_volatile(void *address, size_t bytes)
{
    if (!kernel)
        return;
    const Area *area = touch(address, bytes);
    react();
    forget_polls();
    kernel->thread->clock += area->round_trip;
    kernel->to_wake = address;
}

void fake_atomic(const void *address, size_t bytes)
{
    int gpu = kernel->footprint.gpu, place = touch(address, bytes)->place;
    react();
    if (place == PRIVATE || place == gpu || machine_nvlinked(gpu, place))
        return;
    runtime_lock();
    violation(cudaSuccess, "GPU %d has no native atomics over PCIe", gpu);
    runtime_unlock();
}

/* A loop that only watches the timer is computing, and gets there in ever longer steps, or at once
 * if an earlier thread has been there. */
static double read_clock(void)
{
    Thread *thread = kernel->thread;
    wake_pollers();
    kernel->reactive = true;
    double step = thread->computing / 16;
    thread->clock = fmax(thread->clock + step, step > 0 ? kernel->end : 0);
    thread->computing += fmax(step, 16e-9);
    return thread->clock + counted_wait();
}

/* The timers of two GPUs are hours apart. */
unsigned long long fake_nanoseconds(void)
{
    unsigned long long epoch = ((unsigned)kernel->footprint.gpu + 100000ULL) * 16000000000000ULL;
    return epoch + (unsigned long long)(read_clock() * 1e9) / TIMER_STEP_NS * TIMER_STEP_NS;
}

long long fake_cycles(void)
{
    return (long long)(read_clock() * FAKE_CLOCK_KHZ * 1e3);
}

static void pause_thread(void)
{
    wake_pollers();
    forget_polls();
    if (kernel->thread->clock > kernel->end)
        kernel->end = kernel->thread->clock;
}

void fake_barrier(void)
{
    Thread *thread = kernel->thread;
    pause_thread();
    grid_barrier();
    kernel->thread = thread;
}

static void run_thread(void)
{
    Thread thread;
    thread.clock = kernel->start;
    thread.computing = 0;
    thread.poll_count = 0;
    kernel->thread = &thread;
    kernel->grid->body(kernel->arguments);
    pause_thread();
    kernel->thread = NULL;
}

Effect kernel_run(const Grid *grid, const void *arguments, Stream *stream, double start)
{
    Kernel state = {.grid = grid,
                    .arguments = arguments,
                    .stream = stream,
                    .latency_bound = volume(grid->blocks) * volume(grid->threads) <= WARP,
                    .start = start,
                    .end = start};
    footprint_begin(&state.footprint, stream_gpu(stream), arguments, grid->argument_bytes);
    kernel = &state;
    grid_run(grid, run_thread);
    kernel = NULL;
    Effect effect = footprint_end(&state.footprint);
    return (Effect){fmax(effect.seconds, state.end - start), effect.idempotent && !state.reactive};
}

#define HOOK(name, action, bytes)                                                                  \
    void __tsan_##name##bytes(void *address)                                                       \
    {                                                                                              \
        action(address, bytes);                                                                    \
    }
#define HOOKS(bytes) HOOK(read, load, bytes) HOOK(write, store, bytes)
#define FLAG_HOOKS(bytes)                                                                          \
    HOOK(volatile_read, load_volatile, bytes) HOOK(volatile_write, store_volatile, bytes)

HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)
FLAG_HOOKS(4)
FLAG_HOOKS(8)

void __tsan_read_range(void *address, size_t bytes)
{
    load(address, bytes);
}

void __tsan_write_range(void *address, size_t bytes)
{
    store(address, bytes);
}

void __tsan_init(void)
{
}
