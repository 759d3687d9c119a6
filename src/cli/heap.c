/* heap.c: the `heap` command: what a process has allocated, or the blocks that held an address. */
#include "print/heap.h"
#include "cli/cli.h"
#include "model/heap/heap.h"
#include "model/image.h"

enum { USUAL_COUNT = 10 };

struct request {
    struct selection selection;
    ff_heap_options options;
    const char *program;
    uint64_t count;
    int order;
    bool all, blocks, json;
};

static ff_status print(const struct request *request, const struct view *view, ff_heap *heap,
                       ff_error *error)
{
    uint64_t usual = request->all || request->json ? UINT64_MAX : USUAL_COUNT;
    const struct heap_answer answer = {view, heap, request->options.address,
                                       request->blocks || request->options.address,
                                       request->count ? request->count : usual};
    if (view->summary->region[0])
        cli_message("warning: only the allocator's calls in the region are counted: %s",
                    view->summary->region);
    struct writer *out;
    ff_status status = cli_open_output(view, NULL, &out, error);
    if (status == FF_OK)
        (request->json ? heap_print_json : heap_print_text)(out, &answer);
    return writer_finish(out, status, error);
}

static int run(int argc, char **argv)
{
    struct request request = {0};
    ff_heap_options *wanted = &request.options;
    const struct cli_option options[] = {
        {"before", 0, OPTION_COUNT, &wanted->before, "POSITION", "Look at this point, not the end"},
        {"blocks", 0, OPTION_FLAG, &request.blocks, NULL, "List the live blocks, not the stacks"},
        {"sort", 0, OPTION_CHOICE, &request.order, "total|peak|live|count",
         "Order the stacks by their bytes in all, at the peak or live, or by their blocks"},
        {"count", 'n', OPTION_COUNT, &request.count, "N", "Show N, not 10"},
        {"all", 0, OPTION_FLAG, &request.all, NULL, "Show all of them, as --json does"},
        {"pid", 0, OPTION_ID, &request.selection.pid, "PID", "Look at this process"},
        {"program", 0, OPTION_TEXT, &request.program, "NAME", "Or at the first that ran NAME"},
        {"allocator", 0, OPTION_TEXTS, &wanted->allocators, "FUNCTION=LIKE", HEAP_ALLOCATOR_HELP},
        OPTION_JSON(&request.json),
        {0},
    };
    const struct cli_syntax syntax = {&heap_command, options, NULL, 1, 2, false, NULL};
    char **operands = cli_parse(&syntax, argc, argv);
    wanted->order = (ff_heap_order)request.order;
    if (operands[1] && (!text_to_number(operands[1], &wanted->address) || !wanted->address))
        return cli_fail("'%s' is not an address, such as 0x5555555592a0", operands[1]);

    g_autoptr(view_t) view = NULL;
    g_autoptr(ff_heap) heap = NULL;
    ff_error error;
    ff_status status = cli_open_view(operands[0], &request.selection, NEED_STATE, &view, &error);
    if (status == FF_OK)
        status = image_choose(view, request.program, &wanted->image, &error);
    if (status == FF_OK)
        status = census_take(view, wanted, &heap, &error);
    if (status == FF_OK)
        status = print(&request, view, heap, &error);
    if (status != FF_OK || !wanted->address || ff_heap_block_at(heap, 0))
        return cli_exit_status(status, &error);
    cli_message("no block of process %d has held %s", wanted->image->pid, operands[1]);
    return EXIT_NEGATIVE;
}

const struct command heap_command = {
    .name = "heap",
    .arguments = "FILE [ADDRESS] [OPTION...]",
    .summary = "Show what was allocated and where, or the blocks that held an address",
    .details = "It needs level replay or full. Exits with 1 if no block has held the address.",
    .example = "footfall heap app.trace --sort peak\n"
               "footfall heap app.trace --before 1.5M --blocks\n"
               "footfall heap app.trace 0x5555555592b0",
    .run = run,
};
