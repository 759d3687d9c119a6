/* state.h: what the parts of the heap checker share.
 *
 * One walk goes through the trace's addresses, in step with the heap's events. Each register and
 * aligned word has a tag, which names the block that its pointer came from. An access through a
 * tagged pointer must stay within that block. Any other must only keep off forbidden bytes: freed
 * blocks, and the margins of live ones. */
#pragma once

#include "analysis/check/native.h"
#include "analysis/findings/findings.h"
#include "model/probe/string_calls.h"
#include "model/state/state.h"

#include <footfall/check.h>

/* An address space. */
struct memory {
    const ff_image *image;
    struct shadow *shadow;
    struct identities identities;
    GPtrArray *threads;           /* of struct follower: those that have begun and not ended */
    GArray *dead_stacks;          /* of struct stack_extent: those of the threads that have ended */
    const struct follower *forks; /* the thread that last asked for a new process or thread */
    bool has_exited;
};

struct stack_extent {
    uint64_t lowest, top;
};

enum { CALL_ARGUMENTS = 6 };

static const uint8_t argument_slots[CALL_ARGUMENTS] = {SLOT_RDI, SLOT_RSI, SLOT_RDX,
                                                       SLOT_RCX, SLOT_R8,  SLOT_R9};

/* A call of a string function, whose loads are judged only as it returns. */
struct routine_call {
    const char *name; /* NULL outside one */
    uint64_t position;
    uint64_t stack_after; /* the stack pointer once it has returned; 0 outside one */
    tag arguments[STRING_CALL_ARGUMENTS];
    struct span reads[STRING_CALL_ARGUMENTS]; /* empty until they are known */
};

/* A thread. */
struct follower {
    const ff_thread *thread;
    struct memory *memory;
    struct stack_extent stack;
    uint64_t position, stack_pointer; /* of its latest instruction */
    ff_instruction_kind last_kind;
    bool is_in_allocator;
    uint64_t given_address; /* the pointer that this call of the allocator was given */
    tag given;
    tag reallocated; /* the block that it has freed */
    struct routine_call routine;
    uint64_t syscall_arguments[CALL_ARGUMENTS];
    /* As it called exit(). What that leaves in registers and on the stack is not the program's. */
    bool is_exiting;
    uint64_t exit_registers[GENERAL_SLOTS];
    tag exit_tags[GENERAL_SLOTS];
    tag slots[SLOTS];
};

struct check {
    const struct view *view;
    const ff_check_options *options;
    ff_findings *findings;
    struct heap *heap;
    uint64_t quiet_until;      /* the heap has no event below this position */
    ff_state *state;           /* NULL until it is needed */
    struct program **programs; /* a list for each block id */
    uint32_t block_count;      /* all that have one are below it */
    struct native native;
    GHashTable *leaked; /* the numbers of the blocks that have been reported */
    ff_error gap;       /* why a part could not be checked, or "" */

    /* By the indexes of threads and images; NULL before they begin and after they end. */
    struct follower **followers;
    struct memory **memories;
    uint32_t *threads_left; /* in each memory */

    /* What is running. */
    struct follower *follower;
    const ff_batch *batch;
    const ff_run *run; /* NULL during an event */
    uint64_t run_position;
};

/* ---- threads.c ---- */

void threads_open(struct check *check);
void threads_close(struct check *check);
/* Begins it if this is the first that is seen of it. NULL if it has ended, or its process has. */
struct follower *threads_follower(struct check *check, const ff_thread *thread);
/* Follows the starts and ends of threads and processes. */
void threads_take_event(struct check *check, const ff_event *event);

/* ---- follow.c ---- */

/* Takes a batch that is no event. */
ff_status follow_batch(struct check *check, const ff_batch *batch, ff_error *error);
void follow_free_programs(struct check *check);

/* ---- blocks.c ---- */

/* Takes the heap's events below a position. */
ff_status blocks_advance(struct check *check, uint64_t before, ff_error *error);

/* ---- judge.c ---- */

/* Some bytes that were read or written. */
struct byte_use {
    uint64_t address, size;
    bool writes;
    tag pointer;
    enum overread overread;
    uint64_t position;
    uint64_t site; /* tells the code that did it from other code */
    const char *syscall, *routine;
    const ff_stack *fault; /* if it faulted, and so is at no position: its stack */
};

void judge_use(struct check *check, const struct byte_use *use);
/* Of the current run. */
void judge_access(struct check *check, const ff_access *access, tag pointer,
                  enum overread overread);
/* Tells the latest call before the current run from others, or is 0. */
uint64_t latest_call_site(const struct check *check);

ff_stack stack_of_call(const struct heap_call *call);
/* Says that a finding is about this block. */
void finding_set_block(ff_finding *finding, const struct heap_block *block);

/* ---- frees.c ---- */

/* Takes HEAP_FREE or HEAP_BAD_FREE. */
void judge_free(struct check *check, const struct heap_event *event);

/* ---- routines.c ---- */

/* Appends to an array of probe_point the functions that the checker watches. */
void routines_add_points(GArray *points, const struct view *view);
void routines_take_hit(struct check *check, const struct probe_hit *hit);
/* The current run has returned from a string function. */
void routine_leave(struct check *check);
/* The string function that the current run is in, or NULL. */
const char *routine_now(const struct check *check);

/* ---- kernel.c ---- */

ff_status kernel_take_event(struct check *check, const ff_event *event, ff_error *error);
/* Judges what the entry to a wrapper of a system call offers the kernel to read. */
void kernel_judge_wrapper(struct check *check, const struct probe_hit *hit, uint64_t number);

/* ---- leaks.c ---- */

/* The current thread is ending its process, by the instruction at `position`. */
ff_status leaks_find(struct check *check, uint64_t position, ff_error *error);

/* ---- check.c ---- */

/* Puts the checker's state at a position in the current thread's process. */
ff_status check_seek(struct check *check, const ff_thread *thread, uint64_t position,
                     ff_error *error);
