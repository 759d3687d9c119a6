/* objects.c: tell GDB about the machine, the program, its libraries and its threads.
 *
 * A library is listed from the start, so that breakpoints can be set in it at once. Only where
 * several took turns at one address does the list depend on the moment. GDB names a library by the
 * `lm` that it was given, which here is its place in the program's list, from 1. */
#include "gdb/session.h"
#include "model/state/recall.h"
#include "util/text.h"

#include <inttypes.h>

static const struct loaded_module *module_at(const struct session *session, guint index)
{
    return &g_array_index(session->state->program->modules, struct loaded_module, index);
}

static const struct map_change *mapping_now(const struct session *session, uint64_t address)
{
    const struct state *state = session->state;
    uint64_t end = UINT64_MAX;
    return recall_mapping(state->history, state->space, state->now, address, &end);
}

static bool is_mapped(const struct session *session, const struct loaded_module *loaded)
{
    const struct map_change *map = mapping_now(session, loaded->span.start);
    return map && map->content == FF_MAP_FILE && loaded->segments &&
           map->file_size == loaded->segments->file_size &&
           strcmp(map->path, loaded->module->path) == 0;
}

static bool is_listed(const struct session *session, guint index)
{
    const struct loaded_module *loaded = module_at(session, index);
    for (guint i = 0; i < session->state->program->modules->len; i++) {
        const struct loaded_module *other = module_at(session, i);
        if (i != index && spans_overlap(loaded->span, other->span) && !is_mapped(session, loaded) &&
            (i < index || is_mapped(session, other)))
            return false;
    }
    return loaded->segments != NULL;
}

size_t read_unloaded_code(struct session *session, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct map_change *map = mapping_now(session, address);
    if (map && map->content != FF_MAP_NOTHING)
        return 0;
    for (guint i = 0; i < session->state->program->modules->len; i++) {
        const struct loaded_module *loaded = module_at(session, i);
        if (spans_overlap(loaded->span, (struct span){address, address + 1}) &&
            is_listed(session, i))
            return segments_read_constant(loaded->segments, address - loaded->bias, bytes, size);
    }
    return 0;
}

static void append_attribute(GString *xml, const char *name, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    g_autofree char *escaped = g_markup_escape_text(valid, -1);
    g_string_append_printf(xml, " %s=\"%s\"", name, escaped);
}

static void write_libraries(const struct session *session, GString *xml)
{
    g_string_append(xml, "<library-list-svr4 version=\"1.0\">");
    for (guint i = 0; i < session->state->program->modules->len; i++) {
        const struct loaded_module *loaded = module_at(session, i);
        if (loaded == session->state->program->executable || !is_listed(session, i))
            continue;
        g_string_append(xml, "<library");
        append_attribute(xml, "name", loaded->module->path);
        g_string_append_printf(
            xml, " lm=\"0x%x\" l_addr=\"0x%" PRIx64 "\" l_ld=\"0x%" PRIx64 "\" lmid=\"0x0\"/>",
            i + 1, loaded->bias, loaded->bias + loaded->segments->dynamic);
    }
    g_string_append(xml, "</library-list-svr4>");
}

static void write_threads(const struct session *session, GString *xml)
{
    const ff_thread *thread;
    g_string_append(xml, "<threads>");
    for (uint32_t i = 0; (thread = ff_trace_thread(session->view->trace, i)); i++)
        if (session_lists_thread(session, thread))
            g_string_append_printf(xml, "<thread id=\"%x\"/>", (unsigned)thread->tid);
    g_string_append(xml, "</threads>");
}

static void write_features(G_GNUC_UNUSED const struct session *session, GString *xml)
{
    g_string_append(
        xml, "<target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi></target>");
}

static void write_auxv(const struct session *session, GString *bytes)
{
    static const uint64_t last[2] = {0};
    const ff_image *image = image_executed(session->state->program->image);
    g_string_append_len(bytes, (const char *)image->auxv,
                        (gssize)(image->auxv_count * sizeof last));
    g_string_append_len(bytes, (const char *)last, sizeof last);
}

static void write_executable(const struct session *session, GString *path)
{
    g_string_append(path, program_path(session->state->program));
}

void handle_transfer(struct session *session, const char *arguments)
{
    static const struct {
        const char *name;
        void (*write)(const struct session *session, GString *object);
    } objects[] = {
        {"auxv:read:", write_auxv},         {"exec-file:read:", write_executable},
        {"features:read:", write_features}, {"libraries-svr4:read:", write_libraries},
        {"threads:read:", write_threads},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(objects); i++) {
        const char *annex = text_after(arguments, objects[i].name);
        if (!annex)
            continue;
        const char *colon = strchr(annex, ':'), *range = colon ? colon + 1 : "";
        uint64_t offset, size;
        if (!take_number(&range, ',', &offset) || !take_number(&range, 0, &size)) {
            refuse(session);
            return;
        }
        g_autoptr(GString) object = g_string_new(NULL);
        objects[i].write(session, object);
        offset = MIN(offset, object->len);
        size = MIN(MIN(size, object->len - offset), LINK_PACKET_SIZE / 2 - 1);
        g_string_assign(session->reply, offset + size < object->len ? "m" : "l");
        g_string_append_len(session->reply, object->str + offset, (gssize)size);
    }
}

void handle_thread_local(struct session *session, const char *arguments)
{
    const struct program *program = session->state->program;
    uint64_t tid, offset, name, address;
    refuse(session);
    if (!take_number(&arguments, ',', &tid) || !take_number(&arguments, ',', &offset) ||
        !take_number(&arguments, 0, &name))
        return;
    const ff_thread *thread = session_thread(session, tid);
    const struct loaded_module *loaded = name - 1 < program->modules->len
                                             ? module_at(session, (guint)name - 1)
                                             : program->executable;
    if (thread && loaded && state_thread_local(session->state, thread, loaded, offset, &address))
        g_string_printf(session->reply, "%" PRIx64, address);
}
