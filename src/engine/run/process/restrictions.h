/* restrictions.h: enforce what a hardened program forbids itself, where the kernel would forbid
 * the engine too: seccomp, syscall user dispatch, and memory that is writable and executable. */
#pragma once

#include "engine/base/thread.h"

#include "launch/launch.h"

enum {
    PRCTL_SET_MDWE = 65,
    PRCTL_GET_MDWE = 66,
};

enum verdict {
    CALL_ALLOWED,
    CALL_ANSWERED, /* with `result` */
    CALL_TRAPPED   /* the thread has a signal to take, and keeps its rax */
};

/* Judges the call that the thread has reached. It may end the thread or the process. */
enum verdict restrictions_judge(struct thread *thread, bool is_legacy, int number,
                                const uint64_t *arguments, long *result);
/* Whether a call that maps or protects memory must fail with EACCES. */
bool restrictions_deny_mapping(const struct thread *thread, long number, const uint64_t *arguments);

long restrictions_set_mdwe(struct thread *thread, const uint64_t *arguments);
long restrictions_get_mdwe(const struct thread *thread, const uint64_t *arguments);
long restrictions_set_dispatch(struct thread *thread, const uint64_t *arguments);

/* For a process that has just been given memory of its own. */
void restrictions_after_fork(struct process *process);

/* An exec carries them to the next engine. `restrictions_take_over` also undoes a failed one. */
void restrictions_hand_over(const struct thread *thread, struct handover *handover);
void restrictions_take_over(struct thread *thread, const struct handover *handover);

bool restrictions_exist(const struct thread *thread);
/* Gives them to the kernel, for a thread that is about to leave the engine. */
void restrictions_install_natively(struct thread *thread);
