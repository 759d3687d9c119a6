/* aborts.c: what a program said as it called abort(), and which test made it do so. */
#include "analysis/crash/crash.h"

#include "analysis/origin/io_log.h"
#include "model/stack/own_frame.h"

#include <unistd.h>

enum {
    LONGEST_FAREWELL = 1 << 20, /* instructions from the first sign of trouble to the signal */
    LONGEST_MESSAGE = 4096,
    LONGEST_TEST = 16, /* instructions from the test to the call that reports its failure */
};

/* ---- The message ---- */

static void prepend_written(ff_state *state, const struct io_call *call, GString *text)
{
    g_autoptr(GArray) buffers = io_buffers(state, call);
    for (guint i = buffers->len; i-- > 0 && text->len < LONGEST_MESSAGE;) {
        struct span span = g_array_index(buffers, struct span, i);
        span.start = span.end - MIN(span_size(span), LONGEST_MESSAGE);
        char bytes[LONGEST_MESSAGE];
        if (datum_read(state,
                       &(struct datum){call->mark.thread, moment_before(call->mark.position), span,
                                       .in_memory = true},
                       bytes))
            g_string_prepend_len(text, bytes, (gssize)span_size(span));
    }
}

/* The last line, from the start of those that it continues by being indented. NULL if the text
 * may not have that start yet. */
static const char *last_statement(const GString *text)
{
    for (gsize i = text->len; i-- > 1;)
        if (text->str[i - 1] == '\n' && !g_ascii_isspace(text->str[i]))
            return text->str + i;
    return NULL;
}

static char *last_words(struct diagnosis *diagnosis)
{
    const GArray *calls = answer_io(&diagnosis->answer)->calls;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = calls->len; i-- > 0 && !last_statement(text) && text->len < LONGEST_MESSAGE;) {
        const struct io_call *call = &g_array_index(calls, struct io_call, i);
        if (call->mark.thread == diagnosis->last.thread && call->row->to.exists &&
            (int)call->arguments[call->row->to.index] == STDERR_FILENO &&
            diagnosis->last.position - call->mark.position < LONGEST_FAREWELL)
            prepend_written(diagnosis->answer.state, call, text);
    }
    const char *start = last_statement(text);
    return text->len ? g_strchomp(g_strdup(start ? start : text->str)) : NULL;
}

/* ---- The test that failed ---- */

/* The frame that called a function of that name, or NULL. */
static const ff_frame *caller_of(const ff_stack *stack, const char *name)
{
    for (size_t i = 0; i + 1 < stack->count; i++) {
        const ff_frame *frame = &stack->frames[i];
        if (!frame->inlined && frame->function && g_str_has_suffix(frame->function->name, name))
            return frame + 1;
    }
    return NULL;
}

/* The conditional branch that led to a frame's call, or NULL. */
static const struct instance *branch_before(struct diagnosis *diagnosis, const ff_frame *caller)
{
    struct window *window = &diagnosis->answer.window;
    const struct instance *instance = NULL;
    for (uint64_t until = diagnosis->last.position;
         !instance && until && diagnosis->last.position - until < LONGEST_FAREWELL;
         until = window->from) {
        window_reach(window, diagnosis->last.thread, until);
        instance = window_before(window, until);
        while (instance && instance->code->instruction.address != caller->address)
            instance = window_previous(window, instance);
    }
    instance = instance ? window_visit(window, window->thread, instance->position) : NULL;
    for (unsigned i = 0; instance && i < LONGEST_TEST; i++) {
        instance = window_previous(window, instance);
        if (!instance || instance_is(instance, FF_INSTRUCTION_RETURN) ||
            instance_return_slot(instance))
            break;
        if (instance_is(instance, FF_INSTRUCTION_BRANCH))
            return instance;
    }
    return NULL;
}

static struct datum condition_of(const struct window *window, const struct instance *branch)
{
    unsigned tested = branch ? branch->code->flow.tested_flags : 0;
    if (!tested)
        return (struct datum){0};
    return datum_in_register(window->thread, moment_before(branch->position),
                             (struct dataflow_span){PLACE_FLAGS + __builtin_ctz(tested), 1});
}

/* What was last loaded from the frame before the branch. */
static struct datum canary_of(const struct window *window, const struct instance *instance)
{
    for (unsigned i = 0; instance && i < LONGEST_TEST;
         i++, instance = window_previous(window, instance)) {
        const struct dataflow_memory *memory = &instance->code->flow.memory[0];
        unsigned base = memory->base / 8;
        if (instance->code->flow.memory_count == 1 && memory->is_loaded && memory->size == 8 &&
            (base == GENERAL_RSP || base == GENERAL_RBP))
            return (struct datum){window->thread, moment_before(instance->position),
                                  span_at(instance->general[base] + memory->displacement, 8),
                                  .in_memory = true};
    }
    return (struct datum){0};
}

void diagnose_abort(struct diagnosis *diagnosis)
{
    struct answer *answer = &diagnosis->answer;
    blame_last_instruction(diagnosis);
    const ff_stack *stack = &diagnosis->crash->stack;
    const ff_frame *guarded = caller_of(stack, "__stack_chk_fail");
    const ff_frame *asserting = caller_of(stack, "__assert_fail");
    if (guarded)
        diagnose_as(diagnosis, FF_CRASH_SMASHED_STACK,
                    "the canary that guards the return address of %s had been overwritten",
                    guarded->function->name);
    else
        diagnose_as(diagnosis, FF_CRASH_ABORT,
                    asserting ? "an assertion failed" : "it called abort");
    if (answer->state->history->view->summary->level != FF_LEVEL_FULL)
        return;
    diagnosis->crash->message = answer_keep(answer, last_words(diagnosis));
    const ff_frame *aborting = caller_of(stack, "abort");
    if (guarded)
        diagnosis->culprit = canary_of(&answer->window, branch_before(diagnosis, guarded));
    else if (asserting || aborting == &stack->frames[stack_own_frame(stack)])
        diagnosis->culprit = condition_of(
            &answer->window, branch_before(diagnosis, asserting ? asserting : aborting));
}
