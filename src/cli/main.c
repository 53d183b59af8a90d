#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/command.h"

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} Command;

static int command_help(int argc, char **argv);

static const Command commands[] = {
    /* Measuring */
    {"run", command_run, "measure every GPU pair and write the result"},
    {"health", command_health, "test this node and print one line, for an epilog or NHC"},
    {"pair", command_pair, "one pair in depth: curves, histograms and every sample"},
    {"probes", command_probes, "list what can be measured"},
    {"inventory", command_inventory, "list this node's GPUs, NICs and NUMA nodes"},
    {"plan", command_plan, "rounds and expected time, without measuring"},

    /* Reading a result */
    {"check", command_check, "name what is broken"},
    {"show", command_show, "matrices and a summary in the terminal"},
    {"compare", command_compare, "node against node, or result against result"},
    {"merge", command_merge, "one result with the latest value of each pair"},
    {"history", command_history, "each part over time: faults, declines and changes"},
    {"report", command_report, "one self-contained HTML page"},

    /* Other tools */
    {"tiers", command_tiers, "islands, leaves and pods, as measured"},
    {"place", command_place, "order the healthy GPUs as ranks, and start a program on them"},
    {"export", command_export, "a file for Slurm, Open MPI, hwloc, Scotch or monitoring"},
    {"import", command_import, "make a result from other tools' logs"},

    {"help", command_help, "explain a command, a finding's code, all codes or the thresholds"},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: toposweep COMMAND [OPTION...]\n\n"
          "Measures every GPU pair of a cluster and names what is broken.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-10s %s\n", commands[i].name, commands[i].summary);
    fputs("\n'toposweep COMMAND --help' lists a command's options.\n"
          "Exit status: 0 fine, 1 faults or differences, 2 bad usage or input, 3 incomplete.\n",
          stream);
}

static const Command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    return NULL;
}

static int dispatch(int argc, char **argv)
{
    const Command *command = find_command(argv[0]);
    if (command)
        return command->run(argc, argv);
    fprintf(stderr, "toposweep: unknown command '%s'; see 'toposweep --help'\n", argv[0]);
    return EXIT_USAGE;
}

static int command_help(int argc, char **argv)
{
    if (argc > 1)
        return find_command(argv[1]) ? dispatch(2, (char *[]){argv[1], "--help", NULL})
                                     : command_help_topic(argc, argv);
    print_usage(stdout);
    return EXIT_FINE;
}

/* A journal or a pipe must not get the number of a closed stream. Writing to one still fails. */
static int reserve_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return -1;
    return 0;
}

int main(int argc, char **argv)
{
    if (reserve_standard_descriptors() < 0)
        return EXIT_USAGE;
    int status = EXIT_FINE;
    if (argc < 2) {
        print_usage(stderr);
        status = EXIT_USAGE;
    } else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
    } else if (strcmp(argv[1], "--version") == 0) {
        puts("toposweep " TOPOSWEEP_VERSION);
    } else {
        status = dispatch(argc - 1, argv + 1);
    }
    /* Commands print without checking each call: a failed write is caught here, once. */
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("toposweep: can't write to standard output");
        status = EXIT_USAGE;
    }
    return status;
}
