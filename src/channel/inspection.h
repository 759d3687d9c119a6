/* inspection.h: what a debugger asks of a replayer, and what it answers. The commands travel in a
 * lane like the log's events, and the answers lie beside the lane. See feed.h. */
#pragma once

#include "abi/all_registers.h"
#include "trace/inputs.h"

enum {
    FEED_RUN = 160, /* only its gap */
    /* Fields: enum feed_trap_field. Data: struct feed_trap, for each. Also ends a halt. */
    FEED_TRAPS,
    FEED_READ,          /* address, size: the answer is as many bytes as are the program's */
    FEED_WRITE,         /* address. Data: bytes. The answer is those that were written. */
    FEED_GET_REGISTERS, /* the answer is a struct all_registers */
    FEED_SET_REGISTERS, /* Data: the same */
    FEED_CALL,          /* runs `gap` instructions with no log, and halts where it would need one */
    FEED_EXCERPT,       /* level: from here on, logs what it runs */
};

enum feed_trap_field {
    TRAPS_LAST_HIT,    /* how many hits until it halts, and passes over events; or 0 */
    TRAPS_IMAGE,       /* whose threads can hit */
    TRAPS_THREAD,      /* the only one that can, plus 1; or 0 */
    TRAPS_FIRST_BREAK, /* the first position at which a breakpoint counts */
    TRAPS_FIELDS
};

enum feed_hit_kind {
    HIT_NONE,
    HIT_BREAK,  /* before the instruction */
    HIT_WRITE,  /* after the instruction or event that changed the bytes */
    HIT_READ,   /* after the instruction */
    HIT_ACCESS, /* likewise */
    HIT_STORE,  /* after what may have written there, even the same bytes */
    HIT_TOUCH,  /* likewise, or may have read there */
    HIT_HALT,   /* it was asked to */
    HIT_FAULT,  /* in a call; the address is the signal's number */
    HIT_INPUT,  /* in a call: a system call, or an instruction that takes an input */
};

#define FEED_MOST_TRAPS 1024
#define FEED_MOST_WATCHED ((size_t)256 << 10) /* bytes whose changes can be seen, in all */

struct feed_trap {
    uint64_t kind, start, end;
};

/* The replayer is then before the events of `step`, with all before `position` run. */
struct feed_hit {
    uint32_t kind, thread;
    uint64_t step, position, address;
};

#define FEED_ANSWER_SIZE 8192

struct feed_answers {
    uint32_t must_halt; /* set by the debugger */
    uint32_t has_halted;
    struct feed_hit hit; /* the latest */
    uint32_t size;
    uint32_t is_shadow; /* that is what cut a FEED_READ short */
    _Alignas(8) uint8_t bytes[FEED_ANSWER_SIZE];
};
