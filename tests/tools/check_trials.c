/* How often `check` is exactly right on random simulated clusters. */
#include <stdlib.h>
#include <string.h>

#include "support/trial.h"

static const char usage[] =
    "Usage: check_trials healthy|faulty full|quick TRIALS GPU_LIMIT [FIRST_SEED]\n"
    "Each miss goes to standard error, as arguments of simulate.\n";

int main(int argc, char **argv)
{
    long trials = argc >= 5 ? strtol(argv[3], NULL, 10) : 0;
    long gpu_limit = argc >= 5 ? strtol(argv[4], NULL, 10) : 0;
    if (trials < 1 || gpu_limit < 8 || gpu_limit > ENDPOINT_LIMIT) {
        fputs(usage, stderr);
        return 2;
    }
    uint64_t seed = argc > 5 ? strtoull(argv[5], NULL, 10) : 1;
    long exact = 0;
    for (long i = 0; i < trials; i++) {
        Simulation simulation = trial_draw(seed++, (int)gpu_limit, strcmp(argv[1], "healthy") == 0,
                                           strcmp(argv[2], "quick") == 0);
        Error error;
        int outcome = trial_run(&simulation, stderr, &error);
        if (outcome < 0) {
            fprintf(stderr, "check_trials: %s\n", error.text);
            return 1;
        }
        exact += outcome;
    }
    printf("%s, %s sweeps of 8 to %ld GPUs: %ld of %ld exactly right (%.2f%%)\n", argv[1], argv[2],
           gpu_limit, exact, trials, 100.0 * (double)exact / (double)trials);
    return 0;
}
