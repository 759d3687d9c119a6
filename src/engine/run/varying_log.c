/* varying_log.c: log as events the accesses of a rep, masked move, gather, xsave or nested enter,
 * from what translated code saved before it. */
#include "engine/base/cpu.h"
#include "engine/base/support.h"
#include "engine/log/log.h"
#include "engine/run/dispatch.h"
#include "engine/translate/decode.h"

#include <string.h>

static uint64_t in_segment(const struct thread *thread, const struct operand *operand,
                           uint64_t offset)
{
    uint64_t base = operand->segment == SEGMENT_FS   ? thread->fs_base
                    : operand->segment == SEGMENT_GS ? thread->gs_base
                                                     : 0;
    return base + (operand->is_32_bit ? (uint32_t)offset : offset);
}

/* At level full each event also has its operands' memory, which bounds its count. */
static void log_elements(struct thread *thread, struct repeated_accesses all)
{
    uint8_t data[LOG_MAX_DATA];
    bool has_values = engine.level == FF_LEVEL_FULL, paired = all.kinds >> 2 != NO_OPERAND;
    uint64_t most = has_values ? sizeof data / 2 / all.size : all.count;
    while (all.count) {
        struct repeated_accesses part = all;
        part.count = all.count < most ? all.count : most;
        size_t bytes = has_values ? part.count * part.size : 0;
        uint64_t below = part.stride < 0 ? bytes - part.size : 0;
        /* A move's destination holds what it loaded, even where the two overlap. */
        bool moves = part.kinds >> 2 == FF_STORE;
        if (bytes && (!guest_read(data, part.addresses[moves] - below, bytes) ||
                      (paired && !guest_read(data + bytes, part.addresses[1] - below, bytes))))
            memset(data, 0, sizeof data);
        uint64_t fields[EVENT_MAX_FIELDS];
        memcpy(fields, &part, sizeof fields);
        log_event(thread, EVENT_ACCESSES, fields, COUNT_OF(fields), data, bytes << paired);
        all.count -= part.count;
        all.addresses[0] += part.count * (uint64_t)part.stride;
        all.addresses[1] += part.count * (uint64_t)part.stride;
    }
}

static void log_repeat(struct thread *thread, const struct varying *varying,
                       struct repeated_accesses all)
{
    bool goes_down = thread->flags & FLAG_DIRECTION;
    uint64_t moved = thread->registers[varying->operands[0].base] - thread->varying.address;
    uint64_t bytes = goes_down ? -moved : moved;
    all.count = (varying->operands[0].is_32_bit ? (uint32_t)bytes : bytes) / all.size;
    all.stride = goes_down ? -all.stride : all.stride;
    for (unsigned i = 0; i < varying->count; i++) {
        const struct operand *operand = &varying->operands[i];
        all.addresses[i] = in_segment(thread, operand, thread->registers[operand->base] - moved);
    }
    if (varying->count == 2)
        all.kinds = varying->operands[0].kind | varying->operands[1].kind << 2;
    log_elements(thread, all);
}

/* It pushes rbp, copies of the pointers to the outer frames, and the pointer to its own. */
static void log_frames(struct thread *thread, const struct operand *operand,
                       struct repeated_accesses push)
{
    uint64_t last = thread->registers[RSP] + (uint64_t)operand->displacement;
    uint64_t first = last + operand->lanes * push.size;
    struct repeated_accesses copies = push;
    copies.count = operand->lanes - 1U;
    copies.stride = -push.stride;
    copies.kinds = FF_LOAD | FF_STORE << 2;
    copies.addresses[0] = thread->varying.address - push.size;
    copies.addresses[1] = first - push.size;
    push.count = 1;
    push.addresses[0] = first;
    log_elements(thread, push);
    log_elements(thread, copies);
    push.addresses[0] = last;
    log_elements(thread, push);
}

/* A gather clears each lane's mask as it finishes that lane. */
static uint64_t unfinished_lanes(const struct thread *thread, const struct operand *operand)
{
    uint64_t lanes = 0;
    int vector = vector_register(operand->mask);
    if (vector < 0) {
        cpu_read_component(thread->vectors, XSAVE_MASKS,
                           (operand->mask - ZYDIS_REGISTER_K0) * sizeof lanes, &lanes,
                           sizeof lanes);
        return lanes;
    }
    uint8_t bytes[32];
    cpu_read_component(thread->vectors, XSAVE_SSE, (size_t)vector * 16, bytes, 16);
    cpu_read_component(thread->vectors, XSAVE_AVX, (size_t)vector * 16, bytes + 16, 16);
    for (unsigned lane = 0; lane < operand->lanes; lane++)
        lanes |= (uint64_t)(bytes[(lane + 1) * operand->size - 1] >> 7) << lane;
    return lanes;
}

