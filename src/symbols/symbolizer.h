/* symbolizer.h: between the addresses in a trace and the names in its programs.
 *
 * Threads may share a symbolizer. What it hands out lives as long as it does. Names are the traced
 * program's own bytes: escape them for wherever they go. */
#pragma once

#include <footfall/footfall.h>
#include <glib.h>

struct symbolizer;

struct symbolizer *symbolizer_new(ff_trace *trace);
void symbolizer_free(struct symbolizer *symbolizer); /* accepts NULL */

/* ---- Addresses to names ---- */

/* Every address has a function. Code between known functions counts as a nameless one, and all
 * code from no file as one called "[anonymous]". */
struct function {
    uint32_t id;             /* dense, in order of first look-up */
    const char *name;        /* "main", "ns::f(int)", "puts@plt" or "ls+0x4a10" */
    const char *short_name;  /* the same without C++ parameters */
    const char *symbol;      /* as in the ELF file; "" if it is nameless */
    const ff_module *module; /* NULL for code from no file */
    uint64_t address, size;  /* as in the ELF file; add a mapping's bias */
    bool plt;
};

/* `address` is a run-time one, and `mapping` may be NULL. */
const struct function *symbolizer_function(struct symbolizer *symbolizer, const ff_mapping *mapping,
                                           uint64_t address);
/* The function of the block's first instruction, in constant time. */
const struct function *symbolizer_block_function(struct symbolizer *symbolizer,
                                                 const ff_block *block);
/* The count grows as functions are looked up. */
uint32_t symbolizer_function_count(struct symbolizer *symbolizer);
const struct function *symbolizer_function_by_id(struct symbolizer *symbolizer, uint32_t id);

/* How far a run-time address lies into its function. */
static inline uint64_t function_offset(const struct function *function, const ff_mapping *mapping,
                                       uint64_t address)
{
    return address - (mapping ? mapping->bias : 0) - function->address;
}

/* "main+0x1c", or "ls+0x4a2c" in a nameless function. Free with g_free. */
char *symbolizer_place(struct symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address);

/* The variable that covers an address of the ELF file, or NULL. */
const ff_symbol *symbolizer_object(struct symbolizer *symbolizer, const ff_module *module,
                                   uint64_t file_address);

/* The last part of its path; "[anonymous]" for NULL. */
const char *module_name(const ff_module *module);
/* By its path, its file name, or that name up to a dot or dash ("libc" for libc.so.6). */
bool module_matches(const ff_module *module, const char *wanted);

/* Whether an image has this mapping: it made it, or was forked from one that has it. */
bool image_has_mapping(const ff_image *image, const ff_mapping *mapping);

/* ---- Names to addresses ---- */

struct symbol_match {
    const ff_module *module;
    const ff_symbol *symbol;
};

#define SYMBOL_KIND(kind) (1U << (kind))

/* Finds the symbols that symbol_name_matches() accepts, one for each address, among `kinds` (a sum
 * of SYMBOL_KIND). Functions are also found as "ls+0x4a10". `*matches` is a new array of struct
 * symbol_match. If there are none it is NULL, and the FF_ERR_ARGUMENT lists near names. */
ff_status symbolizer_find(struct symbolizer *symbolizer, const char *name, unsigned kinds,
                          GArray **matches, ff_error *error);

/* ---- Source lines: read on first use, and only from files that have not changed ---- */

struct source_line {
    const char *file; /* absolute if the debug information allows */
    unsigned line;
};

/* Returns false, with {NULL, 0}, if the line is not known. */
bool symbolizer_line(struct symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address,
                     struct source_line *line);

struct code_place {
    const ff_module *module;
    uint64_t address; /* as in the ELF file */
};

/* Where the code of a line starts, once for each function that has some. `file` may be the last
 * parts of a path. A line without code stands for the next that has some. `*places` is a new array
 * of struct code_place, or NULL with FF_ERR_ARGUMENT. */
ff_status symbolizer_find_line(struct symbolizer *symbolizer, const char *file, unsigned line,
                               GArray **places, ff_error *error);

/* Whether the file at the module's path is still the one that was recorded. */
bool symbolizer_module_unchanged(struct symbolizer *symbolizer, const ff_module *module);

/* From its first loaded byte to its last, as in the ELF file. False if that file has changed. */
bool symbolizer_extent(struct symbolizer *symbolizer, const ff_module *module, uint64_t *start,
                       uint64_t *end);
