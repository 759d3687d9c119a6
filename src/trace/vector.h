/* vector.h: choose at run time between portable loops and the same loops for AVX2 and BMI2.
 * Both write and read the same bytes. */
#pragma once

#include <stdbool.h>

#define SPECIALISED static inline __attribute__((always_inline))

#ifdef __x86_64__
#include <sys/platform/x86.h>

#define HAS_VECTOR_LOOPS 1
#define FOR_VECTOR_CPU __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))

/* The C library is asked, so GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 chooses the portable loops. */
static inline bool is_vector_cpu(void)
{
    return CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI2);
}
#else
#define HAS_VECTOR_LOOPS 0
#define FOR_VECTOR_CPU

static inline bool is_vector_cpu(void)
{
    return false;
}
#endif
