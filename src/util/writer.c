/* writer.c: fast buffered output, to standard output or to a file that appears only when whole. */
#include "util/writer.h"

#include "util/fail.h"
#include "util/staging.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE (2 * WRITER_MAX_RESERVE)

static struct writer *writer_new(int file, const char *name)
{
    struct writer *writer = g_new0(struct writer, 1);
    writer->next = writer->buffer = g_malloc(BUFFER_SIZE);
    writer->end = writer->buffer + BUFFER_SIZE;
    writer->name = g_strdup(name);
    writer->file = file;
    return writer;
}

static ff_status open_file(const char *path, const char *name, struct writer **writer,
                           ff_error *error)
{
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0)
        return FAIL(error, FF_ERR_IO, "cannot write %s: %s", name, g_strerror(errno));
    *writer = writer_new(file, name);
    return FF_OK;
}

static ff_status open_whole_file(const char *path, struct writer **writer, ff_error *error)
{
    g_autofree char *resolved = realpath(path, NULL); /* replace a link's target, not the link */
    g_autofree char *directory = g_path_get_dirname(resolved ? resolved : path);
    g_autofree char *name = g_path_get_basename(resolved ? resolved : path);
    struct staging *staging;
    ff_status status = staging_open(directory, &staging, error);
    if (status == FF_OK)
        status = open_file(staging_path(staging, name), path, writer, error);
    if (status == FF_OK)
        (*writer)->staging = staging;
    else
        staging_discard(staging);
    return status;
}

ff_status writer_open(const char *path, struct writer **writer, ff_error *error)
{
    *writer = NULL;
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        *writer = writer_new(STDOUT_FILENO, "standard output");
        return FF_OK;
    }
    if (!*path)
        return FAIL(error, FF_ERR_ARGUMENT, "the output's name is empty");
    struct stat old;
    if (stat(path, &old) != 0)
        return open_whole_file(path, writer, error);
    if (!S_ISREG(old.st_mode) || access(path, W_OK) != 0)
        return open_file(path, path, writer, error);
    ff_status status = open_whole_file(path, writer, error);
    if (status == FF_OK)
        fchmod((*writer)->file, old.st_mode & 0777);
    return status;
}

ff_status writer_open_staged(struct staging *staging, const char *name, struct writer **writer,
                             ff_error *error)
{
    *writer = NULL;
    return open_file(staging_path(staging, name), name, writer, error);
}

int write_all(int file, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(file, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

static void write_through(struct writer *writer, const char *bytes, size_t size)
{
    if (writer->before_terminal_write && writer->file == STDOUT_FILENO)
        writer->before_terminal_write();
    if (!writer->failure)
        writer->failure = write_all(writer->file, bytes, size);
}

void writer_flush(struct writer *writer)
{
    write_through(writer, writer->buffer, (size_t)(writer->next - writer->buffer));
    writer->next = writer->buffer;
}

ff_status writer_finish(struct writer *writer, ff_status status, ff_error *error)
{
    if (!writer)
        return status;
    writer_flush(writer);
    if (writer->file != STDOUT_FILENO && close(writer->file) != 0 && !writer->failure)
        writer->failure = errno;
    if (status == FF_OK && writer->failure)
        status = FAIL(error, FF_ERR_IO, "cannot write %s: %s", writer->name,
                      g_strerror(writer->failure));
    if (status == FF_OK && writer->staging)
        status = staging_commit(writer->staging, error);
    else
        staging_discard(writer->staging);
    g_free(writer->buffer);
    g_free(writer->name);
    g_free(writer);
    return status;
}

void writer_bytes(struct writer *writer, const void *bytes, size_t size)
{
    if (size > WRITER_MAX_RESERVE) {
        writer_flush(writer);
        write_through(writer, bytes, size);
    } else if (size > 0) {
        writer_commit(writer, put_bytes(writer_reserve(writer, size), bytes, size));
    }
}

void writer_printf(struct writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    writer_text(writer, text);
}

void writer_safe(struct writer *writer, const char *bytes)
{
    size_t plain = 0;
    while (g_ascii_isprint(bytes[plain]))
        plain++;
    g_autofree char *safe = bytes[plain] ? text_safe(bytes) : NULL;
    writer_text(writer, safe ? safe : bytes);
}

void writer_hex_bytes(struct writer *writer, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        writer_hex(writer, bytes[i], 2);
}
