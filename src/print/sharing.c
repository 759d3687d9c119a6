/* sharing.c: the cache lines that threads fight over, as text and as JSON. */
#include "print/sharing.h"

#include "print/stack.h"
#include "util/text.h"

#include <inttypes.h>

enum { SHOWN_FIELDS = 4, SHOWN_FRAMES = 4 };

static const char *kind_of(const struct sharing_line *line)
{
    return sharing_is_false(line) ? "false" : "true";
}

static void print_stack(struct writer *out, const struct view *view, const ff_stack *stack)
{
    stack_print(out, view, stack->frames, MIN(stack->count, SHOWN_FRAMES));
}

static void print_side(struct writer *out, const struct view *view, const struct sharing_side *side)
{
    writer_printf(out, "  Thread %d, %s reads and %s writes: ", side->thread->tid,
                  text_count(side->reads).text, text_count(side->writes).text);
    for (guint i = 0; i < MIN(side->fields->len, SHOWN_FIELDS); i++) {
        const struct sharing_field *field = &g_array_index(side->fields, struct sharing_field, i);
        writer_text(out, i ? ", " : "");
        writer_safe(out, field->name);
        writer_printf(out, " at +%" PRIu64, field->address % SHARING_LINE_SIZE);
    }
    if (side->fields->len > SHOWN_FIELDS)
        writer_text(out, " and more");
    writer_char(out, '\n');
    print_stack(out, view, &g_array_index(side->code, struct sharing_code, 0).stack);
}

static void print_line(struct writer *out, const struct view *view, const struct sharing_line *line)
{
    writer_printf(out, "%s sharing: ", kind_of(line));
    writer_safe(out, line->name);
    writer_printf(out, "\n  %s conflicts in the line at 0x%" PRIx64 ", %s over the same bytes\n",
                  text_count(line->conflicts).text, line->address,
                  line->true_conflicts ? text_count(line->true_conflicts).text : "none");
    for (guint i = 0; i < line->sides->len; i++)
        print_side(out, view, &g_array_index(line->sides, struct sharing_side, i));
    if (line->thread_count > line->sides->len)
        writer_printf(out, "  And %zu more threads\n", line->thread_count - line->sides->len);
    if (line->allocated.thread) {
        writer_text(out, "  Allocated\n");
        print_stack(out, view, &line->allocated);
    }
}

void sharing_print(struct writer *out, const struct view *view, const struct sharing *sharing)
{
    for (guint i = 0; i < sharing->lines->len; i++) {
        writer_text(out, i ? "\n" : "");
        print_line(out, view, &g_array_index(sharing->lines, struct sharing_line, i));
    }
    if (sharing->omitted)
        writer_printf(out, "\nAnd at least %s more; --limit shows them\n",
                      text_count(sharing->omitted).text);
    if (!sharing->lines->len)
        writer_text(out, "Threads fight over no cache line\n");
}

static json_t *field_json(const struct sharing_field *field)
{
    json_t *object = json_object();
    json_put_text(object, "name", field->name);
    json_put_address(object, "address", field->address);
    json_put_number(object, "size", field->size);
    json_put_number(object, "reads", field->reads);
    json_put_number(object, "writes", field->writes);
    return object;
}

static json_t *code_json(const struct sharing_code *code)
{
    return json_pack("{sI sI so}", "accesses", (json_int_t)code->accesses, "position",
                     (json_int_t)code->stack.position, "stack",
                     stack_json(code->stack.frames, code->stack.count));
}

static json_t *side_json(const struct sharing_side *side)
{
    json_t *fields = json_array(), *code = json_array();
    for (guint i = 0; i < side->fields->len; i++)
        json_array_append_new(fields,
                              field_json(&g_array_index(side->fields, struct sharing_field, i)));
    for (guint i = 0; i < side->code->len; i++)
        json_array_append_new(code, code_json(&g_array_index(side->code, struct sharing_code, i)));
    return json_pack("{si si sI sI so so}", "pid", side->thread->image->pid, "tid",
                     side->thread->tid, "reads", (json_int_t)side->reads, "writes",
                     (json_int_t)side->writes, "fields", fields, "code", code);
}

static json_t *line_json(const struct sharing_line *line)
{
    json_t *object = json_object(), *sides = json_array();
    json_put_text(object, "name", line->name);
    json_put_text(object, "kind", kind_of(line));
    json_put_address(object, "address", line->address);
    json_put_number(object, "conflicts", line->conflicts);
    json_put_number(object, "true_conflicts", line->true_conflicts);
    json_put_number(object, "threads", line->thread_count);
    for (guint i = 0; i < line->sides->len; i++)
        json_array_append_new(sides,
                              side_json(&g_array_index(line->sides, struct sharing_side, i)));
    json_object_set_new(object, "sides", sides);
    const ff_stack *allocated = &line->allocated;
    json_object_set_new(object, "allocated",
                        allocated->thread ? stack_json(allocated->frames, allocated->count)
                                          : json_null());
    return object;
}

json_t *sharing_json(const struct sharing *sharing)
{
    json_t *lines = json_array();
    for (guint i = 0; i < sharing->lines->len; i++)
        json_array_append_new(lines,
                              line_json(&g_array_index(sharing->lines, struct sharing_line, i)));
    return json_pack("{so sI}", "lines", lines, "omitted", (json_int_t)sharing->omitted);
}
