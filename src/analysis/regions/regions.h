/* regions.h: choose a few intervals that stand for the whole run, as SimPoint does. */
#pragma once

#include "model/select.h"

enum { REGIONS_MOST = 1000, REGIONS_MOST_INTERVALS = 100000 };

struct regions_options {
    uint64_t interval; /* 0 to suit the run's length */
    uint64_t warmup;   /* REGIONS_USUAL_WARMUP for one interval */
    uint64_t most;     /* regions; 0 for up to 50, within a tenth of the run */
    uint32_t seed;
};

#define REGIONS_USUAL_WARMUP UINT64_MAX

struct weighted_region {
    uint64_t from;     /* the position of its first instruction */
    uint64_t warmup;   /* instructions before that; fewer than asked for at the start of the run */
    uint64_t cut_from; /* its position in a trace that holds only the regions and their warm-ups */
    double weight;     /* the share of the run that it stands for */
};

typedef struct regions {
    uint64_t instructions, interval;
    uint64_t covered; /* instructions that lie in a region or a warm-up */
    GArray *chosen;   /* of struct weighted_region, by position */
} regions_t;

/* Makes one walk over a view that selects everything. */
ff_status regions_choose(const struct view *view, const struct regions_options *options,
                         struct regions **regions, ff_error *error);
void regions_free(struct regions *regions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(regions_t, regions_free)
