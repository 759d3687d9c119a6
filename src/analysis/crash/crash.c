/* crash.c: find the signal that a process died of, and put its explanation together. */
#include "analysis/crash/crash.h"

#include "abi/syscalls.h"
#include "model/state/unwinder.h"
#include "util/fail.h"

#include <signal.h>

struct kept_crash {
    ff_crash crash;
    GPtrArray *parts;
    ff_findings *findings;
};

const char *ff_crash_kind_name(ff_crash_kind kind)
{
    static const char *const names[] = {
        [FF_CRASH_OTHER] = "other",
        [FF_CRASH_NULL_POINTER] = "null-pointer",
        [FF_CRASH_WILD_POINTER] = "wild-pointer",
        [FF_CRASH_FREED_POINTER] = "freed-pointer",
        [FF_CRASH_PROTECTION] = "protection",
        [FF_CRASH_MISALIGNED] = "misaligned",
        [FF_CRASH_SMASHED_STACK] = "smashed-stack",
        [FF_CRASH_STACK_OVERFLOW] = "stack-overflow",
        [FF_CRASH_DIVISION_BY_ZERO] = "division-by-zero",
        [FF_CRASH_DIVISION_OVERFLOW] = "division-overflow",
        [FF_CRASH_ABORT] = "abort",
        [FF_CRASH_ILLEGAL_INSTRUCTION] = "illegal-instruction",
        [FF_CRASH_SENT] = "sent",
    };
    return names[kind < G_N_ELEMENTS(names) ? kind : FF_CRASH_OTHER];
}

void diagnose_as(struct diagnosis *diagnosis, ff_crash_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diagnosis->crash->kind = kind;
    diagnosis->crash->description =
        answer_keep(&diagnosis->answer, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void blame_last_instruction(struct diagnosis *diagnosis)
{
    struct answer *answer = &diagnosis->answer;
    struct mark last = {diagnosis->last.thread, diagnosis->last.position};
    diagnosis->crash->stack = answer_keep_stack(answer, answer_look_at_stack(answer, last), 0);
}

/* ---- The signal ---- */

static bool is_fault(const struct signal_mark *signal)
{
    return signal->code > 0 && signal_is_crash((int)signal->number);
}

static const struct signal_mark *fatal_signal(const struct lives *lives, const ff_image *image)
{
    for (guint i = lives->signals->len; i-- > 0;) {
        const struct signal_mark *signal = &g_array_index(lives->signals, struct signal_mark, i);
        if (signal->thread->image == image && !signal->frame &&
            signal->number == (uint64_t)image_crash_signal(image))
            return signal;
    }
    return NULL;
}

/* Handlers that print a report end by raising a signal. The fault that they caught is the crash. */
static const struct signal_mark *first_cause(ff_state *state, const struct signal_mark *fatal)
{
    const struct signal_mark *caught =
        lives_last_handled(&state->history->lives, fatal->thread, fatal->when, 0);
    if (is_fault(fatal) || !caught || !is_fault(caught))
        return fatal;
    state_move(state, fatal->thread, fatal->when - 1);
    for (struct unwinder at = {.state = state}; unwinder_next(&at);)
        if (at.is_signal_frame)
            return caught;
    return fatal;
}

/* ---- The explanation ---- */

static void follow_culprit(struct diagnosis *diagnosis)
{
    struct answer *answer = &diagnosis->answer;
    const ff_stack *stack = &diagnosis->crash->stack;
    if (!diagnosis->culprit.thread && !diagnosis->is_literal)
        return;
    ff_origin *origin = answer_keep(answer, g_new0(ff_origin, 1));
    diagnosis->crash->origin = origin;
    if (diagnosis->is_literal) {
        origin->start = (ff_origin_input){NULL, stack->thread, stack->position};
        origin->source = (ff_source){FF_SOURCE_CONSTANT, "an address in the instruction itself",
                                     *stack, .offset = FF_UNKNOWN_OFFSET};
        return;
    }
    origin->value = answer_keep(answer, datum_value(answer->state, &diagnosis->culprit));
    origin_follow(answer, &diagnosis->culprit, diagnosis->is_pointer, origin);
}

static void diagnose(struct diagnosis *diagnosis)
{
    const struct signal_mark *signal = diagnosis->signal;
    diagnosis->crash->signal = (int)signal->number;
    if (is_fault(signal) && signal->number != SIGSYS) {
        diagnose_fault(diagnosis);
    } else if (signal->number == SIGABRT && signal->code == SI_TKILL) {
        diagnose_abort(diagnosis);
    } else {
        blame_last_instruction(diagnosis);
        diagnose_as(diagnosis, is_fault(signal) ? FF_CRASH_OTHER : FF_CRASH_SENT,
                    is_fault(signal) ? "a filter refused a system call"
                                     : "the signal was sent to it; no instruction faulted");
    }
    if (history_is_sound(diagnosis->answer.state->history))
        follow_culprit(diagnosis);
}

ff_status crash_find(ff_state *state, const ff_image *image, const char *const *allocators,
                     ff_crash **crash, ff_error *error)
{
    struct history *history = state->history;
    *crash = NULL;
    image = image ? image : image_that_crashed(history->view, NULL);
    if (!image || !image_crash_signal(image))
        return FAIL(error, FF_END, "no process crashed");
    const struct signal_mark *signal = fatal_signal(&history->lives, image);
    struct diagnosis diagnosis = {0};
    answer_begin(&diagnosis.answer, state, allocators);
    struct kept_crash *kept = g_new0(struct kept_crash, 1);
    diagnosis.crash = &kept->crash;
    diagnosis.signal = signal = signal ? first_cause(state, signal) : NULL;
    ff_status status = FF_OK;
    if (signal && history_instruction(history, NULL, signal->thread, moment_position(signal->when),
                                      true, &diagnosis.last)) {
        diagnose(&diagnosis);
        kept->findings = find_heap_error(&diagnosis);
        status = history_status(history, error);
    } else {
        status = state_lacks(state, error, "process %d died of %s where it was not being recorded",
                             image->pid, signal_name((uint64_t)image_crash_signal(image)).text);
    }
    kept->parts = answer_end(&diagnosis.answer);
    if (status == FF_OK)
        *crash = &kept->crash;
    else
        ff_crash_free(&kept->crash);
    return status;
}

ff_status ff_crash_find(ff_state *state, const ff_image *image, ff_crash **crash, ff_error *error)
{
    return crash_find(state, image, NULL, crash, error);
}

void ff_crash_free(ff_crash *crash)
{
    struct kept_crash *kept = (struct kept_crash *)crash;
    if (!kept)
        return;
    ff_findings_free(kept->findings);
    g_ptr_array_unref(kept->parts);
    g_free(kept);
}
