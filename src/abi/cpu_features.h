/* cpu_features.h: which instruction sets a processor has, or is made to seem to have.
 * Uses no library, so the engine can call it. */
#pragma once

#include <stdint.h>

/* The CPUID results that hold feature bits. Traces store them in this order. */
enum cpu_word {
    CPU_BASIC_C,
    CPU_LEAF_7_B,
    CPU_LEAF_7_C,
    CPU_LEAF_7_D,
    CPU_LEAF_7_1_A,
    CPU_LEAF_7_1_D,
    CPU_XSAVE_A,
    CPU_EXTENDED_C,
    CPU_WORDS,
};

struct cpu_model {
    uint32_t signature; /* family, model and stepping */
    uint32_t features[CPU_WORDS];
};

/* CPUID's eax, ebx, ecx and edx, without the features above that x86-64 level unless it is 0. */
void cpu_identify(unsigned level, uint32_t leaf, uint32_t subleaf, uint32_t result[4]);

struct cpu_model cpu_model_here(unsigned level);

/* The name, as in /proc/cpuinfo, of a feature that `wanted` has and `present` lacks; or NULL. */
const char *cpu_missing_feature(const struct cpu_model *wanted, const struct cpu_model *present);
