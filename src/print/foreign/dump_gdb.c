/* dump_gdb.c: the definitions and frames of a GDB trace, as text or as JSON objects. */
#include "formats/gdb/gdb_registers.h"
#include "print/foreign/foreign.h"

#include <inttypes.h>

#define INDENT "    "
#define LINE_WIDTH 100
#define MEMORY_BYTES_PER_LINE 32

struct gdb_frames {
    int64_t frame;
    GHashTable *variables, *locations; /* by the variable's or tracepoint's number */
    GArray *registers;                 /* of this trace, once it has shown a block */
    GByteArray *contents;              /* of the latest event */
};

struct gdb_frames *gdb_frames_new(void)
{
    struct gdb_frames *frames = g_new(struct gdb_frames, 1);
    *frames = (struct gdb_frames){
        .frame = -1,
        .variables = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .locations = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .contents = g_byte_array_new(),
    };
    return frames;
}

void gdb_frames_free(struct gdb_frames *frames)
{
    g_hash_table_unref(frames->variables);
    g_hash_table_unref(frames->locations);
    g_clear_pointer(&frames->registers, g_array_unref);
    g_byte_array_unref(frames->contents);
    g_free(frames);
}

static bool is(const struct foreign_event *event, const char *name)
{
    return strcmp(event->name, name) == 0;
}

static int64_t number(const struct foreign_event *event, const char *name)
{
    return field_integer(event->payload, name, 0);
}

static int64_t tracepoint_of(const struct foreign_event *event)
{
    return field_integer(event->packet, "tpnum", 0);
}

static void remember(GHashTable *table, const struct foreign_event *event, const char *name)
{
    g_hash_table_insert(table, (void *)number(event, "number"),
                        g_strdup(field_string(event->payload, name)));
}

static void take_contents(struct gdb_frames *frames, const struct foreign_event *event)
{
    const struct field *contents = field_compound(event->payload, "contents");
    g_byte_array_set_size(frames->contents, 0);
    FOR_MEMBERS (byte, contents)
        g_byte_array_append(frames->contents, &(uint8_t){(uint8_t)byte->integer}, 1);
}

int64_t gdb_frames_follow(struct gdb_frames *frames, const struct foreign_event *event)
{
    if (is(event, "frame") && tracepoint_of(event) == 0) {
        /* The next trace of a folder begins. */
        frames->frame = -1;
        g_hash_table_remove_all(frames->variables);
        g_hash_table_remove_all(frames->locations);
        g_clear_pointer(&frames->registers, g_array_unref);
    } else if (is(event, "frame")) {
        frames->frame++;
    } else if (is(event, "tsv_def")) {
        remember(frames->variables, event, "name");
    } else if (is(event, "tp_def")) {
        remember(frames->locations, event, "at_string");
    }
    take_contents(frames, event);
    if (is(event, "register") && !frames->registers)
        frames->registers = gdb_registers(event->target_description, frames->contents->len);
    return frames->frame;
}

/* A new string, or NULL past the last register. The block is little-endian. */
static char *register_value(const struct gdb_frames *frames, guint index, const char **name)
{
    if (index >= frames->registers->len)
        return NULL;
    const struct gdb_register *entry =
        &g_array_index(frames->registers, struct gdb_register, index);
    if (entry->offset + entry->size > frames->contents->len)
        return NULL;
    const uint8_t *bytes = frames->contents->data + entry->offset;
    size_t size = entry->size;
    while (size > 0 && bytes[size - 1] == 0)
        size--;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "0x%x", size ? bytes[--size] : 0);
    while (size > 0)
        g_string_append_printf(text, "%02x", bytes[--size]);
    *name = entry->name;
    return g_string_free(text, false);
}

static const char *variable_name(const struct gdb_frames *frames, const struct foreign_event *event)
{
    return g_hash_table_lookup(frames->variables, (void *)number(event, "num"));
}

/* ---- Text ---- */

static void write_if_any(struct writer *out, const char *before, const char *text)
{
    if (!text || !*text)
        return;
    writer_text(out, before);
    writer_safe(out, text);
}

static void write_status(struct writer *out, const struct foreign_event *event)
{
    static const char *const reasons[] = {
        "stopped",
        "never run",
        "stopped by tstop",
        "stopped by a full buffer",
        "stopped by a disconnection",
        "stopped by a pass count",
        "stopped by an error",
    };
    uint64_t reason = number(event, "stop_reason");
    writer_printf(out, "status: %s", reasons[reason < G_N_ELEMENTS(reasons) ? reason : 0]);
    if (number(event, "stopping_tracepoint") > 0)
        writer_printf(out, " at tracepoint %" PRId64, number(event, "stopping_tracepoint"));
    writer_printf(out, ", %" PRId64 " frames", number(event, "traceframe_count"));
    if (number(event, "traceframes_created") > number(event, "traceframe_count"))
        writer_printf(out, " of %" PRId64 " created", number(event, "traceframes_created"));
    if (number(event, "buffer_size") > 0)
        writer_printf(out, ", %" PRId64 " of %" PRId64 " bytes free", number(event, "buffer_free"),
                      number(event, "buffer_size"));
    writer_text(out, number(event, "circular_buffer") ? ", circular\n" : "\n");
}

