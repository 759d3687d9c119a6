/* order.h: for the comparison functions of sorts. */
#pragma once

#include <stdint.h>

/* The smaller comes first. */
static inline int compare_rising(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

/* The greater comes first. */
static inline int compare_falling(uint64_t left, uint64_t right)
{
    return (left < right) - (left > right);
}
