#include "analysis/place.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/place/choose.h"
#include "analysis/place/ring.h"
#include "base/memory.h"
#include "base/text.h"

const char *const pattern_names[PATTERN_COUNT] = {"ring", "all-to-all"};

typedef struct {
    const Matrix *matrix;
    const Tiers *tiers;
    const PlaceRequest *request;
    Placement *placement;
    Quota quota;
    Cells links;    /* with those that check faults marked as such */
    Cells measured; /* with the slow ones unmarked; built only where a set may use them */
    bool *faulty;
    uint32_t *list; /* room for every endpoint */
    Pool offered;
    Pool chosen;
} Job;

bool *place_faulty_endpoints(const Matrix *matrix, const Findings *findings, Error *error)
{
    bool *faulty = memory_array(matrix->endpoint_count, sizeof *faulty, error);
    for (size_t i = 0; faulty && findings && i < findings->count; i++) {
        const Finding *finding = &findings->items[i];
        if (finding->severity != SEVERITY_FAULT || finding->scope == SCOPE_LINK)
            continue;
        for (size_t j = 0; j < finding->endpoint_count; j++)
            faulty[finding->endpoints[j]] = true;
        bool whole = finding->scope == SCOPE_NODE ||
                     (finding->scope == SCOPE_GROUP && finding->endpoint_count == 0);
        for (size_t j = 0; whole && j < finding->node_count; j++) {
            int node = matrix_find_node(matrix, finding->nodes[j]);
            for (size_t k = 0; node >= 0 && k < matrix->nodes[node].endpoint_count; k++)
                faulty[matrix->nodes[node].endpoints[k]] = true;
        }
    }
    return faulty;
}

static const Metric *find_metric(const Matrix *matrix, const char *name, Error *error)
{
    const Metric *metric = matrix_metric(matrix, name);
    if (metric && metric->shape == SHAPE_PAIR)
        return metric;
    char names[SENTENCE_SIZE] = "";
    for (size_t i = 0; i < matrix->metric_count; i++)
        if (matrix->metrics[i]->shape == SHAPE_PAIR)
            text_append(names, sizeof names, "%s%s", *names ? ", " : "", matrix->metrics[i]->name);
    error_write(error, "the result has no metric '%s' between GPUs; %s%s", name,
                *names ? "--metric can be " : "it has none", names);
    return NULL;
}

static int set_quota(Job *job, Error *error)
{
    size_t gpus = job->request->gpus;
    size_t nodes = job->request->nodes;
    if (gpus && nodes && gpus % nodes != 0)
        return error_set(error, "%zu GPUs can't be spread evenly over %zu nodes", gpus, nodes);
    job->quota = (Quota){gpus ? gpus : SIZE_MAX, nodes ? nodes : SIZE_MAX,
                         gpus && nodes ? gpus / nodes : SIZE_MAX};
    return 0;
}

static bool is_allowed(const Job *job, const Node *node)
{
    return !job->request->within || hostlist_contains(job->request->within, node->name);
}

/* A GPU with no measured link at all is not known to work. */
static bool is_healthy(const Job *job, uint32_t endpoint)
{
    return !job->faulty[endpoint] &&
           (job->matrix->endpoint_count == 1 || cells_row(&job->links, endpoint).count > 0);
}

static int offer_healthy(Job *job, const Cells *links, Error *error)
{
    const Matrix *matrix = job->matrix;
    size_t count = 0;
    size_t allowed = 0;
    job->placement->left_out = 0;
    for (const Node *node = matrix->nodes; node < matrix->nodes + matrix->node_count; node++) {
        if (!is_allowed(job, node))
            continue;
        size_t healthy = 0;
        for (size_t i = 0; i < node->endpoint_count; i++)
            if (is_healthy(job, node->endpoints[i]))
                job->list[count + healthy++] = node->endpoints[i];
        size_t needed = job->request->gpus ? job->quota.gpus_per_node : node->endpoint_count;
        count += job->request->nodes && healthy < needed ? 0 : healthy;
        allowed += node->endpoint_count;
        job->placement->left_out += node->endpoint_count - healthy;
    }
    if (allowed == 0)
        return error_set(error, "the result has no GPU on the nodes to choose from");
    pool_free(&job->offered);
    return pool_create(&job->offered, matrix, job->tiers, links, job->list, count, error);
}