static int64_t gather_index(const struct thread *thread, const struct operand *operand,
                            unsigned lane)
{
    int64_t index = 0;
    memcpy(&index, thread->varying.indices + (size_t)lane * operand->index_size,
           operand->index_size);
    return operand->index_size == 4 ? (int32_t)index : index;
}

static void log_lanes(struct thread *thread, const struct operand *operand, uint64_t mask,
                      struct repeated_accesses all)
{
    uint64_t base = in_segment(thread, operand, thread->varying.address);
    if (operand->shape == SHAPE_PACKED_LANES) {
        all.count = __builtin_popcountll(mask);
        all.addresses[0] = base;
        log_elements(thread, all);
        return;
    }
    for (unsigned lane = 0; lane < operand->lanes; lane += all.count ? all.count : 1) {
        bool gathers = operand->shape == SHAPE_GATHER;
        uint64_t inactive = ~(mask >> lane);
        all.count = gathers ? !(inactive & 1) : inactive ? __builtin_ctzll(inactive) : 64;
        all.addresses[0] = base + (uint64_t)lane * operand->size;
        if (gathers)
            all.addresses[0] =
                in_segment(thread, operand,
                           thread->varying.address +
                               (uint64_t)gather_index(thread, operand, lane) * operand->scale);
        log_elements(thread, all);
    }
}

static size_t xsave_area_size(const struct thread *thread, const struct operand *operand,
                              uint64_t area)
{
    uint64_t asked = (uint32_t)thread->registers[RAX], layout = 0;
    if (operand->kind == FF_LOAD)
        guest_read(&layout, area + offsetof(struct xsave_area, header_rest), sizeof layout);
    if (!(layout & XSAVE_IS_COMPACTED))
        return cpu_xsave_size(asked, operand->shape == SHAPE_COMPACTED_XSAVE_AREA);
    /* A component that is not asked for still takes up room before those that are. */
    unsigned last = 63 - __builtin_clzll((asked & layout) | 1);
    return cpu_xsave_size(layout & ((2ULL << last) - 1), true);
}

/* The processor may skip a component in its initial state, so the area's end can be unmapped. */
static uint64_t readable_end(uint64_t start, uint64_t end)
{
    uint8_t byte;
    for (uint64_t page = start - start % PAGE + PAGE; page < end; page += PAGE)
        if (!guest_read(&byte, page, 1))
            return page;
    return end;
}

static void log_xsave_area(struct thread *thread, const struct operand *operand,
                           struct repeated_accesses part)
{
    uint64_t at = in_segment(thread, operand, thread->varying.address);
    uint64_t end = readable_end(at, at + xsave_area_size(thread, operand, at));
    for (part.count = 1; at < end; at += part.size) {
        part.addresses[0] = at;
        part.size = end - at < ACCESS_MAX_SIZE ? end - at : ACCESS_MAX_SIZE;
        part.stride = (int64_t)part.size;
        log_elements(thread, part);
    }
}

void log_varying_accesses(struct thread *thread, const struct block *block, bool faulted)
{
    const struct operand *operand = &block->varying->operands[0];
    struct repeated_accesses all = {.block = block->id,
                                    .instruction =
                                        block->count - 1U + (faulted ? REPEATED_FAULTED : 0),
                                    .stride = operand->size,
                                    .size = operand->size,
                                    .kinds = operand->kind | NO_OPERAND << 2};
    thread->log.needs_state |= faulted;
    if (operand->shape == SHAPE_REPEAT)
        log_repeat(thread, block->varying, all);
    else if (!faulted && operand->shape == SHAPE_FRAMES)
        log_frames(thread, operand, all);
    else if (!faulted && operand_is_xsave_area(operand))
        log_xsave_area(thread, operand, all);
    else if (!faulted)
        log_lanes(thread, operand, thread->varying.mask, all);
    else if (operand->shape == SHAPE_GATHER)
        log_lanes(thread, operand, thread->varying.mask & ~unfinished_lanes(thread, operand), all);
}
