#include "print/stack.h"

#include "util/text.h"

enum { MOST_FRAMES_AS_TEXT = 33, MOST_KEPT = 64 << 20 /* bytes of stacks' text */ };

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

static char *frame_text(const struct view *view, const ff_frame *frame)
{
    const char *ending = frame->inlined ? " (inlined)" : "";
    g_autofree char *text =
        frame->source.file ? g_strdup_printf("%s at %s:%u%s", frame->name, frame->source.file,
                                             frame->source.line, ending)
        : frame->address   ? symbolizer_place(view->symbols, frame->mapping, frame->address)
                           : g_strdup(frame->name);
    g_autofree char *safe = text_safe(text);
    return g_strconcat(safe, frame->source.file ? "" : ending, "\n", NULL);
}

/* ---- Printing many stacks, which share their frames ---- */

struct stack_printer {
    const struct view *view;
    bool as_json;
    GHashTable *frames; /* from an ff_frame to its text */
    GPtrArray *stacks;  /* of GString, by id */
    size_t size;        /* of those */
};

static guint hash_frame(const void *element)
{
    const ff_frame *frame = element;
    return (guint)(frame->address ^ (uintptr_t)frame->name >> 3);
}

static gboolean are_equal_frames(const void *left, const void *right)
{
    const ff_frame *a = left, *b = right;
    return a->address == b->address && a->name == b->name && a->mapping == b->mapping &&
           a->source.file == b->source.file && a->source.line == b->source.line &&
           a->inlined == b->inlined;
}

static void free_text(void *text)
{
    if (text)
        g_string_free(text, TRUE);
}

struct stack_printer *stack_printer_new(const struct view *view, bool as_json)
{
    struct stack_printer *printer = g_new(struct stack_printer, 1);
    *printer = (struct stack_printer){
        view, as_json, g_hash_table_new_full(hash_frame, are_equal_frames, g_free, free),
        .stacks = g_ptr_array_new_with_free_func(free_text)};
    return printer;
}

void stack_printer_free(struct stack_printer *printer)
{
    g_hash_table_unref(printer->frames);
    g_ptr_array_unref(printer->stacks);
    g_free(printer);
}

static const char *known_frame(struct stack_printer *printer, const ff_frame *frame)
{
    char *text = g_hash_table_lookup(printer->frames, frame);
    if (text)
        return text;
    json_auto_t *object = printer->as_json ? frame_json(frame) : NULL;
    text = object ? json_dumps(object, JSON_ENSURE_ASCII) : frame_text(printer->view, frame);
    g_hash_table_insert(printer->frames, g_memdup2(frame, sizeof *frame), text);
    return text;
}

static GString *stack_text(struct stack_printer *printer, const ff_frame *frames, size_t count)
{
    GString *text = g_string_new(printer->as_json ? "[" : "");
    size_t shown = printer->as_json ? count : MIN(count, MOST_FRAMES_AS_TEXT);
    for (size_t i = 0; i < shown; i++) {
        g_string_append(text, printer->as_json ? (i ? ", " : "") : (i ? "  from " : "    in "));
        g_string_append(text, known_frame(printer, &frames[i]));
    }
    if (count > shown)
        g_string_append_printf(text, "   and %zu more\n", count - shown);
    return g_string_append(text, printer->as_json ? "]" : "");
}

void stack_printer_print(struct stack_printer *printer, struct writer *out, uint32_t id,
                         const ff_frame *frames, size_t count)
{
    if (id >= printer->stacks->len)
        g_ptr_array_set_size(printer->stacks, (gint)id + 1);
    GString *known = printer->stacks->pdata[id];
    GString *text = known ? known : stack_text(printer, frames, count);
    writer_bytes(out, text->str, text->len);
    if (!known && printer->size < MOST_KEPT) {
        printer->stacks->pdata[id] = text;
        printer->size += text->allocated_len;
    } else if (!known) {
        free_text(text);
    }
}

void stack_print(struct writer *out, const struct view *view, const ff_frame *frames, size_t count)
{
    struct stack_printer *printer = stack_printer_new(view, false);
    stack_printer_print(printer, out, 0, frames, count);
    stack_printer_free(printer);
}
