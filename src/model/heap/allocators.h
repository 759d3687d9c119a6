/* allocators.h: the functions that hand out blocks and take them back. Private to this folder. */
#pragma once

#include "model/heap/heap.h"

typedef enum {
    ROLE_ALLOCATE,
    ROLE_REALLOCATE,
    ROLE_FREE,
    ROLE_MEASURE,
    ROLE_UPKEEP, /* it goes through the allocator's own data */
} allocator_role;

static inline bool role_allocates(allocator_role role)
{
    return role == ROLE_ALLOCATE || role == ROLE_REALLOCATE;
}

/* What an argument can be. RESULT points to where the block's address is put. */
enum { ARGUMENT_SIZE, ARGUMENT_COUNT, ARGUMENT_POINTER, ARGUMENT_RESULT, ARGUMENT_KINDS };

#define NO_ARGUMENT UINT8_MAX

struct allocator_function {
    allocator_role role;
    heap_family family;
    bool is_zeroed;
    bool returns_string;               /* whose size is the block's */
    bool is_users;                     /* named by --allocator */
    uint8_t registers[ARGUMENT_KINDS]; /* each indexes ff_registers' `general`, or is NO_ARGUMENT */
    uint64_t fixed_size;               /* without a size argument */
    struct peek peek;                  /* at the result, or at the string */
};

/* Appends a probe_point for each function. Its `user` is an allocator_function, which is added to
 * `functions` to be freed with g_free. `named` is as in heap_options. */
ff_status allocators_find(const struct view *view, const char *const *named, GArray *points,
                          GPtrArray *functions, ff_error *error);

/* The first image with instructions for which none of those points allocates, or NULL. */
const ff_image *allocators_missing_in(const struct view *view, const struct probe_point *points,
                                      size_t count, const ff_image *only);

/* ---- The meaning of a call. A pointer that it does not have is 0. ---- */

static inline const struct allocator_function *allocator_of(const struct probe_call *call)
{
    return call->point->user;
}

uint64_t allocator_pointer(const struct probe_call *call);
uint64_t allocator_size(const struct probe_hit *return_hit);
uint64_t allocator_result(const struct probe_hit *return_hit);
