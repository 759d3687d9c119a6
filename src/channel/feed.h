/* feed.h: the shared memory through which a recording's log reaches its replayers.
 *
 * A replayer is one process that runs one address space, and has a lane to itself. All lanes are
 * attached before its sandbox closes, so that it can hand one to a child that it forks. Replayed
 * code can write all of this, so the feeder keeps its own count and trusts nothing here. */
#pragma once

#include "channel/inspection.h"
#include "channel/ring.h"

#define FEED_LANES 4096 /* address spaces that are alive at once */
#define FEED_RING_SIZE ((uint32_t)256 << 10)
#define FEED_MAX_DATA ((size_t)32 << 10)

/* Besides the events of the log. */
enum {
    FEED_RESERVE = 128, /* address, size: the program will use this range */
    FEED_BEGIN,         /* an address near the program's code; no FEED_RESERVE follows */
    FEED_UNMAP, /* address, size: the part of an FF_MAP_NOTHING that lies in reserved ranges */
    FEED_FORK,  /* a lane for the copy */
    FEED_BECOME_CHILD, /* of the fork that the current thread is making */
    FEED_HAND_IN,      /* what has been logged so far */
    FEED_END,
};

/* The thread first runs `gap` instructions. The data follows. */
struct feed_event {
    uint32_t type, data_size;
    uint32_t thread, cpu;
    uint64_t gap, time, order;
    uint64_t position; /* after the gap */
    uint64_t step;     /* its number in a script */
    uint64_t fields[EVENT_MAX_FIELDS];
};

/* Fields that the feeder adds to those of the log. */
enum {
    FEED_START_IMAGE = 3,
    /* Of INPUT_CODE, whose data is then the entry points of --function. */
    FEED_CODE_ORIGINAL_START = 5, /* where the trace's blocks place this mapping */
    FEED_CODE_IS_SELECTED,        /* by --module */
};

struct feed_lane {
    _Alignas(64) uint32_t head; /* bytes written */
    uint32_t replayer_waits;
    _Alignas(64) uint32_t tail;          /* bytes acted on */
    uint32_t feeder_waits, feeder_wants; /* to be woken when at most that many bytes are left */
    int32_t pid;                         /* of a forked replayer, as its parent says */
    uint64_t position;                   /* that it has reached */
    char failure[400];
    struct feed_answers answers;
    _Alignas(64) uint8_t ring[FEED_RING_SIZE];
};

/* A replayer's exit status. Any other means that it failed. */
enum { REPLAYER_DONE = 0, REPLAYER_IN_THE_WAY = 3 /* its own memory is where the program's was */ };
