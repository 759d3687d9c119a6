/* judge.c: decide whether a suspect use of memory is a fault, and of which block. */
#include "analysis/check/state.h"

#include <inttypes.h>

enum {
    WIDEST_SCAN = 256, /* four of the widest vectors */
    WIDEST_MARGIN = 16,
    /* Further than this from its block, and in no other, a pointer more likely has a wrong tag. */
    WIDEST_MISS = 1 << 20,
};

ff_stack stack_of_call(const struct heap_call *call)
{
    ff_stack stack = {.thread = call->thread, .position = call->position};
    if (call->thread && call->stack) {
        stack.frames = probe_stack_frames(call->stack, &stack.count);
        stack.base = call->stack->is_cut ? FF_STACK_UNKNOWN : FF_STACK_THREAD;
    }
    return stack;
}

void finding_set_block(ff_finding *finding, const struct heap_block *block)
{
    finding->block_address = block->address;
    finding->block_size = block->usable;
    finding->allocated = stack_of_call(&block->allocated);
    finding->freed = stack_of_call(&block->freed);
}

static const struct heap_block *block_at(const struct check *check, uint64_t address)
{
    return heap_block_at(check->heap, check->follower->thread->image, address);
}

static const struct heap_block *live_block_at(const struct check *check, uint64_t address)
{
    const struct heap_block *block = block_at(check, address);
    return block && heap_block_is_live(block) ? block : NULL;
}

static bool is_within(const struct byte_use *use, uint64_t distance, uint64_t start, uint64_t end)
{
    return use->address < end + distance && use->address + use->size + distance > start;
}

static void describe(GString *words, const ff_finding *finding, const struct heap_block *block,
                     bool is_in_another)
{
    if (finding->syscall)
        g_string_printf(words, "The system call %s", finding->syscall);
    else
        g_string_assign(words, finding->routine ? finding->routine : "The program");
    g_string_append_printf(words, " %s %s", finding->writes ? "writes" : "reads",
                           finding_bytes(finding->size).text);
    if (!block) {
        g_string_append_printf(words, " at 0x%" PRIx64 ", in memory that was freed",
                               finding->address);
        return;
    }
    bool is_before = finding->address < block->address;
    uint64_t offset =
        is_before ? block->address - finding->address : finding->address - block->address;
    g_string_append_printf(words, " at offset %s%s of a block of %s", is_before ? "-" : "",
                           text_count(offset).text, finding_bytes(block->usable).text);
    if (!heap_block_is_live(block))
        g_string_append_printf(words, " that was freed%s",
                               is_in_another ? "; the address now belongs to another block" : "");
    else
        g_string_append_printf(words, ", %s%s", is_before ? "before its start" : "past its end",
                               is_in_another ? " and inside another block" : "");
}

/* `block` is NULL for freed memory of which nothing more is known. */
static void report(struct check *check, const struct byte_use *use, const struct heap_block *block)
{
    ff_finding finding = {
        .kind =
            block && heap_block_is_live(block) ? FF_FINDING_OVERFLOW : FF_FINDING_USE_AFTER_FREE,
        .address = use->address,
        .size = use->size,
        .syscall = use->syscall,
        .stack = {.thread = check->follower->thread, .position = use->position},
        .writes = use->writes,
    };
    const struct finding_key key = {{finding.kind, use->site, latest_call_site(check),
                                     block ? (uintptr_t)block->allocated.stack : 0}};
    if (findings_repeat(check->findings, &key))
        return;
    if (use->fault)
        finding.stack = *use->fault;
    finding.routine = use->routine || !check->run ? use->routine : routine_now(check);
    if (block)
        finding_set_block(&finding, block);
    const struct heap_block *owner = live_block_at(check, use->address);
    g_autoptr(GString) words = g_string_new(NULL);
    describe(words, &finding, block, block && owner && owner->number != block->number);
    finding.message = words->str;
    findings_add(check->findings, &key, &finding);
}

/* An aligned load cannot fault if any of its bytes may be read, and optimized code relies on that.
 */
