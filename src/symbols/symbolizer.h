/* symbolizer.h: what the project's own code needs beyond <footfall/symbols.h>. */
#pragma once

#include "util/nearest.h"

#include <footfall/symbols.h>
#include <glib.h>

ff_trace *symbolizer_trace(const ff_symbolizer *symbolizer);

/* The function of the block's first instruction. */
const ff_function *symbolizer_block_function(ff_symbolizer *symbolizer, const ff_block *block);

/* How far a run-time address lies into its function. */
static inline uint64_t function_offset(const ff_function *function, const ff_mapping *mapping,
                                       uint64_t address)
{
    return address - (mapping ? mapping->bias : 0) - function->address;
}

/* A PLT stub or a compiler's retpoline: code that only passes a call on. */
bool function_is_stub(const ff_function *function);

/* "main+0x1c", or "ls+0x4a2c" in a nameless function. Free with g_free. */
char *symbolizer_place(ff_symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address);

/* Those that the trace holds, and those that a debug file has added since. By address. */
const ff_symbol *symbolizer_symbols(ff_symbolizer *symbolizer, const ff_module *module,
                                    size_t *count);

/* The last part of its path; "[anonymous]" for NULL. */
const char *module_name(const ff_module *module);
/* Whether it is one of the system's libraries, and not the program's own code. */
bool module_is_system(const ff_module *module);
/* By its path, its file name, or that name up to a dot or dash ("libc" for libc.so.6). */
bool module_matches(const ff_module *module, const char *wanted);

/* Whether an image has this mapping: it made it, or was forked from one that has it. */
bool image_has_mapping(const ff_image *image, const ff_mapping *mapping);

/* ff_find_symbol() and ff_find_line() with a new array of ff_match, which is NULL on failure. */
ff_status symbolizer_find(ff_symbolizer *symbolizer, const char *name, unsigned kinds,
                          GArray **matches, ff_error *error);
ff_status symbolizer_find_line(ff_symbolizer *symbolizer, const char *file, unsigned line,
                               GArray **places, ff_error *error);
/* nearest_hint(), after offering it the names of symbols. */
char *symbolizer_near_names(ff_symbolizer *symbolizer, struct nearest nearest, unsigned kinds);

/* The first of those for a name that may well be missing: the array is then empty. */
GArray *symbolizer_matches(ff_symbolizer *symbolizer, const char *name, unsigned kinds);

/* For those who go on without a line. symbolizer_report_gaps() has the reasons. */
static inline bool symbolizer_line(ff_symbolizer *symbolizer, const ff_mapping *mapping,
                                   uint64_t address, ff_source_line *line)
{
    return ff_line_at(symbolizer, mapping, address, line, NULL) == FF_OK;
}

/* ff_frames_at(), appending to an array of ff_frame. */
ff_status symbolizer_append_frames(ff_symbolizer *symbolizer, const ff_mapping *mapping,
                                   uint64_t address, GArray *frames, ff_error *error);

/* A function as its source has it, of which the machine code may have many copies. */
struct source_function {
    const char *name;
    const char *symbol; /* mangled, if the language has that */
    const char *file;   /* that defines it, or NULL */
};

/* Appends to an array of those the function of each inlined frame at the address, innermost first.
 */
void symbolizer_append_inlined(ff_symbolizer *symbolizer, const ff_mapping *mapping,
                               uint64_t address, GArray *functions);

/* Whether the file that was recorded is at hand: at the module's path, or else kept in the trace.
 * The second function gives that copy, if it is the one in use, and otherwise NULL. */
bool symbolizer_module_unchanged(ff_symbolizer *symbolizer, const ff_module *module);
const ff_kept_file *symbolizer_module_copy(ff_symbolizer *symbolizer, const ff_module *module);
/* A new descriptor for the module's separate debug file, or -1. */
int symbolizer_open_debug_file(ff_symbolizer *symbolizer, const ff_module *module);

/* Counts a changed or deleted file among the gaps, for a caller that wanted more of it than its
 * debug information. */
void symbolizer_note_changed(ff_symbolizer *symbolizer, const ff_module *module);

/* Says which modules lacked what was asked of them, why, and the cure: one sentence for each
 * cause. No module is named by two calls. */
void symbolizer_report_gaps(ff_symbolizer *symbolizer, void (*note)(const char *message));
