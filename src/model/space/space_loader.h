/* space_loader.h: the state of the pass that builds the spaces. Private to this folder. */
#pragma once

#include "model/space/space.h"

/* A thread's latest system call. */
struct call {
    int64_t number; /* NO_SYSCALL once it has returned */
    uint64_t arguments[6];
    guint first_change; /* how many its space had when it began */
    GHashTable *sizes;  /* how many mappings the thread has made of each size */
    /* For format version 1. */
    GArray *logged;    /* of struct span: the call's memory events */
    bool opens_memory; /* /proc/PID/mem */
    uint64_t clone_flags;
};

/* Memory that a write to a descriptor may change. */
struct window {
    int descriptor;
    struct span span;
};

struct space_loader {
    struct spaces *spaces;
    bool doubts_version1;
    /* The event at hand. */
    const ff_thread *thread;
    const ff_event *event;
    moment now;
    struct space *space;
    struct call *call;

    struct call *calls; /* by thread index */
    struct space_progress {
        unsigned open_regions;
        /* For format version 1. */
        uint64_t program_break;
        GArray *windows;  /* of struct window; or NULL */
        GArray *unforked; /* of struct span: what a child does not get a copy of; or NULL */
    } * progress;         /* by the index of a space */
    GHashTable *threads;  /* the latest with each tid */
    GArray *spawns;
    GHashTable *keyless_segments; /* a set of System V ids */
};

static inline struct space_progress *loader_progress(const struct space_loader *loader)
{
    return &loader->progress[loader->space - loader->spaces->all];
}

/* ---- space_events.c ---- */

/* All are of the event at hand. The change lasts until the next is added. */
struct map_change *loader_add_change(struct space_loader *loader, struct span span,
                                     ff_map_content content, uint64_t offset);
/* `tid` is 0 for the caller's own memory. */
void loader_add_doubt(struct space_loader *loader, struct span span, enum doubt_cause cause,
                      uint64_t tid);
void loader_begin_transfer(struct space_loader *loader, struct span span);

/* ---- At a system call's return, these add what format version 1 has no events for ---- */

void version1_add_maps(struct space_loader *loader, int64_t result);
void version1_add_writes(struct space_loader *loader, int64_t result);
/* The same, at a thread's start. */
void version1_add_thread(struct space_loader *loader);
