/* findings_sarif.c: findings as a SARIF 2.1.0 log, which code scanning services read. */
#include "print/findings.h"

#include "model/stack/own_frame.h"

#include <inttypes.h>

static const char *const descriptions[] = {
    [FF_FINDING_USE_AFTER_FREE] = "A heap block is used after it was freed",
    [FF_FINDING_OVERFLOW] = "An access goes outside its heap block",
    [FF_FINDING_DOUBLE_FREE] = "A heap block is freed twice",
    [FF_FINDING_INVALID_FREE] = "What is freed is not the start of a heap block",
    [FF_FINDING_MISMATCHED_FREE] = "A heap block is freed by the wrong function",
    [FF_FINDING_LEAK] = "A heap block is lost without being freed",
    [FF_FINDING_RACE] = "Nothing orders two threads' accesses, and one is a write",
    [FF_FINDING_POSSIBLE_RACE] = "One thread polls a word that another stores",
};

static json_t *message(const char *text)
{
    return json_pack("{so}", "text", json_from_text(text));
}

/* Services want paths from the top of the repository, which is where CI runs its commands. */
static json_t *artifact(const char *path)
{
    g_autofree char *here = g_get_current_dir(), *folder = g_strconcat(here, "/", NULL);
    const char *relative = text_after(path, folder);
    g_autofree char *escaped = g_uri_escape_string(relative ? relative : path, "/", FALSE);
    g_autofree char *uri = g_strconcat(escaped[0] == '/' ? "file://" : "", escaped, NULL);
    return json_pack("{ss}", "uri", uri);
}

static json_t *location(const ff_frame *frame)
{
    json_t *physical = NULL;
    if (frame->source.file && frame->source.line)
        physical = json_pack("{so s{si}}", "artifactLocation", artifact(frame->source.file),
                             "region", "startLine", (int)MIN(frame->source.line, INT_MAX));
    else if (frame->function->module)
        physical = json_pack("{so}", "artifactLocation", artifact(frame->function->module->path));
    return json_pack("{so* s[{so ss}]}", "physicalLocation", physical, "logicalLocations",
                     "fullyQualifiedName", json_from_text(frame->name), "kind", "function");
}

static json_t *stack_object(const ff_stack *stack, const char *words)
{
    json_t *frames = json_array();
    for (size_t i = 0; i < stack->count; i++)
        json_array_append_new(frames, json_pack("{so si}", "location", location(&stack->frames[i]),
                                                "threadId", stack->thread->tid));
    return json_pack("{so so}", "message", message(words), "frames", frames);
}

static json_t *result(const ff_finding *finding)
{
    json_t *stacks = json_array(), *locations = json_array(), *related = json_array();
    struct finding_part parts[FINDING_MOST_PARTS];
    for (size_t i = 0, count = finding_parts(finding, parts); i < count; i++) {
        const ff_stack *stack = parts[i].stack;
        g_autofree char *words =
            g_strdup_printf("%s at position %" PRIu64, parts[i].label, stack->position);
        json_array_append_new(stacks, stack_object(stack, words));
        if (!stack->count)
            continue;
        json_t *place = location(&stack->frames[stack_own_frame(stack)]);
        json_object_set_new(place, "message", message(words));
        json_array_append_new(i ? related : locations, place);
    }
    return json_pack("{ss ss so sI so so so}", "ruleId", ff_finding_kind_name(finding->kind),
                     "level", finding->kind == FF_FINDING_POSSIBLE_RACE ? "note" : "error",
                     "message", message(finding->message), "occurrenceCount",
                     (json_int_t)finding->count, "locations", locations, "relatedLocations",
                     related, "stacks", stacks);
}

json_t *findings_sarif(const struct findings_report *report)
{
    json_t *rules = json_array(), *results = json_array(), *notifications = json_array();
    for (ff_finding_kind kind = 0; kind < G_N_ELEMENTS(descriptions); kind++)
        if ((kind >= FF_FINDING_RACE) == report->is_of_races)
            json_array_append_new(rules,
                                  json_pack("{ss so}", "id", ff_finding_kind_name(kind),
                                            "shortDescription", message(descriptions[kind])));
    const ff_finding *finding;
    for (size_t i = 0; (finding = ff_findings_at(report->findings, i)); i++)
        json_array_append_new(results, result(finding));
    if (report->unchecked)
        json_array_append_new(notifications, json_pack("{ss so}", "level", "error", "message",
                                                       message(report->unchecked)));
    return json_pack("{ss ss s[{s{s{ss ss so}} s[{sb so}] so}]}", "$schema",
                     "https://json.schemastore.org/sarif-2.1.0.json", "version", "2.1.0", "runs",
                     "tool", "driver", "name", "footfall", "version", ff_version(), "rules", rules,
                     "invocations", "executionSuccessful", !report->unchecked,
                     "toolExecutionNotifications", notifications, "results", results);
}
