/* all_registers.h: a thread's whole state, and each register of it by GDB's name. */
#pragma once

#include "abi/cpu_features.h"

#include <footfall/state.h>

struct all_registers {
    union {
        struct {
            uint64_t general[16], fs_base, gs_base, flags, rip;
        };
        uint64_t words[20];
    };
    uint8_t legacy[416]; /* the x87 and SSE state, as fxsave has it */
    uint8_t ymm_high[16 * 16], masks[8 * 8], zmm_high[16 * 32], zmm_upper[16 * 64];
};

/* Each includes those before it. */
enum register_set {
    REGISTERS_STORED, /* those of ff_registers */
    REGISTERS_BASIC,
    REGISTERS_AVX,
    REGISTERS_AVX512,
    REGISTERS_ELSEWHERE, /* GDB has a name for them, but they are not in the struct */
};

enum register_set registers_of_cpu(const struct cpu_model *cpu);

/* Returns its size, or 0 if no register has that name. `*set` is the first that has it. */
size_t registers_get(const struct all_registers *registers, const char *name,
                     uint8_t value[FF_MAX_REGISTER_SIZE], enum register_set *set);
/* False unless it lies in the struct in one piece. */
bool registers_set(struct all_registers *registers, const char *name, const uint8_t *value);

ff_registers registers_stored_part(const struct all_registers *registers);
/* The others are zero. */
void registers_from_stored(struct all_registers *registers, const ff_registers *stored);
