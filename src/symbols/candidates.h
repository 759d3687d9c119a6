/* candidates.h: symbols as their sources give them, before extract.c settles them into one list.
 * Private to this folder. */
#pragma once

#include "symbols/elf_file.h"

#include <footfall/footfall.h>
#include <glib.h>

struct candidate {
    ff_symbol symbol; /* its name is borrowed from libelf; a size of 0 is not known */
    uint64_t limit;   /* the end of its section */
    uint32_t rank;    /* among those at one address, the least is the best */
    bool is_label;    /* it has no type in the file */
};

#define RANK_NAMELESS UINT32_MAX

/* Each appends to an array of struct candidate. `resolvers` maps the address of an ifunc's
 * resolver to its name. */
void candidates_from_plt(Elf *elf, GHashTable *resolvers, GArray *candidates);
void candidates_from_eh_frame(Elf *elf, GArray *candidates);
