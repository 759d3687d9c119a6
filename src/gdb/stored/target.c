/* target.c: threads, registers and memory, from the state. */
#include "gdb/stored/target.h"

#include "abi/gdb_layout.h"
#include "gdb/stored/stored.h"

enum { MOST_TRAPS = 65536 };

static ff_state *state_of(const struct target *target)
{
    return ((const struct stored *)target)->state;
}

static void close_target(struct target *target)
{
    ff_state_close(state_of(target));
    g_free(target);
}

static ff_status first_failure(const struct target *target, ff_error *error)
{
    return history_status(state_of(target)->history, error);
}

static bool has_thread(const struct target *target, const ff_thread *thread)
{
    return thread == target->stop.thread || state_thread_exists(state_of(target), thread);
}

static bool read_register(struct target *target, const ff_thread *thread, const char *name,
                          uint8_t value[FF_MAX_REGISTER_SIZE])
{
    const struct wait *wait = lives_wait(target->lives, thread, target->stop.when);
    size_t size;
    if (wait && strcmp(name, "orig_rax") == 0) {
        memcpy(value, &wait->number, sizeof wait->number);
        return true;
    }
    state_move(state_of(target), thread, target->stop.when);
    return ff_state_register(state_of(target), name, value, &size, NULL) == FF_OK;
}

static bool has_returned(struct target *target, const ff_thread *thread)
{
    struct executed last;
    return history_instruction(state_of(target)->history, NULL, thread,
                               moment_position(target->stop.when), true, &last) &&
           last.kind == FF_INSTRUCTION_RETURN;
}

/* Of a module whose file has changed, the trace still has the code that ran. */
static size_t read_blocks(ff_trace *trace, const struct loaded_module *loaded, uint64_t address,
                          uint8_t *bytes, size_t size)
{
    const ff_block *block;
    for (uint32_t id = 0; id < ff_trace_block_count(trace); id++) {
        if (ff_trace_block(trace, id, &block, NULL) != FF_OK || !block->mapping ||
            block->mapping->module != loaded->module)
            continue;
        for (unsigned i = 0; i < block->count; i++) {
            const ff_instruction *instruction = &block->instructions[i];
            uint64_t into = address - loaded->bias + block->mapping->bias - instruction->address;
            if (into >= instruction->length)
                continue;
            size = MIN(size, instruction->length - into);
            memcpy(bytes, instruction->bytes + into, size);
            return size;
        }
    }
    return 0;
}

static size_t read_recorded_code(const struct target *target, uint64_t address, uint8_t *bytes,
                                 size_t size)
{
    const struct spaces *spaces = target->spaces;
    const struct loaded_module *loaded = target_module_at(target, address);
    struct spot spot = target_spot(target, span_at(address, size));
    if (!loaded || loaded->segments)
        return 0;
    struct origin origin = spot_origin(spaces, &spot);
    if (origin_is_mapped(origin) && (origin.change->at.when != loaded->loaded ||
                                     spot_may_be_patched(spaces, spot, loaded->loaded)))
        return 0;
    return read_blocks(spaces->view->trace, loaded, address, bytes, span_size(spot.span));
}

static size_t read_memory(struct target *target, uint64_t address, uint8_t *bytes, size_t size)
{
    g_autofree bool *flags = g_new(bool, size);
    ff_state_read(state_of(target), address, size, bytes, flags, NULL);
    size_t known = 0;
    while (known < size && flags[known])
        known++;
    return known ? known : read_recorded_code(target, address, bytes, size);
}

static bool read_siginfo(struct target *target, const struct signal_mark *signal,
                         uint8_t info[TARGET_SIGINFO_SIZE])
{
    struct spot frame = {image_space(target->image), moment_before(moment_position(signal->when)),
                         span_at(signal->frame + SIGINFO_IN_FRAME, TARGET_SIGINFO_SIZE)};
    return state_read_at(state_of(target), frame, info, NULL) == TARGET_SIGINFO_SIZE;
}

static bool find_thread_local(struct target *target, const ff_thread *thread,
                              const struct loaded_module *loaded, uint64_t offset,
                              uint64_t *address)
{
    state_move(state_of(target), thread, target->stop.when);
    return state_thread_local(state_of(target), loaded, offset, address);
}

static const struct target_kind kind = {
    .most_traps = MOST_TRAPS,
    .most_trapped_bytes = UINT64_MAX,
    .close = close_target,
    .status = first_failure,
    .resume = stored_resume,
    .jump = stored_jump,
    .has_thread = has_thread,
    .read_register = read_register,
    .read = read_memory,
    .read_siginfo = read_siginfo,
    .find_thread_local = find_thread_local,
    .has_returned = has_returned,
    .make_stand_in = make_stand_in,
};

ff_status stored_target_open(const struct view *view, const ff_image *image, struct target **target,
                             ff_error *error)
{
    const ff_thread *first = image_first_thread(view, image);
    ff_state *state;
    ff_status status = state_open(view, &state, error);
    if (status != FF_OK)
        return status;
    state_move(state, first, 0);
    struct history *history = state->history;
    struct stored *opened = g_new(struct stored, 1);
    *opened = (struct stored){{&kind,
                               view,
                               image,
                               history->spaces,
                               &history->lives,
                               state->modules,
                               {.thread = first},
                               GDB_ANY_REGISTERS},
                              state,
                              history};
    *target = &opened->base;
    return FF_OK;
}
