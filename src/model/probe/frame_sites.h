/* frame_sites.h: the addresses that replayers have met while unwinding. Their stacks are lists of
 * the numbers that these were given. Private to this folder. */
#pragma once

#include "model/select.h"
#include "trace/recording/probe_call.h"

struct frame_sites {
    const struct view *view;
    GMutex lock; /* one thread may answer while another describes */
    GArray *all;
    GHashTable *numbers; /* forked processes ask about the same ones */
};

void frame_sites_init(struct frame_sites *sites, const struct view *view);
void frame_sites_clear(struct frame_sites *sites);

struct probe_answer frame_sites_answer(struct frame_sites *sites, const ff_image *image,
                                       const struct probe_record *question);

/* A new array of ff_frame. The numbers must be below `all->len`. */
GArray *frame_sites_describe(struct frame_sites *sites, const uint32_t *numbers, size_t count);
