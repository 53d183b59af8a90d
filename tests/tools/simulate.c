/* Writes the result folder of a simulated cluster. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "format/result/files.h"
#include "support/month_trial.h"
#include "support/simulated_fabric.h"
#include "support/simulated_month.h"
#include "support/simulation_arguments.h"
#include "support/trial.h"

static const char usage[] =
    "Usage: simulate FOLDER [trial=SEED] [NAME=VALUE | FLAG]... [score]\n"
    "  trial=SEED             starts from that cluster of check_trials\n"
    "  nodes gpus gpus-per-nic other-nodes cluster-nodes rack-nodes nic-gbit\n"
    "  tiers leaf-nodes pod-leaves spines seed                           whole numbers\n"
    "  noise spread outliers collisions cut-off tier-cost rail-cost other-nic-share   shares\n"
    "  design, other-design   switch, mesh, bridge, cube-mesh, pcie, no-peer\n"
    "  board, other-board     h100, a100, b200, gb200 (trays in racks), of design switch\n"
    "  rails                  none, joined, separate\n"
    "  fault=KIND,NODE,GPU,LOSS[,NODE,GPU]   node 0 is n1; the kinds are in simulated_faults.c\n"
    "  scatter=KIND,COUNT,LOSS  on so many random parts; after the cluster's size and the seed\n"
    "  everywhere=KIND,GPU,LOSS in every node; after the cluster's size\n"
    "  cabling=FILE           the hosts in that output of ibnetdiscover; after nodes (0: all), "
    "seed\n"
    "  broken=PART,SWITCH,LOSS  after it: switch, uplinks or one-uplink; a loss of 1 is dead\n"
    "  flags: sweep quick heavy-tails bandwidth-only inventories classes shuffled-nodes\n"
    "         shuffled-endpoints oversubscribed bottlenecks\n"
    "  score                  exits 3, and says why, unless check is exactly right\n"
    "Usage: simulate FOLDER month [trial=SEED] [NAME=VALUE | FLAG]...\n"
    "  Writes FOLDER/2026-01-01 and so on, of 12 nodes on three leaves, with the events that\n"
    "  simulated_month.h lists. The settings above apply, and these:\n"
    "  nights=30 busy=0.33 nightly-noise=0.002 drift=SHARE upgrade=NIGHT,GAIN away=NODE,NIGHT\n"
    "  trial=SEED             starts from that drawn month of history_trials\n"
    "  job-nights=1           for how long the same nodes are busy\n"
    "  replace=NIGHT          n2's GPU 2\n"
    "  when=FIRST[,LENGTH,PERIOD,GROWTH]   the nights of the fault before it, as in SimEvent\n"
    "  healthy                without the events\n";

static int write_night(const SimMonth *month, int night, const char *parent, Error *error)
{
    char folder[PATH_MAX];
    char date[sizeof "2026-01-01"];
    Result result = {0};
    int status = simulate_night(month, night, &result, error);
    TEXT_COPY(date, result.matrix.run.finished);
    if (status == 0 && (status = file_join(folder, parent, date, error)) == 0)
        status = result_save_new(folder, &result, error);
    result_free(&result);
    return status;
}

static int write_month(const char *folder, char **arguments)
{
    static SimMonth month;
    simulated_month_init(&month, 0);
    if (*arguments && text_starts_with(*arguments, "trial="))
        month_draw(&month, strtoull(strchr(*arguments++, '=') + 1, NULL, 10));
    for (; *arguments; arguments++)
        if (!simulated_month_parse(*arguments, &month)) {
            fputs(usage, stderr);
            return 2;
        }
    Error error;
    int status = file_claim_folder(folder, &error);
    for (int night = 0; status == 0 && night < month.nights; night++)
        status = write_night(&month, night, folder, &error);
    if (status < 0)
        fprintf(stderr, "simulate: %s\n", error.text);
    return status < 0;
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[2], "month") == 0)
        return write_month(argv[1], argv + 3);
    Simulation simulation = {.nodes = 4, .noise = 0.01};
    Error error;
    bool understood = argc > 1 && argv[1][0] != '-';
    bool from_trial = argc > 2 && strncmp(argv[2], "trial=", strlen("trial=")) == 0;
    bool scored = argc > 2 && strcmp(argv[argc - 1], "score") == 0;
    bool failed = from_trial &&
                  trial_draw(strtoull(strchr(argv[2], '=') + 1, NULL, 10), &simulation, &error) < 0;
    SimFabric fabric = {0};
    for (int i = 2 + from_trial; i < argc - scored && understood && !failed; i++)
        if (text_starts_with(argv[i], "cabling="))
            failed =
                simulated_fabric_load(&fabric, strchr(argv[i], '=') + 1, &simulation, &error) < 0;
        else if (text_starts_with(argv[i], "broken="))
            failed = simulated_fabric_break(&fabric, strchr(argv[i], '=') + 1, &error) < 0;
        else
            understood = simulation_parse(argv[i], &simulation);
    if (!failed && (!understood || simulation.nodes < 1)) {
        simulated_fabric_free(&fabric);
        fputs(usage, stderr);
        return 2;
    }
    Result result = {0};
    TrialScore score;
    failed = failed || file_claim_folder(argv[1], &error) < 0 ||
             simulate(&simulation, &result, &error) < 0 ||
             result_save(argv[1], &result, &error) < 0 ||
             (scored && trial_score(&simulation, &result, &score, stderr, &error) < 0);
    if (failed)
        fprintf(stderr, "simulate: %s\n", error.text);
    result_free(&result);
    simulated_fabric_free(&fabric);
    return failed ? 1 : scored && !trial_is_exact(score) ? 3 : 0;
}
