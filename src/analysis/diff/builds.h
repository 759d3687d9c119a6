/* builds.h: find the programs and libraries of which two traces ran different builds. */
#pragma once

#include "model/select.h"

struct build_pair {
    const ff_module *first, *second;
};

/* Gives an array of struct build_pair, to be freed with g_array_unref. */
GArray *different_builds(const struct view *first, const struct view *second);

/* Whether the other trace ran this very build of one of the view's modules, under the same name. */
bool has_same_build(const struct view *view, const ff_module *module, const struct view *other);

/* "libz" for both libz.so.1.2.11 and libz.so.1.2.13. Free with g_free. */
char *module_stem(const char *name);
