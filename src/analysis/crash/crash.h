/* crash.h: what the parts of a crash's diagnosis share. */
#pragma once

#include "analysis/origin/answer.h"

/* ff_crash_find(), with the values of --allocator. */
ff_status crash_find(ff_state *state, const ff_image *image, const char *const *allocators,
                     ff_crash **crash, ff_error *error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ff_crash, ff_crash_free)

/* ---- The rest is private to this folder ---- */

struct diagnosis {
    struct answer answer;
    ff_crash *crash;
    const struct signal_mark *signal;
    struct executed last; /* the thread's instruction before the signal */
    /* The value at fault. Without a thread, there is none to follow. */
    struct datum culprit;
    bool is_pointer;
    bool is_literal; /* it is an address in the instruction itself */
};

/* ---- crash.c ---- */

void diagnose_as(struct diagnosis *diagnosis, ff_crash_kind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Puts the crash at the last instruction that ran. */
void blame_last_instruction(struct diagnosis *diagnosis);

/* ---- faults.c and aborts.c: each fills in the kind and the stack, and perhaps the culprit ---- */

void diagnose_fault(struct diagnosis *diagnosis);
void diagnose_abort(struct diagnosis *diagnosis);

/* ---- heap_errors.c ---- */

/* Once the origin is known. Returns what the crash's `heap_error` lies in, or NULL. */
ff_findings *find_heap_error(struct diagnosis *diagnosis);
