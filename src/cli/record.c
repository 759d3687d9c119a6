/* record.c: the `record` command. */
#include "record/record.h"
#include "abi/syscalls.h"
#include "cli/region_options.h"
#include "record/hunt.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#define LONGEST_SILENCE_US 10000000

enum { LEVEL_REPLAY = FF_LEVEL_FULL + 1, LOWEST_CPU_LEVEL = 2 };

/* False after a message. */
static bool choose_level(struct record_options *options, int level, int cpu, bool adds_inputs)
{
    if (level < 0)
        level = options->has_chaos ? LEVEL_REPLAY : FF_LEVEL_MEMORY;
    options->level = MIN(level, FF_LEVEL_FULL);
    options->inputs = level == LEVEL_REPLAY ? INPUTS_ALONE
                      : adds_inputs         ? INPUTS_BESIDE_RUNS
                                            : INPUTS_NONE;
    options->cpu_level = cpu < 0 ? 0 : LOWEST_CPU_LEVEL + cpu;
    const char *problem = NULL;
    if (adds_inputs && (level != FF_LEVEL_FULL || region_has_options(&options->region)))
        problem = "--with-inputs needs --level full, and the whole run";
    else if (options->has_chaos && level < FF_LEVEL_FULL)
        problem = "--chaos needs --level replay or full, where threads take turns";
    else if (options->cpu_level && !options->inputs)
        problem = "--cpu needs --level replay";
    else if (options->last && options->inputs)
        problem = "--last cannot be had with a log of inputs, since a replay starts where the "
                  "program did; record all of it, which is small, or use --level memory";
    if (problem)
        cli_message("record: %s", problem);
    return !problem;
}

/* Whole lines, since the program writes there too: after 1, 2, 5, 10, 20... runs, and when it has
 * been a while. */
static void show_progress(const struct hunt *hunt)
{
    static gint64 last_time;
    uint64_t leading = hunt->passed;
    while (leading % 10 == 0)
        leading /= 10;
    gint64 now = g_get_monotonic_time();
    if (hunt->passed == hunt->most_runs ||
        (leading > 2 && leading != 5 && now - last_time < LONGEST_SILENCE_US))
        return;
    last_time = now;
    if (hunt->most_runs)
        cli_message("run %" PRIu64 " of %" PRIu64 " passed", hunt->passed, hunt->most_runs);
    else
        cli_message("run %" PRIu64 " passed", hunt->passed);
}

static void say_how_it_failed(const struct hunt *hunt, const struct record_options *options,
                              const struct record_result *result)
{
    int status = result->wait_status;
    g_autofree char *how =
        result->timed_out ? g_strdup_printf("timed out after %g s", (double)options->timeout / 1e9)
        : WIFSIGNALED(status) ? g_strdup_printf("ended by signal %d (%s)", WTERMSIG(status),
                                                g_strsignal(WTERMSIG(status)))
                              : g_strdup_printf("failed with status %d", WEXITSTATUS(status));
    if (!hunt->has_failure)
        cli_message("the run %s", how);
    else if (options->has_chaos)
        cli_message("run %" PRIu64 " %s, with --chaos=%" PRIu64, hunt->passed + 1, how,
                    options->chaos_seed + hunt->passed);
    else
        cli_message("run %" PRIu64 " %s", hunt->passed + 1, how);
}

static void point_to_crash(const struct record_result *result)
{
    g_autofree char *path = text_shell_word(result->path);
    cli_message("%s died of %s; to see why, run: footfall crash %s",
                WIFSIGNALED(result->wait_status) ? "the program" : "a child process",
                signal_name((uint64_t)result->crash_signal).text, path);
}

