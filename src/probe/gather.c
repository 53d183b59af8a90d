/* Gather and scatter: all ranks of a node write their block of a grid from pinned memory into the
 * first rank's GPU, beside a compute kernel, and read it back. */
#include <math.h>

#include "device/pattern.h"
#include "model/statistics.h"
#include "probe/blocks.h"
#include "probe/guests.h"
#include "probe/probe.h"
#include "probe/stream.h"

enum { ROOT = 0, OVERLAP_TRIALS = 5, OVERLAP_COPIES = 4 };

/* Each kernel beside the stream lasts as long as a block takes at this rate, in bytes a second. */
static const double nominal_rate = 50e9;
static const double compute_to_transfer = 1.5; /* so that all of the transfer can be hidden */

/* This member's part in one wave. */
typedef struct {
    Session *session;
    uint64_t seed; /* of the whole grid, so that a misplaced word is a wrong one */
    size_t most;   /* bytes of any block */
    GridBlock block;
    bool active;
    const Pinned *host; /* the block goes out from the first half and comes back to the second */
    CopyFlow out, back;
} Part;

static GridBlock block_of(const Part *part, size_t member)
{
    return grid_block(member, part->session->visit->member_count, part->most);
}

static uint64_t row_seed(const Part *part, const GridBlock *block, size_t row)
{
    return part->seed + (block->offset + row * block->pitch) / sizeof(uint64_t);
}

static Reading reading_for(const Part *part, MetricId metric)
{
    size_t self = part->session->visit->self;
    uint32_t endpoint = session_endpoint(part->session, self);
    return reading_of(metric, endpoint, endpoint,
                      self == ROOT ? TRANSPORT_PINNED_HOST : TRANSPORT_PEER);
}

static void prepare(Part *part, char *grid)
{
    const GridBlock *block = &part->block;
    Site *site = &part->session->site;
    size_t bytes = block->width * block->rows;
    char *there = grid + block->offset, *here = part->host->device;
    for (size_t row = 0; row < block->rows; row++)
        pattern_fill(part->host->host + row * block->width, block->width,
                     row_seed(part, block, row));
    copy_flow_init(&part->out, site, LANE_OUT, ENGINE_COPY, there, here, bytes);
    part->out.rows = (Rows){block->rows, block->width, block->pitch, block->width};
    part->out.compute_seconds = (double)bytes / nominal_rate;
    copy_flow_init(&part->back, site, LANE_IN, ENGINE_COPY, here + part->host->bytes / 2, there,
                   bytes);
    part->back.rows = (Rows){block->rows, block->width, block->width, block->pitch};
}

static int measure_rate(Part *part, CopyFlow *copy, MetricId metric, Reading *reading, Error *error)
{
    Stream stream = {.flow = &copy->flow,
                     .bytes = part->block.width * part->block.rows,
                     .reading = reading_for(part, metric)};
    stream_under_load(&stream);
    if (streams_measure(part->session, &stream, part->active ? 1 : 0, error))
        return -1;
    *reading = stream.reading;
    return site_drain(&part->session->site, LANE_COMPUTE, error);
}

/* The seconds on the device until a kernel and that many writes beside it have all ended. Both
 * lanes are marked before the kernel, so that writes which wait for it are charged the wait. */
static int time_beside(Part *part, double compute, unsigned writes, double *seconds, Error *error)
{
    Site *site = &part->session->site;
    Device *device = site->device;
    const CopyFlow *out = &part->out;
    double writing = 0;
    if (DEVICE_CALL(device, mark, LANE_OUT, 0, error) ||
        DEVICE_CALL(device, mark, LANE_COMPUTE, 0, error) ||
        DEVICE_CALL(device, compute, LANE_COMPUTE, compute, error) ||
        DEVICE_CALL(device, mark, LANE_COMPUTE, 1, error))
        return -1;
    for (unsigned i = 0; i < writes; i++)
        if (DEVICE_CALL(device, copy_rows, LANE_OUT, (Copy){out->to, out->from}, &out->rows, error))
            return -1;
    if (DEVICE_CALL(device, mark, LANE_OUT, 1, error) || site_drain(site, LANE_OUT, error) ||
        site_drain(site, LANE_COMPUTE, error) ||
        DEVICE_CALL(device, between, LANE_COMPUTE, 0, 1, seconds, error) ||
        DEVICE_CALL(device, between, LANE_OUT, 0, 1, &writing, error))
        return -1;
    *seconds = fmax(*seconds, writing);
    return 0;
}

