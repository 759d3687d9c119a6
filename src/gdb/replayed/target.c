/* target.c: threads, registers and memory, from a replayer. */
#include "gdb/replayed/target.h"

#include "gdb/replayed/replayed.h"
#include "model/space/thread_block.h"
#include "trace/recording/recording.h"

enum { SYSCALL_INSTRUCTION_SIZE = 2 };

static void close_target(struct target *base)
{
    struct replayed *target = (struct replayed *)base;
    explorer_close(target->explorer);
    modules_free(target->modules);
    spaces_free(target->spaces);
    lives_clear(&target->lives);
    g_array_unref(target->moments);
    g_free(target);
}

static ff_status first_failure(const struct target *base, ff_error *error)
{
    return explorer_status(((const struct replayed *)base)->explorer, error);
}

static bool has_thread(const struct target *base, const ff_thread *thread)
{
    const struct life *life = &base->lives->threads[thread->index];
    return thread == base->stop.thread ||
           (thread->image == base->image && life->start && life->start <= base->stop.when &&
            base->stop.when < life->end);
}

static bool read_register(struct target *base, const ff_thread *thread, const char *name,
                          uint8_t value[FF_MAX_REGISTER_SIZE])
{
    struct replayed *target = (struct replayed *)base;
    bool is_calling = thread == target->call.thread;
    const struct wait *wait = is_calling ? NULL : lives_wait(base->lives, thread, base->stop.when);
    if (strcmp(name, "orig_rax") == 0) {
        memcpy(value, &(uint64_t){wait ? wait->number : UINT64_MAX}, sizeof(uint64_t));
        return true;
    }
    if (!has_thread(base, thread))
        return false;
    struct all_registers registers;
    explorer_registers(target->explorer, is_calling, thread, &registers);
    registers.rip -= wait ? SYSCALL_INSTRUCTION_SIZE : 0;
    enum register_set set;
    registers_get(&registers, name, value, &set);
    return set <= base->registers;
}

static size_t read_memory(struct target *base, uint64_t address, uint8_t *bytes, size_t size)
{
    struct replayed *target = (struct replayed *)base;
    return explorer_read(target->explorer, call_shows(target, span_at(address, size)), address,
                         bytes, size, &(bool){false});
}

/* The event after a signal's has the frame. */
static bool read_siginfo(struct target *base, const struct signal_mark *signal,
                         uint8_t info[TARGET_SIGINFO_SIZE])
{
    const struct replayed *target = (struct replayed *)base;
    const struct script *script = target->script;
    const struct script_step *frame =
        &script->steps[MIN(point_of_moment(target, signal->when).step + 1, script->count)];
    if (frame->event.type != FF_EVENT_MEMORY || frame->event.fields[0] != signal->frame ||
        frame->event.data_size < SIGINFO_IN_FRAME + TARGET_SIGINFO_SIZE)
        return false;
    memcpy(info, script->data + frame->data + SIGINFO_IN_FRAME, TARGET_SIGINFO_SIZE);
    return true;
}

static bool read_word(void *target, uint64_t address, uint64_t *word)
{
    return read_memory(target, address, (uint8_t *)word, sizeof *word) == sizeof *word;
}

static bool was_written_since(void *context, uint64_t address, moment when)
{
    struct replayed *target = context;
    if (target->call.thread)
        return false; /* a search would drop its copy */
    call_forget(target);
    struct point here = explorer_point(target->explorer);
    const struct feed_trap watch = {HIT_WRITE, address, address + sizeof address};
    struct feed_hit hit = explorer_search_back(target->explorer, point_of_moment(target, when),
                                               &(struct trap_search){&watch, .trap_count = 1});
    explorer_seek(target->explorer, here);
    return hit.kind == HIT_WRITE;
}

static bool find_thread_local(struct target *base, const ff_thread *thread,
                              const struct loaded_module *loaded, uint64_t offset,
                              uint64_t *address)
{
    struct all_registers registers;
    explorer_registers(((struct replayed *)base)->explorer, false, thread, &registers);
    const struct thread_memory memory = {registers.fs_base, read_word, was_written_since, base};
    if (!thread_block_find(base->modules, loaded, &memory, address))
        return false;
    *address += offset;
    return true;
}

static unsigned count_checkpoints(const struct target *base, uint64_t *bytes)
{
    return explorer_checkpoints(((const struct replayed *)base)->explorer, bytes);
}

static const struct target_kind kind = {
    .most_traps = FEED_MOST_TRAPS,
    .most_trapped_bytes = FEED_MOST_WATCHED,
    .close = close_target,
    .status = first_failure,
    .resume = replayed_resume,
    .jump = replayed_jump,
    .has_thread = has_thread,
    .read_register = read_register,
    .read = read_memory,
    .read_siginfo = read_siginfo,
    .find_thread_local = find_thread_local,
    .write = call_write,
    .write_register = call_write_register,
    .count_checkpoints = count_checkpoints,
};

static void note_event(void *context, const ff_batch *batch, moment when)
{
    struct replayed *target = context;
    lives_add(&target->lives, batch, when);
    if (image_space(batch->thread->image) == image_space(target->base.image))
        g_array_append_val(target->moments, when);
}

ff_status replayed_target_open(const struct view *view, const ff_image *image, uint64_t budget,
                               struct target **target, ff_error *error)
{
    struct replayed *opened = g_new0(struct replayed, 1);
    opened->base = (struct target){&kind, view, image, .lives = &opened->lives,
                                   .stop.thread = image_first_thread(view, image)};
    opened->moments = g_array_new(FALSE, FALSE, sizeof(moment));
    lives_init(&opened->lives, view->trace);
    ff_status status = spaces_load(view, note_event, opened, &opened->spaces, error);
    if (status == FF_OK)
        status = explorer_open(view->trace, view->path, image, budget, &opened->explorer, error);
    if (status != FF_OK) {
        close_target(&opened->base);
        return status;
    }
    opened->script = explorer_script(opened->explorer);
    opened->base.registers = registers_of_cpu(&trace_recording(view->trace)->cpu);
    opened->base.spaces = opened->spaces;
    opened->base.modules = opened->modules = modules_of(opened->spaces, image);
    *target = &opened->base;
    return FF_OK;
}
