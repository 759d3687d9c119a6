/* origin_text.c: origins and crashes as a story in source lines. */
#include "print/origin.h"

#include "abi/syscalls.h"
#include "analysis/annotate/source_text.h"
#include "model/stack/own_frame.h"
#include "print/findings.h"
#include "print/stack.h"

#include <inttypes.h>

enum { STEPS_AT_EACH_END = 20, OTHERS_SHOWN = 2 };

struct teller {
    struct writer *out;
    const struct view *view;
    struct story_style style;
    struct source_shelf *sources;
};

static void print_command(const struct teller *teller, const char *name)
{
    g_autofree char *path = text_shell_word(teller->view->path);
    writer_printf(teller->out, "footfall %s ", name);
    writer_safe(teller->out, path);
}

static void print_way_to_follow(const struct teller *teller, const char *words,
                                const ff_origin_input *input)
{
    writer_text(teller->out, words);
    print_command(teller, "origin");
    writer_printf(teller->out, " '%s' --before %" PRIu64, input->expression, input->position);
    if (teller->view->summary->threads > 1)
        writer_printf(teller->out, " --tid %d", input->thread->tid);
    writer_char(teller->out, '\n');
}

static void print_moment(const struct teller *teller, const ff_thread *thread, uint64_t position)
{
    writer_printf(teller->out, "%" PRIu64, position);
    if (teller->view->summary->threads > 1)
        writer_printf(teller->out, ", thread %d", thread->tid);
    if (teller->view->summary->processes > 1) {
        writer_text(teller->out, " of ");
        writer_safe(teller->out, thread->image->name);
    }
}

/* Also in decimal, unless it looks like an address or is a single digit. */
static void print_value(struct writer *out, const char *value)
{
    uint64_t number;
    writer_safe(out, value ? value : "unavailable");
    if (value && g_str_has_prefix(value, "0x") && text_to_number(value, &number) && number > 9 &&
        number <= UINT32_MAX)
        writer_printf(out, " (%" PRIu64 ")", number);
}

/* A file that has been edited since would mislead. */
static void print_source_line(const struct teller *teller, const ff_frame *frame)
{
    if (!frame->source.file || !frame->mapping)
        return;
    const struct source_text *text =
        source_shelf_get(teller->sources, frame->mapping->module, frame->source.file);
    if (text->is_newer || frame->source.line - 1 >= text->lines->len)
        return;
    g_autofree char *line = g_strstrip(g_strdup(text->lines->pdata[frame->source.line - 1]));
    writer_text(teller->out, "    | ");
    writer_safe(teller->out, line);
    writer_char(teller->out, '\n');
}

static void print_line_of(struct writer *out, const ff_frame *frame)
{
    writer_safe(out,
                frame->function && !frame->inlined ? frame->function->short_name : frame->name);
    if (!frame->source.file)
        return;
    g_autofree char *file = g_path_get_basename(frame->source.file);
    writer_text(out, " at ");
    writer_safe(out, file);
    writer_printf(out, ":%u", frame->source.line);
}

static void print_step(const struct teller *teller, const ff_origin_step *step)
{
    struct writer *out = teller->out;
    const ff_stack *stack = &step->stack;
    writer_text(out, "\nPosition ");
    print_moment(teller, stack->thread, stack->position);
    writer_text(out, ": ");
    print_line_of(out, &stack->frames[step->own_frame]);
    ff_stack outer = {.frames = stack->frames + step->own_frame + 1,
                      .count = stack->count - step->own_frame - 1};
    if (outer.count && frame_has_own_source(&outer.frames[stack_own_frame(&outer)])) {
        writer_text(out, ", from ");
        print_line_of(out, &outer.frames[stack_own_frame(&outer)]);
    }
    if (step->times > 1)
        writer_printf(out, ", the last of %s times", text_count(step->times).text);
    writer_char(out, '\n');
    print_source_line(teller, &stack->frames[step->own_frame]);
    writer_text(out, "    ");
    writer_safe(out, step->place);
    writer_text(out, " = ");
    print_value(out, step->value);
    writer_char(out, '\n');
    for (size_t i = 0; teller->style.has_instructions && i < step->instruction_count; i++)
        writer_printf(out, "    %12" PRIu64 "  0x%" PRIx64 "  %s\n", step->instructions[i].position,
                      step->instructions[i].address, step->instructions[i].text);
    for (size_t i = 0; i < step->other_count && (i < OTHERS_SHOWN || teller->style.is_whole); i++)
        print_way_to_follow(teller, "    Another input meets it here: ", &step->others[i]);
    if (teller->style.has_stacks)
        stack_print(out, teller->view, stack->frames, stack->count);
}

static bool is_left_out(const struct teller *teller, const ff_origin *origin, size_t index)
{
    return !teller->style.is_whole && index >= STEPS_AT_EACH_END &&
           index + STEPS_AT_EACH_END < origin->step_count;
}

