/* One simulated cluster, swept night after night. Its parts keep their identity and their place in
 * the spread, and other nodes are busy each night. Night 0 ends at 2026-01-01T02:00:00Z. */
#pragma once

#include "support/simulator.h"

/* A fault that comes and goes, or grows. */
typedef struct {
    SimFault fault;
    int first;     /* night */
    int length;    /* in nights; 0 for ever */
    int period;    /* above 0: it comes back every so many nights */
    double growth; /* of its loss, each night */
} SimEvent;

/* The events that simulated_month_init plants, by position:
 *   n5's mlx5_2 loses half from night 5 (January 6) on;
 *   n9's GPU 1 loses 0.2% a day within its node;
 *   the link between n7's GPUs 0 and 3 loses half for three nights in every nine, from night 2;
 * and n2's GPU 2 is replaced before night 17. */
enum { SIM_BROKEN_NIC, SIM_DECLINE, SIM_RECURRING_LINK, SIM_EVENT_LIMIT = 8 };

typedef struct {
    Simulation simulation; /* its own faults last all month */
    int nights;
    double busy;          /* the share of the nodes */
    int job_nights;       /* for so many nights the same ones */
    double nightly_noise; /* standard deviation of each part, and of the whole cluster */
    double drift;         /* the share that all parts lose each night */
    SimEvent events[SIM_EVENT_LIMIT];
    size_t event_count;
    /* None of these three happens where its night is 0. */
    struct {
        int night, node, gpu;
    } replacement;
    struct {
        int night;
        double gain; /* of all parts; may be negative */
    } upgrade;       /* of every node's driver */
    struct {
        int night, node;
    } away; /* it is busy from then on */
} SimMonth;

/* 30 nights of 12 nodes of 4 GPUs on three leaves, a third of them busy, with the events above. */
void simulated_month_init(SimMonth *month, uint64_t seed);
/* Takes those events out again. */
void simulated_month_heal(SimMonth *month);
/* Applies one argument of `simulate`, which it may alter. False if it is none. */
bool simulated_month_parse(char *argument, SimMonth *month);

bool simulated_is_busy(const SimMonth *month, int night, int node);
bool simulated_event_is_on(const SimEvent *event, int night);
/* When the night's sweep ends, in seconds since 1970. */
double simulated_night_time(int night);
/* `result` must be zeroed. */
int simulate_night(const SimMonth *month, int night, Result *result, Error *error);
