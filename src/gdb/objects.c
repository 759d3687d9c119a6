/* objects.c: tell GDB about the machine, the program, its libraries, threads and signals. */
#include "abi/gdb_layout.h"
#include "gdb/session.h"
#include "model/image.h"
#include "util/text.h"

#include <inttypes.h>

/* XML cannot hold control characters, not even escaped. */
static void append_attribute(GString *xml, const char *name, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    for (char *byte = valid; *byte; byte++)
        if (g_ascii_iscntrl(*byte) && !g_ascii_isspace(*byte))
            *byte = '?';
    g_autofree char *escaped = g_markup_escape_text(valid, -1);
    g_string_append_printf(xml, " %s=\"%s\"", name, escaped);
}

static void write_libraries(const struct session *session, GString *xml)
{
    g_autoptr(GArray) libraries = target_libraries(session->target);
    g_string_append(xml, "<library-list-svr4 version=\"1.0\">");
    for (guint i = 0; i < libraries->len; i++) {
        const struct library *library = &g_array_index(libraries, struct library, i);
        g_string_append(xml, "<library");
        append_attribute(xml, "name", library->path);
        g_string_append_printf(xml,
                               " lm=\"0x%" PRIx64 "\" l_addr=\"0x%" PRIx64 "\" l_ld=\"0x%" PRIx64
                               "\" lmid=\"0x0\"/>",
                               library->id, library->bias, library->dynamic);
    }
    g_string_append(xml, "</library-list-svr4>");
}

static void write_threads(const struct session *session, GString *xml)
{
    const ff_thread *thread;
    g_string_append(xml, "<threads>");
    for (uint32_t i = 0; (thread = ff_trace_thread(session->view->trace, i)); i++) {
        if (!session->target->kind->has_thread(session->target, thread))
            continue;
        g_string_append(xml, "<thread id=\"");
        append_thread_id(session, xml, thread);
        g_string_append_c(xml, '"');
        append_attribute(xml, "name",
                         lives_name(session->target->lives, thread, session->target->stop.when));
        g_string_append(xml, "/>");
    }
    g_string_append(xml, "</threads>");
}

static void write_features(const struct session *session, GString *xml)
{
    g_autofree char *description =
        gdb_target_description(session->target->registers, session->target->registers, false);
    g_string_append(xml, description);
}

static void write_auxv(const struct session *session, GString *bytes)
{
    static const uint64_t last[2] = {0};
    const ff_image *image = image_executed(session->image);
    g_string_append_len(bytes, (const char *)image->auxv,
                        (gssize)(image->auxv_count * sizeof last));
    g_string_append_len(bytes, (const char *)last, sizeof last);
}

static void write_executable(const struct session *session, GString *path)
{
    g_autofree char *program = target_program(session->target);
    g_string_append(path, program);
}

/* GDB can still show the fields that lie in a part of it. */
static void write_siginfo(const struct session *session, GString *bytes)
{
    uint8_t info[TARGET_SIGINFO_SIZE];
    size_t known = target_siginfo(session->target, session->inspected, info);
    g_string_append_len(bytes, (const char *)info, (gssize)known);
}

void handle_transfer(struct session *session, const char *arguments)
{
    static const struct {
        const char *name;
        void (*write)(const struct session *session, GString *object);
    } objects[] = {
        {"auxv:read:", write_auxv},         {"exec-file:read:", write_executable},
        {"features:read:", write_features}, {"libraries-svr4:read:", write_libraries},
        {"siginfo:read:", write_siginfo},   {"threads:read:", write_threads},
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
