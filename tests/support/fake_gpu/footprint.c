#include "footprint.h"

#include <link.h>
#include <math.h>

#include "grid.h"

static Area *add(Footprint *footprint, uintptr_t base, size_t bytes, int place)
{
    require(footprint->count < AREA_LIMIT, "room for a kernel's buffers");
    Area *area = &footprint->areas[footprint->count++];
    *area = (Area){.base = base, .bytes = bytes, .place = place};
    return area;
}

/* __shared__ and the built-in variables are in the program's thread-local storage, and constants in
 * its read-only segments. The first object that the loader lists is the program. */
static int add_program(struct dl_phdr_info *program, size_t size, void *footprint)
{
    (void)size;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type == PT_TLS)
            add(footprint, (uintptr_t)program->dlpi_tls_data, segment->p_memsz, PRIVATE);
        else if (segment->p_type == PT_LOAD && segment->p_flags == PF_R)
            add(footprint, program->dlpi_addr + segment->p_vaddr, segment->p_memsz, PRIVATE);
    }
    return 1;
}

void footprint_begin(Footprint *footprint, int gpu, const void *arguments, size_t argument_bytes)
{
    footprint->gpu = gpu;
    footprint->count = 0;
    dl_iterate_phdr(add_program, footprint);
    size_t stack_bytes;
    const void *stacks = grid_stacks(&stack_bytes);
    add(footprint, (uintptr_t)stacks, stack_bytes, PRIVATE);
    add(footprint, (uintptr_t)arguments, argument_bytes, PRIVATE);
    for (size_t i = 0; i < GUESS_COUNT; i++)
        footprint->guesses[i] = footprint->areas;
}

static Area *extend(Footprint *footprint, const void *address, size_t bytes)
{
    int gpu = footprint->gpu;
    Area *area = NULL;
    runtime_lock();
    const Region *region = region_at(address);
    if (!region || !region_holds(region, address, bytes)) {
        violation(cudaSuccess, "a kernel on GPU %d left device and pinned memory", gpu);
    } else if (!region_reachable(region, gpu)) {
        violation(cudaSuccess, "a kernel on GPU %d has no access to GPU %d", gpu, region->owner);
    } else {
        area = add(footprint, (uintptr_t)region->base, region->bytes, region->owner);
        area->round_trip = machine_round_trip(gpu, region->owner);
        area->to_view = (intptr_t)region->view - (intptr_t)region->base;
    }
    if (!area)
        sticky_raise(gpu, cudaErrorIllegalAddress);
    runtime_unlock();
    return area;
}

Area *footprint_find(Footprint *footprint, const void *address, size_t bytes)
{
    for (size_t i = 0; i < footprint->count; i++)
        if (area_holds(&footprint->areas[i], address, bytes))
            return &footprint->areas[i];
    return extend(footprint, address, bytes);
}

static bool corrupts(const Footprint *footprint, const Area *target)
{
    for (size_t i = 0; i < footprint->count; i++) {
        const Area *source = &footprint->areas[i];
        /* A kernel that stores far less than it loads is no copy: it checks or it sums. */
        if (source->place != PRIVATE && source->loaded > 0 &&
            source->loaded <= 2 * target->stored &&
            machine()->corrupting[source->place][target->place])
            return true;
    }
    return false;
}

Effect footprint_end(const Footprint *footprint)
{
    Effect effect = {.idempotent = true};
    for (size_t i = 0; i < footprint->count; i++) {
        const Area *area = &footprint->areas[i];
        if (area->place == PRIVATE)
            continue;
        double in = machine_transfer_time(area->place, footprint->gpu, area->loaded);
        double out = machine_transfer_time(footprint->gpu, area->place, area->stored);
        effect.seconds = fmax(effect.seconds, fmax(in, out));
        effect.idempotent &= area->loaded == 0 || area->stored == 0;
        if (corrupts(footprint, area))
            area->last_store[area->to_view] ^= 0x10;
    }
    return effect;
}
