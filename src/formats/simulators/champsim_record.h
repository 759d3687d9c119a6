/* champsim_record.h: the part of a ChampSim record that is the same whenever it runs. */
#pragma once

#include <footfall/footfall.h>

/* Zero marks an unused slot. */
struct champsim_record {
    uint64_t ip;
    uint8_t is_branch, branch_taken;
    uint8_t written[2], read[4]; /* registers */
    uint64_t stored[2], loaded[4];
};
_Static_assert(sizeof(struct champsim_record) == 64, "ChampSim's input_instr");

/* Without addresses, and with a conditional branch not taken. */
struct champsim_record champsim_record_of(const ff_instruction *instruction);
