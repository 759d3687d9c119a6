/* trail.h: the search that follows one datum back, instruction by instruction, to its end.
 * Its failures are kept in the history. */
#pragma once

#include "analysis/origin/inputs.h"

#include <footfall/origin.h>

enum { MOST_OTHERS = 3 };

/* An executed instruction. Without a thread, it is none. */
struct mark {
    const ff_thread *thread;
    uint64_t position;
};

/* An instruction that moved or changed the datum. It stands for all instances in one window that
 * have the same callers, and describes the newest. */
struct hop {
    const struct code *code;
    uint64_t callers;
    uint64_t position;
    struct datum written;
    struct datum others[MOST_OTHERS];
    unsigned other_count;
    guint index; /* in the trail's `hops` */
};

/* A datum in what may be a block of the heap. Was the block handed out after it was written? */
struct heap_read {
    struct datum datum;
    struct mark writer;
    guint hops_before; /* in the trail's `order` */
};

struct ending {
    ff_source_kind kind;
    char *description;
    struct mark blamed;
    const ff_function *owner; /* if set, the stack begins with this function's frame */
    struct datum datum;       /* as far as it was followed */
    const char *syscall, *file;
    uint64_t offset;
};

/* Where a thread's registers last came from something other than its instructions. */
struct edge {
    enum { EDGE_START, EDGE_GAP, EDGE_SIGNAL, EDGE_SIGNAL_RETURN } kind;
    const ff_thread *thread;
    moment when, until; /* it is the last one for any moment between these */
};

struct trail {
    ff_state *state;
    struct history *history;
    struct window *window;
    bool is_bad_pointer; /* the datum is an address that could not be used */
    GPtrArray *hops;
    GHashTable *hop_set;
    struct mark reader; /* the oldest instance so far, which read the datum */
    GArray *order;      /* of guint: each instance's index in `hops`, newest first */
    GArray *heap_reads; /* likewise newest first */
    bool reads_freed;   /* it was read from a block that had been freed */
    struct ending ending;
    unsigned searches; /* beyond the window */
    bool is_too_long;  /* already, as a part of a longer story */
    struct edge edge;
};

/* ---- trail.c ---- */

void trail_init(struct trail *trail, struct window *window);
void trail_clear(struct trail *trail);
/* Adds a hop for a system call that took the datum, before it is followed. */
void trail_add_call(struct trail *trail, struct mark call, const struct datum *datum);
void trail_follow(struct trail *trail, struct datum datum);

/* Sets or replaces the ending. Returns false. */
bool trail_end(struct trail *trail, ff_source_kind kind, struct mark blamed, const char *format,
               ...) G_GNUC_PRINTF(4, 5);
/* The same for a system call. `what` goes before its name: "the result of". */
bool trail_end_in_call(struct trail *trail, struct mark call, const char *what);
/* Ends the trail as unfinished if it has used up its share of work. */
bool trail_may_go_on(struct trail *trail);

/* ---- registers.c and memory.c ----
 *
 * The first two find an instruction that may have written the datum, and move the datum to where
 * that saw it. They return false after they have ended the trail. */

bool find_register_writer(struct trail *trail, struct datum *datum, struct mark *writer);
bool find_memory_writer(struct trail *trail, struct datum *datum, struct mark *writer);

/* These look only in the window, from a position on, and return NULL if that does not tell. */
const struct instance *near_register_writer(const struct window *window, const struct datum *datum,
                                            uint64_t floor);
const struct instance *near_memory_writer(const struct window *window, const struct datum *datum,
                                          uint64_t floor);

/* The last write to some memory from a position on, or NULL. Free `*writes` in either case. */
const ff_write *far_write(struct trail *trail, const struct datum *datum, uint64_t floor,
                          ff_writes **writes);

/* ---- frames.c ---- */

enum frame_verdict { IN_NO_FRAME, WRITTEN_IN_FRAME, OLDER_THAN_FRAME };

/* Whether the datum lies in the mapping that holds a thread's stack, and not below that stack. */
bool may_be_in_frame(const struct window *window, const struct datum *datum,
                     const ff_thread *thread);
/* Judges the datum's last write, if it had one. With OLDER_THAN_FRAME it has ended the trail. */
enum frame_verdict judge_frame(struct trail *trail, const struct datum *datum, struct mark writer);
/* As trail_end(), in a frame of `owner` that is on the stack at the mark. */
bool trail_end_in_frame(struct trail *trail, struct mark inside, const ff_function *owner);
/* Whether it is a `push %rax` that only makes room for a new frame's variables. */
bool only_makes_room(const struct window *window, const struct instance *instance);

/* ---- blocks.c ---- */

/* Cuts the trail off at the newest of its `heap_reads` whose bytes are not the program's own. */
void trail_judge_blocks(struct trail *trail, const char *const *allocators);

/* ---- choice.c ---- */

/* Which of two terms made their sum a bad address: the one that is added to a good pointer, or else
 * the one that should have been a pointer, which `*is_pointer` then says. */
unsigned choose_culprit(const struct window *window, const struct datum terms[2], bool *is_pointer);

/* Which of the data to follow. `others` gets the remaining inputs, literals aside. */
unsigned choose_input(struct trail *trail, const struct instance *instance,
                      const struct inputs *inputs, struct datum_list *others);
