/* frames.c: tell a variable on the stack from what earlier calls left in its place. */
#include "analysis/origin/trail.h"

#include "model/state/unwinder.h"

#include <sys/syscall.h>

enum { LONGEST_PROLOGUE = 32, PUSH_RAX = 0x50 };

static uint64_t stack_pointer(const struct window *window, const ff_thread *thread, moment when)
{
    struct datum datum = datum_in_general(thread, when, GENERAL_RSP);
    uint64_t pointer;
    return window_read(window, &datum, &pointer) ? pointer : 0;
}

bool may_be_in_frame(const struct window *window, const struct datum *datum,
                     const ff_thread *thread)
{
    const struct spaces *spaces = window->state->history->spaces;
    uint64_t pointer = stack_pointer(window, thread, datum->when);
    if (!pointer || datum->span.start + RED_ZONE < pointer)
        return false;
    struct spot spot = datum_spot(datum), top = {spot.space, spot.when, span_at(pointer, 1)};
    const struct map_change *mapping = spot_origin(spaces, &spot).change;
    return mapping && mapping == spot_origin(spaces, &top).change && mapping->at.syscall != SYS_brk;
}

struct owner {
    const ff_function *function;
    uint64_t slot; /* of its return address */
};

/* The frame that holds an address. Its slot is 0 if none does, or if that cannot be told. */
static struct owner find_owner(ff_state *state, const ff_thread *thread, moment when,
                               uint64_t address)
{
    state_move(state, thread, when);
    for (struct unwinder at = {.state = state}; unwinder_next(&at);) {
        if (!(at.frame.known >> UNWIND_FRAME_ADDRESS & 1) || at.is_outermost)
            break;
        uint64_t end = at.frame.values[UNWIND_FRAME_ADDRESS];
        if (address >= end)
            continue;
        if (at.is_signal_frame || address >= end - 8)
            break;
        return (struct owner){ff_function_at(state->history->view->symbols, at.mapping, at.address),
                              end - 8};
    }
    return (struct owner){0};
}

static bool was_called_since(struct trail *trail, const ff_thread *thread, moment when,
                             uint64_t slot, uint64_t position)
{
    g_autoptr(ff_writes) writes = NULL;
    const ff_write *write =
        far_write(trail, &(struct datum){thread, when, span_at(slot, 8), .in_memory = true},
                  position + 1, &writes);
    const struct instance *call = write && write->kind == FF_WRITE_STORE
                                      ? window_visit(trail->window, write->thread, write->position)
                                      : NULL;
    return call && instance_return_slot(call) == slot;
}

static bool is_older_than_frame(struct trail *trail, const struct datum *datum, struct mark writer,
                                const ff_thread *thread, struct owner owner)
{
    if (!writer.thread)
        return true;
    uint64_t address = datum->span.start;
    struct owner then = {0};
    if (writer.thread == thread)
        then = find_owner(trail->state, thread, moment_before(writer.position), address);
    /* Below the stack pointer, it may be a variable of a function that has returned. */
    if (then.slot && then.slot != owner.slot &&
        address >= stack_pointer(trail->window, thread, datum->when))
        return true;
    /* main is called once, which saves a search. */
    if (then.slot == owner.slot && then.function == owner.function &&
        strcmp(owner.function->name, "main") == 0)
        return false;
    return was_called_since(trail, thread, datum->when, owner.slot, writer.position);
}

bool trail_end_in_frame(struct trail *trail, struct mark inside, const ff_function *owner)
{
    trail_end(trail, FF_SOURCE_UNINITIALIZED, inside,
              "uninitialized: a part of the frame of %s that was not written since the call",
              owner->name);
    trail->ending.owner = owner;
    return false;
}

enum frame_verdict judge_frame(struct trail *trail, const struct datum *datum, struct mark writer)
{
    const ff_thread *thread = datum->thread;
    if (!may_be_in_frame(trail->window, datum, thread)) {
        thread = writer.thread;
        if (!thread || thread == datum->thread || thread->image != datum->thread->image ||
            !may_be_in_frame(trail->window, datum, thread))
            return IN_NO_FRAME;
    }
    struct owner owner = find_owner(trail->state, thread, datum->when, datum->span.start);
    if (!owner.slot || !is_older_than_frame(trail, datum, writer, thread, owner))
        return WRITTEN_IN_FRAME;
    uint64_t last = trail->history->view->summary->instructions - 1;
    trail_end_in_frame(trail, (struct mark){thread, MIN(moment_position(datum->when), last)},
                       owner.function);
    return OLDER_THAN_FRAME;
}

bool only_makes_room(const struct window *window, const struct instance *instance)
{
    if (instance->code->bytes[0] != PUSH_RAX)
        return false;
    struct datum rax = datum_in_general(window->thread, 0, GENERAL_RAX);
    for (unsigned i = 0; i < LONGEST_PROLOGUE && (instance = window_previous(window, instance));
         i++) {
        if (instance_return_slot(instance))
            return true;
        if (instance_is(instance, FF_INSTRUCTION_RETURN) || code_may_write(instance->code, &rax))
            break;
    }
    return false;
}
