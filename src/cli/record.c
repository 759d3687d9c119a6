/* record.c: the `record` command. */
#include "record/record.h"
#include "cli/cli.h"

#include <signal.h>

static enum region_marks choose_marks(bool obey, bool ignore)
{
    if (obey)
        return MARKS_OBEY;
    return ignore ? MARKS_IGNORE : MARKS_IF_PRESENT;
}

static int run(int argc, char **argv)
{
    struct record_options options = {.output = "footfall.trace", .warn = cli_note};
    int level = FF_LEVEL_MEMORY;
    bool obey_marks = false, ignore_marks = false;
    const struct cli_option rows[] = {
        {"output", 'o', OPTION_TEXT, &options.output, "FILE",
         "Default footfall.trace; %p is a pid, %q{NAME} a variable"},
        {"level", 0, OPTION_CHOICE, &level, "flow|memory|full",
         "Instructions; and addresses (the default); and values"},
        {"function", 0, OPTION_TEXT, &options.region.function, "NAME",
         "Record only while this function is on the stack"},
        {"module", 0, OPTION_TEXT, &options.region.module, "NAME",
         "Record only the code of this program or library"},
        {"skip", 0, OPTION_NUMBER, &options.region.skip, "N",
         "Leave out the first N instructions; numbers take k, M and G"},
        {"length", 0, OPTION_COUNT, &options.region.length, "N",
         "Stop recording after N instructions"},
        {"marks", 0, OPTION_FLAG, &obey_marks, NULL, "Record only between start and stop marks"},
        {"no-marks", 0, OPTION_FLAG, &ignore_marks, NULL, "Ignore the program's marks"},
        {"last", 0, OPTION_SIZE, &options.last, "SIZE", "Keep only the newest SIZE of the trace"},
        {0},
    };
    const struct cli_syntax syntax = {&record_command, rows, NULL, 1, CLI_ANY_NUMBER, true, NULL};
    options.argv = cli_parse(&syntax, argc, argv);
    options.level = level;
    options.region.marks = choose_marks(obey_marks, ignore_marks);
    if (obey_marks && ignore_marks) {
        cli_message("record: --marks and --no-marks contradict each other");
        return RECORD_FAILED;
    }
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
               "footfall record --level full --function parse -- ./server config.ini\n"
               "footfall record --last 64M -- ./crashes-after-hours",
    .run = run,
};
