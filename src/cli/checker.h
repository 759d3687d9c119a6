/* checker.h: what `check` and `races` share: their options, their output and their exit status. */
#pragma once

#include "analysis/findings/findings.h"
#include "cli/cli.h"

struct checker {
    fault_finder *find;
    void *options;
    bool finds_races;
    /* CHECKER_OPTIONS fills these in. */
    bool json, sarif;
    char **suppressions;
};

#define CHECKER_OPTIONS(checker)                                                                   \
    {"suppressions",           0,      OPTION_TEXTS,                                               \
     &(checker)->suppressions, "FILE", "Leave out what a Valgrind suppression file names"},        \
        {"sarif", 0, OPTION_FLAG, &(checker)->sarif, NULL, "Print SARIF 2.1.0"},                   \
        OPTION_JSON(&(checker)->json)

/* Opens the trace, refuses one that cannot be judged, and prints what is found. Returns the exit
 * status. */
int checker_run(const struct checker *checker, const char *path);
