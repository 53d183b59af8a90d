#include "cli/health/health.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/checking.h"
#include "cli/command.h"
#include "launch/process.h"
#include "launch/session.h"
#include "launch/slurm/job.h"
#include "probe/probe.h"

/* NHC allows all of its checks 30 s. */
enum { DEFAULT_DEADLINE_SECONDS = 25, TIMEOUTS_IN_DEADLINE = 8 };

typedef struct {
    CheckArguments arguments;
    const char *output;
    const char *probes;
    double seconds;
    double deadline;
} HealthRequest;

static void on_alarm(int number)
{
    static const char line[] = "UNTESTED: could not test: its files did not answer in time\n";
    (void)number;
    ssize_t written = write(STDOUT_FILENO, line, sizeof line - 1);
    _exit(written < 0 ? EXIT_USAGE : EXIT_INCOMPLETE);
}

/* The sweep's last message, and the first of a launcher or a library. */
static void explain(char *output, Error *why)
{
    static const char ours[] = "toposweep: ";
    const char *last = "the sweep ended without a result", *foreign = NULL;
    for (char *rest, *line = strtok_r(output, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        if (strncmp(line, ours, strlen(ours)) == 0)
            last = line + strlen(ours);
        else if (!foreign && line[strspn(line, "- \t")])
            foreign = line;
    error_write(why, "%s%s%s", last, foreign ? "; " : "", foreign ? foreign : "");
}

static int test_and_judge(const HealthRequest *request, HealthTest *test,
                          const CheckOptions *options)
{
    SessionEnd end;
    Error why;
    double closing = fmin(1, request->seconds / 8);
    if (session_run(health_test, test, request->deadline - 3 * closing, request->deadline - closing,
                    &end, &why) < 0)
        return health_could_not_test(why.text);
    if (process_should_stop())
        error_write(&why, "stopped by a signal");
    else if (end.cut_short)
        error_write(&why, "%s within the deadline of %g s",
                    test->listed ? "nothing was measured" : "the GPU driver did not answer",
                    request->seconds);
    else
        explain(end.output, &why);
    free(end.output);
    return health_judge(test, options, why.text);
}

static int prepare(const HealthRequest *request, HealthTest *test, Error *error)
{
    /* Two jobs may end at once, and their tests would slow each other. */
    int locked =
        process_catch_signals(error) < 0
            ? -1
            : session_lock("toposweep-health", request->deadline - request->seconds / 2, error);
    if (locked <= 0)
        return locked < 0 ? -1 : error_set(error, "another test of this node has not ended");
    *test = (HealthTest){.probes = request->probes,
                         .baseline = request->arguments.baseline,
                         .timeout = request->seconds / TIMEOUTS_IN_DEADLINE};
    TEXT_COPY(test->own_job, slurm_job_id() ? slurm_job_id() : "");
    TEXT_COPY(test->result, request->output ? request->output : "");
    /* An epilog may have removed the job's TMPDIR by now. */
    const char *parent = getenv("TMPDIR");
    if (!parent || !file_is_folder(parent))
        parent = "/tmp";
    if (file_join(test->scratch, parent, "toposweep-XXXXXX", error) < 0)
        return -1;
    if (!mkdtemp(test->scratch))
        return error_errno(error, "can't make a folder in %s", parent);
    if (!request->output)
        text_format(test->result, sizeof test->result, "%s/result", test->scratch);
    return file_join(test->ports_result, test->result, "ports", error);
}

static int carry_out(const HealthRequest *request, const CheckOptions *options)
{
    Error error;
    HealthTest *test =
        mmap(NULL, sizeof *test, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (test == MAP_FAILED)
        return health_could_not_test("out of memory");
    int status = EXIT_INCOMPLETE;
    if (prepare(request, test, &error) < 0) {
        health_could_not_test(error.text);
    } else {
        test->rails_are_separate =
            options->baseline && options->baseline->matrix.run.rails == RAILS_SEPARATE;
        status = test_and_judge(request, test, options);
        if (file_remove_tree(test->scratch, &error) < 0)
            command_fail(status, &error);
    }
    munmap(test, sizeof *test);
    return status;
}

static int load_inputs(const HealthRequest *request, CheckInputs *inputs, Error *error)
{
    ProbeSet unused;
    if (check_inputs_load(inputs, &request->arguments, NULL, error) < 0)
        return -1;
    inputs->options.lone_node = true;
    if (probes_parse(request->probes, &unused, error) < 0)
        return error_prefix(error, "--probes");
    return request->output ? file_claim_folder(request->output, error) : 0;
}

int command_health(int argc, char **argv)
{
    HealthRequest request = {.probes = "default", .seconds = DEFAULT_DEADLINE_SECONDS};
    const Option options[] = {
        SPEC_AND_BASELINE_OPTIONS(request.arguments),
        {"deadline", 0, OPTION_DURATION, &request.seconds, "TIME",
         "end within this, whatever hangs (default: 25s)"},
        {"probes", 0, OPTION_TEXT, (void *)&request.probes, "LIST",
         "names from 'toposweep probes', default or all"},
        {"output", 'o', OPTION_TEXT, (void *)&request.output, "DIR",
         "keep the result in this new or empty folder"},
    };
    const Usage usage = {
        "health [OPTION...]",
        "Tests this node's GPUs and their RDMA ports, but for those that another job is\n"
        "using, and prints one line, fit for a drain reason. Exits 1 on a fault, and 3 if\n"
        "it could not test.",
        options,
        COUNT_OF(options),
        0,
        0};
    Error error;
    Operands operands;
    ParseOutcome outcome = options_parse(&usage, argc, argv, &operands, &error);
    if (outcome != PARSE_OK)
        return options_explain(&usage, outcome, &error);

    /* The child has a deadline of its own. This one is for a baseline on a server that hangs. */
    request.deadline = clock_now() + request.seconds;
    if (signal(SIGALRM, on_alarm) == SIG_ERR)
        return health_could_not_test("can't set a deadline");
    alarm((unsigned)fmin(ceil(request.seconds) + 1, INT_MAX));
    CheckInputs inputs;
    int status = load_inputs(&request, &inputs, &error) < 0 ? command_fail(EXIT_USAGE, &error)
                                                            : carry_out(&request, &inputs.options);
    alarm(0);
    check_inputs_free(&inputs);
    return status;
}
