/* handoffs.h: where the kernel makes one thread wait for another, worked out from events alone.
 *
 * A thread gives to a channel, such as a pipe, as it enters a system call. Whoever takes from that
 * channel later, as a call returns, comes after all that the giver had done. Futexes are not here,
 * as what they mean depends on the word that they wait on. */
#pragma once

#include "model/select.h"

/* The families of channels. channel_named() tells the members of one apart. */
enum channel_kind {
    CHANNEL_DESCRIPTOR,
    CHANNEL_UNKNOWN_DESCRIPTOR,
    CHANNEL_POLL, /* gets what any pipe or socket gets */
    CHANNEL_START,
    CHANNEL_EXIT,
    CHANNEL_SIGNAL,
    CHANNEL_IPC,
    CHANNEL_FILE_LOCK,
    CHANNEL_WAKERS, /* of a futex */
    CHANNEL_WAITERS,
    CHANNEL_READERS, /* of a read-write lock */
    CHANNEL_WRITERS,
};

static inline uint64_t channel_named(enum channel_kind kind, uint64_t name)
{
    return name << 4 | kind;
}

/* In CHANNEL_EXIT, in place of a process id. */
enum { ANY_PROCESS = 0 };

struct handoff {
    uint64_t position; /* of its event */
    uint64_t channel;
    bool gives;
};

/* By thread index, an array of its struct handoff in order. Exits have only their takers. */
ff_status handoffs_load(const struct view *view, GPtrArray **handoffs, ff_error *error);

enum futex_use { FUTEX_UNUSED, FUTEX_WAITS, FUTEX_WAKES };

/* What an FF_EVENT_SYSCALL does with the word that its first argument points to. */
enum futex_use futex_use_of(const ff_event *call);
