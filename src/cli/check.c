/* check.c: the `check` command: heap errors and leaks. */
#include "analysis/check/check.h"
#include "cli/checker.h"
#include "model/heap/heap.h"

static int run(int argc, char **argv)
{
    ff_check_options wanted = {0};
    struct checker checker = {.find = check_heap, .options = &wanted};
    const struct cli_option options[] = {
        {"no-leaks", 0, OPTION_FLAG, &wanted.ignores_leaks, NULL, "Do not look for leaks"},
        {"allocator", 0, OPTION_TEXTS, &wanted.allocators, "FUNCTION=LIKE", HEAP_ALLOCATOR_HELP},
        CHECKER_OPTIONS(&checker),
        {0},
    };
    const struct cli_syntax syntax = {&check_command, options, NULL, 1, 1, false, NULL};
    return checker_run(&checker, cli_parse(&syntax, argc, argv)[0]);
}

const struct command check_command = {
    .name = "check",
    .arguments = "FILE [OPTION...]",
    .summary = "Find heap errors and leaks",
    .details = "Needs a whole run at level replay or full. Exits with 1 if it finds an error, and\n"
               "with 2 if a part of the run could not be checked.",
    .example = "footfall check crash.trace\n"
               "footfall check tests.trace --suppressions valgrind.supp --sarif > heap.sarif",
    .run = run,
};
