/* heap_errors.c: find the misuse of the heap that lies behind a crash.
 *
 * A check costs far more than the rest of the diagnosis, so it needs a reason. */
#include "analysis/crash/crash.h"

#include "analysis/check/check.h"
#include "model/heap/heap.h"

#include <inttypes.h>

#define CHEAP_TO_CHECK 200000000 /* instructions */

static bool is_in_allocator(const ff_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].function && heap_function_is_allocator(stack->frames[i].function))
            return true;
    return false;
}

static bool was_unmapped(const struct diagnosis *diagnosis)
{
    const struct signal_mark *signal = diagnosis->signal;
    struct spot spot = {image_space(signal->thread->image), signal->when,
                        span_at(diagnosis->crash->address, 1)};
    const struct map_change *change =
        spot_origin(diagnosis->answer.state->history->spaces, &spot).change;
    return diagnosis->crash->has_address && change && change->kind == CHANGE_UNMAPPED;
}

/* The access that faulted is not in the trace, so no check sees it. */
static void add_faulting_use(struct diagnosis *diagnosis, ff_findings *findings)
{
    struct answer *answer = &diagnosis->answer;
    ff_crash *crash = diagnosis->crash;
    struct heap *heap;
    ff_error error;
    if (heap_open(answer->state->history->view,
                  &(struct heap_options){.allocators = answer->allocators}, &heap, &error) != FF_OK)
        return;
    history_check(answer->state->history, heap_advance(heap, crash->stack.position, &error),
                  &error);
    const struct heap_block *block =
        heap_block_at(heap, crash->stack.thread->image, crash->address);
    if (block && !heap_block_is_live(block)) {
        diagnose_as(diagnosis, FF_CRASH_FREED_POINTER, "%s: its block had been freed",
                    crash->description);
        g_autofree char *message =
            g_strdup_printf("0x%" PRIx64 " is in a freed block of %s, whose pages are gone",
                            crash->address, finding_bytes(block->size).text);
        findings_add(
            findings, NULL,
            &(ff_finding){.kind = FF_FINDING_USE_AFTER_FREE,
                          .message = message,
                          .address = crash->address,
                          .block_address = block->address,
                          .block_size = block->size,
                          .stack = crash->stack,
                          .allocated = {block->allocated.thread, block->allocated.position},
                          .freed = {block->freed.thread, block->freed.position},
                          .writes = diagnosis->writes});
    }
    heap_close(heap);
}

static bool deserves_check(const struct diagnosis *diagnosis)
{
    const struct answer *answer = &diagnosis->answer;
    const ff_crash *crash = diagnosis->crash;
    if (answer->reads_freed || is_in_allocator(&crash->stack))
        return true;
    bool may_be_damage =
        answer->passes_heap || (crash->kind == FF_CRASH_WILD_POINTER && crash->origin &&
                                crash->origin->source.kind == FF_SOURCE_ALLOCATION);
    return may_be_damage && answer->state->history->view->summary->instructions < CHEAP_TO_CHECK;
}

ff_findings *find_heap_error(struct diagnosis *diagnosis)
{
    struct answer *answer = &diagnosis->answer;
    struct history *history = answer->state->history;
    const struct view *view = history->view;
    ff_crash *crash = diagnosis->crash;
    ff_error error;
    if (!history_is_sound(history) || findings_need_whole_run(view, "crash", &error) != FF_OK)
        return NULL;
    bool is_bad_pointer =
        crash->kind == FF_CRASH_NULL_POINTER || crash->kind == FF_CRASH_WILD_POINTER;
    if (answer->reads_freed && is_bad_pointer)
        diagnose_as(diagnosis, FF_CRASH_FREED_POINTER,
                    "%s; the pointer was read from a freed block", crash->description);
    ff_findings *findings = findings_new(view);
    if (deserves_check(diagnosis)) {
        ff_check_options options = {.allocators = answer->allocators, .ignores_leaks = true};
        ff_status status = check_heap(view, &options, findings, &error);
        history_check(history, status == FF_ERR_UNAVAILABLE ? FF_OK : status, &error);
    }
    if (crash->kind == FF_CRASH_WILD_POINTER && was_unmapped(diagnosis))
        add_faulting_use(diagnosis, findings);
    history_check(history, findings_finish(findings, NULL, &error), &error);
    const ff_finding *finding;
    for (size_t i = 0; !crash->heap_error && (finding = ff_findings_at(findings, i)); i++)
        if (finding->stack.thread && finding->stack.thread->image == crash->stack.thread->image)
            crash->heap_error = finding;
    return findings;
}
