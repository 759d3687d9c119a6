/* vector.h: choose at run time between portable loops and the same loops for AVX2 and BMI2.
 * Both write and read the same bytes. */
#pragma once

#include <stdbool.h>

#define SPECIALISED static inline __attribute__((always_inline))

#ifdef __x86_64__
#define HAS_VECTOR_LOOPS 1
#define FOR_VECTOR_CPU __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))

static inline bool is_vector_cpu(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}
#else
#define HAS_VECTOR_LOOPS 0
#define FOR_VECTOR_CPU

static inline bool is_vector_cpu(void)
{
    return false;
}
#endif
