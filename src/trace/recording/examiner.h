/* examiner.h: ask about any place in a recording, without expanding all of it.
 *
 * It needs trace_is_all_replayed(). The first question starts an expander, which keeps replays with
 * checkpoints until the trace is closed. Threads may ask at once, and are served in turn. */
#pragma once

#include "abi/all_registers.h"
#include "trace/recording/recording.h"

/* In an address space's run: as far as it gets without passing `position`, or more than `events` of
 * its events. */
struct log_place {
    const ff_image *space;
    uint64_t position, events;
};

#define ALL_EVENTS UINT64_MAX
#define EXAMINED_PAGE 4096

struct examined_page {
    enum {
        PAGE_TRUE,
        PAGE_UNMAPPED,
        PAGE_SHADOWED, /* others can change it, so the replay has only what the program loaded */
    } kind;
    uint8_t bytes[EXAMINED_PAGE];
};

ff_status examine_page(ff_trace *trace, struct log_place place, uint64_t address,
                       struct examined_page *page, ff_error *error);

/* The thread must be alive there. */
ff_status examine_registers(ff_trace *trace, struct log_place place, const ff_thread *thread,
                            struct all_registers *registers, ff_error *error);

#define MOST_EXAMINED_RANGES 256

struct access_query {
    uint64_t from, end; /* positions; each has the events that follow its instruction */
    bool is_backward, wants_loads;
    uint32_t range_count;
    struct {
        uint64_t start, end;
    } ranges[MOST_EXAMINED_RANGES];
};

#define NO_ACCESS UINT64_MAX

/* Finds the first position, or the last, at which the space may have touched one of the ranges. */
ff_status examine_accesses(ff_trace *trace, const ff_image *space, const struct access_query *query,
                           uint64_t *position, ff_error *error);

/* A trace with what the space did at those positions, and nothing else. It has the
 * recording's tables and blocks of its own. Close it before the recording. */
ff_status examine_excerpt(ff_trace *trace, const ff_image *space, uint64_t from, uint64_t end,
                          ff_level level, ff_trace **excerpt, ff_error *error);

/* While this is on, a replay keeps only its latest checkpoint. Going back is then slow. */
void examine_sparingly(ff_trace *trace, bool is_on);

/* ---- Between the library and the expander ---- */

/* Its answer follows a final report of FF_OK. */
struct question {
    enum {
        ASK_PAGE,      /* a struct examined_page */
        ASK_REGISTERS, /* a struct all_registers */
        ASK_ACCESSES,  /* a struct access_query follows the question; the answer is a position */
        ASK_EXCERPT,   /* the size of what is now in the expander's file */
        ASK_TO_END,
    } kind;
    uint32_t space;
    uint64_t position, events;
    uint64_t subject; /* an address, a thread's index, or the position at which to end */
    ff_level level;   /* of an excerpt */
    bool is_sparing;
};
