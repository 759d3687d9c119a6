/* annotation.h: a function's source or assembly, with the counts of each line. */
#pragma once

#include "analysis/annotate/source_text.h"
#include "analysis/cache/cache.h"

struct annotated_line {
    ff_source_line source; /* {NULL, 0} for code whose line is not known */
    uint64_t address;      /* in assembly: as in the ELF file */
    uint8_t length;        /* likewise */
    char *text;            /* NULL if it could not be had */
    bool follows_gap;      /* some lines or instructions before it are left out */
    struct cache_counts counts;
    uint64_t inlined; /* instructions of the functions that were inlined at this line */
};

/* What one function, inlined or not, has in one file; or one function's assembly. */
struct listing {
    char *name;
    const ff_module *module;
    const char *file; /* NULL in assembly, and for code whose lines are not known */
    char *note;       /* why its text is missing or in doubt, or NULL */
    bool is_inlined, is_assembly;
    uint64_t instructions;
    GArray *lines; /* of struct annotated_line */
};

static inline struct annotated_line *listing_line(const struct listing *listing, guint index)
{
    return &g_array_index(listing->lines, struct annotated_line, index);
}

struct annotation {
    struct cache_counts total;
    GPtrArray *listings; /* the function's own, then those of what was inlined; hottest first */
    GPtrArray *warnings; /* the listings' notes, each once */
};

#define ALL_FRAMES G_MAXUINT

struct counted_instruction {
    const ff_mapping *mapping;
    const ff_instruction *instruction;
    struct cache_counts counts;
    guint depth; /* how many of its frames belong to the function, from the innermost */
};

/* Gives a new array of those: a function's, with its clones, cold parts and inlined copies. It is
 * empty if the trace has the function, but it did not run. */
ff_status instructions_of_function(const struct view *view, const cache_simulation *simulation,
                                   const char *name, GArray **instructions, ff_error *error);

/* Code that has no source line at all is listed as assembly in any case. */
struct annotation *annotate(const struct view *view, const GArray *instructions,
                            struct source_shelf *shelf, bool assembly);
void annotation_free(struct annotation *annotation); /* accepts NULL */
typedef struct annotation annotation_t;              /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(annotation_t, annotation_free)