static void write_tracepoint(struct writer *out, const struct foreign_event *event)
{
    writer_printf(out, "tracepoint %" PRId64 " at 0x%" PRIx64, number(event, "number"),
                  number(event, "addr"));
    write_if_any(out, ", ", field_string(event->payload, "at_string"));
    write_if_any(out, " if ", field_string(event->payload, "cond_string"));
    if (!number(event, "enabled"))
        writer_text(out, ", disabled");
    if (number(event, "pass"))
        writer_printf(out, ", pass count %" PRId64, number(event, "pass"));
    if (number(event, "hit_count"))
        writer_printf(out, ", %" PRId64 " hits", number(event, "hit_count"));
    const struct field *commands = field_compound(event->payload, "cmd_strings");
    FOR_MEMBERS (command, commands)
        if (command->kind == FIELD_STRING)
            write_if_any(out, "\n" INDENT, command->string);
    writer_char(out, '\n');
}

static void write_registers(struct writer *out, const struct gdb_frames *frames)
{
    const char *name;
    char *value;
    size_t column = 0;
    for (guint i = 0; (value = register_value(frames, i, &name)); i++) {
        size_t width = 1 + strlen(name) + 1 + strlen(value);
        if (column && column + width > LINE_WIDTH) {
            writer_char(out, '\n');
            column = 0;
        }
        writer_text(out, column ? " " : INDENT);
        column += width + (column ? 0 : strlen(INDENT) - 1);
        writer_safe(out, name);
        writer_printf(out, "=%s", value);
        g_free(value);
    }
    if (!column)
        writer_printf(out, INDENT "%u bytes of registers, layout unknown", frames->contents->len);
    writer_char(out, '\n');
}

static void write_memory(struct writer *out, uint64_t address, const GByteArray *contents)
{
    for (guint start = 0; start < contents->len; start += MEMORY_BYTES_PER_LINE) {
        writer_printf(out, INDENT "memory 0x%" PRIx64 ":", address + start);
        for (guint i = start; i < MIN(start + MEMORY_BYTES_PER_LINE, contents->len); i++) {
            writer_char(out, ' ');
            writer_hex(out, contents->data[i], 2);
        }
        writer_char(out, '\n');
    }
}

static void write_value(struct writer *out, const struct gdb_frames *frames,
                        const struct foreign_event *event)
{
    if (variable_name(frames, event))
        write_if_any(out, INDENT "$", variable_name(frames, event));
    else
        writer_printf(out, INDENT "variable %" PRId64, number(event, "num"));
    writer_printf(out, " = %" PRId64 "\n", number(event, "val"));
}

static void write_frame(struct writer *out, const struct gdb_frames *frames, int64_t tracepoint)
{
    if (frames->frame < 0)
        return;
    writer_printf(out, "frame %" PRId64 ", tracepoint %" PRId64, frames->frame, tracepoint);
    write_if_any(out, ", ", g_hash_table_lookup(frames->locations, (void *)tracepoint));
    writer_char(out, '\n');
}

void gdb_frames_write(struct gdb_frames *frames, const struct foreign_event *event,
                      struct writer *out)
{
    if (is(event, "status")) {
        write_status(out, event);
    } else if (is(event, "tsv_def")) {
        writer_printf(out, "variable %" PRId64, number(event, "number"));
        write_if_any(out, ", $", field_string(event->payload, "name"));
        writer_printf(out, ", initially %" PRId64 "\n", number(event, "initial_value"));
    } else if (is(event, "tp_def")) {
        write_tracepoint(out, event);
    } else if (is(event, "frame")) {
        write_frame(out, frames, tracepoint_of(event));
    } else if (is(event, "register")) {
        write_registers(out, frames);
    } else if (is(event, "memory")) {
        write_memory(out, number(event, "address"), frames->contents);
    } else if (is(event, "tsv")) {
        write_value(out, frames, event);
    } else {
        write_if_any(out, INDENT, event->name);
        writer_char(out, ' ');
        foreign_write_field(out, event->payload);
        writer_char(out, '\n');
    }
}

/* ---- JSON ---- */

static json_t *registers_json(const struct gdb_frames *frames)
{
    json_t *registers = json_object();
    const char *name;
    char *value;
    for (guint i = 0; (value = register_value(frames, i, &name)); i++) {
        json_object_set_new(registers, name, json_string(value));
        g_free(value);
    }
    return registers;
}

static json_t *contents_json(const GByteArray *contents)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < contents->len; i++)
        g_string_append_printf(text, "%02x", contents->data[i]);
    return json_string(text->str);
}

json_t *gdb_frames_json(struct gdb_frames *frames, const struct foreign_event *event)
{
    json_t *object = json_pack("{so}", "event", json_from_text(event->name));
    if (frames->frame >= 0) {
        json_object_set_new(object, "frame", json_integer(frames->frame));
        json_object_set_new(object, "tracepoint", json_integer(tracepoint_of(event)));
    }
    if (is(event, "register"))
        json_object_set_new(object, "registers", registers_json(frames));
    if (is(event, "tsv")) {
        json_object_set_new(object, "name", json_from_text(variable_name(frames, event)));
        json_object_set_new(object, "value", json_integer(number(event, "val")));
    }
    json_t *fields = foreign_field_json(event->payload);
    if (json_object_get(fields, "contents"))
        json_object_set_new(fields, "contents", contents_json(frames->contents));
    json_object_set_new(object, "fields", fields);
    return object;
}