static bool may_overhang(const struct byte_use *use)
{
    enum { LINE_SIZE = 64 };
    return (use->overread == OVERREAD_ALIGNED && use->address % use->size == 0) ||
           (use->overread == OVERREAD_TO_LINE && (use->address + use->size) % LINE_SIZE == 0);
}

/* The live block whose margin a forbidden byte is in. */
static const struct heap_block *block_beside(const struct check *check, uint64_t address)
{
    const struct heap_block *block = NULL;
    for (uint64_t distance = 1; !block && distance <= WIDEST_MARGIN; distance++) {
        block = live_block_at(check, address - distance);
        block = block ? block : live_block_at(check, address + distance);
    }
    return block;
}

/* `likely` is the live block that the pointer may belong to, or NULL. */
static void judge_by_address(struct check *check, const struct byte_use *use,
                             const struct identity *likely)
{
    struct shadow *shadow = check->follower->memory->shadow;
    uint64_t end = use->address + use->size;
    uint64_t bad = shadow_find_forbidden(shadow, use->address, use->size);
    if (bad == end || use->overread == OVERREAD_SCAN ||
        (may_overhang(use) && (bad > use->address || !shadow_begins_forbidden(shadow, end - 1, 1))))
        return;
    const struct heap_block *block = block_at(check, bad);
    if (block && heap_block_is_live(block)) /* it lies where a neighbour's margin was expected */
        shadow_set_forbidden(shadow, block->address, block->usable, false);
    else if (likely && is_within(use, WIDEST_MARGIN, likely->start, likely->end))
        report(check, use, block_at(check, likely->start));
    else
        report(check, use, block ? block : block_beside(check, bad));
}

static void judge_in_live_block(struct check *check, const struct byte_use *use,
                                const struct identity *block)
{
    if ((use->address >= block->start && use->address + use->size <= block->end) ||
        (may_overhang(use) && is_within(use, 0, block->start, block->end)) ||
        (use->overread == OVERREAD_SCAN && is_within(use, WIDEST_SCAN, block->start, block->end)))
        return;
    if (!block->is_origin_of_distance &&
        (use->fault || is_within(use, WIDEST_MISS, block->start, block->end) ||
         block_at(check, use->address)))
        report(check, use, block_at(check, block->start));
    else
        judge_by_address(check, use, block);
}

void judge_use(struct check *check, const struct byte_use *use)
{
    const struct identity *block = &check->follower->memory->identities.all[use->pointer];
    if (check->follower->is_in_allocator || !use->size)
        return;
    if (block->end)
        judge_in_live_block(check, use, block);
    else if (block->freed && !block->may_be_rebased &&
             is_within(use, 0, block->start, block->start + block->freed->usable))
        report(check, use, block->freed);
    else
        judge_by_address(check, use, NULL);
}

static uint64_t site_of(const ff_block *block, unsigned index)
{
    return (uint64_t)block->id * (FF_MAX_BLOCK_INSTRUCTIONS + 1) + index + 1;
}

uint64_t latest_call_site(const struct check *check)
{
    enum { MOST_RUNS = 16 };
    const ff_run *run = check->run;
    for (unsigned i = 0; run && run != check->batch->runs && i < MOST_RUNS; i++) {
        run--;
        unsigned last = run->first + run->count - 1U, kind = run->block->instructions[last].kind;
        if (kind == FF_INSTRUCTION_CALL || kind == FF_INSTRUCTION_CALL_INDIRECT)
            return site_of(run->block, last);
    }
    return 0;
}

void judge_access(struct check *check, const ff_access *access, tag pointer, enum overread overread)
{
    const struct follower *follower = check->follower;
    if (follower->is_in_allocator || (follower->routine.name && access->kind == FF_LOAD))
        return;
    judge_use(check, &(struct byte_use){
                         .address = access->address,
                         .size = access->size,
                         .writes = access->kind != FF_LOAD,
                         .pointer = pointer,
                         .overread = overread,
                         .position = check->run_position + access->instruction - check->run->first,
                         .site = site_of(check->run->block, access->instruction),
                     });
}
