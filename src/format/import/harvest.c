#include "format/import/harvest.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "format/import/import.h"

enum { FLAW_LIMIT = 1000 };

typedef struct {
    int index;
    uint32_t position;
    char node[NAME_SIZE];
} Place;

static int compare_places(const void *a, const void *b)
{
    const Place *x = a;
    const Place *y = b;
    return x->index != y->index ? x->index - y->index : strcmp(x->node, y->node);
}

void harvest_begin(Harvest *harvest, const char *node, bool node_is_certain, const char *label)
{
    bool task = log_label_is_task(label);
    TEXT_COPY(harvest->node, task ? node : label);
    if (task && label[strspn(label, "0")])
        text_append(harvest->node, sizeof harvest->node, "-task%s", label);
    harvest->node_is_certain = node_is_certain || !task;
    harvest->unnamed_nodes = 1;
    matrix_free(&harvest->seen);
}

int harvest_flaw(Harvest *harvest, unsigned line, Error *error, const char *format, ...)
{
    char cause[CPU_LIST_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    char text[CPU_LIST_SIZE];
    text_format(text, sizeof text, "%s: line %u: %s", harvest->path, line, cause);
    Matrix *matrix = &harvest->result->matrix;
    if (matrix->notice_count >= FLAW_LIMIT)
        return error_set(error, "more than the limit of %d cut or damaged tables", FLAW_LIMIT);
    matrix->incomplete = true;
    return matrix_add_notice(matrix, "cut-log", text, error);
}

int harvest_notice(Harvest *harvest, const char *code, Error *error, const char *format, ...)
{
    Matrix *matrix = &harvest->result->matrix;
    if (matrix_notice(matrix, code))
        return 0;
    char text[2 * CPU_LIST_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return matrix_add_notice(matrix, code, text, error);
}

/* Runs of one log that repeat a test may come from a loop over nodes, so they stay apart. */
static int name_node(Harvest *harvest, const Run *run, char node[NAME_SIZE], Error *error)
{
    bool repeats = false;
    for (size_t i = 0; i < run->matrix.metric_count; i++)
        repeats |= matrix_metric(&harvest->seen, run->matrix.metrics[i]->name) != NULL;
    if (repeats && !harvest->node_is_certain) {
        harvest->unnamed_nodes++;
        matrix_free(&harvest->seen);
    }
    for (size_t i = 0; i < run->matrix.metric_count; i++) {
        MetricInfo info = {.name = run->matrix.metrics[i]->name, .unit = ""};
        if (!matrix_add_metric(&harvest->seen, &info, error))
            return -1;
    }
    text_format(node, NAME_SIZE, "%s", harvest->node);
    if (harvest->unnamed_nodes == 1)
        return 0;
    text_append(node, NAME_SIZE, "-run%d", harvest->unnamed_nodes);
    return harvest_notice(harvest, "several-runs", error,
                          "%s has several runs and names no node: each is a node of its own, such "
                          "as %s; --node makes them one",
                          harvest->path, node);
}

static int merge_identity(Endpoint *known, const Endpoint *gpu, Error *error)
{
    if ((*known->pci && *gpu->pci && strcmp(known->pci, gpu->pci) != 0) ||
        (*known->model && *gpu->model && strcmp(known->model, gpu->model) != 0))
        return error_set(error,
                         "device %d of %s is %s [%s] here but %s [%s] in an earlier run; import "
                         "them apart",
                         gpu->index, known->node, gpu->model, gpu->pci, known->model, known->pci);
    if (*gpu->pci)
        TEXT_COPY(known->pci, gpu->pci);
    if (*gpu->model)
        TEXT_COPY(known->model, gpu->model);
    return 0;
}

/* The GPU's position in the result, where it is added if it is new, or -1. */
static int place_endpoint(Harvest *harvest, const char *node, const Endpoint *gpu, Error *error)
{
    Matrix *matrix = &harvest->result->matrix;
    Place key = {.index = gpu->index, .position = (uint32_t)matrix->endpoint_count};
    TEXT_COPY(key.node, node);
    Place *const *found = tfind(&key, &harvest->endpoints, compare_places);
    if (!found) {
        Place *place = memory_copy(&key, 1, sizeof key, error);
        if (!place || !(found = tsearch(place, &harvest->endpoints, compare_places))) {
            free(place);
            return error_set(error, "out of memory");
        }
        if (!matrix_add_endpoint(matrix, node, gpu->index, error))
            return -1;
    }
    uint32_t position = (*found)->position;
    return merge_identity(&matrix->endpoints[position], gpu, error) < 0 ? -1 : (int)position;
}

static int record_software(Result *result, const char *node, const Run *run, Error *error)
{
    Inventory *inventory = result_inventory(result, node);
    if (!inventory && (!(inventory = inventory_create(node, error)) ||
                       result_add_inventory(result, inventory, error) < 0))
        return -1;
    if (*run->driver_version)
        TEXT_COPY(inventory->driver_version, run->driver_version);
    if (*run->cuda_version)
        TEXT_COPY(inventory->cuda_version, run->cuda_version);
    return 0;
}

static int place_endpoints(Harvest *harvest, const Run *run, uint32_t *positions, Error *error)
{
    char unnamed[NAME_SIZE] = "";
    if (!*run->matrix.endpoints[0].node && name_node(harvest, run, unnamed, error) < 0)
        return -1;
    static const Run silent;
    const char *first_node = *unnamed ? unnamed : run->matrix.endpoints[0].node;
    for (size_t i = 0; i < run->matrix.endpoint_count; i++) {
        const Endpoint *gpu = &run->matrix.endpoints[i];
        const char *node = *gpu->node ? gpu->node : first_node;
        int position = place_endpoint(harvest, node, gpu, error);
        /* Only the first node prints its versions. */
        const Run *software = strcmp(node, first_node) == 0 ? run : &silent;
        if (position < 0 ||
            (!run->whole_nodes && record_software(harvest->result, node, software, error) < 0))
            return -1;
        positions[i] = (uint32_t)position;
    }
    return 0;
}

static void record_tool(Harvest *harvest, const Metric *metric)
{
    size_t at = 0;
    while (harvest->result->matrix.metrics[at] != metric)
        at++;
    if (!harvest->tools[at])
        harvest->tools[at] = harvest->tool;
    harvest->mixes_tools |= strcmp(harvest->tools[at], harvest->tool) != 0;
}

static int add_metric(Harvest *harvest, const Metric *source, const uint32_t *positions,
                      Error *error)
{
    Matrix *matrix = &harvest->result->matrix;
    MetricInfo info = {source->name, source->unit, source->shape, source->advisory};
    Metric *metric = source->values.count ? matrix_add_metric(matrix, &info, error) : NULL;
    if (!metric)
        return source->values.count ? -1 : 0;
    metric->advisory |= source->advisory;
    if (metric->shape != source->shape || strcmp(metric->unit, source->unit) != 0)
        return error_set(error, "%s has another shape or unit than in an earlier run", info.name);
    if (matrix->metric_count > IMPORT_METRIC_LIMIT)
        return error_set(error, "more than the limit of %d metrics", IMPORT_METRIC_LIMIT);
    record_tool(harvest, metric);
    if (metric->values.count + source->values.count > CELL_LIMIT)
        return error_set(error, "%s has more than the limit of %d cells", info.name, CELL_LIMIT);
    for (size_t i = 0; i < source->values.count; i++) {
        Cell cell = source->values.items[i];
        uint32_t to = source->shape == SHAPE_NUMA ? cell.to : positions[cell.to];
        if (source->shape == SHAPE_PAIR && positions[cell.from] == to)
            return error_set(error, "several ranks share GPU %s:%d; run one rank for each GPU",
                             matrix->endpoints[to].node, matrix->endpoints[to].index);
        if (cells_add(&metric->values, positions[cell.from], to, cell.value, error) < 0)
            return -1;
    }
    return 0;
}

static int add_run(Harvest *harvest, const Run *run, uint32_t *positions, Error *error)
{
    Matrix *matrix = &harvest->result->matrix;
    if (place_endpoints(harvest, run, positions, error) < 0)
        return -1;
    for (size_t i = 0; i < run->matrix.metric_count; i++)
        if (add_metric(harvest, run->matrix.metrics[i], positions, error) < 0)
            return -1;
    for (size_t i = 0; i < run->matrix.pair_classes.count; i++) {
        Cell cell = run->matrix.pair_classes.items[i];
        if (matrix_set_class(matrix, positions[cell.from], positions[cell.to],
                             run->matrix.classes[(size_t)cell.value], error) < 0)
            return -1;
    }
    char *source = matrix->run.source;
    if (!strstr(source, harvest->tool))
        text_append(source, sizeof matrix->run.source, "%s%s", *source ? "," : "", harvest->tool);
    return 0;
}

int harvest_add(Harvest *harvest, Run *run, Error *error)
{
    int status = 0;
    if (run->matrix.metric_count > 0) {
        uint32_t *positions = memory_array(run->matrix.endpoint_count, sizeof *positions, error);
        status = positions ? add_run(harvest, run, positions, error) : -1;
        free(positions);
    }
    run_free(run);
    return status;
}

void harvest_free(Harvest *harvest)
{
    tdestroy(harvest->endpoints, free);
    matrix_free(&harvest->seen);
}
