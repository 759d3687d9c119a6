#include "engine/run/process/native.h"

#include "engine/log/inputs.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/run/memory/memory.h"
#include "engine/run/memory/supply.h"
#include "engine/run/memory/vdso.h"
#include "engine/run/process/exit.h"
#include "engine/run/process/image.h"
#include "engine/run/process/restrictions.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/pass_on.h"
#include "engine/run/world/summons.h"
#include "engine/run/world/world.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#define POLL_MS 2

static void announce(const struct process *process)
{
    char name[16] = "", text[128];
    raw_syscall(SYS_prctl, PR_GET_NAME, name);
    snprintf(text, sizeof text, "process %d (%s) got a tracer, so it ran on unrecorded",
             process->pid, name);
    message_send(MESSAGE_CUT_OFF, text, strlen(text));
}

/* With every signal blocked. */
static void give_back_signals(struct thread *thread)
{
    siginfo_t *ordinary = &thread->signals.pending[PENDING_ORDINARY].info;
    if (ordinary->si_signo)
        signal_give_back(thread, ordinary);
    signals_give_back_held(thread, ENGINE_SIGNALS);
}

static void summon_straggler(struct thread *thread, void *process)
{
    if (thread->process == process && thread->tid &&
        !__atomic_load_n(&thread->has_departed, __ATOMIC_SEQ_CST))
        summons_send(thread->process->pid, thread->tid, SUMMONS_PLAIN);
}

/* The first to arrive fetches the others, and then changes what they share. */
static void prepare_process(struct thread *thread)
{
    struct process *process = thread->process;
    struct departure *departure = &process->departure;
    for (uint32_t arrived; (arrived = __atomic_load_n(&departure->arrived, __ATOMIC_SEQ_CST)) <
                           __atomic_load_n(&process->thread_count, __ATOMIC_SEQ_CST);) {
        thread_for_each(summon_straggler, process);
        futex_wait(&departure->arrived, arrived, POLL_MS);
    }
    announce(process);
    supply_lift_shadows(0, UINT64_MAX);
    if (process != &thread->own_process) {
        signals_set_real_mask(~FAULT_SIGNALS); /* some of the vDSO's data cannot be read */
        vdso_lead_to_kernels();
        signals_set_real_mask(~0ULL);
        give_back_signals(thread);
    }
    signals_install_natively(process);
    if (process != &thread->own_process)
        image_move_break(memory_break_start(), memory_break());
    __atomic_store_n(&departure->is_ready, 1, __ATOMIC_SEQ_CST);
    futex_wake(&departure->is_ready, INT_MAX);
}

void native_depart(struct thread *thread)
{
    struct departure *departure = &thread->process->departure;
    if (thread->restrictions.dispatch.mode)
        exit_unsupported(
            thread, thread->pc, "ptrace",
            "a thread with syscall user dispatch cannot leave the engine for a tracer");
    if (thread->process == &thread->own_process)
        inputs_give_up(thread, "a child that shares its memory gets a tracer");
    log_end_thread(thread);
    world_deactivate(thread);
    signals_set_real_mask(~0ULL);
    give_back_signals(thread);
    __atomic_store_n(&thread->has_departed, true, __ATOMIC_SEQ_CST);
    if (__atomic_fetch_add(&departure->arrived, 1, __ATOMIC_SEQ_CST) == 0)
        prepare_process(thread);
    futex_wake(&departure->arrived, 1);
    while (!__atomic_load_n(&departure->is_ready, __ATOMIC_SEQ_CST))
        futex_wait(&departure->is_ready, 0, POLL_MS);

    uint64_t continuation = SIGNAL_BIT(SIGCONT);
    if (departure->was_stopped)
        raw_syscall(SYS_rt_sigtimedwait, &continuation, NULL, &(struct timespec){0},
                    sizeof continuation);
    restrictions_install_natively(thread);
    signal_frame_resume_natively(thread);
}
