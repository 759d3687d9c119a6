/* nearest.h: find the names that someone may have meant by a mistyped one. */
#pragma once

#include <stddef.h>

#define NEAREST_MAX 4

/* Start from `{.wanted = name}`. The names offered are borrowed. */
struct nearest {
    const char *wanted;
    size_t count;
    const char *names[NEAREST_MAX]; /* best first */
    unsigned distances[NEAREST_MAX];
};

void nearest_offer(struct nearest *nearest, const char *name);

/* "; did you mean 'a' or 'b'?", or "" if nothing was near. Free with g_free. */
char *nearest_hint(const struct nearest *nearest);
