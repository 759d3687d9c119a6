/* findings_data.c: crashes, and what `check` and `races` find.
 *
 * Each check ends in a verdict, which says "none" only if it went through the whole run. A failure
 * here is such a verdict too, as the rest of the page is still worth having. */
#include "report/findings_data.h"

#include "abi/syscalls.h"
#include "analysis/check/check.h"
#include "analysis/crash/crash.h"
#include "analysis/races/races.h"
#include "model/image.h"
#include "model/stack/own_frame.h"
#include "print/findings.h"
#include "report/values.h"
#include "util/fail.h"

enum {
    LONGEST_CHECKED_RUN = 200000000, /* instructions, unless the checks are asked for */
    MOST_CRASHES = 4,
    MOST_FINDINGS = 50, /* of each check */
    MOST_FRAMES = 12,
    MOST_STEPS = 12,
};

struct inquiry {
    const struct view *view; /* of the whole trace */
    const struct report_options *options;
    json_t *findings, *verdicts;
};

static G_GNUC_PRINTF(2, 3) void add_verdict(const struct inquiry *inquiry, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(inquiry->verdicts, sentence_json(text));
}

static json_t *add_finding(const struct inquiry *inquiry, const char *kind, const char *message)
{
    json_t *finding = json_pack("{ss so s[] s[]}", "kind", kind, "message", sentence_json(message),
                                "threads", "stacks");
    json_array_append_new(inquiry->findings, finding);
    return finding;
}

/* The filter shows a finding with any of its threads. A `tid` of 0 stands for all of a process's.
 */
static void add_thread(json_t *finding, int32_t pid, int32_t tid)
{
    json_array_append_new(json_object_get(finding, "threads"),
                          json_pack("{si si}", "pid", pid, "tid", tid));
}

/* Which tells findings apart before they are opened. */
static void set_place(json_t *finding, const ff_stack *stack)
{
    if (stack->count == 0)
        return;
    const ff_frame *frame = &stack->frames[stack_own_frame(stack)];
    g_autofree char *place = frame_place(frame);
    g_autofree char *text = g_strdup_printf("in %s, %s", frame_short_name(frame), place);
    json_object_set_new(finding, "place", name_json(text));
}

/* Returns its list of lines. */
static json_t *add_part(json_t *finding, const char *label)
{
    json_t *lines = json_array();
    json_array_append_new(json_object_get(finding, "stacks"),
                          json_pack("{so so}", "label", sentence_json(label), "frames", lines));
    return lines;
}

static void add_line(json_t *lines, const char *name, const char *place)
{
    json_array_append_new(
        lines, json_pack("{so so}", "function", name_json(name), "place", name_json(place)));
}

static void add_stack(json_t *finding, const char *label, const ff_stack *stack)
{
    json_t *lines = add_part(finding, label);
    for (size_t i = 0; i < MIN(stack->count, MOST_FRAMES); i++) {
        g_autofree char *place = frame_place(&stack->frames[i]);
        add_line(lines, frame_short_name(&stack->frames[i]), place);
    }
    if (stack->count > MOST_FRAMES)
        add_line(lines, "…", "");
    if (stack->thread)
        add_thread(finding, stack->thread->image->pid, stack->thread->tid);
}

static void add_stack_with_moment(json_t *finding, const char *what, const ff_stack *stack)
{
    g_autofree char *label =
        stack->thread ? g_strdup_printf("%s in thread %d at position %s", what, stack->thread->tid,
                                        text_count(stack->position).text)
                      : g_strdup(what);
    add_stack(finding, label, stack);
}

/* ---- Crashes ---- */

static void add_origin(json_t *finding, const ff_origin *origin)
{
    json_t *lines =
        origin->step_count ? add_part(finding, "The bad value's way there, newest first") : NULL;
    for (size_t i = 0; i < MIN(origin->step_count, MOST_STEPS); i++) {
        const ff_origin_step *step = &origin->steps[i];
        const ff_frame *frame = &step->stack.frames[step->own_frame];
        g_autofree char *place = frame_place(frame);
        g_autofree char *text = g_strdup_printf("%s, into %s", place, step->place);
        add_line(lines, frame_short_name(frame), text);
    }
    if (origin->step_count > MOST_STEPS)
        add_line(lines, "…", "");
    g_autofree char *label = g_strconcat("Its source: ", origin->source.description, NULL);
    add_stack(finding, label, &origin->source.stack);
}

static void add_explanation(json_t *finding, const ff_crash *crash)
{
    set_place(finding, &crash->stack);
    add_stack_with_moment(finding, "Crashed", &crash->stack);
    if (crash->message)
        add_line(add_part(finding, "Its last message"), crash->message, "");
    if (crash->origin)
        add_origin(finding, crash->origin);
    if (crash->heap_error) {
        g_autofree char *label =
            g_strconcat("The first heap error: ", crash->heap_error->message, NULL);
        add_stack(finding, label, finding_main_stack(crash->heap_error));
    }
}

