/* sites.h: the addresses that replayers have met while unwinding. Their stacks are lists of the
 * numbers that these were given. Private to this folder. */
#pragma once

#include "model/select.h"
#include "trace/recording/probe_call.h"

struct sites {
    const struct view *view;
    GArray *all;
    GHashTable *numbers; /* forked processes ask about the same ones */
};

struct sites sites_new(const struct view *view);
void sites_clear(struct sites *sites);

struct probe_answer sites_answer(struct sites *sites, const ff_image *image,
                                 const struct probe_record *question);

/* A new array of ff_frame. The numbers must be below `all->len`. */
GArray *sites_describe(struct sites *sites, const uint32_t *numbers, size_t count);
