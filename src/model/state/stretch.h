/* stretch.h: a few million instructions, decoded into arrays that can be searched either way. */
#pragma once

#include "model/state/footprint.h"

enum fact_kind {
    FACT_LOAD,
    FACT_REPEATED_LOAD, /* gathered out of order, so it says nothing about earlier moments */
    FACT_STORE,
    FACT_SYSCALL, /* the kernel wrote, in system call `syscall` */
    FACT_SIGNAL_FRAME,
    FACT_SNAPSHOT, /* seen, and perhaps changed */
};

/* From `when` on, these bytes held this value. */
struct fact {
    moment when;
    uint64_t address;
    uint64_t value : 44; /* where its bytes lie in the stretch's values, at level full */
    uint64_t kind : 4, syscall : 16;
    uint32_t size, thread;
};

/* Adjacent instructions that ran. */
struct passage {
    moment when;               /* moment_before() the first */
    const ff_block *block;     /* an `original` */
    const ff_mapping *mapping; /* that it ran in */
    uint32_t thread;
    uint16_t first, count;
};

struct stretch {
    GArray *facts, *passages; /* in order; see count_until() */
    GString *values;
};

void stretch_init(struct stretch *stretch);
void stretch_clear(struct stretch *stretch);
/* Replaces what it holds by the rest of a cursor that wants values. */
ff_status stretch_fill(struct stretch *stretch, ff_cursor *cursor, ff_error *error);

static inline struct span fact_span(const struct fact *fact)
{
    return (struct span){fact->address, fact->address + fact->size};
}

static inline enum use fact_use(const struct fact *fact)
{
    return fact->kind <= FACT_REPEATED_LOAD ? USE_READ : USE_WRITE;
}
