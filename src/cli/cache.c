/* cache.c: the `cache` command. */
#include "print/cache.h"
#include "cli/cli.h"

static ff_status simulate_and_print(const struct view *view, const struct cache_request *request,
                                    bool json, ff_error *error)
{
    struct cache_result result;
    ff_status status = cache_simulate(view, request->shapes, &result, error);
    if (status != FF_OK)
        return status;
    cache_result_sort(&result, request->sort);
    struct writer *out;
    status = cli_open_output(view, NULL, &out, error);
    if (status == FF_OK && json)
        json_write(out, cache_json(request, &result));
    else if (status == FF_OK)
        cache_write_text(out, request, &result);
    cache_result_clear(&result);
    return writer_finish(out, status, error);
}

static int run(int argc, char **argv)
{
    bool json = false;
    struct cache_request request = {
        .shapes = {CACHE_DEFAULT_L1, CACHE_DEFAULT_L1, CACHE_DEFAULT_LL}, .sort = CACHE_D1};
    const char *shapes[CACHE_NAMES] = {0};
    struct selection selection = {0};
    const struct cli_option options[] = {
        {"I1", 0, OPTION_TEXT, &shapes[CACHE_I1], "SIZE,WAYS,LINE", "Instruction cache (32k,8,64)"},
        {"D1", 0, OPTION_TEXT, &shapes[CACHE_D1], "SIZE,WAYS,LINE", "Data cache (32k,8,64)"},
        {"LL", 0, OPTION_TEXT, &shapes[CACHE_LL], "SIZE,WAYS,LINE", "Last-level cache (8M,16,64)"},
        {"sort", 0, OPTION_CHOICE, &request.sort, "I1|D1|LL", "Rank by this cache's misses (D1)"},
        {"limit", 0, OPTION_COUNT, &request.rows, "N", "Rows in each table (15; all in JSON)"},
        OPTION_JSON(&json),
        {0},
    };
    const struct cli_syntax syntax = {&cache_command, options, &selection, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];

    ff_error error;
    ff_status status = FF_OK;
    for (unsigned i = 0; i < CACHE_NAMES && status == FF_OK; i++)
        if (shapes[i])
            status = cache_shape_parse(cache_names[i], shapes[i], &request.shapes[i], &error);
    g_autoptr(view_t) view = NULL;
    if (status == FF_OK)
        status = cli_open_view(path, &selection, NEED_MEMORY, &view, &error);
    if (status == FF_OK)
        status = simulate_and_print(view, &request, json, &error);
    return cli_exit_status(status, &error);
}

const struct command cache_command = {
    .name = "cache",
    .arguments = "FILE [OPTION...]",
    .summary = "Simulate caches: misses by function, by line and by cache size",
    .details = "The options and the counting rules are cachegrind's. The caches start empty, and\n"
               "see only what is selected.",
    .example = "footfall cache ls.trace\n"
               "footfall cache ls.trace --D1=49152,12,64 --sort LL",
    .run = run,
};
