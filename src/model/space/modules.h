/* modules.h: the executable and the libraries of one image, each with its place and its time. */
#pragma once

#include "model/space/space.h"
#include "symbols/segments.h"

/* One stay of a module in memory. A library that is loaded twice has two. */
struct loaded_module {
    const ff_module *module;
    const ff_mapping *code; /* its first executable range */
    uint64_t bias;
    struct span span;
    moment loaded, unloaded;         /* 0 and MOMENT_NEVER where the trace does not show them */
    const struct segments *segments; /* NULL if the file has changed or gone, and for the vDSO */
};

struct modules {
    const ff_image *image;
    ff_symbolizer *symbols;
    GArray *loads; /* of struct loaded_module, in order of loading; a forked child's begin with its
                    * parent's */
    const struct loaded_module *executable; /* or NULL */
};

/* Free them before the spaces. */
struct modules *modules_of(struct spaces *spaces, const ff_image *image);
void modules_free(struct modules *modules); /* accepts NULL */

static inline const struct loaded_module *modules_at(const struct modules *modules, guint index)
{
    return &g_array_index(modules->loads, struct loaded_module, index);
}

static inline bool module_is_loaded(const struct loaded_module *loaded, moment when)
{
    return loaded->loaded <= when && when < loaded->unloaded;
}

static inline bool module_is_vdso(const ff_module *module)
{
    return module->path[0] == '[';
}

/* The one that lies at an address. NULL if there is none, or if two took turns at unknown times. */
const struct loaded_module *modules_find(const struct modules *modules, moment when,
                                         uint64_t address);

/* For a debugger, which can know only one module at an address, but wants each before it is loaded.
 * The place goes to the one that is there, or else the next to come, or else the last to have gone.
 */
bool module_holds_its_place(const struct modules *modules, const struct loaded_module *loaded,
                            moment when);

/* Tells `note` of the modules whose files are no longer the recorded ones. */
void modules_note_changes(const struct modules *modules, void (*note)(const char *message));

/* ---- For formats that name code by a module's base and size, whatever became of its file ---- */

/* The run-time address of the module's first byte. */
uint64_t mapping_base(const ff_mapping *mapping);

/* By module index: the bytes from its base to the end of its code. Free with g_free. */
uint64_t *module_spans_new(const ff_trace *trace);