static int record(const struct record_options *options, const struct cli_maybe *until_fail)
{
    struct hunt hunt = {.most_runs = until_fail->number, .on_pass = show_progress};
    struct record_result result = {0};
    ff_error error;
    int failure = until_fail->is_given ? hunt_for_failure(&hunt, options, &result, &error)
                                       : record_program(options, &result, &error);
    if (failure) {
        cli_note(error.text);
        return failure;
    }
    (void)signal(SIGPIPE, SIG_IGN); /* a closed standard error must not change the status */
    if (until_fail->is_given && !hunt.has_failure) {
        cli_message("%sno failure in %" PRIu64 " run%s, so no trace was kept",
                    hunt.stopped_by ? "interrupted: " : "", hunt.passed,
                    hunt.passed == 1 ? "" : "s");
        record_exit_like(W_EXITCODE(0, hunt.stopped_by));
    }
    if (hunt.has_failure || result.timed_out)
        say_how_it_failed(&hunt, options, &result);
    if (result.crash_signal)
        point_to_crash(&result);
    cli_message("recorded %s instructions in %s: %s", text_count(result.instructions).text,
                text_size(result.file_size).text, result.path);
    record_exit_like(result.timed_out ? W_EXITCODE(RECORD_TIMED_OUT, 0) : result.wait_status);
}

static int run(int argc, char **argv)
{
    struct record_options options = {.output = "footfall.trace", .warn = cli_note};
    struct region_options region = {0};
    struct cli_maybe chaos = {0}, until_fail = {0};
    int level = -1, cpu = -1;
    bool adds_inputs = false;
    const struct cli_option rows[] = {
        {"output", 'o', OPTION_TEXT, &options.output, "FILE",
         "Default footfall.trace; %p is a pid, %q{NAME} a variable"},
        {"level", 0, OPTION_CHOICE, &level, "flow|memory|full|replay",
         "Instructions; and addresses (default); and values; or inputs"},
        {"cpu", 0, OPTION_CHOICE, &cpu, "x86-64-v2|x86-64-v3",
         "Show the program an older processor, to replay on one"},
        {"chaos", 0, OPTION_MAYBE, &chaos, "SEED",
         "Switch and starve threads at random, to bring out races"},
        {"until-fail", 0, OPTION_MAYBE, &until_fail, "RUNS",
         "Repeat the command, and keep only the first run that fails"},
        {"timeout", 0, OPTION_SECONDS, &options.timeout, "SECONDS",
         "End a run that takes longer, and count it as failed"},
        OPTIONS_REGION(&region),
        {"last", 0, OPTION_SIZE, &options.last, "SIZE", "Keep only the newest SIZE of the trace"},
        {"with-inputs", 0, OPTION_FLAG, &adds_inputs, NULL,
         "At level full: also log inputs, to check expand against"},
        {0},
    };
    const struct cli_syntax syntax = {&record_command, rows, NULL, 1, CLI_ANY_NUMBER, true, NULL};
    options.argv = cli_parse(&syntax, argc, argv);
    options.has_chaos = chaos.is_given;
    options.chaos_seed = chaos.has_number || !chaos.is_given ? chaos.number : g_random_int();
    if (!region_options_finish(&region, "record", &options.region) ||
        !choose_level(&options, level, cpu, adds_inputs))
        return RECORD_FAILED;
    if (strcmp(options.output, "-") == 0) {
        cli_message("record: standard output belongs to the program; name a file with -o");
        return RECORD_FAILED;
    }
    if (until_fail.has_number && !until_fail.number) {
        cli_message("record: --until-fail takes a number of runs above 0");
        return RECORD_FAILED;
    }
    return record(&options, &until_fail);
}

const struct command record_command = {
    .name = "record",
    .arguments = "[OPTION...] -- PROGRAM [ARGUMENT...]",
    .summary = "Run a program and write its trace",
    .details = "The program keeps its standard streams, and footfall ends as the program did.\n"
               "An existing trace is kept as FILE.old. footfall's own failures are 125,\n"
               "126 (cannot run) and 127 (not found).",
    .example = "footfall record -o ls.trace -- ls /usr\n"
               "footfall record --level replay -- make test\n"
               "footfall record --chaos --until-fail=1000 --timeout 10 -- ./flaky-test\n"
               "footfall record --level full --function parse -- ./server config.ini\n"
               "footfall record --last 64M -- ./crashes-after-hours",
    .run = run,
};
