#include "engine/run/live.h"

#include "engine/base/support.h"
#include "engine/run/chaos.h"
#include "engine/run/dispatch.h"
#include "engine/run/logged_run.h"
#include "engine/run/memory/exposure.h"
#include "engine/run/process/exit.h"
#include "engine/run/process/native.h"
#include "engine/run/processor_inputs.h"
#include "engine/run/signal/signals.h"
#include "engine/run/syscall/syscall.h"
#include "engine/run/unsupported.h"
#include "engine/run/world/dice.h"
#include "engine/run/world/world.h"

static void raise_breakpoint(struct thread *thread)
{
    uint8_t last_byte = 0;
    guest_read(&last_byte, thread->pc - 1, 1);
    if (last_byte == 0xf1)
        signals_raise_fault(thread, SIGTRAP, TRAP_BRKPT, thread->pc, TRAP_DEBUG);
    else
        signals_raise_fault(thread, SIGTRAP, SI_KERNEL, 0, TRAP_BREAKPOINT);
}

static void serve(struct thread *thread, const struct exit *request)
{
    thread->chaos.has_made_contact = request->kind == EXIT_SYSCALL || request->kind == EXIT_LOCKED;
    switch (request->kind) {
    case EXIT_SYSCALL:
        syscall_perform(thread);
        break;
    case EXIT_LEGACY_SYSCALL:
        syscall_perform_legacy(thread);
        break;
    case EXIT_BREAKPOINT:
        raise_breakpoint(thread);
        break;
    case EXIT_EMULATE:
        emulate_last_instruction(thread, request->from);
        break;
    case EXIT_VARYING:
        processor_input_log_saved_state(thread, request->from);
        log_varying_accesses(thread, request->from, false);
        break;
    case EXIT_SAVED_STATE:
        processor_input_log_saved_state(thread, request->from);
        break;
    case EXIT_YIELD:
        world_yield(thread);
        break;
    case EXIT_LOCKED:
        break;
    default:
        region_mark(thread, request->kind == EXIT_START_MARK);
    }
}

static void take_signals(struct thread *thread)
{
    const struct departure *departure = &thread->process->departure;
    if (departure->was_stopped && !thread->signals.fault.info.si_signo)
        native_depart(thread); /* before it takes the SIGCONT that woke it */
    signals_offer_held(thread);
    int fatal_signal = signals_deliver(thread);
    if (fatal_signal)
        exit_by_signal(thread, fatal_signal);
    if (departure->is_wanted)
        native_depart(thread);
}

/* Some faults would not have been faults natively. */
static void review_fault(struct thread *thread)
{
    if (thread->signals.fault.info.si_signo == SIGILL)
        unsupported_check_illegal(thread);
    else
        syscall_perform_vsyscall(thread);
}

void live_run(struct thread *thread)
{
    engine.skips_count = !engine.channel->settings.logs_inputs;
    bool has_chaos = chaos_is_on();
    for (struct arrival arrival = {0};;) {
        bool was_called = __atomic_exchange_n(&thread->attention, false, __ATOMIC_SEQ_CST);
        world_poll(thread, was_called);
        if (has_chaos)
            chaos_poll(thread, &arrival, was_called);
        take_signals(thread);
        exposure_catch_up(thread);
        if (thread->signals.steps_itself)
            unsupported_check_step(thread);

        const struct exit *request = engine.has_inputs
                                         ? logged_run(thread, &arrival)
                                         : dispatch(thread, region_enter(thread), &arrival);
        if (request)
            serve(thread, request);
        else if (thread->signals.fault.info.si_signo)
            review_fault(thread);
        if (arrival.owes_step_trap && !thread->signals.fault.info.si_signo)
            signals_raise_fault(thread, SIGTRAP, TRAP_TRACE, thread->pc, TRAP_DEBUG);
    }
}
