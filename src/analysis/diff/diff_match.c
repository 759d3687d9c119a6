/* diff_match.c: match addresses by their offsets in modules, heap, mappings and stack frames. */
#include "analysis/diff/diff_match.h"

enum { LEARNED_BITS = 20, STACK_ALIGNMENT = 16 };

void matcher_init(struct matcher *matcher, struct areas *first, struct areas *second)
{
    *matcher = (struct matcher){.areas = {first, second}, .learned = g_hash_table_new(NULL, NULL)};
}

void matcher_clear(struct matcher *matcher)
{
    areas_free(matcher->areas[0]);
    areas_free(matcher->areas[1]);
    g_hash_table_unref(matcher->learned);
}

void matcher_advance(struct matcher *matcher, uint64_t first_position, uint64_t second_position)
{
    if (first_position < matcher->next_changes[0] && second_position < matcher->next_changes[1])
        return;
    matcher->next_changes[0] = areas_advance(matcher->areas[0], first_position);
    matcher->next_changes[1] = areas_advance(matcher->areas[1], second_position);
    memset(matcher->recent, 0, sizeof matcher->recent);
}

/* ---- The stack ---- */

/* Rounding both runs' addresses down moves their shift to a neighbouring multiple. */
static bool is_rounded(const struct matcher *matcher, uint64_t shift, uint64_t original)
{
    for (uint32_t rest = matcher->alignments; rest; rest &= rest - 1) {
        uint64_t size = rest & -rest;
        if (shift % size == 0 && shift - original + size - 1 < 2 * size - 1)
            return true;
    }
    return shift == original;
}

static bool is_stack_shift(const struct matcher *matcher, uint64_t shift)
{
    for (unsigned i = matcher->frame_count; i-- > 0;)
        if (is_rounded(matcher, shift, matcher->frames[i].shift))
            return true;
    return false;
}

void matcher_set_stack(struct matcher *matcher, uint64_t first, uint64_t second, uint64_t top)
{
    matcher->stack_pointer = first;
    for (uint32_t rest = matcher->alignments; rest; rest &= rest - 1)
        if (first > matcher->alignment_tops[__builtin_ctz(rest)])
            matcher->alignments &= ~(rest & -rest);
    while (matcher->frame_count > 1 && first > matcher->frames[matcher->frame_count - 1].top)
        matcher->frame_count--;
    matcher->stack_shift = second - first;
    if (is_stack_shift(matcher, matcher->stack_shift))
        return;
    matcher->frame_count = MIN(matcher->frame_count + 1, MATCH_FRAMES);
    matcher->frames[matcher->frame_count - 1] = (struct stack_frame){top, matcher->stack_shift};
}

void matcher_allow_rounding(struct matcher *matcher, uint32_t alignments, uint64_t top)
{
    /* Shifts of the stack are multiples of its own alignment already. */
    uint32_t added = alignments & -(2U * STACK_ALIGNMENT) & ~matcher->alignments;
    matcher->alignments |= added;
    for (; added; added &= added - 1)
        matcher->alignment_tops[__builtin_ctz(added)] = top;
}

/* ---- Other memory ---- */

static bool modules_match(const ff_module *first, const ff_module *second)
{
    if (first->build_id_size != second->build_id_size)
        return false;
    if (first->build_id_size)
        return memcmp(first->build_id, second->build_id, first->build_id_size) == 0;
    return strcmp(module_name(first), module_name(second)) == 0;
}

static bool areas_match(const struct area *first, const struct area *second)
{
    if (first->kind != second->kind)
        return false;
    if (first->kind == AREA_MODULE)
        return modules_match(first->module, second->module);
    return first->size != second->size || first->ordinal == second->ordinal;
}

/* Where the trace does not tell what was mapped, the first access sets the shift. Randomisation
 * moves whole pages. */
static bool fits_learned_shift(struct matcher *matcher, uint64_t address, uint64_t shift)
{
    void *key = GSIZE_TO_POINTER(address >> LEARNED_BITS), *learned;
    if (shift % SPACE_PAGE)
        return false;
    if (g_hash_table_lookup_extended(matcher->learned, key, NULL, &learned))
        return GPOINTER_TO_SIZE(learned) == shift;
    g_hash_table_insert(matcher->learned, key, GSIZE_TO_POINTER(shift));
    return true;
}

bool matcher_same_slowly(struct matcher *matcher, uint64_t first, uint64_t second)
{
    uint64_t shift = second - first;
    if (matcher_is_near_stack(matcher, first) && is_stack_shift(matcher, shift))
        return true;
    const struct area *area = areas_find(matcher->areas[0], first);
    const struct area *other = areas_find(matcher->areas[1], second);
    if (!area || !other)
        return fits_learned_shift(matcher, first, shift);
    if (!areas_match(area, other))
        return false;
    if (area->kind == AREA_ARGUMENTS)
        return true; /* each string is shifted by the lengths of the others */
    if (shift != other->anchor - area->anchor)
        return false;
    matcher->recent[matcher->next_recent++ % MATCH_RECENT] =
        (struct shifted_range){area->start, area->end - area->start, shift};
    return true;
}
