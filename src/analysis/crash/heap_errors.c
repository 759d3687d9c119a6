/* heap_errors.c: find the misuse of the heap that lies behind a crash.
 *
 * A check costs far more than the rest of the diagnosis, so it needs a reason. */
#include "analysis/crash/crash.h"

#include "analysis/check/check.h"
#include "model/heap/heap.h"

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

static bool deserves_check(const struct diagnosis *diagnosis)
{
    const struct answer *answer = &diagnosis->answer;
    const ff_crash *crash = diagnosis->crash;
    if (answer->reads_freed || is_in_allocator(&crash->stack) || was_unmapped(diagnosis))
        return true;
    bool may_be_damage =
        answer->passes_heap || (crash->kind == FF_CRASH_WILD_POINTER && crash->origin &&
                                crash->origin->source.kind == FF_SOURCE_ALLOCATION);
    return may_be_damage && answer->state->history->view->summary->instructions < CHEAP_TO_CHECK;
}

/* Only a bad pointer's kind can be made more exact. */
static void blame_freed_block(struct diagnosis *diagnosis, const char *how)
{
    const ff_crash *crash = diagnosis->crash;
    if (crash->kind == FF_CRASH_NULL_POINTER || crash->kind == FF_CRASH_WILD_POINTER)
        diagnose_as(diagnosis, FF_CRASH_FREED_POINTER, "%s; %s", crash->description, how);
}

ff_findings *find_heap_error(struct diagnosis *diagnosis)
{
    struct answer *answer = &diagnosis->answer;
    struct history *history = answer->state->history;
    ff_crash *crash = diagnosis->crash;
    ff_error error;
    if (answer->reads_freed)
        blame_freed_block(diagnosis, "the pointer was read from a freed block");
    if (!history_is_sound(history) || !deserves_check(diagnosis) ||
        findings_need_whole_run(history->view, "crash", &error) != FF_OK)
        return NULL;
    ff_findings *findings = findings_new(history->view);
    ff_check_options options = {.allocators = answer->allocators, .ignores_leaks = true};
    ff_status status = check_heap(history->view, &options, findings, &error);
    if (status == FF_OK || status == FF_ERR_UNAVAILABLE)
        status = findings_finish(findings, NULL, &error);
    const ff_finding *finding;
    for (size_t i = 0;
         history_check(history, status, &error) && (finding = ff_findings_at(findings, i)); i++) {
        if (!finding->stack.thread || finding->stack.thread->image != crash->stack.thread->image)
            continue;
        crash->heap_error = crash->heap_error ? crash->heap_error : finding;
        if (finding->kind == FF_FINDING_USE_AFTER_FREE && finding->address == crash->address)
            blame_freed_block(diagnosis, "its block had been freed");
    }
    return findings;
}
