/* namer.h: name bytes that threads share: in a global variable, on any stack, or in the heap. */
#pragma once

#include "model/values/values.h"

/* Set the first two, and leave the rest zero. Questions in order of position are the cheapest. */
struct namer {
    const struct view *view;
    struct spaces *spaces;
    /* Private from here on. */
    ff_state *state;
    GArray *starts; /* of threads */
};

struct named_bytes {
    struct data_name name;   /* its text is NULL if there is no variable; free it with g_free */
    const ff_module *module; /* that holds them, or NULL */
    const ff_symbol *symbol; /* of that module, or NULL */
};

/* For bytes that the thread accessed at the position. If they are in no variable, they get their
 * name from one of its pointers. */
ff_status namer_find(struct namer *namer, const ff_thread *thread, uint64_t position,
                     struct span span, struct named_bytes *found, ff_error *error);
void namer_clear(struct namer *namer);
