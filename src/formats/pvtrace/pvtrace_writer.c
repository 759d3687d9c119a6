/* pvtrace_writer.c: trace.txt, the entries and exits that pvtrace's instrumentation writes.
 *
 * It holds one module's functions, by their link-time addresses. The format has no threads, so the
 * first thread is written as it goes and the others follow it, each in one piece. */
#include "formats/base/common.h"
#include "formats/base/timeline.h"

enum { PVTRACE_MOST_FUNCTIONS = 200, PVTRACE_MOST_DEPTH = 50 };

struct strand {
    GArray *held; /* of uint32_t: twice a function's id, plus one for an exit; NULL in the first */
    unsigned depth;
};

struct pvtrace {
    const struct export_job *job;
    const char *program; /* NULL if --module says which */
    GPtrArray *strands;
    GHashTable *functions; /* that were written */
    unsigned deepest;
};

static void strand_free(void *element)
{
    struct strand *strand = element;
    g_clear_pointer(&strand->held, g_array_unref);
    g_free(strand);
}

static void write_line(struct writer *out, const ff_function *function, bool is_exit)
{
    writer_char(out, is_exit ? 'X' : 'E');
    writer_address(out, function->address);
    writer_char(out, '\n');
}

static bool is_written(const struct pvtrace *pvtrace, const struct frame *frame)
{
    const ff_module *module = frame->function->module;
    if (!module || frame->kind == FRAME_PART)
        return false;
    return pvtrace->program ? strcmp(module->path, pvtrace->program) == 0
                            : view_selects_module(pvtrace->job->view, module);
}

static void add_line(const struct pvtrace *pvtrace, struct strand *strand,
                     const ff_function *function, bool is_exit)
{
    if (strand->held)
        g_array_append_vals(strand->held, &(uint32_t){2 * function->id + is_exit}, 1);
    else
        write_line(pvtrace->job->out, function, is_exit);
}

static void open_frame(void *state, struct track *track, const struct frame *frame)
{
    struct pvtrace *pvtrace = state;
    if (!is_written(pvtrace, frame))
        return;
    struct strand *strand = track->user;
    if (!strand) {
        strand = track->user = g_new0(struct strand, 1);
        if (pvtrace->strands->len > 0)
            strand->held = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_ptr_array_add(pvtrace->strands, strand);
    }
    strand->depth++;
    pvtrace->deepest = MAX(pvtrace->deepest, strand->depth);
    g_hash_table_add(pvtrace->functions, (void *)frame->function);
    add_line(pvtrace, strand, frame->function, false);
}

static void close_frame(void *state, struct track *track, const struct frame *frame)
{
    struct strand *strand = track->user;
    if (!is_written(state, frame))
        return;
    strand->depth--;
    add_line(state, strand, frame->function, true);
}

static void write_held(const struct pvtrace *pvtrace, const GArray *held)
{
    for (guint i = 0; i < held->len; i++) {
        uint32_t line = g_array_index(held, uint32_t, i);
        write_line(pvtrace->job->out, ff_function_by_id(pvtrace->job->view->symbols, line / 2),
                   line % 2);
    }
}

/* What the first selected process ran in the end, so that a wrapper script is passed over. */
static const char *main_program(const struct view *view)
{
    const ff_image *image = NULL;
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++)
        if (view_selects_thread(view, thread) && (!image || thread->image->pid == image->pid))
            image = thread->image;
    return image ? image->path : "";
}

static ff_status export_pvtrace(const struct export_job *job, ff_error *error)
{
    static const struct timeline_visitor visitor = {.open = open_frame, .close = close_frame};
    g_autoptr(GPtrArray) strands = g_ptr_array_new_with_free_func(strand_free);
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    const char *program = job->view->selection.module ? NULL : main_program(job->view);
    struct pvtrace pvtrace = {job, program, strands, functions, 0};
    ff_status status = timeline_walk(job, false, &visitor, &pvtrace, error);
    if (status != FF_OK)
        return status;
    for (guint i = 1; i < strands->len; i++)
        write_held(&pvtrace, ((struct strand *)strands->pdata[i])->held);
    guint count = g_hash_table_size(functions);
    if (count == 0 && program)
        export_note(job, "no function of %s ran; name another program with --module", program);
    if (count > PVTRACE_MOST_FUNCTIONS || pvtrace.deepest > PVTRACE_MOST_DEPTH)
        export_note(job,
                    "%u functions and a depth of %u are past the %d and %d that pvtrace takes; "
                    "'footfall calls' has no such limits",
                    count, pvtrace.deepest, PVTRACE_MOST_FUNCTIONS, PVTRACE_MOST_DEPTH);
    return FF_OK;
}

static uint64_t estimate(G_GNUC_UNUSED const struct export_job *job,
                         const struct selected_counts *counts)
{
    return counts->calls * strlen("E0x11060\nX0x11060\n");
}

const struct exporter pvtrace_exporter = {
    .name = "pvtrace",
    .summary = "The function entries and exits in pvtrace's trace.txt",
    .least_level = FF_LEVEL_FLOW,
    .need = EXPORT_FLOW,
    .estimate = estimate,
    .run = export_pvtrace,
};
