/* sites.h: what all the rows of one instruction share, worked out once for each block. */
#pragma once

#include <footfall/symbols.h>
#include <glib.h>

enum name_list { NAMES_OF_FUNCTIONS, NAMES_OF_MODULES, NAMES_OF_FILES, WARNINGS, NAME_LISTS };

struct site {
    uint64_t address;
    int32_t function, module, file; /* indexes into those lists, or -1 */
    uint32_t line;
    uint8_t length, kind;
};

struct sites {
    ff_symbolizer *symbolizer; /* NULL if no names are wanted */
    bool with_lines;
    GPtrArray *by_block; /* each an array of struct site, or NULL */
    struct {
        GPtrArray *texts;
        GHashTable *indexes;
    } names[NAME_LISTS];
};

void sites_init(struct sites *sites, ff_symbolizer *symbolizer, bool with_lines);
void sites_clear(struct sites *sites);

const struct site *sites_add_block(struct sites *sites, const ff_block *block);

/* One for each of the block's instructions. */
static inline const struct site *sites_of(struct sites *sites, const ff_block *block)
{
    if (block->id >= sites->by_block->len || !sites->by_block->pdata[block->id])
        return sites_add_block(sites, block);
    struct site *site = sites->by_block->pdata[block->id];
    if (G_UNLIKELY(site->address != block->instructions->address)) /* it runs in another process */
        for (uint32_t i = 0; i < block->count; i++)
            site[i].address = block->instructions[i].address;
    return site;
}

/* NULL past the last. */
const char *sites_name(const struct sites *sites, enum name_list list, uint32_t index);
