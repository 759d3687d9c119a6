/* writers.h: find who wrote, or read, some bytes. */
#pragma once

#include "model/state/state.h"

#define MOST_SHOWN_BYTES 64
#define MOST_TOUCHES 1000000

struct shown_value {
    bool known;
    uint8_t bytes[MOST_SHOWN_BYTES];
};

struct call_site {
    const ff_function *function;
    const ff_mapping *mapping;
    uint64_t address; /* 0 if the call was not seen */
};

/* What one instruction, system call or signal delivery did to the bytes. */
struct touch {
    enum fact_kind kind; /* FACT_LOAD, FACT_STORE, FACT_SYSCALL or FACT_SIGNAL_FRAME */
    uint64_t syscall;
    const ff_thread *thread;
    uint64_t position; /* of the instruction; for a signal, of the one before it */
    struct call_site site;
    GArray *callers;   /* of struct call_site, innermost first; may be shared, or NULL */
    struct span shown; /* the bytes that the values are of */
    struct shown_value old, new;
    moment first, last;
};

struct touch_query {
    struct span span;
    bool is_bare_address; /* so values are as wide as each access */
    bool reads;           /* as well as writes */
    uint64_t limit;
};

/* Searches back from the state's moment, and on into the parents of a forked process. `*touches` is
 * a new array of struct touch, newest first, even after a failure. Leaves the state anywhere. */
ff_status touches_find(struct state *state, const struct touch_query *query, GArray **touches,
                       ff_error *error);
