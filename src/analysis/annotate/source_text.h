/* source_text.h: the lines of a source file, ready to be shown. */
#pragma once

#include "model/select.h"

struct source_text {
    GPtrArray *lines; /* UTF-8 without tabs or line ends; empty if the file could not be read */
    char *failure;    /* why it could not, or NULL */
    bool is_newer;    /* than the module's build, so it may not be what was compiled */
};

/* Reads each file once. `folder` may be NULL. A file is looked for there first, under the longest
 * end of its path. */
struct source_shelf *source_shelf_new(const struct view *view, const char *folder);
void source_shelf_free(struct source_shelf *shelf);
typedef struct source_shelf source_shelf_t; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source_shelf_t, source_shelf_free)

/* `path` is from the module's debug information. The text lives as long as the shelf. */
const struct source_text *source_shelf_get(struct source_shelf *shelf, const ff_module *module,
                                           const char *path);