static int check_supply(Job *job, Error *error)
{
    const PlaceRequest *request = job->request;
    const Pool *pool = &job->offered;
    char faults[SENTENCE_SIZE] = "";
    if (job->placement->left_out)
        text_format(faults, sizeof faults,
                    "; faulty or unmeasured: %zu (see 'toposweep check', and --ignore-faults)",
                    job->placement->left_out);
    if (request->nodes > pool->node_count)
        return error_set(error, "too few nodes with enough healthy GPUs: %zu wanted, %u at hand%s",
                         request->nodes, pool->node_count, faults);
    if (request->gpus > pool->count || pool->count == 0)
        return error_set(error, "too few healthy GPUs: %zu wanted, %u at hand%s",
                         request->gpus ? request->gpus : 1, pool->count, faults);
    if (!request->gpus && !request->nodes)
        job->quota.gpus = pool->count;
    return 0;
}

static int choose_and_order(Job *job, Error *error)
{
    Choice choice = {.members = job->list};
    if (choose_set(&job->offered, job->quota, &choice, error) < 0)
        return -1;
    for (size_t i = 0; i < choice.count; i++)
        job->list[i] = job->offered.endpoints[job->list[i]];
    Placement *placement = job->placement;
    pool_free(&job->chosen);
    free(placement->endpoints);
    placement->endpoints = NULL;
    if (pool_create(&job->chosen, job->matrix, job->tiers, &job->links, job->list, choice.count,
                    error) < 0 ||
        !(placement->endpoints = memory_array(choice.count, sizeof(uint32_t), error)))
        return -1;
    bool ring = placement->pattern == PATTERN_RING;
    if (ring && ring_order(&job->chosen, job->list, error) < 0)
        return -1;
    for (size_t rank = 0; rank < choice.count; rank++)
        placement->endpoints[rank] = job->chosen.endpoints[ring ? job->list[rank] : rank];
    placement->count = choice.count;
    placement->node_count = job->chosen.node_count;
    return 0;
}

static void count_link(const Job *job, Prediction *prediction, Cell link)
{
    const Tiers *tiers = job->tiers;
    prediction->between_leaves += tiers_meeting(tiers, link.from, link.to) > tiers->node_tier + 1;
    prediction->unmeasured -= link.value != LINK_UNMEASURED;
    prediction->faulty += link.value == LINK_FAULTY;
    const Metric *metric = job->placement->metric;
    double sign = metric_lower_is_better(metric) ? -1 : 1;
    if (link.value == LINK_UNMEASURED)
        return;
    for (int direction = 0; direction < 2; direction++, link = (Cell){link.to, link.from, 0}) {
        double value = cells_get(&metric->values, link.from, link.to);
        if (isnan(value) || sign * value >= sign * prediction->worst)
            continue;
        prediction->worst = value;
        prediction->from = link.from;
        prediction->to = link.to;
    }
}

static int predict(const Job *job, const Cells *strengths, Pattern pattern,
                   const uint32_t *endpoints, size_t count, Prediction *prediction, Error *error)
{
    size_t pairs = count * (count - 1) / 2;
    size_t links = pattern == PATTERN_RING && count < pairs ? count : pairs;
    *prediction = (Prediction){.links = links, .unmeasured = links, .worst = NAN};
    if (links < pairs) {
        for (size_t rank = 0; rank < count; rank++) {
            uint32_t a = endpoints[rank];
            uint32_t b = endpoints[(rank + 1) % count];
            count_link(job, prediction, (Cell){a, b, links_get(strengths, a, b)});
        }
        return 0;
    }
    Cells among = {0};
    int status = links_among(job->matrix, strengths, endpoints, count, &among, error);
    for (const Cell *link = among.items; status == 0 && link < among.items + among.count; link++)
        if (link->from < link->to)
            count_link(job, prediction,
                       (Cell){endpoints[link->from], endpoints[link->to], link->value});
    cells_free(&among);
    return status;
}

