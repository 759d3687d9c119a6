/* inputs.h: the log that a replay runs from, as docs/format.md describes it.
 *
 * It is in the architecture's terms: threads, instruction counts, registers and bytes. It names no
 * block, so any translator can replay it. Its events lie among those of level full, and a replay
 * also acts on FF_EVENT_MAP and FF_EVENT_MEMORY. */
#pragma once

#include "trace/format.h"

enum input_type {
    INPUT_FIRST = 40,
    /* A thread's first. Fields: enum start_flags, the token of its INPUT_FORK, its maker's number.
     */
    INPUT_START = INPUT_FIRST,
    INPUT_TURN, /* how many turns its address space has had; a gap means a lost chunk */
    /* Has the gap. Fields: the hash of the registers, or 0; and whether the last instruction is a
     * system call or takes an input, so that a replay stops there by itself. */
    INPUT_CHECK,
    /* A bit for each one that changed, by enum input_register. Data: their values, as signed. */
    INPUT_REGISTERS,
    INPUT_VECTORS, /* the xsave components in use. Data: the legacy area, then those above it. */
    INPUT_BYTES,   /* address. Data: the bytes now there. */
    INPUT_RESULT,  /* the same, for what the instruction just before it stored */
    INPUT_ZERO,    /* address, size, whether they are a shadow: new pages of zeros */
    INPUT_FILE,    /* address, size, a kept file's id, offset */
    INPUT_CODE,    /* start, end, protection, whether it can change unseen, mapping plus 1 or 0 */
    INPUT_PROTECT, /* start, end, protection */
    /* The next instruction got partway, and faulted. Fields: address, whether it stored, hash. */
    INPUT_FAULT,
    INPUT_FORK,     /* a token: a child's memory is a copy of this moment's */
    INPUT_SNAPSHOT, /* address, size: stands for an FF_MEMORY_SNAPSHOT, whose bytes a replay has */
    INPUT_END,
};

enum start_flags {
    START_HAS_START_MARK = 1, /* its executable has */
    START_KEEPS_STACK = 2,    /* it goes on in its maker's frames */
};

/* After the 16 general ones. */
enum input_register { INPUT_FS = 16, INPUT_GS, INPUT_FLAGS, INPUT_PC, INPUT_REGISTER_COUNT };

#define INPUT_LEGACY_VECTORS_SIZE 416 /* the x87 and SSE state in an xsave area */
/* A thread is checked at least this often, so a replay that has gone astray cannot run for ever. */
#define INPUT_LONGEST_GAP ((uint64_t)1 << 28)
#define KEPT_PIECE_SIZE ((size_t)96 << 10)

/* A cursor flag. With FF_WANT_EVENTS_ONLY it gives the log's own events too, and an EVENT_SLICE,
 * whose field is the order, at the start of each slice. */
#define WANT_INPUTS (1U << 31)
/* Another: a recording that is all replayed gives its log's events, even after an expansion. */
#define WANT_LOG (1U << 30)

static inline uint64_t input_mix(uint64_t sum, uint64_t value)
{
    sum = (sum ^ value) * 0x9e3779b97f4a7c15;
    return sum ^ sum >> 32;
}

static inline size_t kept_piece_size(uint64_t file_size, uint64_t piece)
{
    uint64_t rest = file_size - piece * KEPT_PIECE_SIZE;
    return rest < KEPT_PIECE_SIZE ? rest : KEPT_PIECE_SIZE;
}
