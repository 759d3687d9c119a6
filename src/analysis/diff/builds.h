/* builds.h: find the programs and libraries of which two traces ran different builds. */
#pragma once

#include "model/select.h"

struct build_pair {
    const ff_module *first, *second;
};

/* Gives an array of struct build_pair, to be freed with g_array_unref. */
GArray *different_builds(const struct view *first, const struct view *second);
