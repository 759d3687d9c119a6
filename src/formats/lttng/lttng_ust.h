/* lttng_ust.h: function entries and exits, and the modules they lie in, as LTTng-UST names them. */
#pragma once

#include "formats/lttng/lttng_stream.h"

/* What readers were told about each process's modules. */
struct ust_modules {
    uint64_t *spans;    /* by module index */
    GHashTable *loaded; /* by image: a GPtrArray of the mappings that stand for them */
};

struct ust_thread {
    struct lttng_stream stream;
    GHashTable *announced;    /* mappings */
    const ff_mapping *latest; /* of those */
};

void ust_modules_init(struct ust_modules *modules, const ff_trace *trace);
void ust_modules_clear(struct ust_modules *modules);

GString *lttng_ust_metadata(const struct view *view);
/* Call first for each thread. */
void lttng_ust_begin(const struct ust_modules *modules, struct ust_thread *thread,
                     const struct track *track);
void lttng_ust_enter(const struct ust_modules *modules, struct ust_thread *thread,
                     const struct track *track, const struct frame *frame);
void lttng_ust_exit(struct ust_thread *thread, const struct track *track,
                    const struct frame *frame);
