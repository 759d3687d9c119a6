/* peek.h: memory that a probe copies as a function is entered or returns.
 *
 * It is described ahead of time, so that a replayer need not stop and ask. Uses no library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    PROBE_STACK = 1,
    PROBE_VECTORS = 2, /* xmm0 to xmm7, and st0 and st1 */
    /* Only each run of the first instruction need be reported, with the call's rdi, rsi, rdx and
     * rsp. That is several times faster. It goes with no other wish, and with no peeks. */
    PROBE_BRIEF = 4,
};

typedef enum {
    PEEK_REGISTER,       /* `source` indexes ff_registers' `general` */
    PEEK_ENTRY_REGISTER, /* the same, as it was at the entry */
    PEEK_POINTER,        /* the 8 bytes at `within` of the earlier peek whose index is `source` */
} peek_base;

enum { PROBE_MOST_PEEKS = 64, PROBE_MOST_PEEKED = 1 << 16 /* bytes of one hit */ };

/* From `offset` bytes past a pointer. It ends early at a byte that cannot be read. A stack argument
 * is at rsp + 8 and up. */
struct peek {
    uint8_t base; /* peek_base */
    uint8_t source;
    bool at_return; /* and not at the entry */
    uint8_t string; /* if not 0, it also ends after a zero character of this many bytes */
    uint32_t within;
    int32_t offset;
    uint32_t size;
};

struct peeked {
    uint64_t address;
    uint32_t size;    /* 0 for a peek of the other moment, or whose pointer is not known */
    bool is_cut;      /* by a byte that is not known */
    bool is_unmapped; /* because nothing is there */
    const uint8_t *bytes;
};

struct peek_source {
    bool is_return;
    const uint64_t *general, *entry_general;
    /* Returns how many leading bytes are known. They all lie in one page. */
    uint32_t (*read)(void *context, uint64_t address, uint32_t size, uint8_t *into,
                     bool *is_unmapped);
    void *context;
};

static inline bool peek_find_pointer(const struct peek *peek, const struct peek_source *source,
                                     const struct peeked *earlier, unsigned count,
                                     uint64_t *pointer)
{
    if (peek->base != PEEK_POINTER) {
        const uint64_t *registers =
            peek->base == PEEK_REGISTER ? source->general : source->entry_general;
        *pointer = registers[peek->source];
        return true;
    }
    if (peek->source >= count || earlier[peek->source].size < peek->within + sizeof *pointer)
        return false;
    memcpy(pointer, earlier[peek->source].bytes + peek->within, sizeof *pointer);
    return true;
}

/* A string is read in small pieces, since what follows it may be costly to find. */
static inline void peek_copy(const struct peek *peek, const struct peek_source *source,
                             uint32_t most, uint8_t *into, struct peeked *result)
{
    uint32_t piece = peek->string ? 64 : 4096, scanned = 0;
    while (result->size < most && !result->is_cut) {
        uint64_t address = result->address + result->size;
        uint32_t size = piece - (uint32_t)(address % piece);
        size = size < most - result->size ? size : most - result->size;
        uint32_t known =
            source->read(source->context, address, size, into + result->size, &result->is_unmapped);
        result->size += known;
        result->is_cut = known < size;
        for (uint8_t width = peek->string; width && scanned + width <= result->size;) {
            uint8_t bits = 0;
            for (uint32_t end = scanned + width; scanned < end; scanned++)
                bits |= into[scanned];
            if (!bits) {
                *result = (struct peeked){result->address, scanned, .bytes = into};
                return;
            }
        }
    }
}

/* The bytes go one after another into `room`, which has PROBE_MOST_PEEKED. Returns how many. */
static inline uint32_t peeks_take(const struct peek *peeks, unsigned count,
                                  const struct peek_source *source, struct peeked *results,
                                  uint8_t *room)
{
    uint32_t used = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct peek *peek = &peeks[i];
        uint64_t pointer;
        results[i] = (struct peeked){.bytes = room + used};
        if (peek->at_return != source->is_return ||
            !peek_find_pointer(peek, source, results, i, &pointer))
            continue;
        uint32_t left = PROBE_MOST_PEEKED - used;
        results[i].address = pointer + (uint64_t)(int64_t)peek->offset;
        peek_copy(peek, source, peek->size < left ? peek->size : left, room + used, &results[i]);
        used += results[i].size;
    }
    return used;
}