/* What the writes add to the kernel's own time is the part of them that it did not hide. */
static int measure_overlap(Part *part, const Reading *gather, Reading *overlap, Error *error)
{
    Channel *channel = &part->session->site.channel;
    double transfer = OVERLAP_COPIES * (double)gather->bytes / (1e9 * gather->value);
    double compute = compute_to_transfer * transfer, alone = 0, both = 0, hidden[OVERLAP_TRIALS];
    *part->session->stage = "measure";
    for (size_t trial = 0; trial < OVERLAP_TRIALS; trial++) {
        if (channel_meet(channel, error) ||
            (part->active && time_beside(part, compute, 0, &alone, error)) ||
            channel_meet(channel, error) ||
            (part->active && time_beside(part, compute, OVERLAP_COPIES, &both, error)))
            return -1;
        hidden[trial] = 100 * fmin(fmax(1 - (both - alone) / transfer, 0), 1);
    }
    *overlap = reading_for(part, METRIC_GATHER_OVERLAP);
    overlap->bytes = gather->bytes;
    overlap->samples = OVERLAP_TRIALS;
    overlap->value = statistics_median(hidden, OVERLAP_TRIALS);
    return 0;
}

static int check_in_grid(const Part *part, size_t member, uint64_t *wrong, Error *error)
{
    Site *site = &part->session->site;
    GridBlock block = block_of(part, member);
    site->device->board->wrong = 0;
    for (size_t row = 0; row < block.rows; row++)
        if (DEVICE_CALL(site->device, check, LANE_COMPUTE,
                        site->buffers->inbox + block.offset + row * block.pitch, block.width,
                        row_seed(part, &block, row), error))
            return -1;
    if (site_drain(site, LANE_COMPUTE, error))
        return -1;
    *wrong = site->device->board->wrong;
    return 0;
}

static uint64_t check_returned(const Part *part)
{
    const GridBlock *block = &part->block;
    const char *returned = part->host->host + part->host->bytes / 2;
    for (size_t row = 0; row < block->rows; row++) {
        uint64_t wrong =
            pattern_check(returned + row * block->width, block->width, row_seed(part, block, row));
        if (wrong)
            return row * block->width + wrong;
    }
    return 0;
}

/* The root checks what arrived, and so reports the figures of the way there. */
static int report_gathered(const Part *part, const Reading ours[2], Error *error)
{
    Session *session = part->session;
    Reading all[GPU_LIMIT][2];
    if (channel_exchange(&session->site.channel, ours, all, sizeof all[0], error))
        return -1;
    for (size_t i = 0; session->visit->self == ROOT && i < session->visit->member_count; i++) {
        uint64_t wrong = 0;
        if (all[i][0].samples == 0)
            continue;
        if (check_in_grid(part, i, &wrong, error))
            return -1;
        for (size_t figure = 0; figure < 2; figure++) {
            reading_judge(&all[i][figure], wrong);
            if (session_report(session, &all[i][figure], error))
                return -1;
        }
    }
    return 0;
}

static int run_wave(Session *session, const Wave *wave, Error *error)
{
    const Visit *visit = session->visit;
    char *grid =
        visit->self == ROOT && wave->number == 0 ? session->site.buffers->inbox : wave->inbox;
    Part part = {session, session_seed(session), .active = grid != NULL};
    part.most = visit->bytes[0] ? visit->bytes[0] : session->site.capacity / HOST_BOX_RATIO;
    part.most = size_min(part.most < SMALLEST_BLOCK ? SMALLEST_BLOCK : part.most,
                         session->site.capacity / visit->member_count);
    part.block = block_of(&part, visit->self);
    if (grid) {
        const NumaArea *area = session_near_area(session, part.most, error);
        if (!area)
            return -1;
        part.host = &area->memory;
        prepare(&part, grid);
    }
    Reading gathered[2], scatter;
    if (measure_rate(&part, &part.out, METRIC_GATHER, &gathered[0], error) ||
        measure_overlap(&part, &gathered[0], &gathered[1], error) ||
        measure_rate(&part, &part.back, METRIC_SCATTER, &scatter, error) ||
        report_gathered(&part, gathered, error))
        return -1;
    if (!grid)
        return 0;
    reading_judge(&scatter, check_returned(&part));
    return session_report(session, &scatter, error);
}

static int run(Session *session, const Probe *probe, Error *error)
{
    (void)probe;
    return guests_each_wave(session, ROOT, run_wave, error);
}

const Probe gather_probes[] = {
    {METRIC_GATHER, .more_metrics = 2, .kind = VISIT_NODE, .run = run,
     .needs = NEEDS_GPUS_OF_ONE_NODE,
     .definition = "All ranks write their block of a grid to one GPU beside a kernel, and read it"},
    {0},
};
