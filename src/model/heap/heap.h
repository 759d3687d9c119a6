/* heap.h: the heap's blocks, followed forwards through the calls of the allocator.
 *
 * It is a probe, so it covers the whole trace and has the same needs. A caller pulls events in
 * order of position, and between them may ask which block holds an address. */
#pragma once

#include "model/probe/probe.h"

/* Where an allocator has one function for several families, a call of it is HEAP_ANY_FAMILY. */
typedef enum { HEAP_MALLOC, HEAP_NEW, HEAP_NEW_ARRAY, HEAP_ANY_FAMILY } heap_family;

/* A call of the allocator. Those that it makes in turn, as `new` does of malloc, are part of it. */
struct heap_call {
    const ff_thread *thread; /* NULL for the free of a live block */
    uint64_t position;       /* of its first instruction */
    const struct probe_stack *stack;
    heap_family family;
};

struct heap_block {
    uint64_t number; /* from 1, in order of allocation; a forked child's copy keeps it */
    uint64_t address;
    uint64_t size;   /* as asked for */
    uint64_t usable; /* the same, unless malloc_usable_size has answered more */
    uint64_t since;  /* the position of the `ret` that handed it out */
    struct heap_call allocated, freed;
    bool is_zeroed;      /* by calloc */
    uint64_t moved_from; /* by realloc: the old block's address, else 0 */
    uint64_t moved_size; /* and how many of its bytes this one starts with */
};

static inline bool heap_block_is_live(const struct heap_block *block)
{
    return !block->freed.thread;
}

typedef enum {
    /* The thread is inside the allocator from the one's position to the other's, both included.
     * If an exception leaves the allocator, HEAP_LEAVE only comes with the thread's next call. */
    HEAP_ENTER,
    HEAP_LEAVE,
    /* These come between those two. realloc frees one block and then allocates another, even in
     * place, both as it returns. Any other free takes effect as it is entered. */
    HEAP_ALLOCATE,
    HEAP_FREE,
    HEAP_BAD_FREE, /* no live block starts at `address`; `block` is heap_block_at() of that */
    HEAP_MEASURE,  /* malloc_usable_size has answered */
    /* Another block has been handed out inside this one, which is no longer followed. It was a
     * pool of an allocator that the user named, or was released by a function that is not known. */
    HEAP_DROP,
    HEAP_PROBED, /* `hit` is of one of the caller's own points, even inside the allocator */
} heap_event_kind;

struct heap_event {
    heap_event_kind kind;
    const ff_thread *thread;
    uint64_t position;
    const struct heap_call *call;   /* NULL in HEAP_PROBED */
    const struct heap_block *block; /* as the event leaves it; or NULL */
    uint64_t address;               /* in HEAP_ENTER, the pointer that the call is given, or 0 */
    const struct probe_hit *hit; /* that brought it about; posix_memalign's peeks at its result */
};

struct heap_options {
    /* The values of --allocator, NULL-terminated; or NULL. HEAP_ALLOCATOR_HELP has their form. */
    const char *const *allocators;
    /* More functions to report in the same pass. They are copied, but their peeks are borrowed. */
    const struct probe_point *points;
    size_t point_count;
    const ff_image *only; /* if set, no other memory than this one's will be asked about */
};

#define HEAP_ALLOCATOR_HELP                                                                        \
    "Take FUNCTION for an allocator that works like LIKE, such as pool_get=malloc. With other "    \
    "arguments, name them: 'pool_put=free(_,pointer)'"

struct heap;

/* FF_ERR_UNAVAILABLE, with the cure, if the trace has no allocator. `options` may be NULL. */
ff_status heap_open(const struct view *view, const struct heap_options *options, struct heap **heap,
                    ff_error *error);
void heap_close(struct heap *heap); /* accepts NULL; its stacks go with it */

/* As probe_share_replay(). No event may then be asked for beyond the walk's current batch. */
void heap_share_replay(struct heap *heap, struct view *walked);

/* Takes the next event whose position is below `before`. FF_END if there is none, and then the
 * blocks are as they were at that position; a later call may go further. The event, and any block
 * that was handed out, lives until the next call. */
ff_status heap_next(struct heap *heap, uint64_t before, const struct heap_event **event,
                    ff_error *error);
/* A position below which no event is left, as far as heap_next() has looked. */
uint64_t heap_quiet_until(const struct heap *heap);
/* Passes over all events below a position. Returns FF_OK. */
ff_status heap_advance(struct heap *heap, uint64_t before, ff_error *error);

/* The block that holds the address in the image's memory; or the freed one that held it last, if
 * no part of that has been handed out again; or NULL. A forked child inherits its parent's. */
const struct heap_block *heap_block_at(struct heap *heap, const ff_image *image, uint64_t address);

/* Those of an image go when it execs. By address, until `visit` returns false. */
void heap_each_live_block(struct heap *heap, const ff_image *image,
                          bool (*visit)(void *state, const struct heap_block *block), void *state);

/* Whether the event happens in the image's memory, or in a parent's before the fork. */
bool heap_event_shows_in(const struct heap *heap, const struct heap_event *event,
                         const ff_image *image);

/* Keeps an array of heap_block up to date: those that have held the address, oldest first. */
void heap_history_add(GArray *blocks, uint64_t address, const struct heap_event *event);

/* Whether its name is that of an allocator's function, and of one that returns a new block. */
bool heap_function_is_allocator(const ff_function *function);
bool heap_function_allocates(const ff_function *function);

/* The first image that ran code but has no known allocator, or NULL. Its blocks are missing. */
const ff_image *heap_unknown_image(const struct heap *heap);
