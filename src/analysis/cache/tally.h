/* tally.h: the counts of each instruction, kept so that a run costs one increment.
 *
 * Most instructions make the same accesses each time. Those are learned from the first run, and
 * then follow from how often a run ended at each instruction. */
#pragma once

#include "analysis/cache/cache_counts.h"
#include "model/select.h"

struct tally {
    const ff_block *block;     /* an `original` */
    const ff_mapping *mapping; /* that it last ran in */
    uint64_t start;            /* its address there */
    uint64_t first_line;       /* that address in lines, without an address space */
    uint32_t part, learned;    /* instructions whose accesses are known, and never vary */
    /* Element N is for the first N instructions, and for the last of those. The `runs` of element 0
     * count for nothing. */
    struct tally_stop {
        uint64_t runs;
        struct cache_counts *counts; /* whatever else was counted for it, or NULL */
        uint16_t end;                /* in bytes from the block's start */
        uint8_t lines;               /* that they lie in */
        uint8_t reads, writes;
    } stops[];
};

/* One thread's tallies. */
struct tallies {
    const struct view *view;
    unsigned line_bits;
    GPtrArray *by_part; /* of tables by block id */
    GPtrArray *all;
};

void tallies_init(struct tallies *tallies, const struct view *view, unsigned line_bits);
void tallies_clear(struct tallies *tallies);

/* By block id, with gaps. */
struct tally **tallies_of_part(struct tallies *tallies, unsigned part);

/* Whether it is enough to add one to the `runs` of the run's stop. Accepts NULL. */
static inline bool tally_is_usual(const struct tally *tally, const ff_run *run)
{
    return tally && tally->mapping == run->block->mapping && !run->first &&
           run->count - 1U < tally->learned;
}

/* Counts any run, and returns its tally. */
struct tally *tallies_count(struct tallies *tallies, unsigned part, const ff_run *run,
                            const ff_access *accesses);

/* Where to add an instruction's misses. */
static inline struct cache_counts *tally_counts(struct tally *tally, unsigned instruction)
{
    struct cache_counts **counts = &tally->stops[instruction + 1].counts;
    return G_LIKELY(*counts) ? *counts : (*counts = g_new0(struct cache_counts, 1));
}

/* `block` is an `original`. */
typedef void tally_visitor(void *state, unsigned part, const ff_block *block, unsigned instruction,
                           const struct cache_counts *counts);
/* Visits each instruction that has any count, in the parts below `part_count`. */
void tallies_visit(const struct tallies *tallies, unsigned part_count, tally_visitor *visit,
                   void *state);

/* BRANCH_KINDS for an instruction that needs no prediction. */
static inline enum branch_kind branch_kind_of(const ff_instruction *instruction)
{
    if (instruction->kind == FF_INSTRUCTION_BRANCH)
        return BRANCH_CONDITIONAL;
    return instruction->kind == FF_INSTRUCTION_JUMP_INDIRECT ||
                   instruction->kind == FF_INSTRUCTION_CALL_INDIRECT
               ? BRANCH_INDIRECT
               : BRANCH_KINDS;
}
