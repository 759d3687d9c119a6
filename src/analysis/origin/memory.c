/* memory.c: find what last wrote some memory, or say what it began with. */
#include "analysis/origin/trail.h"

#include <elf.h>

const struct instance *near_memory_writer(const struct window *window, const struct datum *datum,
                                          uint64_t floor)
{
    uint64_t until = moment_position(datum->when);
    const struct instance *instance = window_before(window, until);
    if (!instance || instance->position + 1 != until)
        return NULL;
    for (; instance && instance->position >= floor && !instance->precedes_other;
         instance = window_previous(window, instance))
        if (spans_overlap(instance->stored, datum->span))
            return instance->has_holes ? NULL : instance;
    return NULL;
}

const ff_write *far_write(struct trail *trail, const struct datum *datum, uint64_t floor,
                          ff_writes **writes)
{
    ff_range range = {datum->span.start, span_size(datum->span), floor, FF_POSITION_END};
    ff_error error;
    trail->searches++;
    state_move(trail->state, datum->thread, datum->when);
    ff_status status = ff_state_writes(trail->state, &range, 0, 1, writes, &error);
    return history_check(trail->history, status, &error) ? ff_writes_at(*writes, 0) : NULL;
}

/* Whether only the process's own instructions and system calls can change it. */
static bool is_private(const struct spaces *spaces, const struct datum *datum, uint64_t since)
{
    struct spot spot = datum_spot(datum);
    return !spaces_are_partial(spaces) && !spot_transfer(spaces, &spot, false) &&
           !spot_last_doubt(spaces, &spot, moment_after(since), false) &&
           !origin_has_aliases(spaces, spot_origin(spaces, &spot));
}

/* ---- Bytes that no instruction of the program wrote ---- */

static bool end_in_module(struct trail *trail, const struct datum *datum, const char *what)
{
    g_autofree char *name = datum_label(trail->state, datum);
    return trail_end(trail, FF_SOURCE_CONSTANT, trail->reader, "%s %s, in %s", what, name,
                     module_name(datum_module(trail->state, datum)->module));
}

static struct mark call_of_change(const struct trail *trail, const struct map_change *change)
{
    const struct wait *wait =
        lives_wait(&trail->history->lives, change->at.thread, change->at.when);
    return wait ? (struct mark){change->at.thread, moment_position(wait->when) - 1}
                : (struct mark){0};
}

static bool end_unwritten(struct trail *trail, const struct datum *datum)
{
    const struct spaces *spaces = trail->history->spaces;
    struct spot spot = datum_spot(datum);
    struct origin origin = spot_origin(spaces, &spot);
    uint64_t top = space_of(spaces, image_executed(datum->thread->image))->first_stack_pointer;
    if (datum_module(trail->state, datum))
        return end_in_module(trail, datum, "the initial value of");
    if (!origin_is_mapped(origin))
        return trail_end(trail, FF_SOURCE_UNKNOWN, trail->reader,
                         "unknown: the trace shows nothing mapped there");
    struct mark call = call_of_change(trail, origin.change);
    if (!call.thread && datum->span.start >= top)
        return trail_end(trail, FF_SOURCE_STARTUP, trail->reader,
                         "a part of the program's arguments or environment");
    if (!call.thread)
        return trail_end(trail, FF_SOURCE_UNINITIALIZED, trail->reader,
                         "memory that has not been written since the program started");
    bool is_file = origin.change->path[0];
    trail_end_in_call(trail, call, is_file ? "a file that was mapped by" : "zeros, mapped by");
    trail->ending.file = is_file ? origin.change->path : NULL;
    trail->ending.offset = is_file ? origin.offset : FF_UNKNOWN_OFFSET;
    return false;
}

/* An address in a variable's initial value is filled in as its module is loaded. */
static bool is_relocation(struct trail *trail, const struct datum *datum, const ff_mapping *writer)
{
    const struct loaded_module *loaded = datum_module(trail->state, datum);
    return loaded && writer && writer->module != loaded->module &&
           mapping_base(writer) == image_auxv(datum->thread->image, AT_BASE);
}

/* ---- Bytes that were written before their frame or block began ---- */

/* A frame begins with a call and a block with a return, so most writes need no closer look. Gives
 * the highest return slot of the calls since the writer, 1 if there were only returns, or 0. */
