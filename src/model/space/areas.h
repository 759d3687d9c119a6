/* areas.h: what an address is a part of (a module, the stack, the heap or a mapping), for those who
 * go through one image's run from start to end and ask often. */
#pragma once

#include "model/space/modules.h"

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

struct areas;

/* Free them before the spaces. */
struct areas *areas_new(struct spaces *spaces, const ff_image *image);
void areas_free(struct areas *areas);

/* Applies the changes up to a position, and returns the position of the next, or UINT64_MAX. */
uint64_t areas_advance(struct areas *areas, uint64_t position);
/* In place of that, applies all changes but the removals. */
void areas_accumulate(struct areas *areas);

/* NULL if nothing is known to be there. An area lives until the next change. */
const struct area *areas_find(const struct areas *areas, uint64_t address);
/* "stack", "heap", "mapped", a module's name, or "other". */
const char *areas_label(const struct areas *areas, uint64_t address);
