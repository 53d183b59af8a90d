#include "support/simulated_month.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "support/simulated_noise.h"
#include "support/simulation_arguments.h"

enum { SWEEP_SECONDS = 600 };

void simulated_month_init(SimMonth *month, uint64_t seed)
{
    *month = (SimMonth){
        .simulation = {.seed = seed,
                       .nodes = 12,
                       .gpus = 4,
                       .tiers = 2,
                       .tier_cost = 0.1,
                       .noise = 0.01,
                       .spread = 0.005,
                       .sweep = true},
        .nights = 30,
        .busy = 1.0 / 3,
        .job_nights = 1,
        .nightly_noise = 0.002,
        .events = {[SIM_BROKEN_NIC] = {{SIM_SLOW_NIC, 4, 2, .loss = 0.5}, .first = 5},
                   [SIM_DECLINE] = {{SIM_SLOW_GPU_WITHIN_NODE, 8, .gpu = 1}, .growth = 0.002},
                   [SIM_RECURRING_LINK] =
                       {{SIM_SLOW_LINK, 6, 0, 6, 3, 0.5}, .first = 2, .length = 3, .period = 9}},
        .event_count = 3,
        .replacement = {17, 1, 2}};
}

void simulated_month_heal(SimMonth *month)
{
    month->event_count = 0;
    month->replacement.night = 0;
}

static bool schedule_last_fault(const char *numbers, SimMonth *month)
{
    Simulation *simulation = &month->simulation;
    if (simulation->fault_count == 0 || month->event_count == SIM_EVENT_LIMIT)
        return false;
    double values[4] = {0};
    char *end = NULL;
    for (size_t i = 0; i < 4 && (i == 0 || *end == ','); i++)
        values[i] = strtod(i == 0 ? numbers : end + 1, &end);
    month->events[month->event_count++] =
        (SimEvent){simulation->faults[--simulation->fault_count], (int)values[0], (int)values[1],
                   (int)values[2], values[3]};
    return true;
}

bool simulated_month_parse(char *argument, SimMonth *month)
{
    char *end = strchr(argument, '=');
    double first = end ? strtod(end + 1, &end) : 0;
    double second = end && *end == ',' ? strtod(end + 1, NULL) : 0;
    if (strcmp(argument, "healthy") == 0) {
        simulated_month_heal(month);
    } else if (text_starts_with(argument, "nights=")) {
        month->nights = (int)first;
    } else if (text_starts_with(argument, "busy=")) {
        month->busy = first;
    } else if (text_starts_with(argument, "job-nights=")) {
        month->job_nights = first >= 1 ? (int)first : 1;
    } else if (text_starts_with(argument, "nightly-noise=")) {
        month->nightly_noise = first;
    } else if (text_starts_with(argument, "drift=")) {
        month->drift = first;
    } else if (text_starts_with(argument, "upgrade=")) {
        month->upgrade.night = (int)first;
        month->upgrade.gain = second;
    } else if (text_starts_with(argument, "when=")) {
        return schedule_last_fault(argument + strlen("when="), month);
    } else if (text_starts_with(argument, "replace=")) {
        month->replacement.night = (int)first;
    } else if (text_starts_with(argument, "away=")) {
        month->away.node = (int)first;
        month->away.night = (int)second;
    } else {
        return simulation_parse(argument, &month->simulation);
    }
    return true;
}

static bool has_come(int from, int night)
{
    return from > 0 && night >= from;
}

static uint64_t seed_of(const SimMonth *month, int night)
{
    return random_mix(random_mix(month->simulation.seed + 3) + (uint64_t)night);
}

bool simulated_is_busy(const SimMonth *month, int night, int node)
{
    int nodes = month->simulation.nodes;
    if (node == month->away.node && has_come(month->away.night, night))
        return true;
    uint64_t random = ~seed_of(month, night / month->job_nights);
    uint64_t left = (uint64_t)lround(month->busy * nodes);
    for (int i = 0;; i++) {
        bool busy = random_below(&random, (uint64_t)(nodes - i)) < left;
        if (i == node)
            return busy;
        left -= busy;
    }
}

bool simulated_event_is_on(const SimEvent *event, int night)
{
    int since = night - event->first;
    return since >= 0 &&
           (event->length == 0 || (event->period ? since % event->period : since) < event->length);
}

double simulated_night_time(int night)
{
    return clock_parse("2026-01-01T02:00:00Z") + 86400.0 * night;
}

static void plant_events(const SimMonth *month, int night, Simulation *simulation)
{
    for (const SimEvent *event = month->events; event < month->events + month->event_count;
         event++) {
        SimFault fault = event->fault;
        fault.loss = 1 - (1 - fault.loss) * pow(1 - event->growth, night - event->first);
        if (simulated_event_is_on(event, night) && simulation->fault_count < SIM_FAULT_LIMIT)
            simulation->faults[simulation->fault_count++] = fault;
    }
}

/* The GPUs of one NIC have the same quality on the network. */
static void age_parts(const SimMonth *month, int night, SimCluster *cluster)
{
    const Simulation *simulation = cluster->simulation;
    uint64_t random = seed_of(month, night) + 1;
    double level = pow(1 - month->drift, night) *
                   (1 + (has_come(month->upgrade.night, night) ? month->upgrade.gain : 0)) *
                   exp(month->nightly_noise * simulated_normal(&random));
    double own[SIM_SIDE_COUNT] = {0};
    for (int i = 0; i < simulation->nodes * simulation->gpus; i++)
        for (int side = 0; side < SIM_SIDE_COUNT; side++) {
            if (side == SIM_LOCAL || i % simulation->gpus % simulation->gpus_per_nic == 0)
                own[side] = exp(month->nightly_noise * simulated_normal(&random));
            cluster->gpus[i].quality[side] *= level * own[side];
        }
}

static void replace_gpu(const SimMonth *month, SimCluster *cluster)
{
    SimGpu *gpu =
        simulated_gpu(cluster, (SimPlace){month->replacement.node, month->replacement.gpu});
    uint64_t random = seed_of(month, -1);
    gpu->replaced = 1;
    gpu->quality[SIM_LOCAL] =
        exp(month->simulation.spread * fmax(-3, fmin(simulated_normal(&random), 3)));
}

int simulate_night(const SimMonth *month, int night, Result *result, Error *error)
{
    Simulation simulation = simulation_completed(&month->simulation);
    plant_events(month, night, &simulation);
    bool replaced = has_come(month->replacement.night, night);
    if (replaced &&
        (month->replacement.node >= simulation.nodes || month->replacement.gpu >= simulation.gpus))
        return error_set(error, "the cluster lacks the GPU that is to be replaced");
    SimCluster cluster;
    int status = simulated_cluster_init(&cluster, &simulation, error);
    if (status == 0) {
        cluster.noise_seed = seed_of(month, night);
        if (replaced)
            replace_gpu(month, &cluster);
        age_parts(month, night, &cluster);
        for (int node = 0; node < simulation.nodes; node++)
            if (simulated_is_busy(month, night, node))
                simulated_make_busy(&cluster, node);
        status = simulated_measure(&cluster, result, error);
    }
    simulated_cluster_free(&cluster);
    for (size_t i = 0; i < result->inventory_count && has_come(month->upgrade.night, night); i++)
        TEXT_COPY(result->inventories[i]->driver_version, "580.65.06");
    clock_format(simulated_night_time(night) - SWEEP_SECONDS, result->matrix.run.started);
    clock_format(simulated_night_time(night), result->matrix.run.finished);
    return status;
}
