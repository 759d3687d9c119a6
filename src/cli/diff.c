/* diff.c: the `diff` command. */
#include "print/diff.h"
#include "cli/cli.h"

enum { DEFAULT_SITES = 50 };

static void warn_of_builds(const GArray *builds)
{
    for (guint i = 0; i < builds->len; i++) {
        const struct build_pair *pair = &g_array_index(builds, struct build_pair, i);
        bool is_renamed = strcmp(pair->first->path, pair->second->path) != 0;
        cli_message("warning: the traces ran different builds of %s%s%s, whose code cannot be "
                    "compared; record both runs with one build",
                    pair->first->path, is_renamed ? " and " : "",
                    is_renamed ? pair->second->path : "");
    }
}

static int compare_and_print(const struct view *first, const struct view *second, uint64_t limit,
                             bool json)
{
    ff_error error;
    struct diff_result result;
    g_autoptr(GArray) builds = different_builds(first, second);
    warn_of_builds(builds);
    ff_status status = diff_traces(first, second, &result, &error);
    if (status != FF_OK)
        return cli_fail("%s", error.text); /* even for damage, as 1 means that they differ */
    g_autoptr(GArray) differences = result.differences;
    if (!result.compared_addresses)
        cli_message("warning: only branches were compared, as %s has level flow",
                    first->summary->level == FF_LEVEL_FLOW ? first->path : second->path);
    struct writer *out;
    status = cli_open_output(NULL, NULL, &out, &error);
    if (status == FF_OK && json)
        json_write(out, diff_json(&result, builds, limit ? limit : UINT64_MAX));
    else if (status == FF_OK)
        diff_write_text(out, &result, limit ? limit : DEFAULT_SITES);
    status = writer_finish(out, status, &error);
    if (status != FF_OK)
        return cli_exit_status(status, &error);
    return differences->len ? EXIT_NEGATIVE : 0;
}

static int run(int argc, char **argv)
{
    struct selection selection = {0};
    uint64_t limit = 0;
    bool json = false;
    const struct cli_option options[] = {
        {"function", 0, OPTION_TEXT, &selection.function, "NAME",
         "Compare only while NAME is on the stack"},
        {"limit", 0, OPTION_COUNT, &limit, "N", "Sites to show (50; all with --json)"},
        OPTION_JSON(&json),
        {0},
    };
    const struct cli_syntax syntax = {&diff_command, options, NULL, 2, 2, false, NULL};
    char **paths = cli_parse(&syntax, argc, argv);

    ff_error error;
    g_autoptr(view_t) first = NULL;
    g_autoptr(view_t) second = NULL;
    if (cli_open_view(paths[0], &selection, NEED_MEMORY, &first, &error) != FF_OK ||
        cli_open_view(paths[1], &selection, NEED_MEMORY, &second, &error) != FF_OK)
        return cli_fail("%s", error.text);
    return compare_and_print(first, second, limit, json);
}

const struct command diff_command = {
    .name = "diff",
    .arguments = "FILE FILE [OPTION...]",
    .summary = "Find the branches and addresses at which two runs differ",
    .details =
        "Address randomisation makes no difference. Exits with 0 if the runs agree, 1 if they\n"
        "differ, and 2 after an error. With --function and two secrets, it checks that the\n"
        "function runs in constant time.",
    .example = "footfall diff good.trace bad.trace\n"
               "footfall diff key1.trace key2.trace --function encrypt",
    .run = run,
};
