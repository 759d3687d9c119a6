/* difference.h: what a comparison of two runs finds. */
#pragma once

#include "model/select.h"

enum difference_cause {
    DIFFERENT_PATH,    /* the instruction was followed by different ones */
    DIFFERENT_ADDRESS, /* one of its accesses went elsewhere */
    DIFFERENT_EXTENT,  /* it made more accesses in one run, as a longer rep does */
    DIFFERENT_SIGNAL,  /* it faulted in one run */
    DIFFERENT_END,     /* one run went on to it after the other's thread had ended */
};

/* An instruction of one run. */
struct diff_place {
    const struct view *view;
    const ff_mapping *mapping;
    const ff_instruction *instruction;
};

/* All the differences of one cause at one instruction. The details are of the first. */
struct difference {
    enum difference_cause cause;
    struct diff_place place;
    uint64_t count;
    uint64_t positions[2];
    uint64_t addresses[2];      /* of DIFFERENT_ADDRESS */
    const char *labels[2];      /* of those addresses; see areas_label() */
    struct diff_place nexts[2]; /* of DIFFERENT_PATH */
    unsigned side;              /* which run made more accesses, faulted or went on */
    bool stays_apart;           /* the threads never met again, on some occasion */
};

struct diff_result {
    GArray *differences; /* thread by thread, in order of first occurrence */
    bool compared_addresses;
    uint64_t compared;         /* instructions that the runs share */
    uint64_t skipped_routines; /* calls of string routines that alignment sent different ways */
    uint64_t skipped_handlers; /* of signals that came at different times */
};
