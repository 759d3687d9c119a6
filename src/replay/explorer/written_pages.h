/* written_pages.h: which pages each part of a replay has written, so that a search can skip it.
 *
 * A fork shares every page with its parent until one of them writes it. So just before a replayer
 * forks again, the pages that it has to itself include all that it has written since. */
#pragma once

#include "replay/explorer/script.h"

struct written_pages {
    GArray *parts; /* private */
};

void written_pages_clear(struct written_pages *written);

/* The process last forked at `from`, and is now at `to`. `ranges` are the program's. */
void written_pages_note(struct written_pages *written, const struct script *script,
                        const GArray *ranges, int32_t pid, struct point from, struct point to);

/* Whether it is sure that nothing wrote or mapped the watch's pages between the two points. */
bool written_pages_rule_out(const struct written_pages *written, const struct feed_trap *watch,
                            struct point from, struct point to);
