/* tfile_reader.c: read GDB's tfile format as the events that its CTF format would hold.
 *
 * After the signature come lines of definitions, an empty line, and binary frames. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "formats/gdb/tfile_reader.h"
#include "util/fail.h"
#include "util/text.h"

static const char signature[] = "\x7fTRACE0\n";
enum { SIGNATURE_SIZE = sizeof signature - 1 };

struct byte_range {
    const uint8_t *next, *end;
};

struct tfile {
    foreign_visit *visit;
    void *data;
    bool stopped;
    GHashTable *tracepoint_lines; /* "NUMBER:ADDRESS" > GPtrArray of the lines, past "tp " */
    GString *description;
    uint64_t register_size;
    int tracepoint; /* of the frame being read */
    GArray *fields;
    GStringChunk *strings;
};

bool is_tfile(const char *path)
{
    char start[SIGNATURE_SIZE];
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    bool matches = fread(start, sizeof start, 1, file) && !memcmp(start, signature, sizeof start);
    fclose(file);
    return matches;
}

static GArray *begin_event(struct tfile *file)
{
    g_array_set_size(file->fields, 0);
    fields_open(file->fields, NULL, FIELD_STRUCT);
    return file->fields;
}

static void send_event(struct tfile *file, const char *name)
{
    static const struct field nothing = {.kind = FIELD_STRUCT};
    const struct field packet[] = {
        {.kind = FIELD_STRUCT, .descendants = 1},
        {.name = "tpnum", .kind = FIELD_UNSIGNED, .integer = file->tracepoint},
    };
    fields_close(file->fields, 0);
    struct foreign_event event = {
        .name = name,
        .from_gdb = true,
        .target_description = file->description->len ? file->description->str : NULL,
        .environment = &nothing,
        .packet = packet,
        .context = &nothing,
        .payload = &g_array_index(file->fields, struct field, 0),
    };
    file->stopped = file->stopped || !file->visit(&event, file->data);
}

/* ---- Definitions ---- */

/* What follows the colon number `index`, counting from 1; all of the text for 0. */
static const char *part(const char *text, int index)
{
    for (; index > 0 && *text; text++)
        index -= *text == ':';
    return text;
}

static int64_t number_part(const char *text, int index)
{
    return (int64_t)g_ascii_strtoull(part(text, index), NULL, 16);
}

static const char *text_part(struct tfile *file, const char *text, int index)
{
    g_autoptr(GString) decoded = g_string_new(NULL);
    for (const char *hex = part(text, index); g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]);
         hex += 2)
        g_string_append_c(decoded,
                          g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]));
    return g_string_chunk_insert(file->strings, decoded->str);
}

