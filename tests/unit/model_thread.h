/* model_thread.h: a made-up thread, which logs as the engine does and notes what each entry means.
 *
 * It takes a block's steps one by one and uses nothing of the reader. */
#pragma once

#include "model.h"
#include "model_blocks.h"

struct model_thread {
    struct model *model;
    GRand *random;
    uint32_t index;
    uint64_t registers[VALUE_REGISTERS_END];
    GByteArray *events, *words; /* of its raw chunk */
    GArray *paths;
};

void thread_log_slice(struct model_thread *thread, uint64_t order);
/* Changes the registers first if `changes`. */
void thread_log_state(struct model_thread *thread, bool changes);
void thread_log_event(struct model_thread *thread);
void thread_log_run(struct model_thread *thread, const struct model_block *block, unsigned count);
/* Accesses that an event holds, of the instruction that has just run or that faulted. */
void thread_log_accesses(struct model_thread *thread, uint32_t block, unsigned instruction,
                         bool faulted);
