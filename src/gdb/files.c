/* files.c: GDB's requests for files on the target, which are read-only.
 *
 * The target makes some from the trace. The rest are this machine's, since GDB asks for libraries
 * and debug files this way unless its sysroot is set. */
#include "gdb/session.h"
#include "util/text.h"

#include <sys/stat.h>

/* The protocol's own numbers and layout. */
enum { GDB_ENOENT = 2, GDB_EBADF = 9, GDB_EINVAL = 22, GDB_EROFS = 30 };
enum { STAT_SIZE = 64, STAT_MODE = 8, STAT_FILE_SIZE = 28, STAT_TIME = 56, MOST_FILES = 4096 };

static void fail(struct session *session, unsigned error)
{
    g_string_printf(session->reply, "F-1,%x", error);
}

static void reply_with(struct session *session, const void *bytes, size_t size)
{
    g_string_printf(session->reply, "F%zx;", size);
    g_string_append_len(session->reply, size ? bytes : "", (gssize)size);
}

static GBytes *open_file(struct session *session, const char *path)
{
    GBytes *made = target_file(session->target, path);
    /* Whatever has the process's id today is another process. */
    if (made || g_str_has_prefix(path, "/proc/") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return made;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

static void serve_open(struct session *session, const char *arguments)
{
    g_auto(GStrv) parts = g_strsplit(arguments, ",", 3);
    g_autofree char *path = parts[0] && parts[1] ? text_from_hex(parts[0]) : NULL;
    guint number;
    if (!g_ptr_array_find(session->files, NULL, &number))
        number = session->files->len;
    if (!path || number == MOST_FILES) {
        fail(session, GDB_EINVAL);
        return;
    }
    bool only_reads = strcmp(parts[1], "0") == 0;
    GBytes *file = only_reads ? open_file(session, path) : NULL;
    if (!file) {
        fail(session, only_reads ? GDB_ENOENT : GDB_EROFS);
        return;
    }
    if (number == session->files->len)
        g_ptr_array_add(session->files, NULL);
    session->files->pdata[number] = file;
    g_string_printf(session->reply, "F%x", number);
}

/* Fails the request if there is no such file. */
static GBytes **take_file(struct session *session, const char **arguments, char end)
{
    uint64_t number;
    if (take_number(arguments, end, &number) && number < session->files->len &&
        session->files->pdata[number])
        return (GBytes **)&session->files->pdata[number];
    fail(session, GDB_EBADF);
    return NULL;
}

static void serve_read(struct session *session, const char *arguments)
{
    GBytes **file = take_file(session, &arguments, ',');
    uint64_t size, offset;
    if (!file)
        return;
    if (!take_number(&arguments, ',', &size) || !take_number(&arguments, 0, &offset)) {
        fail(session, GDB_EINVAL);
        return;
    }
    size_t length;
    const uint8_t *bytes = g_bytes_get_data(*file, &length);
    offset = MIN(offset, length);
    size = MIN(MIN(size, length - offset), LINK_PACKET_SIZE / 2 - 16); /* escapes may double it */
    reply_with(session, size ? bytes + offset : NULL, size);
}

static void serve_stat(struct session *session, const char *arguments)
{
    GBytes **file = take_file(session, &arguments, 0);
    if (!file)
        return;
    uint8_t facts[STAT_SIZE] = {0};
    uint32_t mode = GUINT32_TO_BE(S_IFREG | S_IRUSR);
    uint64_t size = GUINT64_TO_BE(g_bytes_get_size(*file));
    /* GDB warns of a source file that is newer. */
    uint32_t time = GUINT32_TO_BE((uint32_t)(session->view->summary->start_time / 1000000000));
    memcpy(facts + STAT_TIME, &time, sizeof time);
    memcpy(facts + STAT_MODE, &mode, sizeof mode);
    memcpy(facts + STAT_FILE_SIZE, &size, sizeof size);
    reply_with(session, facts, sizeof facts);
}

static void serve_close(struct session *session, const char *arguments)
{
    GBytes **file = take_file(session, &arguments, 0);
    if (!file)
        return;
    g_clear_pointer(file, g_bytes_unref);
    g_string_assign(session->reply, "F0");
}

static void serve_link(struct session *session, const char *arguments)
{
    g_autofree char *path = text_from_hex(arguments);
    g_autofree char *own = g_strdup_printf("/proc/%d/exe", session->image->pid);
    if (g_strcmp0(path, own) == 0)
        reply_with(session, session->image->path, strlen(session->image->path));
    else
        fail(session, GDB_ENOENT);
}

void handle_file(struct session *session, const char *arguments)
{
    static const struct {
        const char *name;
        handler *serve;
    } operations[] = {{"open:", serve_open},
                      {"pread:", serve_read},
                      {"fstat:", serve_stat},
                      {"close:", serve_close},
                      {"readlink:", serve_link}};
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        if (text_after(arguments, operations[i].name))
            operations[i].serve(session, text_after(arguments, operations[i].name));
}
