/* record.c: the `record` command. */
#include "record/record.h"
#include "cli/region_options.h"

#include <signal.h>

enum { LEVEL_REPLAY = FF_LEVEL_FULL + 1, LOWEST_CPU_LEVEL = 2 };

/* False after a message. */
static bool choose_level(struct record_options *options, int level, int cpu, bool adds_inputs)
{
    options->level = MIN(level, FF_LEVEL_FULL);
    options->inputs = level == LEVEL_REPLAY ? INPUTS_ALONE
                      : adds_inputs         ? INPUTS_BESIDE_RUNS
                                            : INPUTS_NONE;
    options->cpu_level = cpu < 0 ? 0 : LOWEST_CPU_LEVEL + cpu;
    const char *problem = NULL;
    if (adds_inputs && (level != FF_LEVEL_FULL || region_has_options(&options->region)))
        problem = "--with-inputs needs --level full, and the whole run";
    else if (options->cpu_level && !options->inputs)
        problem = "--cpu needs --level replay";
    else if (options->last && options->inputs)
        problem = "--last cannot be had with a log of inputs, since a replay starts where the "
                  "program did; record all of it, which is small, or use --level memory";
    if (problem)
        cli_message("record: %s", problem);
    return !problem;
}

static int run(int argc, char **argv)
{
    struct record_options options = {.output = "footfall.trace", .warn = cli_note};
    struct region_options region = {0};
    int level = FF_LEVEL_MEMORY, cpu = -1;
    bool adds_inputs = false;
    const struct cli_option rows[] = {
        {"output", 'o', OPTION_TEXT, &options.output, "FILE",
         "Default footfall.trace; %p is a pid, %q{NAME} a variable"},
        {"level", 0, OPTION_CHOICE, &level, "flow|memory|full|replay",
         "Instructions; and addresses (default); and values; or inputs"},
        {"cpu", 0, OPTION_CHOICE, &cpu, "x86-64-v2|x86-64-v3",
         "Show the program an older processor, to replay on one"},
        OPTIONS_REGION(&region),
        {"last", 0, OPTION_SIZE, &options.last, "SIZE", "Keep only the newest SIZE of the trace"},
        {"with-inputs", 0, OPTION_FLAG, &adds_inputs, NULL,
         "At level full: also log inputs, to check expand against"},
        {0},
    };
    const struct cli_syntax syntax = {&record_command, rows, NULL, 1, CLI_ANY_NUMBER, true, NULL};
    options.argv = cli_parse(&syntax, argc, argv);
    if (!region_options_finish(&region, "record", &options.region) ||
        !choose_level(&options, level, cpu, adds_inputs))
        return RECORD_FAILED;
    if (strcmp(options.output, "-") == 0) {
        cli_message("record: standard output belongs to the program; name a file with -o");
        return RECORD_FAILED;
    }

    struct record_result result;
    ff_error error;
    int failure = record_program(&options, &result, &error);
    if (failure) {
        cli_note(error.text);
        return failure;
    }
    (void)signal(SIGPIPE, SIG_IGN); /* a closed standard error must not change the status */
    cli_message("recorded %s instructions in %s: %s", text_count(result.instructions).text,
                text_size(result.file_size).text, result.path);
    record_exit_like(result.wait_status);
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
               "footfall record --level full --function parse -- ./server config.ini\n"
               "footfall record --last 64M -- ./crashes-after-hours",
    .run = run,
};
