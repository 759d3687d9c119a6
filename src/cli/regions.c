/* regions.c: the `regions` command: weighted parts of a run that stand for all of it. */
#include "print/regions.h"
#include "cli/cli.h"
#include "replay/expand.h"
#include "util/fail.h"

G_STATIC_ASSERT(REGIONS_MOST <= REGION_MOST_PARTS);

struct request {
    struct regions_options options;
    const char *output;
    int level;
    bool json;
};

/* A warm-up may reach back into the region before it, which is then stored only once. */
static ff_status cut(const struct view *view, const struct regions *regions,
                     const struct request *request, ff_error *error)
{
    g_autofree struct region_part *parts = g_new(struct region_part, regions->chosen->len);
    uint64_t end = 0, instructions;
    for (guint i = 0; i < regions->chosen->len; i++) {
        const struct weighted_region *region =
            &g_array_index(regions->chosen, struct weighted_region, i);
        uint64_t start = MAX(region->from - region->warmup, end);
        parts[i].skip = start - end;
        end = region->from + regions->interval;
        parts[i].length = end - start;
    }
    const struct expand_options options = {
        .level = request->level, .parts = parts, .part_count = regions->chosen->len};
    return cli_expand(view, &options, request->output, &instructions, error);
}

static ff_status check_cut(const struct view *view, const char *output, ff_error *error)
{
    if (!view->summary->is_replay || ff_trace_fallback(view->trace, 0))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "only a run that is all at level replay can be cut; without -o, give --from "
                    "and --count to commands on %s itself",
                    view->path);
    return cli_check_output(view, output, error);
}

static ff_status show_regions(const char *path, const struct request *request, ff_error *error)
{
    g_autoptr(view_t) view = NULL;
    g_autoptr(regions_t) regions = NULL;
    struct writer *out = NULL;
    bool cuts = request->output;
    ff_status status = cli_open_view(path, NULL, NEED_FLOW_ONCE, &view, error);
    if (status == FF_OK && cuts)
        status = check_cut(view, request->output, error);
    if (status == FF_OK)
        status = regions_choose(view, &request->options, &regions, error);
    if (status == FF_OK && cuts)
        status = cut(view, regions, request, error);
    if (status == FF_OK)
        status = cli_open_output(view, NULL, &out, error);
    if (status == FF_OK && request->json)
        json_write(out, regions_json(regions, cuts));
    else if (status == FF_OK)
        regions_print(out, regions, cuts);
    return writer_finish(out, status, error);
}

static int run(int argc, char **argv)
{
    struct request request = {.options.warmup = REGIONS_USUAL_WARMUP, .level = FF_LEVEL_MEMORY};
    uint64_t seed = 0;
    const struct cli_option rows[] = {
        {"interval", 0, OPTION_COUNT, &request.options.interval, "N",
         "Instructions in a region (about a thousandth of the run)"},
        {"warmup", 0, OPTION_NUMBER, &request.options.warmup, "N",
         "Instructions to keep before each (one interval)"},
        {"limit", 0, OPTION_COUNT, &request.options.most, "N",
         "The most regions (50, or as many as fit in a tenth of the run)"},
        {"seed", 0, OPTION_NUMBER, &seed, "N", "For another choice of regions (0)"},
        {"output", 'o', OPTION_TEXT, &request.output, "FILE",
         "Cut the regions and their warm-ups from a recording, into this trace"},
        {"level", 0, OPTION_CHOICE, &request.level, "flow|memory|full", "Of that trace (memory)"},
        OPTION_JSON(&request.json),
        {0},
    };
    const struct cli_syntax syntax = {&regions_command, rows, NULL, 1, 1, false, NULL};
    const char *path = cli_parse(&syntax, argc, argv)[0];
    request.options.seed = (uint32_t)(seed ^ seed >> 32);
    ff_error error;
    return cli_exit_status(show_regions(path, &request, &error), &error);
}

const struct command regions_command = {
    .name = "regions",
    .arguments = "FILE [OPTION...]",
    .summary = "Choose weighted regions that stand for the whole run, as SimPoint does",
    .details = "Intervals that run the same code form a cluster, and one of each is chosen.",
    .example = "footfall regions run.trace\n"
               "footfall regions run.trace --interval 10M --warmup 50M -o cut.trace --json",
    .run = run,
};
