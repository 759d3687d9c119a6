/* layout.h: what lies where in a traced program's address space, as far as its trace tells. */
#pragma once

#include "model/select.h"

enum { LAYOUT_PAGE = 4096 };

enum area_kind {
    AREA_NONE,
    AREA_MODULE,
    AREA_STACK,     /* the first thread's; the others' are AREA_MAPPED */
    AREA_ARGUMENTS, /* above it: arguments, environment and auxiliary vector */
    AREA_HEAP,      /* of brk */
    AREA_MAPPED,
};

struct area {
    enum area_kind kind;
    uint64_t start, end;
    uint64_t anchor;         /* offsets from it are the same in every run */
    const ff_module *module; /* of AREA_MODULE */
    /* Of AREA_MAPPED: the size asked for, and how often its thread had asked for that before. */
    uint64_t size, ordinal;
};

/* ---- The changes in a whole trace. It takes memory for each mmap, munmap and brk. ---- */

struct layout_history;

struct layout_history *layout_history_new(const struct view *view);
void layout_history_free(struct layout_history *history);
/* Must see every event, in order. */
void layout_history_add(struct layout_history *history, const ff_batch *batch);

/* ---- One image's, moving forward in time ---- */

struct layout;

struct layout *layout_new(struct layout_history *history, const ff_image *image);
void layout_free(struct layout *layout);

/* Applies the changes up to a position, and returns the position of the next, or UINT64_MAX. */
uint64_t layout_advance(struct layout *layout, uint64_t position);
/* Applies all changes but the removals. */
void layout_accumulate(struct layout *layout);

/* NULL if nothing is known to be there. An area lives until the layout changes. */
const struct area *layout_find(const struct layout *layout, uint64_t address);
/* "stack", "heap", "mapped", a module's name, or "other". */
const char *layout_label(const struct layout *layout, uint64_t address);

/* The image whose exec set out this one's addresses: itself, unless it was forked. */
const ff_image *layout_origin(const ff_image *image);
