/* save_area.c: fxsave, xsave and their inverses, which the dynamic linker runs around lazy binding.
 *
 * Where the registers of AVX-512 lie differs among processors. They are described as this one lays
 * them out, and not at all if it lacks them. */
#include <cpuid.h>
#include <immintrin.h>

#include "model/dataflow/rules.h"

enum { X87, SSE, AVX, MASKS = 5, ZMM_HIGH_HALVES, HIGH_ZMM, COMPONENT_COUNT };
enum {
    LEGACY_USED = 416,
    IN_USE_AT = 512,
    COMPACTED_AT = 520,
    EXTENDED_AT = 576,
    AREA_SIZE = 2688
};

/* `count` pieces of `size` bytes, `stride` apart in the area and `register_stride` apart in places.
 */
static const struct part {
    unsigned component, offset;
    dataflow_place place;
    unsigned count, size, stride, register_stride;
} parts[] = {
    {X87, 0, PLACE_X87_CONTROL, 1, 4, 4, 4},
    {SSE, 24, PLACE_MXCSR, 1, 4, 4, 4},
    {X87, 32, PLACE_X87, 8, 10, 16, 10},
    {SSE, 160, PLACE_VECTOR, 16, 16, 16, 64},
    {AVX, 0, PLACE_VECTOR + 16, 16, 16, 16, 64},
    {MASKS, 0, PLACE_MASK, 8, 8, 8, 8},
    {ZMM_HIGH_HALVES, 0, PLACE_VECTOR + 32, 16, 32, 32, 64},
    {HIGH_ZMM, 0, PLACE_VECTOR + 16 * 64, 16, 64, 64, 64},
};

struct processor {
    unsigned components;
    unsigned sizes[COMPONENT_COUNT], offsets[COMPONENT_COUNT];
};

__attribute__((target("xsave"))) static void *ask_processor(void *processor_)
{
    struct processor *processor = processor_;
    unsigned features, unused;
    __cpuid(1, unused, unused, features, unused);
    processor->components = features & bit_OSXSAVE ? _xgetbv(0) : 1 << X87 | 1 << SSE;
    for (unsigned i = AVX; i < COMPONENT_COUNT; i++)
        if (processor->components >> i & 1)
            __cpuid_count(0xd, i, processor->sizes[i], processor->offsets[i], unused, unused);
    return processor;
}

static const struct processor *this_processor(void)
{
    static GOnce once = G_ONCE_INIT;
    static struct processor processor;
    return g_once(&once, ask_processor, &processor);
}

/* `compacted` has the components of an area in the compact format, or is 0. */
static unsigned part_offset(const struct part *part, uint64_t compacted)
{
    if (part->component < AVX)
        return part->offset;
    if (!compacted)
        return this_processor()->offsets[part->component];
    unsigned offset = EXTENDED_AT;
    for (unsigned i = AVX; i < part->component; i++)
        offset += compacted >> i & 1 ? this_processor()->sizes[i] : 0;
    return offset;
}

static bool is_supported(const struct part *part)
{
    return this_processor()->components >> part->component & 1;
}

/* The standard format always holds mxcsr, and moves it with the ymm registers too. */
static bool is_standard_mxcsr(const struct part *part, uint64_t compacted)
{
    return part->place == PLACE_MXCSR && !compacted;
}

static bool is_requested(const struct part *part, uint64_t requested, uint64_t compacted)
{
    return requested & (1U << part->component | is_standard_mxcsr(part, compacted) << AVX);
}

static bool read_requested(struct query *query, uint64_t *requested)
{
    *requested = 1 << X87 | 1 << SSE;
    return query->variant == AREA_LEGACY || query_number(query, PLACE_RAX, 4, requested);
}

void amend_saved_state(struct dataflow_instruction *instruction)
{
    struct dataflow_memory *area = &instruction->memory[0];
    bool is_legacy = instruction->rule->variant == AREA_LEGACY;
    area->is_stored = instruction->rule->describe == rule_save_state;
    area->is_loaded = !area->is_stored;
    area->size = is_legacy ? area->size : AREA_SIZE;
    instruction->operand_count = 0;
    operand_add(instruction, (struct dataflow_span){PLACE_MEMORY, area->size}, area->is_loaded,
                area->is_stored);
    if (area->is_stored)
        return;
    unsigned vectors_size = is_legacy ? 16 * 64 : PLACE_SEGMENT_BASE - PLACE_VECTOR;
    operand_add(instruction, (struct dataflow_span){PLACE_VECTOR, vectors_size}, false, true);
    operand_add(instruction, (struct dataflow_span){PLACE_X87, PLACE_FLAGS - PLACE_X87}, false,
                true);
}

/* The processor may skip a component that is all zeros. The header then says so, and restoring
 * does not look at its bytes. */
void rule_save_state(struct query *query)
{
    uint64_t requested;
    if (!read_requested(query, &requested)) {
        rule_undescribed(query);
        return;
    }
    uint64_t compacted = query->variant == AREA_COMPACT ? requested : 0, described = 0;
    for (const struct part *part = parts; part < parts + G_N_ELEMENTS(parts); part++) {
        if (!is_supported(part) || !is_requested(part, requested, compacted))
            continue;
        described |= 1U << part->component;
        unsigned offset = query->at - part_offset(part, compacted);
        if (offset / part->stride < part->count && offset % part->stride < part->size) {
            answer_copy(query, part->place + offset / part->stride * part->register_stride +
                                   offset % part->stride);
            return;
        }
    }
    if (query->at < EXTENDED_AT && (query->at < LEGACY_USED || query->at >= IN_USE_AT))
        rule_from_outside(query);
    else if (query->at >= EXTENDED_AT && requested & ~described)
        rule_undescribed(query);
    else
        answer_unchanged(query);
}

static void restore_part(struct query *query, const struct part *part, unsigned offset)
{
    uint64_t requested, in_use = UINT64_MAX, compacted = 0;
    bool is_known = read_requested(query, &requested);
    if (query->variant != AREA_LEGACY)
        is_known = is_known && query_number(query, PLACE_MEMORY + IN_USE_AT, 1, &in_use) &&
                   query_number(query, PLACE_MEMORY + COMPACTED_AT, 8, &compacted);
    if (is_known && !is_requested(part, requested, compacted))
        answer_unchanged(query);
    else if (!is_known || !is_supported(part))
        rule_undescribed(query);
    else if (in_use >> part->component & 1 || is_standard_mxcsr(part, compacted))
        answer_copy(query, PLACE_MEMORY + part_offset(part, compacted) + offset);
    else
        answer_with(query, part->count > 1 ? SOURCE_ZERO : SOURCE_OUTSIDE);
}

void rule_restore_state(struct query *query)
{
    for (const struct part *part = parts; part < parts + G_N_ELEMENTS(parts); part++) {
        unsigned offset = query->place - part->place, byte = offset % part->register_stride;
        if (offset / part->register_stride < part->count && byte < part->size)
            restore_part(query, part, offset / part->register_stride * part->stride + byte);
    }
}
