/* findings.c: what `check` and `races` found, as text and as JSON. */
#include "print/findings.h"

#include "print/stack.h"

#include <inttypes.h>

size_t finding_parts(const ff_finding *finding, struct finding_part parts[FINDING_MOST_PARTS])
{
    bool is_free = !finding_is_race(finding) && finding->kind >= FF_FINDING_DOUBLE_FREE;
    const char *again = finding->kind == FF_FINDING_DOUBLE_FREE ? "Freed again" : "Freed";
    const char *access = finding->writes ? "Written" : "Read";
    const struct finding_part all[FINDING_MOST_PARTS] = {
        {is_free ? again : access, &finding->stack},
        {finding->earlier_writes ? "Written earlier" : "Read earlier", &finding->earlier},
        {"Freed earlier", &finding->freed},
        {"Allocated", &finding->allocated},
    };
    size_t count = 0;
    for (size_t i = 0; i < FINDING_MOST_PARTS; i++)
        if (all[i].stack->thread)
            parts[count++] = all[i];
    return count;
}

void finding_print(struct writer *out, const struct view *view, const ff_finding *finding)
{
    writer_printf(out, "%s: ", ff_finding_kind_name(finding->kind));
    writer_safe(out, finding->message);
    if (finding->count > 1 && finding->kind != FF_FINDING_LEAK)
        writer_printf(out, " (%s times)", text_count(finding->count).text);
    writer_char(out, '\n');
    struct finding_part parts[FINDING_MOST_PARTS];
    for (size_t i = 0, count = finding_parts(finding, parts); i < count; i++) {
        const ff_stack *stack = parts[i].stack;
        writer_printf(out, "  %s at position %" PRIu64 " by thread %d of ", parts[i].label,
                      stack->position, stack->thread->tid);
        writer_safe(out, stack->thread->image->name);
        writer_char(out, '\n');
        stack_print(out, view, stack->frames, stack->count);
    }
}

void findings_print(struct writer *out, const struct findings_report *report)
{
    const ff_finding *finding;
    size_t count = 0, possible = 0, suppressed = ff_findings_suppressed(report->findings);
    for (; (finding = ff_findings_at(report->findings, count)); count++) {
        finding_print(out, report->view, finding);
        writer_char(out, '\n');
        possible += finding->kind == FF_FINDING_POSSIBLE_RACE;
    }
    if (report->unchecked && !count)
        return;
    count -= possible;
    writer_printf(out, "%s %s%s", count ? text_count(count).text : "No",
                  report->is_of_races ? "data race" : "heap error", count == 1 ? "" : "s");
    if (possible)
        writer_printf(out, ", %s possible", text_count(possible).text);
    if (suppressed)
        writer_printf(out, ", %s suppressed", text_count(suppressed).text);
    writer_text(out, report->unchecked ? " in the part that was checked\n" : "\n");
}

static json_t *frames_json(const ff_stack *stack)
{
    return stack->thread ? stack_json(stack->frames, stack->count) : json_null();
}

static json_t *put_moment(json_t *object, const ff_stack *stack)
{
    json_put_number(object, "position", stack->position);
    json_put_number(object, "pid", (uint64_t)stack->thread->image->pid);
    json_put_number(object, "tid", (uint64_t)stack->thread->tid);
    return object;
}

static json_t *access_json(const ff_stack *stack, bool writes)
{
    return put_moment(
        json_pack("{ss so}", "access", writes ? "write" : "read", "stack", frames_json(stack)),
        stack);
}

static void put_block_stack(json_t *object, const char *key, const ff_stack *stack)
{
    g_autofree char *position_key = g_strconcat(key, "_position", NULL);
    json_object_set_new(object, key, frames_json(stack));
    json_object_set_new(object, position_key,
                        stack->thread ? json_integer((json_int_t)stack->position) : json_null());
}

json_t *finding_json(const ff_finding *finding)
{
    json_t *object = json_pack("{ss}", "kind", ff_finding_kind_name(finding->kind));
    json_put_text(object, "message", finding->message);
    json_put_number(object, "count", finding->count);
    json_put_address(object, "address", finding->address);
    json_put_number(object, "size", finding->size);
    json_put_text(object, "variable", finding->variable);
    if (finding_is_race(finding)) {
        json_object_set_new(object, "first",
                            access_json(&finding->earlier, finding->earlier_writes));
        json_object_set_new(object, "second", access_json(&finding->stack, finding->writes));
    } else {
        put_moment(object, finding_main_stack(finding));
        json_object_set_new(object, "stack", frames_json(finding_main_stack(finding)));
        put_block_stack(object, "freed", &finding->freed);
    }
    put_block_stack(object, "allocated", &finding->allocated);
    json_object_set_new(object, "block",
                        finding->allocated.thread
                            ? json_pack("{so sI}", "address",
                                        json_from_address(finding->block_address), "size",
                                        (json_int_t)finding->block_size)
                            : json_null());
    return object;
}

json_t *findings_json(const struct findings_report *report)
{
    json_t *sure = json_array(), *possible = report->is_of_races ? json_array() : NULL;
    const ff_finding *finding;
    for (size_t i = 0; (finding = ff_findings_at(report->findings, i)); i++)
        json_array_append_new(finding->kind == FF_FINDING_POSSIBLE_RACE ? possible : sure,
                              finding_json(finding));
    json_t *object =
        json_pack("{so so*}", report->is_of_races ? "races" : "errors", sure, "possible", possible);
    json_put_number(object, "suppressed", ff_findings_suppressed(report->findings));
    json_put_text(object, "unchecked", report->unchecked);
    return object;
}