static void add_crash(const struct inquiry *inquiry, const ff_image *image)
{
    ff_error error;
    g_autoptr(ff_state) state = NULL;
    g_autoptr(ff_crash) crash = NULL;
    if (ff_state_open(inquiry->view->trace, &state, &error) == FF_OK)
        crash_find(state, image, inquiry->options->allocators, &crash, &error);
    g_autofree char *message = g_strdup_printf(
        "%s (process %d) died of %s%s %s", image->name, image->pid,
        signal_name((uint64_t)image_crash_signal(image)).text,
        crash ? ":" : ". No more is known:", crash ? crash->description : error.text);
    json_t *finding = add_finding(inquiry, "crash", message);
    if (crash)
        add_explanation(finding, crash);
    if (!crash || !crash->stack.thread)
        add_thread(finding, image->pid, 0);
}

static void add_crashes(const struct inquiry *inquiry)
{
    const ff_image *first = image_that_crashed(inquiry->view, NULL), *image;
    unsigned count = 1;
    if (!first)
        return;
    add_crash(inquiry, first);
    for (uint32_t i = 0; (image = ff_trace_image(inquiry->view->trace, i)); i++)
        if (image != first && image_crash_signal(image) && count++ < MOST_CRASHES)
            add_crash(inquiry, image);
    if (count > MOST_CRASHES)
        add_verdict(inquiry, "Crashes: %u, of which the page has %d.", count, MOST_CRASHES);
}

/* ---- Checks ---- */

static ff_status allow_checks(const struct inquiry *inquiry, ff_error *error)
{
    ff_status status = findings_need_whole_run(inquiry->view, "that", error);
    if (status != FF_OK || inquiry->options->checks == CHECKS_ALWAYS)
        return status;
    if (inquiry->options->checks == CHECKS_NEVER)
        return FAIL(error, FF_ERR_UNAVAILABLE, "the report was written with --checks never");
    if (inquiry->view->summary->instructions > LONGEST_CHECKED_RUN)
        return FAIL(error, FF_ERR_UNAVAILABLE, "a run this long needs --checks always");
    return FF_OK;
}

/* Returns how many there are, listed or not. */
static size_t list_findings(const struct inquiry *inquiry, const ff_findings *findings)
{
    size_t count = 0;
    for (const ff_finding *each; (each = ff_findings_at(findings, count)); count++) {
        if (count >= MOST_FINDINGS)
            continue;
        json_t *finding = add_finding(inquiry, ff_finding_kind_name(each->kind), each->message);
        set_place(finding, finding_main_stack(each));
        struct finding_part parts[FINDING_MOST_PARTS];
        for (size_t i = 0, end = finding_parts(each, parts); i < end; i++)
            add_stack_with_moment(finding, parts[i].label, parts[i].stack);
    }
    return count;
}

static void run_check(const struct inquiry *inquiry, const char *subject, fault_finder *find,
                      const void *options)
{
    g_autoptr(ff_findings) findings = findings_new(inquiry->view);
    ff_error gap;
    ff_status status = find(inquiry->view, options, findings, &gap);
    if (status == FF_OK)
        status = findings_need_complete(inquiry->view, &gap);
    ff_status finished = findings_finish(findings, inquiry->options->suppressions, &gap);
    size_t count = finished == FF_OK ? list_findings(inquiry, findings) : 0;
    size_t suppressed = ff_findings_suppressed(findings);

    g_autoptr(GString) outcome = g_string_new(count ? text_count(count).text : "none");
    g_string_append(outcome, " found");
    if (count > MOST_FINDINGS)
        g_string_append_printf(outcome, ", of which the page has %d", MOST_FINDINGS);
    if (suppressed)
        g_string_append_printf(outcome, ", and %s suppressed", text_count(suppressed).text);
    if (status == FF_OK && finished == FF_OK)
        add_verdict(inquiry, "%s: %s.", subject, outcome->str);
    else if (count)
        add_verdict(inquiry, "%s: %s, but there may be more: %s.", subject, outcome->str, gap.text);
    else
        add_verdict(inquiry, "%s were not checked: %s.", subject, gap.text);
}

ff_status add_findings(const struct view *view, const struct report_options *options, json_t *root,
                       ff_error *error)
{
    /* They need all of the run, and may replay it at a higher level than the rest does. */
    g_autoptr(view_t) whole = NULL;
    ff_status status = view_open(view->path, NULL, &whole, error);
    if (status != FF_OK)
        return status;
    whole->progress = view->progress;
    const struct inquiry inquiry = {whole, options, json_array(), json_array()};
    add_crashes(&inquiry);
    ff_error refusal;
    if (allow_checks(&inquiry, &refusal) == FF_OK) {
        run_check(&inquiry, "Heap errors and leaks", check_heap,
                  &(ff_check_options){.allocators = options->allocators});
        run_check(&inquiry, "Data races", races_find,
                  &(ff_races_options){.allocators = options->allocators});
    } else {
        add_verdict(&inquiry, "Heap errors and races were not checked: %s.", refusal.text);
    }
    json_object_set_new(root, "findings", inquiry.findings);
    json_object_set_new(root, "verdicts", inquiry.verdicts);
    return FF_OK;
}