static void print_chain(const struct teller *teller, const ff_origin *origin)
{
    struct writer *out = teller->out;
    const ff_source *source = &origin->source;
    for (size_t i = 0; i < origin->step_count; i++) {
        if (!is_left_out(teller, origin, i))
            print_step(teller, &origin->steps[i]);
        else if (i == STEPS_AT_EACH_END)
            writer_printf(out, "\n... and %zu more steps, which --all shows\n",
                          origin->step_count - 2 * i);
    }
    writer_text(out, "\nSource: ");
    writer_safe(out, source->description);
    writer_text(out, ".\n");
    if (source->stack.thread) {
        writer_text(out, "  At position ");
        print_moment(teller, source->stack.thread, source->stack.position);
        writer_char(out, '\n');
        stack_print(out, teller->view, source->stack.frames, source->stack.count);
    }
    if (source->rest)
        print_way_to_follow(teller, "To go on: ", source->rest);
    if (source->sender) {
        writer_printf(out, "\nProcess %d wrote those bytes. Newest first:\n",
                      source->sender->start.thread->image->pid);
        print_chain(teller, source->sender);
    }
}

void origin_print(struct writer *out, const struct view *view, const ff_origin *origin,
                  struct story_style style)
{
    g_autoptr(source_shelf_t) sources = source_shelf_new(view, NULL);
    struct teller teller = {out, view, style, sources};
    writer_safe(out, origin->start.expression);
    writer_text(out, " is ");
    print_value(out, origin->value);
    writer_text(out, " at position ");
    print_moment(&teller, origin->start.thread, origin->start.position);
    writer_text(out, origin->step_count ? ". Newest first:\n" : ".\n");
    print_chain(&teller, origin);
}

/* ---- Crashes ---- */

static void print_way_to_debug(const struct teller *teller, const ff_stack *stack, size_t frame)
{
    writer_text(teller->out, "  ");
    print_command(teller, "gdb");
    if (teller->view->summary->processes > 1)
        writer_printf(teller->out, " --pid %d", stack->thread->image->pid);
    writer_printf(teller->out, " -- -ex 'goto %" PRIu64 "'  # ", stack->position);
    print_line_of(teller->out, &stack->frames[frame]);
    writer_char(teller->out, '\n');
}

static void print_ways_to_debug(const struct teller *teller, const ff_crash *crash)
{
    writer_text(teller->out, "\nTo open GDB at the crash, or at a step:\n");
    print_way_to_debug(teller, &crash->stack, stack_own_frame(&crash->stack));
    if (crash->heap_error)
        print_way_to_debug(teller, &crash->heap_error->stack,
                           stack_own_frame(&crash->heap_error->stack));
    for (const ff_origin *origin = crash->origin; origin; origin = origin->source.sender)
        for (size_t i = 0; i < origin->step_count; i++)
            if (!is_left_out(teller, origin, i))
                print_way_to_debug(teller, &origin->steps[i].stack, origin->steps[i].own_frame);
}

static void print_death(const struct teller *teller, const ff_crash *crash)
{
    struct writer *out = teller->out;
    const ff_stack *stack = &crash->stack;
    writer_printf(out, "Process %d (", stack->thread->image->pid);
    writer_safe(out, stack->thread->image->name);
    writer_printf(out, ") died of %s: ", signal_name((uint64_t)crash->signal).text);
    writer_safe(out, crash->description);
    writer_text(out, ".\n");
    g_auto(GStrv) lines = g_strsplit(crash->message ? crash->message : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        writer_text(out, "  > ");
        writer_safe(out, *line);
        writer_char(out, '\n');
    }
    writer_text(out, "\nPosition ");
    print_moment(teller, stack->thread, stack->position);
    writer_printf(out, ":%s%s\n", crash->instruction ? " " : "",
                  crash->instruction ? crash->instruction : "");
    print_source_line(teller, &stack->frames[stack_own_frame(stack)]);
    stack_print(out, teller->view, stack->frames, stack->count);
}

void crash_print(struct writer *out, const struct view *view, const ff_crash *crash,
                 struct story_style style)
{
    g_autoptr(source_shelf_t) sources = source_shelf_new(view, NULL);
    struct teller teller = {out, view, style, sources};
    const ff_origin *origin = crash->origin;
    print_death(&teller, crash);
    if (crash->heap_error) {
        writer_text(out, "\nThe first heap error before it was ");
        finding_print(out, view, crash->heap_error);
    }
    if (origin && crash->kind == FF_CRASH_ABORT) {
        writer_text(out, "\nThe value that failed the test, newest first:\n");
    } else if (origin && origin->start.expression) {
        writer_printf(out, "\nThe bad value was in %s: ", origin->start.expression);
        print_value(out, origin->value);
        writer_text(out, ". Newest first:\n");
    }
    if (origin)
        print_chain(&teller, origin);
    if (view->summary->level == FF_LEVEL_FULL)
        print_ways_to_debug(&teller, crash);
}
