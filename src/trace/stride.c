/* stride.c: find a block's ordinary runs and build their tables. */
#include "trace/stride.h"

static bool has_term(const struct formula *address)
{
    return address->index != VALUE_ZERO && address->scale;
}

size_t templates_size(unsigned sites)
{
    return ((sites < STRIDE_MAX_SITES ? sites : STRIDE_MAX_SITES) + TEMPLATE_GROUP) *
               sizeof(ff_access) +
           TERM_GROUP * sizeof(struct term);
}

size_t terms_size(const struct site *sites, unsigned count)
{
    size_t size = TERM_GROUP * sizeof(struct term);
    for (unsigned i = 0; i < count; i++)
        size += has_term(&sites[i].address) ? sizeof(struct term) : 0;
    return size;
}

/* Returns -1 if the frame does not hold the value by this stop. */
static int place_in_frame(unsigned value, const struct stop *stop)
{
    if (value >= VALUE_WORDS)
        return value - VALUE_WORDS < stop->words ? (int)(FRAME_WORDS + value - VALUE_WORDS) : -1;
    return value == VALUE_ZERO    ? FRAME_ZERO
           : value == VALUE_FS    ? FRAME_FS
           : value == VALUE_STACK ? FRAME_STACK
           : value == VALUE_SHIFT ? FRAME_SHIFT
                                  : -1;
}

static bool add_words(const struct block *block, const struct stop *stop, struct stride *at)
{
    if (stop->words > STRIDE_MAX_WORDS)
        return false;
    for (unsigned word = at->frame_size - FRAME_WORDS; word < stop->words; word++) {
        at->first_slot = block->slots[0];
        if (block->slots[word] != at->first_slot + word)
            return false;
        at->frame_size++;
    }
    return true;
}

static bool add_sites(const struct block *block, const struct stop *stop, struct stride *at,
                      struct term *terms)
{
    if (stop->sites > STRIDE_MAX_SITES || stop->varies)
        return false;
    for (; at->sites < stop->sites; at->sites++) {
        const struct site *site = &block->sites[at->sites];
        int base = place_in_frame(site->address.base, stop);
        int index = place_in_frame(site->address.index, stop);
        if (base < 0 || index < 0)
            return false;
        uint64_t offset = (uint64_t)site->address.offset & ADDRESS_MASK;
        block_templates(block)[at->sites] =
            (ff_access){offset | (uint64_t)base << TEMPLATE_BASE_SHIFT, site->fixed.size,
                        site->fixed.instruction, site->fixed.kind};
        if (has_term(&site->address))
            terms[at->terms++] = (struct term){at->sites, index, site->address.scale};
    }
    return true;
}

void strides_compile(struct block *block, struct term *terms)
{
    struct stride at = {.frame_size = FRAME_WORDS};
    block->terms = terms;
    for (unsigned i = 1; i <= block->public.count; i++) {
        const struct stop *stop = &block->stops[i];
        if (stop->stack_value != VALUE_STACK || stop->stack_offset != (int16_t)stop->stack_offset ||
            !add_words(block, stop, &at) || !add_sites(block, stop, &at, terms))
            break;
        at.stack_offset = (int16_t)stop->stack_offset;
        *block_stride(block, i) = at;
    }
    memcpy(block_first_terms(block), terms, TERM_GROUP * sizeof *terms);
}
