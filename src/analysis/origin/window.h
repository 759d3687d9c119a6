/* window.h: a short stretch of one thread's instructions, kept so that it can be gone through
 * backwards. Its failures are kept in the history. */
#pragma once

#include "analysis/origin/datum.h"
#include "analysis/origin/echo.h"

/* An instruction, apart from the times that it ran. It lives as long as the window. */
struct code {
    ff_instruction instruction;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    const ff_mapping *mapping;
    const ff_function *allocator; /* if it is the return from one that hands out a block */
    bool is_decoded;
    struct dataflow_instruction flow;
    struct echo_plan echo;
    /* For choice.c: how often several inputs met here, and which was followed the last time. */
    unsigned meetings, choice;
    bool heeds_echo;
};

/* One time that it ran. It lives until the window moves. */
struct instance {
    uint64_t position;
    struct code *code;
    uint64_t callers;      /* equal for instances of one function that have the same call stack */
    struct span stored;    /* from the lowest byte that it stored to the highest */
    bool has_holes;        /* it did not store all of those */
    uint64_t stored_bytes; /* a bit for each, by its address modulo 64 */
    bool precedes_other;   /* before the next one, something else may have changed memory */
    struct echo echo;
    uint64_t general[GENERAL_COUNT], fs_base; /* before it ran */
};

struct window {
    ff_state *state;
    const ff_thread *thread;
    uint64_t from, until; /* the positions that it covers */
    uint64_t loaded;      /* how many it has covered in all */
    /* Private from here on. */
    GArray *instances;
    GHashTable *codes;
    uint64_t next_callers;
};

void window_init(struct window *window, ff_state *state);
void window_clear(struct window *window);

/* Moves it, if need be, to cover some way back from a position. */
void window_reach(struct window *window, const ff_thread *thread, uint64_t until);
/* The same for the instruction at a position. NULL if the thread did not run that. */
const struct instance *window_visit(struct window *window, const ff_thread *thread,
                                    uint64_t position);

/* The thread's last instance before a position, and the one before another; or NULL. */
const struct instance *window_before(const struct window *window, uint64_t position);
static inline const struct instance *window_previous(const struct window *window,
                                                     const struct instance *instance)
{
    return instance > (const struct instance *)window->instances->data ? instance - 1 : NULL;
}

/* datum_read(), which is quick for a general register within the window. */
bool window_read(const struct window *window, const struct datum *datum, void *bytes);

/* Instruction `index` of a block. */
struct code *window_code(struct window *window, const ff_block *block, unsigned index);
const ff_function *window_function(const struct window *window, const struct code *code);
ff_source_line window_line(const struct window *window, const struct code *code);
/* Whether it has none although its function has, as when a compiler has merged or moved it. */
bool window_lacks_line(const struct window *window, const struct code *code);

/* NULL at the end of an excerpt, and after a failure. */
const ff_batch *excerpt_next(struct history *history, ff_cursor *excerpt);

/* An allocator's return counts as the writer of its result. */
static inline bool code_may_write(const struct code *code, const struct datum *datum)
{
    return !code->is_decoded || (code->allocator && datum_general(datum) == GENERAL_RAX) ||
           dataflow_writes(&code->flow, datum_places(datum));
}

static inline bool instance_is(const struct instance *instance, ff_instruction_kind kind)
{
    return instance->code->instruction.kind == kind;
}

static inline bool kind_is_call(ff_instruction_kind kind)
{
    return kind == FF_INSTRUCTION_CALL || kind == FF_INSTRUCTION_CALL_INDIRECT;
}

/* Where a call put its return address; 0 for another instruction. */
static inline uint64_t instance_return_slot(const struct instance *instance)
{
    return kind_is_call(instance->code->instruction.kind) ? instance->general[GENERAL_RSP] - 8 : 0;
}
