/* annotate.c: the `annotate` command: a function's source or assembly, with counts and misses. */
#include "cli/cache_options.h"
#include "print/annotation.h"

struct request {
    const char *function, *source_folder, *output;
    bool assembly, json;
    struct cache_options caches;
};

static ff_status write_annotation(const struct view *view, const GArray *instructions,
                                  const struct request *request, ff_error *error)
{
    g_autoptr(source_shelf_t) shelf = source_shelf_new(view, request->source_folder);
    g_autoptr(annotation_t) annotation = annotate(view, instructions, shelf, request->assembly);
    for (guint i = 0; i < annotation->warnings->len; i++)
        cli_message("warning: %s", (const char *)annotation->warnings->pdata[i]);
    struct writer *out;
    ff_status status = cli_open_output(view, request->output, &out, error);
    if (status == FF_OK && request->json)
        json_write(out, annotation_json(view, annotation));
    else if (status == FF_OK)
        annotation_write_text(out, view, annotation);
    return writer_finish(out, status, error);
}

static int annotate_function(const struct view *view, const struct request *request)
{
    ff_error error;
    g_autoptr(cache_simulation) simulation = NULL;
    g_autoptr(GArray) instructions = NULL;
    ff_status status = cli_check_output(view, request->output, &error);
    if (status == FF_OK)
        status = cache_simulate(view, &request->caches, false, &simulation, &error);
    if (status == FF_OK)
        status =
            instructions_of_function(view, simulation, request->function, &instructions, &error);
    if (status != FF_OK)
        return cli_exit_status(status, &error);
    if (instructions->len == 0) {
        cli_message("%s did not run in what is selected of %s", request->function, view->path);
        return EXIT_NEGATIVE;
    }
    return cli_exit_status(write_annotation(view, instructions, request, &error), &error);
}

static int run(int argc, char **argv)
{
    struct request request = {.caches.shapes = CACHE_DEFAULT_SHAPES};
    const char *shapes[CACHE_NAMES] = {0};
    struct selection selection = {0};
    const struct cli_option options[] = {
        {"function", 0, OPTION_TEXT, &request.function, "NAME",
         "The function to show, which may be inlined"},
        {"asm", 0, OPTION_FLAG, &request.assembly, NULL, "Show its instructions"},
        OPTION_SOURCE_FOLDER(&request.source_folder),
        OPTIONS_CACHE_SHAPES(shapes),
        OPTION_JSON(&request.json),
        OPTION_OUTPUT(&request.output),
        {0},
    };
    const struct cli_syntax syntax = {&annotate_command, options, &selection, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];
    if (!request.function)
        return cli_fail("annotate: name one with --function NAME; 'footfall profile' lists them");

    ff_error error;
    g_autoptr(view_t) view = NULL;
    ff_status status = cli_read_cache_shapes(shapes, request.caches.shapes, &error);
    if (status == FF_OK)
        status = cli_open_view(path, &selection, NEED_MEMORY_ONCE, &view, &error);
    return status == FF_OK ? annotate_function(view, &request) : cli_exit_status(status, &error);
}

const struct command annotate_command = {
    .name = "annotate",
    .arguments = "FILE --function NAME [OPTION...]",
    .summary = "Show a function's source or assembly, with counts and misses beside each line",
    .details = "The caches see the whole selection, not only the function.",
    .example = "footfall annotate app.trace --function parse\n"
               "footfall annotate app.trace --function parse --asm",
    .run = run,
};
