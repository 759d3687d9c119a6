/* baseline.h: how the instructions of each row of a profile changed since another build. */
#pragma once

#include "analysis/profile/profile.h"

struct profiled_run {
    const struct view *view;
    const struct profile *profile;
    const GPtrArray *rows; /* one of the profile's lists */
};

enum { BASELINE, CURRENT, SIDES };

/* Clones such as `f.part.0` count as `f`. So do namesakes within a module. Nameless functions are
 * one row for each module that was rebuilt, as their addresses say nothing there. */
struct change {
    char *name, *short_name;
    const char *module; /* "" unless the row is a function of one */
    uint64_t instructions[SIDES];
};

static inline int64_t growth_of(const uint64_t instructions[SIDES])
{
    return (int64_t)(instructions[CURRENT] - instructions[BASELINE]);
}

struct comparison {
    uint64_t total[SIDES];
    GPtrArray *changes;  /* of struct change; the greatest growth first, the greatest saving last */
    GPtrArray *warnings; /* sentences on why the runs may not have done the same job */
    bool is_meaningless; /* one of those is certain, and rules out a verdict */
};

/* It borrows from the runs. */
void comparison_init(struct comparison *comparison, const struct profiled_run runs[SIDES]);
void comparison_clear(struct comparison *comparison);

/* As a percentage of the baseline's total. */
double comparison_share(const struct comparison *comparison, int64_t instructions);
