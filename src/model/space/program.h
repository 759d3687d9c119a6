/* program.h: one image of a trace, with the executable and libraries that it ever loaded. */
#pragma once

#include "model/state/footprint.h"
#include "symbols/segments.h"

struct loaded_module {
    const ff_module *module;
    uint64_t bias;
    struct span span;          /* only its code, if the file has changed */
    struct segments *segments; /* NULL if the file has changed or gone */
};

struct program {
    const ff_image *image;
    GArray *modules; /* of struct loaded_module, in order of loading; without the vDSO */
    const struct loaded_module *executable; /* or NULL */
};

/* The last program that the selected process ran: that of the selection's `pid` or `tid`, or else
 * the first process. `name`, if set, asks for the first image that ran a program of that name. */
ff_status program_choose(const struct view *view, const char *name, const ff_image **image,
                         ff_error *error);

struct program *program_new(const struct view *view, const ff_image *image);
void program_free(struct program *program); /* accepts NULL */

/* The value of an AT_ entry of the auxiliary vector, or 0. */
uint64_t image_auxv(const ff_image *image, uint64_t type);
/* The image that an exec or the start of the recording made, and that this one was forked from. */
const ff_image *image_executed(const ff_image *image);

/* The ELF file that runs, which for a script is its interpreter. */
static inline const char *program_path(const struct program *program)
{
    return program->executable ? program->executable->module->path : program->image->path;
}

/* Calls `note` with one line for each module whose file is no longer the recorded one. */
void program_note_changes(const struct program *program, void (*note)(const char *message));