/* What a launcher does by itself. */
static size_t list_usual(Job *job)
{
    const Matrix *matrix = job->matrix;
    size_t count = 0;
    size_t nodes = 0;
    for (const Node *node = matrix->nodes; node < matrix->nodes + matrix->node_count; node++) {
        if (!is_allowed(job, node) || nodes++ >= job->quota.nodes)
            continue;
        for (size_t i = 0; i < node->endpoint_count && i < job->quota.gpus_per_node; i++)
            if (count < job->quota.gpus)
                job->list[count++] = node->endpoints[i];
    }
    return count;
}

static int try_with(Job *job, const Cells *links, Error *error)
{
    Placement *placement = job->placement;
    if (offer_healthy(job, links, error) < 0 || check_supply(job, error) < 0 ||
        choose_and_order(job, error) < 0 ||
        predict(job, &job->links, placement->pattern, placement->endpoints, placement->count,
                &placement->placed, error) < 0)
        return -1;
    return predict(job, &job->links, PATTERN_ALL_TO_ALL, placement->endpoints, placement->count,
                   &placement->any_pair, error);
}

/* Of all pairs of a set. */
static double strength_of(const Job *job, const Prediction *any_pair)
{
    if (any_pair->unmeasured || any_pair->links == 0)
        return LINK_UNMEASURED;
    return metric_lower_is_better(job->placement->metric) ? 1 / any_pair->worst : any_pair->worst;
}

/* Chooses again, with the slow links counted as they measured. That set stays if none avoids the
 * faulty links, or if it is the stronger: half an NVLink still beats the network. A link that
 * failed can't be used. */
static int settle_for_slow_links(Job *job, Error *error)
{
    const Placement *placement = job->placement;
    Prediction avoiding = placement->any_pair;
    Prediction failed;
    if (links_build(job->matrix, placement->metric, job->request->findings, true, &job->measured,
                    error) < 0 ||
        try_with(job, &job->measured, error) < 0)
        return -1;
    if (!avoiding.faulty && strength_of(job, &placement->any_pair) <= strength_of(job, &avoiding))
        return try_with(job, &job->links, error);
    if (predict(job, &job->measured, placement->pattern, placement->endpoints, placement->count,
                &failed, error) < 0)
        return -1;
    if (failed.faulty)
        return error_set(error,
                         "found no %zu GPUs for the %s pattern without a failed link between them "
                         "(see 'toposweep check')",
                         placement->count, pattern_names[placement->pattern]);
    return 0;
}

static int run(Job *job, Error *error)
{
    const PlaceRequest *request = job->request;
    const Matrix *matrix = job->matrix;
    job->placement->metric =
        find_metric(matrix, request->metric ? request->metric : "bandwidth", error);
    if (!job->placement->metric || set_quota(job, error) < 0 ||
        !(job->faulty = place_faulty_endpoints(matrix, request->findings, error)) ||
        !(job->list = memory_array(matrix->endpoint_count, sizeof *job->list, error)) ||
        links_build(matrix, job->placement->metric, request->findings, false, &job->links, error) <
            0 ||
        try_with(job, &job->links, error) < 0)
        return -1;
    Placement *placement = job->placement;
    if ((placement->any_pair.faulty || job->offered.count <= EXACT_LIMIT) &&
        settle_for_slow_links(job, error) < 0)
        return -1;
    if (placement->placed.links > 0 && isnan(placement->placed.worst))
        return error_set(error, "no %s was measured between the GPUs to choose from",
                         placement->metric->name);
    return predict(job, &job->links, placement->pattern, job->list, list_usual(job),
                   &placement->usual, error);
}

int place(const Result *result, const Tiers *tiers, const PlaceRequest *request,
          Placement *placement, Error *error)
{
    *placement = (Placement){.pattern = request->pattern};
    Job job = {
        .matrix = &result->matrix, .tiers = tiers, .request = request, .placement = placement};
    int status = run(&job, error);
    cells_free(&job.links);
    cells_free(&job.measured);
    free(job.faulty);
    free(job.list);
    pool_free(&job.offered);
    pool_free(&job.chosen);
    if (status < 0) {
        free(placement->endpoints);
        placement->endpoints = NULL;
    }
    return status;
}
