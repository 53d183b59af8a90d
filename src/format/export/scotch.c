/* A "deco 0" target: terminals, their places in a binary tree of domains, and their distances. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "format/export/writers.h"

/* Scotch keeps a distance for each pair of domains, in 32-bit sums. */
enum { DOMAIN_LIMIT = 16384, NEAREST_COST = 10, COST_LIMIT = 10000 };
/* Makes a tier count that shows in latency alone. */
static const double COST_OF_TIER = 0.25;

/* The boundary of the highest tier that is nearest to the middle. */
static size_t cut_of(const Tiers *tiers, const uint32_t *endpoints, size_t count)
{
    size_t top = tiers_meeting(tiers, endpoints[0], endpoints[count - 1]);
    size_t cut = 0;
    for (size_t i = 1; i < count; i++)
        if (tiers_meeting(tiers, endpoints[i - 1], endpoints[i]) == top &&
            (cut == 0 || labs((long)(2 * i) - (long)count) < labs((long)(2 * cut) - (long)count)))
            cut = i;
    return cut;
}

/* The halves of domain d are 2d and 2d + 1. Returns the highest number, or stops past the limit. */
static size_t number_domains(const Tiers *tiers, const uint32_t *endpoints, size_t count,
                             size_t domain, size_t *domains)
{
    *domains = domain;
    if (count == 1 || domain > DOMAIN_LIMIT)
        return domain;
    size_t cut = cut_of(tiers, endpoints, count);
    size_t low = number_domains(tiers, endpoints, cut, 2 * domain, domains);
    size_t high =
        number_domains(tiers, endpoints + cut, count - cut, 2 * domain + 1, domains + cut);
    return low > high ? low : high;
}

/* A pair without a figure costs as much as the worst with one, and a failed pair far more. */
static void write_distances(FILE *stream, const Tiers *tiers, const Placement *sorted,
                            const Cells *links)
{
    double strongest = 0;
    double weakest = INFINITY;
    for (size_t i = 0; i < links->count; i++)
        if (links->items[i].value > 0) {
            strongest = fmax(strongest, links->items[i].value);
            weakest = fmin(weakest, links->items[i].value);
        }
    for (uint32_t a = 1; a < sorted->count; a++) {
        Cells row = cells_row(links, a);
        for (uint32_t b = 0; b < a; b++) {
            double strength = cells_get(&row, a, b);
            size_t tier = tiers_meeting(tiers, sorted->endpoints[a], sorted->endpoints[b]);
            double cost = NEAREST_COST * strongest / (isnan(strength) ? weakest : strength) *
                          (1 + COST_OF_TIER * (double)tier);
            fprintf(stream, "%.0f%c", strength < 0 ? COST_LIMIT : fmin(fmax(cost, 1), COST_LIMIT),
                    b + 1 < a ? ' ' : '\n');
        }
    }
}

static int write_target(FILE *stream, const ExportSource *source, Placement *sorted,
                        size_t *domains, Error *error)
{
    const Matrix *matrix = &source->result->matrix;
    tiers_sort(source->tiers, matrix, sorted->endpoints, sorted->count);
    size_t highest = number_domains(source->tiers, sorted->endpoints, sorted->count, 1, domains);
    if (highest > DOMAIN_LIMIT)
        return error_set(error,
                         "%zu GPUs need more than the limit of %d Scotch domains; choose fewer "
                         "with --gpus or --within",
                         sorted->count, DOMAIN_LIMIT);
    fprintf(stream, "deco 0\n%zu %zu\n", sorted->count, highest);
    for (size_t i = 0; i < sorted->count; i++)
        fprintf(stream, "%u 1 %zu\n", sorted->endpoints[i], domains[i]);
    Cells links = {0};
    int status = placement_links(matrix, sorted, &links, error);
    if (status == 0)
        write_distances(stream, source->tiers, sorted, &links);
    cells_free(&links);
    return status;
}

int export_scotch(FILE *stream, const ExportSource *source, Error *error)
{
    Placement sorted = *source->placement;
    sorted.endpoints = memory_copy(sorted.endpoints, sorted.count, sizeof(uint32_t), error);
    size_t *domains = memory_array(sorted.count, sizeof *domains, error);
    int status =
        sorted.endpoints && domains ? write_target(stream, source, &sorted, domains, error) : -1;
    free(sorted.endpoints);
    free(domains);
    return status;
}
