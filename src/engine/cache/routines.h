/* routines.h: the code in the cache that all blocks share. Callers hold the cache's lock. */
#pragma once

#include "engine/cache/block.h"

struct routines {
    const uint8_t *leave;
    /* Of a jump, and of a paired call. The target is in r9. That and rcx are saved. */
    const uint8_t *lookup_miss[2];
    /* For a paired return that is not to its landing, one that finds no landing, and one whose poll
     * stops it. The address lies just below rsp, and the program's rcx is still spilled. */
    const uint8_t *return_elsewhere[VARIANT_ONE_STEP], *return_from_empty[VARIANT_ONE_STEP];
    const uint8_t *return_and_stop;
};

extern struct routines routines;

/* Makes those that a block of this variant needs, if the cache lacks them. */
void routines_prepare(unsigned variant);

/* Where a paired return keeps rcx: below the return stack's top, before and after it takes that. */
enum { SPILL_AT_RETURN = -8, SPILL_AT_LANDING = -16 };

/* Makes an exit's stub, which leaves the cache. */
void routines_add_stub(struct exit *exit);

/* mov progress, %rcx; bswap %rcx; movzbl %cl, %ecx: rcx is 0 once the count is not negative. */
void routines_emit_count_test(uint8_t **at, enum reg progress);
/* mov %rcx, %gs:saved_rcx; mov %r9, %gs:saved_r9 */
void routines_emit_lookup_start(uint8_t **at);
/* movzwl %r9w, %ecx; jmp or call *table(,%rcx,8) */
void routines_emit_lookup(uint8_t **at, unsigned variant, bool is_call);
/* mov %gs:saved_rcx, %rcx; mov %gs:saved_r9, %r9 */
void routines_emit_lookup_end(uint8_t **at);
