/* signals.h: the program's signals.
 *
 * The engine owns the real handlers and the real alternate stack, and never blocks the signals
 * that faults raise. Its handler only notes a signal and sends the thread to the dispatcher,
 * which builds the frame that the kernel would have. */
#pragma once

#include "engine/base/thread.h"

#include <ucontext.h>

#define UNBLOCKABLE_SIGNALS (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

#define KERNEL_SA_RESTORER 0x04000000
#define KERNEL_SS_AUTODISARM ((int)(1U << 31))

enum {
    TRAP_DIVIDE = 0,
    TRAP_DEBUG = 1,
    TRAP_BREAKPOINT = 3,
    TRAP_INVALID = 6,
    TRAP_PROTECTION = 13,
    TRAP_PAGE = 14
};

/* Bits of the error code of a TRAP_PAGE. */
enum { PAGE_FAULT_WRITE = 2, PAGE_FAULT_FETCH = 16 };

/* ---- signal_handler.c ---- */

void signal_handler(int number, siginfo_t *info, void *context);

/* ---- signal_actions.c: dispositions, masks and the alternate stack ---- */

/* Takes over what this process inherited, with the mask that the program had. */
void signals_start(struct thread *thread, uint64_t mask);
/* For a new process: the first of a pid namespace is immune to default actions. */
void signals_adopt_actions(struct process *process);
void signals_clear_handlers(struct process *process);
void signals_set_action(struct process *process, int number, struct signal_action action);
bool signal_kills_by_default(int number);
/* The signals that would end the process if this thread got them now. */
uint64_t signals_fatal_set(const struct thread *thread);

void signals_set_real_mask(uint64_t mask);
void signals_apply_mask(struct thread *thread);
/* For an exec, which keeps ignored and blocked signals; and back, if it fails. */
void signals_expose(struct thread *thread, uint64_t real_mask);
void signals_take_back(struct thread *thread);
/* Gives the kernel the program's own handlers. */
void signals_install_natively(const struct process *process);

bool signals_on_alternate_stack(const struct thread *thread, uint64_t stack_pointer);
stack_t signals_describe_alternate_stack(const struct thread *thread);
long signals_set_alternate_stack(struct thread *thread, stack_t stack);

long emulate_sigaction(struct thread *thread, const uint64_t *arguments);
long emulate_sigprocmask(struct thread *thread, const uint64_t *arguments);
long emulate_sigpending(struct thread *thread, const uint64_t *arguments);
long emulate_sigaltstack(struct thread *thread, const uint64_t *arguments);

/* ---- signal_sending.c ---- */

/* Serves every call that sends a signal. */
long emulate_kill(struct thread *thread, const uint64_t *arguments);

/* ---- signal_delivery.c ---- */

/* Whether signals_deliver would do anything. */
bool signals_are_waiting(const struct thread *thread);
/* These go around each attempt at a system call. It must be tried again if only the engine, or a
 * signal that the program blocks, interrupted it. */
void signals_before_call(struct thread *thread);
bool signals_must_retry(struct thread *thread, long *result);
bool signals_would_kill(const struct thread *thread);
/* Lets the other threads have a signal for the process, which this one took but blocks. */
void signals_offer_held(struct thread *thread);
/* Returns the signal by which the process must now end, or 0. */
int signals_deliver(struct thread *thread);
/* As if the instruction at the thread's pc had caused it. */
void signals_raise_fault(struct thread *thread, int number, int code, uint64_t address,
                         unsigned trap);

/* ---- signal_frame.c ---- */

/* Before the program has run. */
void signal_frames_start(void);
/* Sends the thread to the handler. False if the frame cannot be written. */
bool signal_frame_push(struct thread *thread, const struct pending_signal *signal,
                       const struct signal_action *action);
bool signal_frame_pop(struct thread *thread);
/* Lets the thread run on outside the engine, with the registers and the mask that it has now. */
_Noreturn void signal_frame_resume_natively(struct thread *thread);
