#include "engine/run/syscall/syscall.h"

#include "engine/base/support.h"
#include "engine/base/switch.h"
#include "engine/log/log.h"
#include "engine/run/memory/supply.h"
#include "engine/run/process/restrictions.h"
#include "engine/run/signal/signals.h"
#include "engine/run/syscall/effects.h"
#include "engine/run/syscall/intrusion.h"
#include "engine/run/world/pass_on.h"
#include "engine/run/world/world.h"

#include <errno.h>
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
    uint64_t real_mask =
        (mask | (FAULT_SIGNALS & thread->process->ignored_signals)) & ~SIGNAL_BIT(SUMMONS_SIGNAL);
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
    if (restrictions_deny_mapping(thread, call->number, call->arguments))
        return -EACCES;
    stop_if_trespassing(thread, call->number, call->arguments);
    if (emulate)
        return emulate(thread, call->arguments);
    if (engine.has_inputs && intrusion_prepare(thread, call->number, call->arguments))
        return pass_on_in_turn(thread, call->number, call->arguments);
    if (call->row->link_use != LINK_KEPT)
        return pass_on_path(thread, call->number, call->arguments, call->paths);
    return call->row->wait_mask.exists ? pass_on_wait(thread, call)
                                       : pass_on(thread, call->arguments);
}

static long carry_out(struct thread *thread, const struct call *call)
{
    for (;;) {
        signals_before_call(thread);
        supply_before_call(thread, call->number, call->arguments);
        struct effects effects;
        effects_before(&effects, thread, (uint32_t)call->number, call->arguments);
        long result = attempt(thread, call);
        effects_after(&effects, result);
        if (!signals_must_retry(thread, &result))
            return result;
        world_yield(thread);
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
    long result = -ENOSYS;
    enum verdict verdict = restrictions_judge(thread, false, (int)call.number, arguments, &result);
    if (verdict != CALL_ALLOWED || call.number != SYS_rt_sigreturn)
        finish(thread, &call, verdict == CALL_ALLOWED ? carry_out(thread, &call) : result);
    else if (!signal_frame_pop(thread))
        signals_raise_fault(thread, SIGSEGV, SI_KERNEL, 0, 0);
    if (verdict == CALL_TRAPPED)
        registers[RAX] = (uint64_t)call.number;
}
