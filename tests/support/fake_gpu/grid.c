/* A thread that meets a barrier keeps its stack, and the next one starts on another. Switching uses
 * the compiler's setjmp, which makes no system call and which ASan does not intercept. */
#include "grid.h"

#include <sys/mman.h>
#include <ucontext.h>

#include "runtime.h"

/* Callers must not learn which registers these functions spare: other threads run inside them. */
#define OPAQUE __attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes)

enum { STACK_BYTES = 64 << 10 };

typedef void *Place[5];

typedef struct {
    Place top; /* where it takes up new threads */
    Place barrier;
    bool waiting;
} Fiber;

typedef struct {
    char stacks[FAKE_BLOCK_LIMIT][STACK_BYTES];
    Fiber fibers[FAKE_BLOCK_LIMIT];
    size_t fiber_count;
    Fiber *running;
    Place scheduler;
    void (*each)(void);
    size_t started; /* threads of this block */
    dim3 next;
    bool abandoned;
} Pool;

__thread dim3 threadIdx, blockIdx, blockDim, gridDim;

static _Thread_local Pool *pool;
static pthread_key_t pool_key;

OPAQUE _Noreturn static void jump(Place to)
{
    __builtin_longjmp(to, 1);
}

OPAQUE static void switch_to(Place to, Place back)
{
    if (!__builtin_setjmp(back))
        jump(to);
}

static void advance(dim3 *index, dim3 size)
{
    if (++index->x < size.x)
        return;
    index->x = 0;
    if (++index->y < size.y)
        return;
    index->y = 0;
    index->z++;
}

OPAQUE static void run_new_threads(void)
{
    while (pool->started < volume(blockDim)) {
        pool->started++;
        threadIdx = pool->next;
        advance(&pool->next, blockDim);
        pool->each();
    }
}

static void fiber_main(void)
{
    __builtin_setjmp(pool->running->top);
    run_new_threads();
    jump(pool->scheduler);
}

OPAQUE static void enter_new_stack(void)
{
    ucontext_t context;
    require(getcontext(&context) == 0, "getcontext");
    context.uc_stack =
        (stack_t){.ss_sp = pool->stacks[pool->fiber_count++], .ss_size = STACK_BYTES};
    makecontext(&context, fiber_main, 0);
    require(setcontext(&context) == 0, "setcontext");
}

OPAQUE static void start_fiber(size_t index)
{
    pool->running = &pool->fibers[index];
    pool->running->waiting = false;
    if (index < pool->fiber_count)
        switch_to(pool->running->top, pool->scheduler);
    else if (!__builtin_setjmp(pool->scheduler))
        enter_new_stack();
}

static void run_block(void)
{
    pool->started = 0;
    pool->next = (dim3){0, 0, 0};
    size_t used = 0;
    while (pool->started < volume(blockDim) && !pool->abandoned)
        start_fiber(used++);
    for (bool resumed = true; resumed;) {
        resumed = false;
        for (size_t i = 0; i < used && !pool->abandoned; i++) {
            if (!pool->fibers[i].waiting)
                continue;
            pool->running = &pool->fibers[i];
            pool->running->waiting = false;
            switch_to(pool->running->barrier, pool->scheduler);
            resumed = true;
        }
    }
}

static void release_pool(void *memory)
{
    munmap(memory, sizeof(Pool));
}

static void create_key(void)
{
    require(pthread_key_create(&pool_key, release_pool) == 0, "pthread_key_create");
}

const void *grid_stacks(size_t *bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!pool) {
        pthread_once(&once, create_key);
        pool = mmap(NULL, sizeof *pool, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
        require(pool != MAP_FAILED && pthread_setspecific(pool_key, pool) == 0, "mmap");
    }
    *bytes = sizeof pool->stacks;
    return pool->stacks;
}

void grid_run(const Grid *grid, void (*each)(void))
{
    size_t bytes;
    grid_stacks(&bytes);
    pool->each = each;
    pool->abandoned = false;
    gridDim = grid->blocks;
    blockDim = grid->threads;
    for (blockIdx = (dim3){0, 0, 0}; blockIdx.z < gridDim.z && !pool->abandoned;
         advance(&blockIdx, gridDim))
        run_block();
}

void grid_barrier(void)
{
    dim3 index = threadIdx;
    pool->running->waiting = true;
    switch_to(pool->scheduler, pool->running->barrier);
    threadIdx = index;
}

void grid_abandon(void)
{
    pool->abandoned = true;
    jump(pool->scheduler);
}