static uint64_t highest_call_since(const struct window *window, const struct instance *writer,
                                   const struct datum *datum)
{
    uint64_t highest = 0;
    for (const struct instance *instance = window_before(window, moment_position(datum->when));
         instance > writer; instance--)
        highest =
            MAX(highest,
                instance_is(instance, FF_INSTRUCTION_RETURN) ? 1 : instance_return_slot(instance));
    return highest;
}

/* Returns false after ending the trail. Blocks are judged later, all in one pass. */
static bool is_still_owned(struct trail *trail, const struct datum *datum, struct mark writer,
                           const struct instance *near)
{
    uint64_t call = near ? highest_call_since(trail->window, near, datum) : UINT64_MAX;
    if (!call || datum_module(trail->state, datum) ||
        (call < datum->span.start && may_be_in_frame(trail->window, datum, datum->thread)))
        return true;
    enum frame_verdict verdict = judge_frame(trail, datum, writer);
    if (verdict == IN_NO_FRAME)
        g_array_append_vals(trail->heap_reads,
                            &(struct heap_read){*datum, writer, trail->order->len}, 1);
    return verdict != OLDER_THAN_FRAME;
}

/* ---- Writers ---- */

static bool pass_move(struct trail *trail, struct datum *datum, struct mark call)
{
    const struct space *space = space_of(trail->history->spaces, call.thread->image);
    const struct wait *wait =
        lives_wait(&trail->history->lives, call.thread, moment_after(call.position));
    const struct map_change *change =
        wait ? incident_covering(space->changes, wait->end, &datum->span) : NULL;
    if (!change || change->kind != CHANGE_MOVED)
        return trail_end(trail, FF_SOURCE_UNKNOWN, call,
                         "unknown: only a part of it was moved here");
    datum->thread = call.thread;
    datum->when = change->at.when;
    trail_add_call(trail, call, datum);
    datum->span = span_shifted(datum->span, change->offset - change->at.span.start);
    datum->when = moment_before(call.position);
    return trail_may_go_on(trail);
}

static bool pass_far_write(struct trail *trail, struct datum *datum, const ff_write *write)
{
    struct mark writer = {write->thread, write->position};
    if (!span_covers(datum->span, span_at(write->address, write->size)))
        datum->span = span_at(write->address, write->size);
    switch (write->kind) {
    case FF_WRITE_STORE:
        return !is_relocation(trail, datum, write->mapping) ||
               end_in_module(trail, datum, "the initial value of");
    case FF_WRITE_SYSCALL:
        return trail_end_in_call(trail, writer, "written by");
    case FF_WRITE_SIGNAL_FRAME:
        return trail_end(trail, FF_SOURCE_SIGNAL, writer, "a part of a signal's frame");
    case FF_WRITE_THREAD_EXIT:
        return trail_end(trail, FF_SOURCE_SYSCALL, writer,
                         "written by the kernel as a thread ended");
    default:
        return trail_end(trail, FF_SOURCE_UNKNOWN, writer.thread ? writer : trail->reader,
                         "unknown: %s", write->reason);
    }
}

static bool find_far_writer(struct trail *trail, struct datum *datum, struct mark *writer)
{
    g_autoptr(ff_writes) writes = NULL;
    const ff_write *write = far_write(trail, datum, 0, &writes);
    if (!history_is_sound(trail->history))
        return trail_may_go_on(trail);
    bool is_unwritten = !write || (write->kind >= FF_WRITE_MAP && write->kind != FF_WRITE_MOVE);
    *writer = is_unwritten ? (struct mark){0} : (struct mark){write->thread, write->position};
    if ((is_unwritten || !write->doubt) && !is_still_owned(trail, datum, *writer, NULL))
        return false;
    if (is_unwritten)
        return end_unwritten(trail, datum);
    if (write->kind != FF_WRITE_MOVE)
        return pass_far_write(trail, datum, write);
    return pass_move(trail, datum, *writer) && find_far_writer(trail, datum, writer);
}

bool find_memory_writer(struct trail *trail, struct datum *datum, struct mark *writer)
{
    if (datum_is_read_only(trail->state, datum))
        return end_in_module(trail, datum, "the read-only data at");
    window_reach(trail->window, datum->thread, moment_position(datum->when));
    const struct instance *near = near_memory_writer(trail->window, datum, 0);
    if (!near || !is_private(trail->history->spaces, datum, near->position))
        return find_far_writer(trail, datum, writer);
    *writer = (struct mark){datum->thread, near->position};
    return is_still_owned(trail, datum, *writer, near);
}
