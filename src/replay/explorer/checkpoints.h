/* checkpoints.h: which forks of a replayer to keep. */
#pragma once

#include "replay/explorer/script.h"
#include "replay/replayers.h"

struct checkpoint {
    struct point point;
    uint64_t work;
    struct replayer *replayer;
    uint64_t pages; /* about how many differ from the checkpoint before it */
};

struct checkpoints {
    GArray *all; /* of struct checkpoint, by point; the first is never dropped */
    uint64_t budget;
    uint64_t resident_pages; /* of a replayer, when last seen */
};

static inline struct checkpoint *checkpoint_at(const struct checkpoints *checkpoints, guint index)
{
    return &g_array_index(checkpoints->all, struct checkpoint, index);
}

/* The index of the last one that is not after the point. */
guint checkpoints_find(const struct checkpoints *checkpoints, struct point point);
uint64_t checkpoints_bytes(const struct checkpoints *checkpoints);

/* Then drops others, as the budget demands. */
void checkpoints_add(struct checkpoints *checkpoints, struct replayers *replayers,
                     struct checkpoint added);

/* How many pages a process has touched or copied so far. Also notes how many it has. */
uint64_t checkpoints_count_faults(struct checkpoints *checkpoints, int32_t pid);
