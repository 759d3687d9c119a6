#include "print/stack.h"

enum { MOST_FRAMES_AS_TEXT = 33 };

json_t *frame_json(const ff_frame *frame)
{
    json_t *object =
        json_pack("{so so so so}", "function", json_from_text(frame->name), "file",
                  json_from_text(frame->source.file), "line",
                  frame->source.file ? json_integer(frame->source.line) : json_null(),
                  "instruction", frame->address ? json_from_address(frame->address) : json_null());
    if (frame->inlined)
        json_object_set_new(object, "inlined", json_true());
    return object;
}

json_t *stack_json(const ff_frame *frames, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, frame_json(&frames[i]));
    return array;
}

static void print_frame(struct writer *out, const struct view *view, const char *word,
                        const ff_frame *frame)
{
    g_autofree char *place = frame->source.file || !frame->address
                                 ? g_strdup(frame->name)
                                 : symbolizer_place(view->symbols, frame->mapping, frame->address);
    writer_printf(out, "  %4s ", word);
    writer_safe(out, place);
    if (frame->source.file) {
        writer_text(out, " at ");
        writer_safe(out, frame->source.file);
        writer_printf(out, ":%u", frame->source.line);
    }
    writer_text(out, frame->inlined ? " (inlined)\n" : "\n");
}

void stack_print(struct writer *out, const struct view *view, const ff_frame *frames, size_t count)
{
    for (size_t i = 0; i < MIN(count, MOST_FRAMES_AS_TEXT); i++)
        print_frame(out, view, i ? "from" : "in", &frames[i]);
    if (count > MOST_FRAMES_AS_TEXT)
        writer_printf(out, "   and %zu more\n", count - MOST_FRAMES_AS_TEXT);
}