static void add_status_item(GArray *fields, const char *item)
{
    static const char *const stop_reasons[] = {
        "tunknown:", "tnotrun:", "tstop:", "tfull:", "tdisconnected:", "tpasscount:", "terror:",
    };
    static const struct {
        const char *key, *field;
    } numbers[] = {
        {"tframes:", "traceframe_count"}, {"tcreated:", "traceframes_created"},
        {"tfree:", "buffer_free"},        {"tsize:", "buffer_size"},
        {"circular:", "circular_buffer"}, {"disconn:", "disconnected_tracing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stop_reasons); i++) {
        if (!g_str_has_prefix(item, stop_reasons[i]))
            continue;
        fields_add_signed(fields, "stop_reason", (int64_t)i);
        fields_add_signed(fields, "stopping_tracepoint", number_part(strrchr(item, ':'), 1));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (g_str_has_prefix(item, numbers[i].key))
            fields_add_signed(fields, numbers[i].field, number_part(item, 1));
}

static void send_status(struct tfile *file, const char *line)
{
    GArray *fields = begin_event(file);
    g_auto(GStrv) items = g_strsplit(line, ";", -1);
    for (char **item = items; *item; item++)
        add_status_item(fields, *item);
    send_event(file, "status");
}

static void send_variable(struct tfile *file, const char *line)
{
    GArray *fields = begin_event(file);
    fields_add_signed(fields, "initial_value", number_part(line, 1));
    fields_add_signed(fields, "number", number_part(line, 0));
    fields_add_signed(fields, "builtin", number_part(line, 2));
    fields_add_string(fields, "name", text_part(file, line, 3));
    send_event(file, "tsv_def");
}

static GPtrArray *lines_of_tracepoint(struct tfile *file, const char *line)
{
    char *key = g_strndup(line + 1, part(line + 1, 2) - (line + 1));
    GPtrArray *lines = g_hash_table_lookup(file->tracepoint_lines, key);
    lines = lines ? g_ptr_array_ref(lines) : g_ptr_array_new();
    g_hash_table_insert(file->tracepoint_lines, key, lines);
    return lines;
}

static bool is_source_line(const char *line, const char *kind)
{
    return line[0] == 'Z' && g_str_has_prefix(part(line, 2), kind);
}

static void add_tracepoint_lists(struct tfile *file, const GPtrArray *lines)
{
    static const struct {
        char letter;
        const char *field;
    } lists[] = {{'A', "actions"}, {'S', "step_actions"}, {'Z', "cmd_strings"}};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        guint opened = fields_open(file->fields, lists[list].field, FIELD_ARRAY);
        for (guint i = 0; i < lines->len; i++) {
            const char *line = lines->pdata[i];
            if (line[0] != lists[list].letter)
                continue;
            if (line[0] != 'Z')
                fields_add_string(file->fields, NULL, part(line, 2));
            else if (is_source_line(line, "cmd:"))
                fields_add_string(file->fields, NULL, text_part(file, line, 5));
        }
        fields_close(file->fields, opened);
    }
}

static void send_tracepoint(struct tfile *file, const char *definition)
{
    GArray *fields = begin_event(file);
    fields_add_hexadecimal(fields, "addr", number_part(definition, 1));
    fields_add_signed(fields, "number", number_part(definition + 1, 0));
    fields_add_signed(fields, "enabled", *part(definition, 2) == 'E');
    fields_add_signed(fields, "step", number_part(definition, 3));
    fields_add_signed(fields, "pass", number_part(definition, 4));
    const GPtrArray *lines = lines_of_tracepoint(file, definition);
    for (guint i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        if (is_source_line(line, "at:")) {
            fields_add_string(fields, "at_string", text_part(file, line, 5));
        } else if (is_source_line(line, "cond:")) {
            fields_add_string(fields, "cond_string", text_part(file, line, 5));
        } else if (line[0] == 'V') {
            fields_add_signed(fields, "hit_count", number_part(line, 2));
            fields_add_hexadecimal(fields, "traceframe_usage", number_part(line, 3));
        }
    }
    add_tracepoint_lists(file, lines);
    send_event(file, "tp_def");
}

/* Lines of unknown kinds are passed over, as GDB does. */
static void read_definitions(struct tfile *file, char **lines)
{
    const char *rest;
    for (char **line = lines; *line; line++) {
        if ((rest = text_after(*line, "R ")))
            file->register_size = number_part(rest, 0);
        else if ((rest = text_after(*line, "tdesc ")))
            g_string_append_printf(file->description, "%s\n", rest);
        else if ((rest = text_after(*line, "tp ")) && *rest)
            g_ptr_array_add(lines_of_tracepoint(file, rest), (void *)rest);
    }
    for (char **line = lines; *line; line++) {
        if ((rest = text_after(*line, "status ")))
            send_status(file, rest);
        else if ((rest = text_after(*line, "tsv ")))
            send_variable(file, rest);
        else if (text_after(*line, "tp T"))
            send_tracepoint(file, text_after(*line, "tp "));
    }
}

/* ---- Frames ---- */

static bool take_range(struct byte_range *from, uint64_t size, struct byte_range *taken)
{
    if (size > (uint64_t)(from->end - from->next))
        return false;
    *taken = (struct byte_range){from->next, from->next + size};
    from->next += size;
    return true;
}

static bool take_number(struct byte_range *from, size_t size, uint64_t *number)
{
    struct byte_range taken;
    if (!take_range(from, size, &taken))
        return false;
    *number = 0;
    memcpy(number, taken.next, size);
    return true;
}

static bool take_contents(struct byte_range *from, uint64_t size, GArray *fields)
{
    struct byte_range taken;
    if (!take_range(from, size, &taken))
        return false;
    guint opened = fields_open(fields, "contents", FIELD_ARRAY);
    for (; taken.next < taken.end; taken.next++)
        fields_add_unsigned(fields, NULL, *taken.next);
    fields_close(fields, opened);
    return true;
}

static bool send_registers(struct tfile *file, struct byte_range *frame)
{
    if (!take_contents(frame, file->register_size, begin_event(file)))
        return false;
    send_event(file, "register");
    return true;
}

static bool send_memory(struct tfile *file, struct byte_range *frame)
{
    uint64_t address, length;
    if (!take_number(frame, 8, &address) || !take_number(frame, 2, &length))
        return false;
    GArray *fields = begin_event(file);
    fields_add_hexadecimal(fields, "address", address);
    fields_add_unsigned(fields, "length", length);
    if (!take_contents(frame, length, fields))
        return false;
    send_event(file, "memory");
    return true;
}

static bool send_value(struct tfile *file, struct byte_range *frame)
{
    uint64_t number, value;
    if (!take_number(frame, 4, &number) || !take_number(frame, 8, &value))
        return false;
    GArray *fields = begin_event(file);
    fields_add_hexadecimal(fields, "val", value);
    fields_add_unsigned(fields, "num", number);
    send_event(file, "tsv");
    return true;
}

static bool send_frame(struct tfile *file, struct byte_range frame)
{
    begin_event(file);
    send_event(file, "frame");
    bool whole = true;
    for (uint64_t kind; whole && take_number(&frame, 1, &kind);)
        whole = (kind == 'R' && send_registers(file, &frame)) ||
                (kind == 'M' && send_memory(file, &frame)) ||
                (kind == 'V' && send_value(file, &frame));
    return whole;
}

static ff_status read_frames(struct tfile *file, struct byte_range rest, const char *path,
                             ff_error *error)
{
    for (uint64_t index = 0; !file->stopped; index++) {
        uint64_t tracepoint, size;
        struct byte_range frame;
        bool started = take_number(&rest, 2, &tracepoint);
        if (started && tracepoint == 0)
            break;
        if (!started || !take_number(&rest, 4, &size) || !take_range(&rest, size, &frame))
            return FAIL(error, FF_ERR_CORRUPT, "%s: cut short in frame %" PRIu64, path, index);
        file->tracepoint = (int)tracepoint;
        if (!send_frame(file, frame))
            return FAIL(error, FF_ERR_CORRUPT, "%s: frame %" PRIu64 " is damaged", path, index);
    }
    return FF_OK;
}

ff_status tfile_read(const char *path, foreign_visit *visit, void *data, ff_error *error)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, false, NULL);
    if (!mapped)
        return FAIL(error, FF_ERR_IO, "%s: %s", path, strerror(errno));
    const char *start = g_mapped_file_get_contents(mapped);
    size_t size = g_mapped_file_get_length(mapped);
    const char *gap = size ? memmem(start, size, "\n\n", 2) : NULL;
    if (!gap)
        return FAIL(error, FF_ERR_CORRUPT, "%s: cut short before its first frame", path);

    g_autofree char *definitions = g_strndup(start, gap - start);
    g_auto(GStrv) lines = g_strsplit(definitions, "\n", -1);
    g_autoptr(GHashTable) tracepoint_lines =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GString) description = g_string_new(NULL);
    g_autoptr(GArray) fields = fields_new();
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    struct tfile file = {.visit = visit,
                         .data = data,
                         .tracepoint_lines = tracepoint_lines,
                         .description = description,
                         .fields = fields,
                         .strings = strings};
    read_definitions(&file, lines);
    struct byte_range frames = {(const uint8_t *)gap + 2, (const uint8_t *)start + size};
    return read_frames(&file, frames, path, error);
}
