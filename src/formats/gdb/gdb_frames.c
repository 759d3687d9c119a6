/* gdb_frames.c: collect the registers, stack and variables of each frame. Bytes that are not known
 * are left out, so that GDB shows them as unavailable. */
#include "formats/gdb/gdb_frames.h"

#include "model/state/variable.h"

enum {
    RSP = 4,
    RED_ZONE = 128,
    USUAL_STACK_SIZE = 8192,
    MOST_COLLECTED = 16 << 20, /* bytes of the stack, or of one variable */
    MOST_IN_BLOCK = 32768,
};

const struct export_option gdb_frame_options[] = {
    {"at", "PLACE", "A frame at each hit of FUNCTION, FILE:LINE or ADDRESS, not every instruction"},
    {"collect", "VARIABLE", "Put SYMBOL or ADDRESS:SIZE in every frame; takes a list with commas"},
    {"stack", "BYTES", "How much of the stack each frame holds; 8192 if not given"},
    {0},
};

static void clear_variable(void *variable)
{
    variable_clear(variable);
}

static ff_status parse_variables(const struct export_job *job, GArray *variables, ff_error *error)
{
    const char *const *uses = export_arguments(job, "collect");
    g_autofree char *joined = uses ? g_strjoinv(",", (char **)uses) : g_strdup("");
    g_auto(GStrv) names = g_strsplit(joined, ",", -1);
    ff_status status = FF_OK;
    for (char **name = names; status == FF_OK && *name; name++) {
        struct variable variable;
        status = variable_parse(job->view, *name, &variable, error);
        g_array_append_val(variables, variable);
    }
    return status;
}

ff_status gdb_frames_open(const struct export_job *job, struct gdb_frames *frames, ff_error *error)
{
    *frames = (struct gdb_frames){
        .choices = g_array_new(FALSE, FALSE, sizeof(struct frame_choice)),
        .tracepoints = g_array_new(FALSE, FALSE, sizeof(struct tracepoint)),
        .frame = {.blocks = g_array_new(FALSE, FALSE, sizeof(struct memory_block)),
                  .bytes = g_byte_array_new()},
        .variables = g_array_new(FALSE, FALSE, sizeof(struct variable)),
        .stack_size = USUAL_STACK_SIZE,
    };
    g_array_set_clear_func(frames->variables, clear_variable);
    ff_status status = export_number(job, "stack", &frames->stack_size, error);
    if (status == FF_OK && frames->stack_size > MOST_COLLECTED)
        return FAIL(error, FF_ERR_LIMIT, "--stack takes at most %s",
                    text_size(MOST_COLLECTED).text);
    if (status == FF_OK)
        status = parse_variables(job, frames->variables, error);
    if (status == FF_OK)
        status = gdb_choose_frames(job, frames->choices, frames->tracepoints, error);
    if (status != FF_OK)
        return status;
    const ff_thread *first = g_array_index(frames->choices, struct frame_choice, 0).thread;
    status = state_open(job->view, first->image, &frames->state, error);
    if (status == FF_OK)
        program_note_changes(frames->state->program, job->note);
    return status;
}

void gdb_frames_close(struct gdb_frames *frames)
{
    state_close(frames->state);
    g_array_unref(frames->choices);
    g_array_unref(frames->tracepoints);
    g_array_unref(frames->frame.blocks);
    g_byte_array_unref(frames->frame.bytes);
    g_array_unref(frames->variables);
}

static void collect(struct gdb_frames *frames, struct span span)
{
    struct gdb_frame *frame = &frames->frame;
    size_t size = span.end - span.start, offset = frame->bytes->len;
    g_autofree bool *known = g_new(bool, size);
    g_byte_array_set_size(frame->bytes, offset + size);
    state_read(frames->state, span.start, size, frame->bytes->data + offset, known);
    for (size_t start = 0, end; start < size; start = MAX(end, start + 1)) {
        for (end = start; end < size && known[end] && end - start < MOST_IN_BLOCK;)
            end++;
        struct memory_block block = {span.start + start, (uint16_t)(end - start), offset + start};
        if (block.size)
            g_array_append_val(frame->blocks, block);
    }
}

static ff_status collect_variable(struct gdb_frames *frames, const struct variable *variable,
                                  ff_error *error)
{
    struct span span;
    ff_status status =
        variable_locate(frames->state, variable, frames->frame.choice.thread, &span, error);
    if (status == FF_OK && span.end - span.start > MOST_COLLECTED)
        return FAIL(error, FF_ERR_LIMIT, "'%s' is larger than %s; collect a part, as in NAME:SIZE",
                    variable->name, text_size(MOST_COLLECTED).text);
    if (status == FF_OK)
        collect(frames, span);
    return status;
}

ff_status gdb_frames_next(struct gdb_frames *frames, ff_error *error)
{
    if (frames->next == frames->choices->len)
        return FF_END;
    struct gdb_frame *frame = &frames->frame;
    frame->choice = g_array_index(frames->choices, struct frame_choice, frames->next++);
    g_array_set_size(frame->blocks, 0);
    g_byte_array_set_size(frame->bytes, 0);
    state_move(frames->state, moment_before(frame->choice.position));
    if (state_registers_at(frames->state, frame->choice.position, &frame->registers)) {
        uint64_t top = frame->registers.general[RSP];
        collect(frames, (struct span){top - RED_ZONE, top + frames->stack_size});
    }
    ff_status status = history_status(frames->state->history, error);
    for (guint i = 0; status == FF_OK && i < frames->variables->len; i++)
        status =
            collect_variable(frames, &g_array_index(frames->variables, struct variable, i), error);
    return status == FF_OK ? history_status(frames->state->history, error) : status;
}
