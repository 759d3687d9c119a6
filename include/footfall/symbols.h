/* symbols.h: between the addresses in a trace and the names and source lines of its programs.
 *
 * Names of functions and variables are in the trace. Lines and inlined functions come from debug
 * information, which is looked for on first use: in the module's file, in a separate debug file,
 * and on the servers that DEBUGINFOD_URLS names. Only that of the very build that was recorded is
 * used. Where there is none, a call returns FF_ERR_CHANGED or FF_ERR_NO_DEBUG_INFO, with the cure
 * in `error`, and still gives what the trace itself knows.
 *
 * Code is named by a mapping and a run-time address, as in an ff_block; the mapping is NULL for
 * code from no file. Threads may share a symbolizer, and what it hands out lives until it is
 * closed. Names are the traced program's own bytes: escape them for wherever they go.
 *
 * A call that fills an array writes up to `capacity` elements, and sets `*count` to how many there
 * are in all. `error` may be NULL. */
#ifndef FOOTFALL_SYMBOLS_H
#define FOOTFALL_SYMBOLS_H

#include <footfall/footfall.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ff_symbolizer ff_symbolizer;

/* Close it before the trace. */
FF_API ff_status ff_symbolizer_open(ff_trace *trace, ff_symbolizer **symbolizer, ff_error *error);
FF_API void ff_symbolizer_close(ff_symbolizer *symbolizer); /* accepts NULL */

/* ---- Addresses to names ---- */

/* Every address has a function. Code between known functions counts as a nameless one, and all
 * code from no file as one called "[anonymous]". */
typedef struct ff_function {
    uint32_t id;             /* dense, in order of first look-up */
    const char *name;        /* "main", "ns::f(int)", "puts@plt" or "ls+0x4a10" */
    const char *short_name;  /* the same without C++ parameters */
    const char *symbol;      /* as in the ELF file; "" if it is nameless */
    const ff_module *module; /* NULL for code from no file */
    uint64_t address, size;  /* as in the ELF file; add a mapping's bias */
    bool plt;
} ff_function;

FF_API const ff_function *ff_function_at(ff_symbolizer *symbolizer, const ff_mapping *mapping,
                                         uint64_t address);
/* The count grows as functions are looked up. From that id on, the second returns NULL. */
FF_API uint32_t ff_function_count(ff_symbolizer *symbolizer);
FF_API const ff_function *ff_function_by_id(ff_symbolizer *symbolizer, uint32_t id);

/* The variable that covers an address of the module's ELF file, or NULL. */
FF_API const ff_symbol *ff_object_at(ff_symbolizer *symbolizer, const ff_module *module,
                                     uint64_t file_address);

/* {NULL, 0} if it is not known. Within one module, equal files are equal pointers. */
typedef struct ff_source_line {
    const char *file; /* absolute if the debug information allows */
    unsigned line;
} ff_source_line;

/* The innermost line: in inlined code, that of the inlined function. */
FF_API ff_status ff_line_at(ff_symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address,
                            ff_source_line *line, ff_error *error);

typedef struct ff_place {
    const ff_function *function;
    ff_source_line source;
} ff_place;

/* Names all of a block's instructions at once; `places` has room for `block->count`. Without
 * `with_lines` no debug information is read. An instruction without a line is no failure. */
FF_API ff_status ff_block_places(ff_symbolizer *symbolizer, const ff_block *block, bool with_lines,
                                 ff_place *places, ff_error *error);

/* A function, and where it has got to: the instruction itself, or the call of the frame inside. */
typedef struct ff_frame {
    const char *name;            /* of `function`, unless the frame is inlined */
    const ff_function *function; /* whose machine code it is */
    const ff_mapping *mapping;
    uint64_t address; /* 0 if the trace does not show it */
    ff_source_line source;
    bool inlined; /* into the next frame, which has the same address */
} ff_frame;

/* The functions that were inlined at an address, innermost first, and last the one that holds
 * them. That last frame is there whatever the status. */
FF_API ff_status ff_frames_at(ff_symbolizer *symbolizer, const ff_mapping *mapping,
                              uint64_t address, ff_frame *frames, size_t capacity, size_t *count,
                              ff_error *error);

/* ---- Names to addresses ---- */

typedef struct ff_match {
    const ff_module *module;
    uint64_t address;        /* as in the ELF file */
    const ff_symbol *symbol; /* that starts there; for a line, the function around it, or NULL */
} ff_match;

#define FF_SYMBOL_KIND(kind) (1U << (kind))

/* Finds symbols, one for each address, among `kinds`: a sum of FF_SYMBOL_KIND. A name may leave
 * out a version, a compiler's clone suffix, C++ parameters, and template or generic arguments.
 * Functions are also found as "ls+0x4a10". With no match, FF_ERR_ARGUMENT lists near names. */
FF_API ff_status ff_find_symbol(ff_symbolizer *symbolizer, const char *name, unsigned kinds,
                                ff_match *matches, size_t capacity, size_t *count, ff_error *error);

/* Where the code of a line starts, once for each function that has some. `file` may be the last
 * parts of a path. A line without code stands for the next that has some. With no match, the
 * status is FF_ERR_ARGUMENT. */
FF_API ff_status ff_find_line(ff_symbolizer *symbolizer, const char *file, unsigned line,
                              ff_match *matches, size_t capacity, size_t *count, ff_error *error);

#ifdef __cplusplus
}
#endif

#endif
