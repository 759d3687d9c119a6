/* probe_call.h: what the library and the replayers say to each other about a probe.
 *
 * The library sends a plan, behind its size as a uint32_t. The expander then sends parcels of
 * records, each behind its head, and an empty one at the end. It only passes them on, so they are
 * the word of replayed code, which the library must check. */
#pragma once

#include "abi/peek.h"
#include "abi/unwind_rule.h"

/* A probed function in one original mapping. */
struct planned_point {
    uint64_t address, size;
    uint32_t mapping;
    uint32_t point; /* the library's number for it */
    uint32_t first_peek, peek_count;
    uint32_t wants;
    bool is_resolver;
    bool is_stub; /* a PLT entry that leads to the function, and no point itself */
};

/* The peeks follow the points. */
struct probe_plan {
    uint32_t program; /* 0, or the only image to replay with its forks, plus 1 */
    uint32_t point_count;
    struct planned_point points[];
};

enum { PROBE_MOST_FRAMES = 1024, PROBE_PARCEL_SIZE = 192 << 10 };

struct parcel_head {
    uint32_t size;
    uint32_t asks; /* its last record is a question */
};

enum probe_record_kind {
    RECORD_ENTRY,
    RECORD_RETURN,
    RECORD_QUESTION,
    RECORD_BRIEF_ENTRY,
    RECORD_PROGRESS, /* before each chunk of a stream: all hits up to its end have been sent */
};

struct probe_record {
    uint32_t size; /* with what follows it; a multiple of 8 */
    uint16_t kind;
    uint8_t is_cut;
    uint8_t is_return_address;
    uint32_t thread;
    uint32_t subject; /* the point; or for a question, the original mapping plus 1, or 0 */
    uint64_t address; /* rip; or what a question is about; or the position of progress */
};

/* Follows the record of an entry or a return. Behind it come, as far as the point wants them, a
 * struct probe_vectors, a struct peeked for each peek, the stack as uint32_t, and the peeked bytes.
 */
struct probe_moment {
    uint64_t position;
    uint64_t call; /* the position of the outer call; or for a return, of its own */
    uint64_t general[16], fs_base, gs_base;
    uint64_t frame_count;
};

/* Follows the record of a brief entry. */
struct probe_brief {
    uint64_t position, outer;
    uint64_t arguments[3], stack_pointer;
};

struct probe_vectors {
    uint64_t xmm[8][2];
    uint8_t x87[2][16];
};

/* A question asks about a frame's address. It ends its parcel, and the library sends this back. */
struct probe_answer {
    uint32_t site;           /* stands for the address in stacks */
    struct unwind_rule rule; /* its frame address is lost if there is none */
};
