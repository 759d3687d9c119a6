/* format.h: the numbers of the file format, which docs/format.md describes. */
#pragma once

#include <footfall/footfall.h>

#define FORMAT_MAGIC "FOOTFALL"
#define FORMAT_VERSION 2

struct file_header {
    char magic[8];
    uint32_t version;
};

/* Followed by the head, which is read when the file opens, and the body, read on demand. */
struct record_header {
    uint32_t head_check; /* of the rest of this header and the head */
    uint32_t type;
    uint32_t head_size, body_size;
    uint64_t body_check;
};

enum record_type {
    RECORD_START = 1,
    RECORD_IMAGE,
    RECORD_THREAD,
    RECORD_EXIT,
    RECORD_MODULE,
    RECORD_MAPPING,
    RECORD_CODE,
    RECORD_LINKS,
    RECORD_CHUNK,
    RECORD_END,
    RECORD_REPEAT, /* a mapping of the same range of a file as an earlier one */
    RECORD_KEPT,   /* a piece of a copy of a file */
    RECORD_FALLBACK,
    RECORD_TYPE_COUNT,
};

enum { LIMIT_HEAD_SIZE = 16 << 20, LIMIT_BODY_SIZE = 256 << 20, LIMIT_BLOCKS = 1 << 29 };

enum stream { STREAM_EVENTS, STREAM_PATHS, STREAM_WORDS, STREAM_COUNT };

struct counts {
    uint64_t instructions, loads, stores, modifies, calls, syscalls, signals;
};

/* Events that steer the reader and are not passed on. They share ff_event_type's numbering. */
enum {
    EVENT_SLICE = 32, /* order */
    EVENT_STATE,      /* stack pointer, fs base, gs base; data: all registers at level full */
    EVENT_ACCESSES,   /* struct repeated_accesses; data: each operand's memory at level full */
};

#define EVENT_MAX_FIELDS 8
#define NO_OPERAND 3

/* `count` elements, `stride` bytes apart, of one or two operands that take turns. */
struct repeated_accesses {
    uint64_t block;
    uint64_t instruction; /* its index, plus REPEATED_FAULTED */
    uint64_t count;
    int64_t stride;
    uint64_t size;
    uint64_t kinds; /* first | second << 2 */
    uint64_t addresses[2];
};
#define REPEATED_FAULTED 128

static inline void count_repeated(struct counts *counts, const struct repeated_accesses *repeated)
{
    for (unsigned operand = 0; operand < 2; operand++) {
        unsigned kind = repeated->kinds >> 2 * operand & 3;
        counts->loads += kind == FF_LOAD ? repeated->count : 0;
        counts->stores += kind == FF_STORE ? repeated->count : 0;
    }
}

/* A block's description refers to values by number. */
enum {
    VALUE_ZERO,
    VALUE_GENERAL, /* registers as the block starts, in ff_registers' order */
    VALUE_STACK = VALUE_GENERAL + 4,
    VALUE_FS = VALUE_GENERAL + 16,
    VALUE_GS,
    VALUE_XMM,
    VALUE_REGISTERS_END = VALUE_XMM + 32,
    VALUE_ADDRESS = VALUE_REGISTERS_END, /* the block's, in the process that runs it */
    VALUE_WORDS = 64,
    VALUE_DERIVED = 512,
    VALUE_COUNT = 1024,
};
#define REGISTER_FILE_SIZE ((size_t)(VALUE_REGISTERS_END - VALUE_GENERAL) * 8)
#define BLOCK_MAX_WORDS (VALUE_DERIVED - VALUE_WORDS)
#define BLOCK_MAX_DERIVED (VALUE_COUNT - VALUE_DERIVED)
#define BLOCK_MAX_ACCESSES 1024
#define BLOCK_MAX_ASSIGNMENTS 1024
#define BLOCK_MAX_VALUE_BYTES 32768
#define ACCESS_MAX_SIZE ((size_t)BLOCK_MAX_WORDS * 8)

/* values[base] + values[index] * scale + offset */
struct formula {
    uint16_t base, index;
    int32_t scale;
    int64_t offset;
};

/* A tag below STEP_WORD is `kind << 4 | length` and closes an instruction. */
enum step {
    STEP_WORD = 128,
    STEP_TALLY_WORD,
    STEP_DERIVE,
    STEP_ACCESS,
    STEP_REPEAT,
    STEP_LANES,
    STEP_PACKED_LANES,
    STEP_ASSIGN,
    STEP_STACK,
    STEP_UNDESCRIBED,
};

/* Each logged word is predicted from its slot. The lowest slots also tell the recorder how many
 * accesses a rep or a masked instruction made, so that it can count without reading blocks. */
enum tally {
    TALLY_REPEAT_LOAD = 0, /* + log2(element size); the word is the distance covered */
    TALLY_REPEAT_STORE = 4,
    TALLY_REPEAT_MOVE = 8,
    TALLY_REPEAT_COMPARE = 12,
    TALLY_LANES_LOAD = 16, /* the word has a bit per access */
    TALLY_LANES_STORE,
    TALLY_SLOTS = 32,
};
#define SLOT_COUNT 65536

/* Below level full, a word keeps 48 bits: all that an address has. */
#define ADDRESS_MASK ((1ULL << 48) - 1)
