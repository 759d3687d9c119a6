/* space.h: the address spaces of a trace: what was mapped where and when, and when bytes may have
 * changed in a way that the trace does not show.
 *
 * It is made from events alone, at any level. A space is named by the image that image_space()
 * gives. modules.h and areas.h are views of it. */
#pragma once

#include "model/image.h"
#include "model/space/moment.h"

#define NO_SYSCALL (-1)
#define UNKNOWN_PROTECTION (-1)

/* What a change, a protection and a doubt all begin with. Their arrays are in order of `when`, and
 * NULL while empty. */
struct incident {
    moment when;
    struct span span;
    const ff_thread *thread;
    int64_t syscall; /* that it lies inside, or NO_SYSCALL */
};

/* A file or a piece of shared memory. Both are 0 if the trace does not name it. */
struct object_name {
    uint64_t device, inode;
};

enum change_kind { CHANGE_MAPPED, CHANGE_UNMAPPED, CHANGE_DISCARDED, CHANGE_MOVED };

struct map_change {
    struct incident at;
    enum change_kind kind;
    ff_map_content content; /* of the bytes from then on */
    uint64_t offset;        /* in the object; for CHANGE_MOVED, the address that they came from */
    struct object_name object;
    const char *path; /* or "" */
    uint64_t file_size, file_time;
    uint64_t time;  /* of the event */
    int protection; /* PROT_ bits, or UNKNOWN_PROTECTION */
    bool is_fixed;
    bool is_nameless; /* shared memory that only a fork can pass on */
    /* Of the mmap or mremap that made it: its result, the size asked for, and how often its thread
     * had asked for that size before. These let two runs' mappings be paired. */
    uint64_t base, asked_size, ordinal;
};

struct protection {
    struct incident at;
    int protection;
};

enum doubt_cause {
    DOUBT_SYSCALL,
    DOUBT_THREAD_EXIT,
    DOUBT_ASYNC,
    DOUBT_PROCESS, /* another one's system call */
    DOUBT_GAP,     /* the recording was off */
};

/* The bytes may have been written, and the trace does not hold with what. */
struct doubt {
    struct incident at;
    enum doubt_cause cause;
    moment until;              /* in `transfers` */
    struct object_name object; /* in `object_changes`, whose spans are offsets in it */
};

struct space {
    GArray *changes;     /* of struct map_change */
    GArray *protections; /* of struct protection: the calls of mprotect */
    GArray *doubts;      /* of struct doubt */
    GArray *transfers;   /* likewise: asynchronous I/O, which may write at any moment of a period */
    GArray *patches;     /* of struct span: what calls may have written despite its protection */
    moment forked;       /* when it was copied from its parent's; 0 if that is not known */
    uint64_t first_stack_pointer; /* 0 if the start of the program is not in the trace */
    unsigned threads;
};

struct spaces {
    const struct view *view;
    GArray *object_changes; /* of struct doubt */
    /* Private from here on. */
    struct space *all; /* by image index */
    uint32_t count;
    GStringChunk *paths;
    GHashTable *segments;       /* by module, for modules.c */
    GHashTable *shared_objects; /* from struct object_name to `is_nameless` */
    bool makes_memory_files, sends_descriptors;
};

/* ---- space_events.c ---- */

struct space_loader;

/* Doubts are costly to work out for format version 1. Without them, the spaces serve only to tell
 * what was mapped. */
struct space_loader *space_loader_new(const struct view *view, bool with_doubts);
/* Takes each batch that has an event, in order. Returns the event's moment. */
moment space_loader_add(struct space_loader *loader, const ff_batch *batch);
/* Frees the loader. */
struct spaces *space_loader_finish(struct space_loader *loader);

/* ---- space.c ---- */

/* Empty ones, for a loader to fill. */
struct spaces *spaces_new(const struct view *view);

typedef void event_listener(void *context, const ff_batch *batch, moment when);

/* Feeds a loader all events. A model of the bytes passes `listen` to learn from the same pass, and
 * gets the doubts; others pass NULL. */
ff_status spaces_load(const struct view *view, event_listener *listen, void *context,
                      struct spaces **spaces, ff_error *error);
void spaces_free(struct spaces *spaces); /* accepts NULL */
typedef struct spaces spaces_t;          /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(spaces_t, spaces_free)

static inline const struct space *space_of(const struct spaces *spaces, const ff_image *image)
{
    return &spaces->all[image_space(image)->index];
}

/* Whether only a part of the run was recorded. */
bool spaces_are_partial(const struct spaces *spaces);

/* Some bytes of one space, at one moment. */
struct spot {
    const ff_image *space;
    moment when;
    struct span span;
};

/* Moves to the parent at the moment of the fork. False if there is none, or that is not known. */
bool spot_to_parent(const struct spaces *spaces, struct spot *spot);

/* These take an array of things that begin with a struct incident, and may return NULL.
 * The newest at or before `when` that covers the span's first byte. The span is cut off where the
 * answer stops being the same. */
const void *incident_covering(const GArray *incidents, moment when, struct span *span);
/* The first that overlaps the span among those above `after` and up to `until`; or the last. */
const void *incident_overlapping(const GArray *incidents, moment after, moment until,
                                 struct span span, bool last);

/* The mapping that some bytes belong to, through forks, moves and discards. */
struct origin {
    const struct map_change *change; /* NULL if the trace does not tell */
    uint64_t offset;                 /* of the first byte, in the mapping's object */
};

/* These two answer for the spot's first byte, and cut its span as incident_covering() does. */
struct origin spot_origin(const struct spaces *spaces, struct spot *spot);
int spot_protection(const struct spaces *spaces, struct spot *spot);

static inline bool origin_is(struct origin origin, ff_map_content content)
{
    return origin.change && origin.change->content == content;
}

static inline bool origin_is_mapped(struct origin origin)
{
    return origin.change && !origin_is(origin, FF_MAP_NOTHING);
}

/* ---- doubts.c ---- */

/* The newest doubt about the spot's bytes that is above `after`, or NULL. With `cuts` it answers
 * for the first byte, and cuts the span. */
const struct doubt *spot_last_doubt(const struct spaces *spaces, struct spot *spot, moment after,
                                    bool cuts);
/* The next moment at which a change or a doubt touches the bytes, or MOMENT_NEVER. */
moment spot_next_upset(const struct spaces *spaces, const struct spot *spot);
/* Asynchronous I/O that is under way there, or NULL. `cuts` is as above. */
const struct doubt *spot_transfer(const struct spaces *spaces, struct spot *spot, bool cuts);

/* Whether read-only pages may have been written after `since`: with the help of mprotect, or by a
 * call that writes whatever the protection is. */
bool spot_may_be_patched(const struct spaces *spaces, struct spot spot, moment since);

/* Whether two mappings show the same object. */
bool changes_share_object(const struct map_change *a, const struct map_change *b);
/* Whether stores at other addresses can change the bytes: they are shared, or a private copy of
 * what is also mapped shared. */
bool origin_has_aliases(const struct spaces *spaces, struct origin origin);
/* Whether a shared object is out of the reach of processes that were not recorded. */
bool origin_is_confined(const struct spaces *spaces, struct origin origin);
