/* inspection.h: what a debugger asks of a replayer, and what it answers. The commands travel in a
 * lane like the log's events, and the answers lie beside the lane. See feed.h. */
#pragma once

#include "trace/inputs.h"

enum {
    FEED_RUN = 160, /* only its gap */
    /* Fields: enum feed_trap_field. Data: struct feed_trap, for each. Also ends a halt. */
    FEED_TRAPS,
    FEED_READ,          /* address, size: the answer is as many bytes as are mapped */
    FEED_WRITE,         /* address. Data: bytes. The answer is those that were written. */
    FEED_GET_REGISTERS, /* the answer is a struct feed_registers */
    FEED_SET_REGISTERS, /* Data: the same */
    FEED_CALL,          /* runs `gap` instructions with no log, and halts where it would need one */
};

enum feed_trap_field {
    TRAPS_HALT,       /* at the first hit, and then pass over events; else only the last is kept */
    TRAPS_IMAGE,      /* whose threads can hit */
    TRAPS_THREAD,     /* the only one that can, plus 1; or 0 */
    TRAPS_FIRST_BREAK /* the first position at which a breakpoint counts */
};

enum feed_hit_kind {
    HIT_NONE,
    HIT_BREAK,  /* before the instruction */
    HIT_WRITE,  /* after the instruction or event that changed the bytes */
    HIT_READ,   /* after the instruction */
    HIT_ACCESS, /* likewise */
    HIT_HALT,   /* it was asked to */
    HIT_FAULT,  /* in a call; the address is the signal's number */
    HIT_INPUT,  /* in a call: a system call, or an instruction that takes an input */
};

#define FEED_MOST_TRAPS 1024
#define FEED_MOST_WATCHED ((size_t)256 << 10) /* bytes, in all */

struct feed_trap {
    uint64_t kind, start, end;
};

/* The replayer is then before the events of `step`, with all before `position` run. */
struct feed_hit {
    uint32_t kind, thread;
    uint64_t step, position, address;
};

struct feed_registers {
    uint64_t values[INPUT_REGISTER_COUNT];
    uint8_t legacy[INPUT_LEGACY_VECTORS_SIZE];
    uint8_t ymm_high[16 * 16], masks[8 * 8], zmm_high[16 * 32], zmm_upper[16 * 64];
};

#define FEED_ANSWER_SIZE 8192

struct feed_answers {
    uint32_t must_halt; /* set by the debugger */
    struct feed_hit hit;
    uint32_t size;
    _Alignas(8) uint8_t bytes[FEED_ANSWER_SIZE];
};
