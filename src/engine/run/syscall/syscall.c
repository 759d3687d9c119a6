#include "engine/run/syscall/syscall.h"

#include "engine/base/support.h"
#include "engine/base/switch.h"
#include "engine/log/log.h"
#include "engine/run/process/exit.h"
#include "engine/run/process/proc_self.h"
#include "engine/run/signal/signals.h"
#include "engine/run/syscall/effects.h"
#include "engine/run/world/pass_on.h"
#include "engine/run/world/world.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

struct call {
    long number;
    const struct syscall_row *row;
    uint64_t arguments[6];
    char paths[2 * PATH_MAX];
    size_t paths_size;
};

static void read_paths(struct call *call)
{
    call->paths_size = 0;
    const char *letters = call->row->letters;
    for (const char *letter = letters; (letter = strchr(letter, 'p')); letter++) {
        char *path = call->paths + call->paths_size;
        guest_read_string(path, call->arguments[letter - letters], PATH_MAX);
        call->paths_size += strlen(path) + 1;
    }
}

long refuse_call(struct thread *thread, const uint64_t *arguments)
{
    (void)thread;
    (void)arguments;
    return -ENOSYS;
}

/* A running program cannot be written to. The engine's own file gives that same error. */
static bool reaches_executable(const struct call *call)
{
    const struct syscall_row *row = call->row;
    if (call->number == SYS_creat || call->number == SYS_truncate)
        return false;
    if (row->open_flags.exists)
        return !(call->arguments[row->open_flags.index] & (O_NOFOLLOW | O_ACCMODE | O_TRUNC));
    return !row->link_flags.exists ||
           !(call->arguments[row->link_flags.index] & AT_SYMLINK_NOFOLLOW);
}

static long pass_on_path(struct thread *thread, const struct call *call)
{
    const struct syscall_row *row = call->row;
    size_t index = strcspn(row->letters, "p");
    uint64_t arguments[6];
    memcpy(arguments, call->arguments, sizeof arguments);
    if (proc_self_names_executable(thread, call->paths)) {
        if (row->link_use == LINK_READ)
            return proc_self_read_link(arguments[index + 1], (int)arguments[index + 2]);
        if (reaches_executable(call))
            arguments[index] = (uint64_t)engine.executable;
    }
    return pass_on(thread, arguments);
}

/* A handler that interrupts the wait runs with the wait's mask, and returns to the old one. */
static long pass_on_wait(struct thread *thread, const struct call *call)
{
    unsigned index = call->row->wait_mask.index;
    bool is_indirect = call->row->wait_mask_is_indirect;
    uint64_t arguments[6], address_and_size[2] = {call->arguments[index]}, mask;
    if (is_indirect &&
        !(call->arguments[index] &&
          guest_read(address_and_size, call->arguments[index], sizeof address_and_size)))
        address_and_size[0] = 0;
    if (!address_and_size[0] || !guest_read(&mask, address_and_size[0], sizeof mask))
        return pass_on(thread, call->arguments);
    if (signals_are_waiting(thread))
        return SYSCALL_NOT_STARTED;

    /* The engine catches these even when the program ignores them. */
    uint64_t real_mask = mask | (FAULT_SIGNALS & thread->process->ignored_signals);
    address_and_size[0] = (uint64_t)&real_mask;
    memcpy(arguments, call->arguments, sizeof arguments);
    arguments[index] = is_indirect ? (uint64_t)address_and_size : address_and_size[0];
    long result = pass_on(thread, arguments);
    struct thread_signals *signals = &thread->signals;
    signals->wait_mask = mask & ~UNBLOCKABLE_SIGNALS;
    signals->has_wait_mask = true;
    signals->has_wait_mask = result == -EINTR && signals_are_waiting(thread);
    return result;
}

static long attempt(struct thread *thread, const struct call *call)
{
    syscall_emulation *emulate = syscall_emulation_of(call->number);
    if (emulate)
        return emulate(thread, call->arguments);
    if (call->row->link_use != LINK_KEPT)
        return pass_on_path(thread, call);
    return call->row->wait_mask.exists ? pass_on_wait(thread, call)
                                       : pass_on(thread, call->arguments);
}

/* Tries again when it was only the engine, or a signal that the program blocks, that interrupted.
 */
static long carry_out(struct thread *thread, const struct call *call)
{
    for (;;) {
        thread->attention = false;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (signals_are_waiting(thread))
            thread->attention = true;
        struct effects effects;
        effects_before(&effects, thread, (uint32_t)call->number, call->arguments);
        long result = attempt(thread, call);
        effects_after(&effects, result);
        bool was_interrupted =
            result == SYSCALL_NOT_STARTED || (result == -EINTR && thread->attention);
        if (!was_interrupted || signals_are_waiting(thread))
            return result;
        signals_apply_mask(thread);
    }
}

static void finish(struct thread *thread, const struct call *call, long result)
{
    if (result == SYSCALL_NOT_STARTED) {
        thread->pc -= SYSCALL_LENGTH;
        result = FF_SYSCALL_RESTARTED;
    } else {
        thread->registers[RAX] = (uint64_t)result;
    }
    thread->log.needs_state |= engine.level == FF_LEVEL_FULL;
    LOG_EVENT(thread, FF_EVENT_SYSCALL_RETURN, call->number, result);
}

void syscall_perform(struct thread *thread)
{
    uint64_t *registers = thread->registers;
    struct call call; /* the paths are too large to clear each time */
    const uint64_t arguments[] = {registers[RDI], registers[RSI], registers[RDX],
                                  registers[R10], registers[R8],  registers[R9]};
    memcpy(call.arguments, arguments, sizeof arguments);
    call.number = (int)registers[RAX];
    call.row = syscall_row((uint64_t)call.number);
    read_paths(&call);
    LOG_EVENT_WITH(thread, FF_EVENT_SYSCALL, call.paths, call.paths_size, call.number, arguments[0],
                   arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    registers[RCX] = thread->pc;
    registers[R11] = thread->flags;
    if (call.number != SYS_rt_sigreturn)
        finish(thread, &call, carry_out(thread, &call));
    else if (!signal_frame_pop(thread))
        signals_raise_fault(thread, SIGSEGV, SI_KERNEL, 0, 0);
}

void syscall_perform_legacy(struct thread *thread)
{
    enum { LEGACY_EXIT = 1, LEGACY_EXIT_GROUP = 252 };
    uint64_t *registers = thread->registers, result = (uint32_t)registers[RAX];
    if (result == LEGACY_EXIT || result == LEGACY_EXIT_GROUP) {
        (result == LEGACY_EXIT ? emulate_exit : emulate_exit_group)(thread, &registers[RBX]);
        thread->pc -= SYSCALL_LENGTH;
        return;
    }
    const uint64_t arguments[] = {registers[RBX], registers[RCX], registers[RDX],
                                  registers[RSI], registers[RDI], registers[RBP]};
    struct effects effects;
    effects_before(&effects, thread, FF_SYSCALL_32_BIT + result, arguments);
    world_deactivate(thread);
    result = legacy_syscall(registers);
    world_activate(thread);
    effects_after(&effects, (int32_t)result);
    registers[RAX] = result;
    thread->log.needs_state = true;
}
