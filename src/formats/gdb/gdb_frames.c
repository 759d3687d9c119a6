/* gdb_frames.c: collect the registers, stack and variables of each frame. Bytes that are not known
 * are left out, so that GDB shows them as unavailable. */
#include "formats/gdb/gdb_frames.h"

#include "abi/general.h"
#include "model/values/values.h"

enum {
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

static ff_status parse_variables(const struct export_job *job, struct gdb_frames *frames,
                                 ff_error *error)
{
    const char *const *uses = export_arguments(job, "collect");
    g_autofree char *joined = uses ? g_strjoinv(",", (char **)uses) : g_strdup("");
    frames->variables = g_strsplit(joined, ",", -1);
    const struct variable *variable;
    ff_status status = FF_OK;
    for (char **name = frames->variables; status == FF_OK && *name; name++)
        if (!place_symbol_of(frames->state, *name))
            status = state_parse_variable(frames->state, *name, &variable, error);
    return status;
}

ff_status gdb_frames_open(const struct export_job *job, struct gdb_frames *frames, ff_error *error)
{
    *frames = (struct gdb_frames){
        .choices = g_array_new(FALSE, FALSE, sizeof(struct frame_choice)),
        .tracepoints = g_array_new(FALSE, FALSE, sizeof(struct tracepoint)),
        .block = g_array_new(FALSE, FALSE, sizeof(struct gdb_described)),
        .frame = {.blocks = g_array_new(FALSE, FALSE, sizeof(struct memory_block)),
                  .bytes = g_byte_array_new()},
        .stack_size = USUAL_STACK_SIZE,
    };
    ff_status status = export_number(job, "stack", &frames->stack_size, error);
    if (status == FF_OK && frames->stack_size > MOST_COLLECTED)
        return FAIL(error, FF_ERR_LIMIT, "--stack takes at most %s",
                    text_size(MOST_COLLECTED).text);
    if (status == FF_OK)
        status = state_open(job->view, &frames->state, error);
    if (status == FF_OK)
        status = parse_variables(job, frames, error);
    if (status == FF_OK)
        status = gdb_choose_frames(job, frames->choices, frames->tracepoints, error);
    if (status != FF_OK)
        return status;
    frames->held = state_register_set(frames->state);
    const struct frame_choice *first = &g_array_index(frames->choices, struct frame_choice, 0);
    status = ff_state_seek(frames->state, first->thread, first->position, error);
    if (status == FF_OK)
        modules_note_changes(frames->state->modules, job->note);
    return status;
}

void gdb_frames_close(struct gdb_frames *frames)
{
    ff_state_close(frames->state);
    g_array_unref(frames->choices);
    g_array_unref(frames->block);
    g_array_unref(frames->tracepoints);
    g_array_unref(frames->frame.blocks);
    g_byte_array_unref(frames->frame.bytes);
    g_strfreev(frames->variables);
}

static void collect(struct gdb_frames *frames, struct span span)
{
    struct gdb_frame *frame = &frames->frame;
    size_t size = span.end - span.start, offset = frame->bytes->len;
    g_autofree bool *known = g_new(bool, size);
    g_byte_array_set_size(frame->bytes, offset + size);
    ff_state_read(frames->state, span.start, size, frame->bytes->data + offset, known, NULL);
    for (size_t start = 0, end; start < size; start = MAX(end, start + 1)) {
        for (end = start; end < size && known[end] && end - start < MOST_IN_BLOCK;)
            end++;
        struct memory_block block = {span.start + start, (uint16_t)(end - start), offset + start};
        if (block.size)
            g_array_append_val(frame->blocks, block);
    }
}

/* One that does not exist at this frame is left out of it. */
static ff_status collect_variable(struct gdb_frames *frames, const char *name, ff_error *error)
{
    ff_range range;
    ff_status status = ff_state_variable(frames->state, name, &range, error);
    if (status == FF_OK && range.size > MOST_COLLECTED)
        return FAIL(error, FF_ERR_LIMIT, "'%s' is larger than %s; collect a part, as in NAME:SIZE",
                    name, text_size(MOST_COLLECTED).text);
    if (status == FF_OK)
        collect(frames, span_at(range.address, range.size));
    return status == FF_ERR_UNAVAILABLE ? FF_OK : status;
}

ff_status gdb_frames_next(struct gdb_frames *frames, ff_error *error)
{
    if (frames->next == frames->choices->len)
        return FF_END;
    struct gdb_frame *frame = &frames->frame;
    frame->choice = g_array_index(frames->choices, struct frame_choice, frames->next++);
    g_array_set_size(frame->blocks, 0);
    g_byte_array_set_size(frame->bytes, 0);
    ff_status status =
        ff_state_seek(frames->state, frame->choice.thread, frame->choice.position, error);
    if (status == FF_OK)
        status = state_all_registers(frames->state, &frame->registers, error);
    if (status == FF_OK)
        collect(frames, span_at(frame->registers.general[GENERAL_RSP] - RED_ZONE,
                                RED_ZONE + frames->stack_size));
    for (char **name = frames->variables; status == FF_OK && *name; name++)
        status = collect_variable(frames, *name, error);
    return status == FF_OK ? history_status(frames->state->history, error) : status;
}

size_t gdb_block_size(const struct gdb_frames *frames)
{
    size_t size = 0;
    for (guint i = 0; i < frames->block->len; i++)
        size += g_array_index(frames->block, struct gdb_described, i).size;
    return size;
}

char *gdb_put_block(char *out, const struct gdb_frames *frames)
{
    for (guint i = 0; i < frames->block->len; i++) {
        const struct gdb_described *next = &g_array_index(frames->block, struct gdb_described, i);
        uint8_t value[FF_MAX_REGISTER_SIZE];
        enum register_set needed;
        registers_get(&frames->frame.registers, next->name, value, &needed);
        if (needed > frames->held)
            memset(value, 0xff, sizeof value);
        out = put_bytes(out, value, next->size);
    }
    return out;
}

char *gdb_frames_description(const struct gdb_frames *frames, bool has_blanks)
{
    return gdb_target_description(frames->held == REGISTERS_STORED ? GDB_ANY_REGISTERS
                                                                   : frames->held,
                                  frames->held, has_blanks);
}
