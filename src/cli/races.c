/* races.c: the `races` command: accesses by two threads that nothing orders. */
#include "analysis/races/races.h"
#include "cli/checker.h"
#include "model/heap/heap.h"

static int run(int argc, char **argv)
{
    ff_races_options wanted = {0};
    struct checker checker = {.find = races_find, .options = &wanted, .finds_races = true};
    const struct cli_option options[] = {
        {"allocator", 0, OPTION_TEXTS, &wanted.allocators, "FUNCTION=LIKE", HEAP_ALLOCATOR_HELP},
        CHECKER_OPTIONS(&checker),
        {0},
    };
    const struct cli_syntax syntax = {&races_command, options, NULL, 1, 1, false, NULL};
    return checker_run(&checker, cli_parse(&syntax, argc, argv)[0]);
}

const struct command races_command = {
    .name = "races",
    .arguments = "FILE [OPTION...]",
    .summary = "Find data races",
    .details = "Needs a whole run at level replay or full. Exits with 1 if it finds a race, and\n"
               "with 2 if a part of the run could not be checked.",
    .example = "footfall races server.trace\n"
               "footfall races tests.trace --suppressions helgrind.supp --sarif > races.sarif",
    .run = run,
};
