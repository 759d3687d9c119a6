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

struct choice {
    const struct request *request;
    const struct view *view;
    struct regions **regions;
};

/* A warm-up may reach back into the region before it, which is then stored only once. */
static struct region_part *parts_of(const struct regions *regions)
{
    struct region_part *parts = g_new(struct region_part, regions->chosen->len);
    uint64_t end = 0;
    for (guint i = 0; i < regions->chosen->len; i++) {
        const struct weighted_region *region =
            &g_array_index(regions->chosen, struct weighted_region, i);
        uint64_t start = MAX(region->from - region->warmup, end);
        parts[i].skip = start - end;
        end = region->from + regions->interval;
        parts[i].length = end - start;
    }
    return parts;
}

/* The output is opened first, so that a bad name costs no replay. */
static ff_status choose_and_cut(void *context, int output, ff_error *error)
{
    const struct choice *choice = context;
    const struct view *view = choice->view;
    ff_status status = regions_choose(view, &choice->request->options, choice->regions, error);
    if (status != FF_OK)
        return status;
    g_autofree struct region_part *parts = parts_of(*choice->regions);
    const struct expand_options options = {.level = choice->request->level,
                                           .output = output,
                                           .parts = parts,
                                           .part_count = (*choice->regions)->chosen->len,
                                           .progress = cli_progress,
                                           .warn = cli_note};
    return expand_recording(view->trace, view->path, &options, &(uint64_t){0}, error);
}

static ff_status choose(struct choice *choice, ff_error *error)
{
    const struct view *view = choice->view;
    const char *output = choice->request->output;
    if (!output)
        return regions_choose(view, &choice->request->options, choice->regions, error);
    if (!view->summary->is_replay || ff_trace_fallback(view->trace, 0))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "only a run that is all at level replay can be cut; without -o, give --from "
                    "and --count to commands on %s itself",
                    view->path);
    ff_status status = cli_check_output(view, output, error);
    return status == FF_OK ? cli_write_file(output, choose_and_cut, choice, error) : status;
}

static ff_status show_regions(const char *path, const struct request *request, ff_error *error)
{
    g_autoptr(view_t) view = NULL;
    g_autoptr(regions_t) regions = NULL;
    struct writer *out = NULL;
    ff_status status = cli_open_view(path, NULL, NEED_FLOW_ONCE, &view, error);
    if (status == FF_OK)
        status = choose(&(struct choice){request, view, &regions}, error);
    if (status == FF_OK)
        status = cli_open_output(view, NULL, &out, error);
    if (status == FF_OK && request->json)
        json_write(out, regions_json(regions, request->output));
    else if (status == FF_OK)
        regions_print(out, regions, request->output);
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
