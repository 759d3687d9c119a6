/* cache.c: the `cache` command. */
#include "print/cache.h"
#include "cli/cache_options.h"
#include "model/heap/heap.h"
#include "util/fail.h"

static ff_status simulate_and_print(const struct view *view, const struct cache_request *request,
                                    bool warms, bool json, ff_error *error)
{
    g_autoptr(cache_simulation) simulation = NULL;
    ff_status status = cache_simulate(view, &request->options, warms, &simulation, error);
    if (status != FF_OK)
        return status;
    const struct cache_data *data = cache_data_of(simulation);
    if (data && cache_data_gap(data))
        cli_message("heap blocks count only as [heap] or [mapped]: %s", cache_data_gap(data));
    struct writer *out;
    status = cli_open_output(view, NULL, &out, error);
    if (status == FF_OK && json)
        json_write(out, cache_json(view, request, simulation));
    else if (status == FF_OK)
        cache_write_text(out, view, request, simulation);
    return writer_finish(out, status, error);
}

ff_status cli_read_cache_shapes(const char *const texts[CACHE_NAMES],
                                struct cache_shape shapes[CACHE_NAMES], ff_error *error)
{
    ff_status status = FF_OK;
    for (enum cache_name name = 0; name < CACHE_NAMES && status == FF_OK; name++)
        if (texts[name])
            status = (name == CACHE_DTLB ? tlb_shape_parse : cache_shape_parse)(
                cache_names[name], texts[name], &shapes[name], error);
    return status;
}

static ff_status complete_request(struct cache_request *request,
                                  const char *const shapes[CACHE_NAMES], ff_error *error)
{
    struct cache_options *options = &request->options;
    options->by_data = request->by == CACHE_BY_DATA;
    options->branches |= request->sort == CACHE_NAMES;
    if (options->by_data && request->sort == CACHE_NAMES)
        return FAIL(error, FF_ERR_ARGUMENT, "--sort branches cannot rank data");
    if (request->sort < CACHE_NAMES && !options->shapes[request->sort].size &&
        !shapes[request->sort])
        return FAIL(error, FF_ERR_ARGUMENT, "--sort %s needs --%s", cache_names[request->sort],
                    cache_names[request->sort]);
    return cli_read_cache_shapes(shapes, options->shapes, error);
}

static int run(int argc, char **argv)
{
    bool json = false, no_curve = false;
    struct cli_maybe warm = {0};
    struct cache_request request = {
        .options.shapes = CACHE_DEFAULT_SHAPES, .by = CACHE_BY_CODE, .sort = CACHE_D1};
    const char *shapes[CACHE_NAMES] = {0};
    struct selection selection = {0};
    const struct cli_option options[] = {
        OPTIONS_CACHE_SHAPES(shapes),
        {"DTLB", 0, OPTION_TEXT, &shapes[CACHE_DTLB], "ENTRIES,WAYS,PAGE",
         "A data TLB, such as 64,4,4k"},
        {"branches", 0, OPTION_FLAG, &request.options.branches, NULL, "Predict branches too"},
        {"warm", 0, OPTION_MAYBE, &warm, "N",
         "Also run what is not selected, or from N instructions before --from, without counting"},
        {"by", 0, OPTION_CHOICE, &request.by, "function|line|data",
         "What a row is (functions, then lines)"},
        {"allocator", 0, OPTION_TEXTS, &request.options.allocators, "FUNCTION=LIKE",
         HEAP_ALLOCATOR_HELP},
        {"sort", 0, OPTION_CHOICE, &request.sort, "I1|D1|DTLB|L2|LL|branches",
         "Rank by these misses (D1)"},
        {"limit", 0, OPTION_COUNT, &request.rows, "N", "Rows in each table (15; all in JSON)"},
        {"curve", 0, OPTION_FLAG, &request.options.curve, NULL,
         "Give D1's misses at each doubled size"},
        {"no-curve", 0, OPTION_FLAG, &no_curve, NULL, "Leave that out of JSON, which is faster"},
        OPTION_JSON(&json),
        {0},
    };
    const struct cli_syntax syntax = {&cache_command, options, &selection, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];
    request.options.curve |= json && !no_curve;

    ff_error error;
    g_autoptr(view_t) view = NULL;
    ff_status status = complete_request(&request, shapes, &error);
    if (status == FF_OK)
        status = cli_open_view(path, &selection, NEED_MEMORY_ONCE, &view, &error);
    if (status == FF_OK)
        status = view_need_level(view, FF_LEVEL_MEMORY, "cache", &error);
    if (status != FF_OK)
        return cli_exit_status(status, &error);
    if (warm.has_number)
        view->context_from = selection.from - MIN(warm.number, selection.from);
    return cli_exit_status(simulate_and_print(view, &request, warm.is_given, json, &error), &error);
}

const struct command cache_command = {
    .name = "cache",
    .arguments = "FILE [OPTION...]",
    .summary = "Simulate caches, a TLB and a branch predictor: misses by code or by data",
    .details =
        "The counting rules are cachegrind's. Without --warm, the caches start empty and see\n"
        "only what is selected.",
    .example = "footfall cache ls.trace --by data\n"
               "footfall cache ls.trace --D1=48k,12,64 --L2=2M,16,64 --sort LL",
    .run = run,
};
