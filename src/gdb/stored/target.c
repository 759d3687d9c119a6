/* target.c: threads, registers and memory, from the state. */
#include "gdb/stored/stored.h"

#include <elf.h>
#include <signal.h>

enum {
    SIGINFO_HEAD_SIZE = offsetof(siginfo_t, si_addr),
    SIGINFO_IN_FRAME = 312, /* after the return address and the kernel's ucontext */
};

ff_status target_open(const struct view *view, const ff_image *image, struct target **target,
                      ff_error *error)
{
    const ff_thread *first = image_first_thread(view, image);
    ff_state *state;
    ff_status status = state_open(view, &state, error);
    if (status != FF_OK)
        return status;
    state_move(state, first, 0);
    struct target *opened = g_new(struct target, 1);
    *opened = (struct target){state, state->history, state->modules, image, .stop.thread = first};
    name_libraries(opened);
    target_jump(opened, 0);
    status = target_status(opened, error);
    if (status == FF_OK)
        *target = opened;
    else
        target_close(opened);
    return status;
}

void target_close(struct target *target)
{
    ff_state_close(target->state);
    g_ptr_array_unref(target->paths);
    g_free(target);
}

ff_status target_status(const struct target *target, ff_error *error)
{
    return history_status(target->history, error);
}

const struct stop *target_stop(const struct target *target)
{
    return &target->stop;
}

bool target_has_thread(const struct target *target, const ff_thread *thread)
{
    return thread == target->stop.thread || state_thread_exists(target->state, thread);
}

const char *target_thread_name(const struct target *target, const ff_thread *thread)
{
    return lives_name(&target->history->lives, thread, target->stop.when);
}

bool target_register(struct target *target, const ff_thread *thread, const char *name,
                     uint8_t value[FF_MAX_REGISTER_SIZE])
{
    const struct wait *wait = lives_wait(&target->history->lives, thread, target->stop.when);
    size_t size;
    if (wait && strcmp(name, "orig_rax") == 0) {
        memcpy(value, &wait->number, sizeof wait->number);
        return true;
    }
    state_move(target->state, thread, target->stop.when);
    return ff_state_register(target->state, name, value, &size, NULL) == FF_OK;
}

bool target_has_returned(struct target *target, const ff_thread *thread)
{
    struct executed last;
    return history_instruction(target->history, NULL, thread, moment_position(target->stop.when),
                               true, &last) &&
           last.kind == FF_INSTRUCTION_RETURN;
}

size_t target_read(struct target *target, uint64_t address, uint8_t *bytes, size_t size)
{
    size_t known = size ? read_unloaded_code(target, address, bytes, size) : 0;
    if (known || !size)
        return known;
    g_autofree bool *flags = g_new(bool, size);
    ff_state_read(target->state, address, size, bytes, flags, NULL);
    while (known < size && flags[known])
        known++;
    return known ? known : read_recorded_code(target, address, bytes, size);
}

static const struct signal_mark *latest_signal(const struct target *target, const ff_thread *thread)
{
    const GArray *signals = target->history->lives.signals;
    for (guint i = count_until(signals, target->stop.when); i-- > 0;)
        if (g_array_index(signals, struct signal_mark, i).thread == thread)
            return &g_array_index(signals, struct signal_mark, i);
    return NULL;
}

static bool is_fault(const struct signal_mark *signal)
{
    return signal->code > 0 &&
           (signal->number == SIGSEGV || signal->number == SIGBUS || signal->number == SIGILL ||
            signal->number == SIGFPE || signal->number == SIGTRAP);
}

/* A thread that sends itself a signal, as abort() does, gets it as that call returns. */
static bool is_self_sent(const struct target *target, const struct signal_mark *signal)
{
    moment call = moment_position(signal->when) << MOMENT_BITS;
    const struct wait *wait = lives_wait(&target->history->lives, signal->thread, call);
    return wait && wait->signals_itself && (signal->code == SI_TKILL || signal->code == SI_USER);
}

/* A handler's frame has all of it. Otherwise there is only what the event holds. */
size_t target_siginfo(struct target *target, const ff_thread *thread,
                      uint8_t info[TARGET_SIGINFO_SIZE])
{
    const struct signal_mark *signal = latest_signal(target, thread);
    if (!signal)
        return 0;
    struct spot frame = {image_space(target->image), moment_before(moment_position(signal->when)),
                         span_at(signal->frame + SIGINFO_IN_FRAME, TARGET_SIGINFO_SIZE)};
    if (signal->frame && state_read_at(target->state, frame, info, NULL) == TARGET_SIGINFO_SIZE &&
        info[0] == signal->number)
        return TARGET_SIGINFO_SIZE;
    siginfo_t known;
    memset(&known, 0, sizeof known);
    known.si_signo = (int)signal->number;
    known.si_code = (int)signal->code;
    known.si_addr = (void *)signal->fault_address;
    size_t size = is_fault(signal) ? sizeof known : SIGINFO_HEAD_SIZE;
    if (is_self_sent(target, signal)) {
        known.si_pid = target->image->pid;
        known.si_uid = (uid_t)image_auxv(target->image, AT_UID);
        size = sizeof known;
    }
    memcpy(info, &known, sizeof known);
    return size;
}
