/* syscall.h: carry out the system call that a thread has just reached, and log it. */
#pragma once

#include "engine/base/thread.h"

/* The thread's pc is after the instruction. */
void syscall_perform(struct thread *thread);
/* int $0x80, which is passed on but not described. */
void syscall_perform_legacy(struct thread *thread);

/* ---- syscall_table.c ---- */

/* How a call treats the link /proc/self/exe. */
enum link_use { LINK_KEPT, LINK_FOLLOWED, LINK_OPENED, LINK_READ };

struct syscall_facts {
    long (*emulate)(struct thread *thread, const uint64_t *arguments);
    uint8_t paths; /* which arguments are */
    uint8_t link_use;
    uint8_t flags_argument; /* if not 0, it may ask for links not to be followed */
    uint8_t wait_mask;      /* which argument points to a signal mask to wait with */
    bool wait_mask_is_indirect;
};

const struct syscall_facts *syscall_facts(long number);

long refuse_call(struct thread *thread, const uint64_t *arguments);
