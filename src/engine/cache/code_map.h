/* code_map.h: which of the program's memory is executable, and whether it can change unseen.
 *
 * Private memory that is not executable is left out. Callers hold `cache_lock`, except where a
 * function says otherwise. Changing a range drops its blocks. */
#pragma once

#include "engine/base/thread.h"

struct code_range {
    uint64_t start, end;
    int protection;
    bool is_aliased;  /* it can be written through a file or another mapping */
    bool is_exposed;  /* its file has been opened for writing */
    bool is_selected; /* by --module */
    uint32_t mapping; /* from code_announce_mapping, or 0 */
};

void code_map_set(struct code_range range);
void code_map_remove(uint64_t start, uint64_t end);
void code_map_drop_blocks(uint64_t start, uint64_t end);
void code_map_protect(uint64_t start, uint64_t end, int protection);
/* From now on this code can change unseen. The second covers code that is yet to come. */
void code_map_expose(uint64_t start, uint64_t end);
void code_map_expose_all(void);

/* The range that holds `address`, or NULL. */
const struct code_range *code_map_find(uint64_t address);

struct code_window {
    uint64_t range_end;      /* no block starts an instruction past this */
    uint64_t executable_end; /* but one may end in a neighbouring range */
    uint32_t mapping;
    bool can_change;
};

/* Describes up to `size` bytes from `pc`. False if `pc` is not executable. */
bool code_map_window(uint64_t pc, size_t size, struct code_window *window);

/* The entry points of --function, each perhaps with ENTRY_IS_RESOLVER; or in a replay, a
 * debugger's breakpoints. No block runs into one. */
void code_map_add_entry_point(uint64_t entry);
void code_map_remove_entry_point(uint64_t entry);
/* 0 if there is none at the address. Needs no lock. */
uint64_t code_map_entry_point(uint64_t address);
