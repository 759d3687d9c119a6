/* routines.h: the code in the cache that all blocks share. Callers hold the cache's lock. */
#pragma once

#include "engine/cache/block.h"

struct routines {
    const uint8_t *leave;
    /* Of a jump, and of a paired call. The target is in thread->pc, and rcx is saved. */
    const uint8_t *lookup_miss[2];
    /* These finish a paired return, without and with a poll. Its address is in rcx, and the
     * program's rcx is at RETURN_SPILL. */
    const uint8_t *returns[VARIANT_ONE_STEP][2];
};

/* Starts an empty cache. */
void routines_emit(void);

/* Before the first block of a variant. */
void routines_prepare(unsigned variant);

/* From r11: the space below the top of the return stack is free. */
#define RETURN_SPILL (-8)

/* Makes an exit's stub, which leaves the cache. */
void routines_add_stub(struct exit *exit);

/* mov progress, %rcx; bswap %rcx; movzbl %cl, %ecx: rcx is 0 once the count is not negative. */
void routines_emit_count_test(uint8_t **at, enum reg progress);
/* movzwl target, %ecx; jmp or call *table(,%rcx,8). The target is also, or only, in thread->pc. */
void routines_emit_lookup(uint8_t **at, unsigned variant, enum reg target, bool is_call);
