#include "record/output.h"

#include "util/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPOOLS_PER_LAST 4 /* so the disk holds at most a quarter more than is kept */

/* A nameless file, closed once its last chunk is dropped. */
struct spool {
    int file;
    uint64_t size;
    size_t chunks;
};

struct spooled_chunk {
    uint64_t offset, size, instructions;
};

/* Returns what follows the `q{VARIABLE}` at `at`, or NULL. */
static const char *expand_variable(const char *at, GString *path, ff_error *error)
{
    const char *close = strchr(at, '}');
    if (at[1] != '{' || !close) {
        describe_failure(error, "-o: %%q must be followed by {VARIABLE}");
        return NULL;
    }
    g_autofree char *name = g_strndup(at + 2, (size_t)(close - at - 2));
    const char *value = g_getenv(name);
    if (!value) {
        describe_failure(error, "-o: the environment variable %s is not set", name);
        return NULL;
    }
    g_string_append(path, value);
    return close + 1;
}

char *output_expand(const char *pattern, int pid, ff_error *error)
{
    GString *path = g_string_new(NULL);
    const char *at = pattern;
    while (at && *at) {
        if (at[0] == '%' && at[1] == 'q') {
            at = expand_variable(at + 1, path, error);
        } else if (at[0] == '%' && at[1] == 'p') {
            g_string_append_printf(path, "%d", pid);
            at += 2;
        } else {
            g_string_append_c(path, *at);
            at += at[0] == '%' && at[1] == '%' ? 2 : 1;
        }
    }
    return g_string_free(path, !at);
}

static char *old_path(const char *path)
{
    return g_strconcat(path, ".old", NULL);
}

static int create(struct output *output)
{
    struct stat facts;
    if (strcmp(output->path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (stat(output->path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return open(output->path, O_WRONLY | O_CLOEXEC); /* a pipe or a device */
    g_autofree char *old = old_path(output->path);
    output->kept_old = rename(output->path, old) == 0;
    if (!output->kept_old && errno != ENOENT)
        return -1;
    output->is_new = true;
    return open(output->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static struct spool *add_spool(struct output *output)
{
    g_autofree char *folder = output->is_new ? g_path_get_dirname(output->path) : NULL;
    g_autofree char *name =
        g_build_filename(folder ? folder : g_get_tmp_dir(), ".footfall-XXXXXX", NULL);
    int file = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0600);
    if (file < 0)
        return NULL;
    unlink(name);
    struct spool *spool = g_new0(struct spool, 1);
    spool->file = file;
    g_queue_push_tail(&output->spools, spool);
    return spool;
}

bool output_open(struct output *output, char *path, uint64_t last, ff_error *error)
{
    *output = (struct output){.path = path, .last = last};
    output->file = create(output);
    if (output->file >= 0)
        return true;
    describe_failure(error, "cannot write %s: %s", path, strerror(errno));
    output->is_new = false;
    output_discard(output);
    return false;
}

bool output_open_draft(struct output *output, char *path, uint64_t last, ff_error *error)
{
    g_autofree char *name = path;
    struct stat facts;
    if (stat(name, &facts) == 0 && !S_ISREG(facts.st_mode)) {
        describe_failure(error, "cannot write %s: --until-fail needs a regular file", name);
        return false;
    }
    *output =
        (struct output){.path = g_strconcat(name, ".XXXXXX", NULL), .is_new = true, .last = last};
    output->file = g_mkstemp_full(output->path, O_WRONLY | O_CLOEXEC, 0600);
    if (output->file >= 0)
        return true;
    describe_failure(error, "cannot write %s: %s", name, strerror(errno));
    output_close(output);
    return false;
}

bool output_adopt_draft(const char *draft, const char *path, ff_error *error)
{
    g_autofree char *old = old_path(path);
    if ((rename(path, old) == 0 || errno == ENOENT) && rename(draft, path) == 0)
        return true;
    describe_failure(error, "cannot write %s: %s; the failed run is in %s", path, strerror(errno),
                     draft);
    return false;
}

void output_discard(struct output *output)
{
    g_autofree char *old = old_path(output->path);
    if (output->kept_old)
        rename(old, output->path);
    else if (output->is_new)
        unlink(output->path);
    output_close(output);
}

void output_close(struct output *output)
{
    if (output->file >= 0 && close(output->file) != 0 && !output->error)
        output->error = errno;
    output->file = -1;
    g_clear_pointer(&output->path, g_free);
}

static bool write_all(struct output *output, int file, const struct buffer *record)
{
    for (size_t done = 0; done < record->size && !output->error;) {
        ssize_t wrote = write(file, record->data + done, record->size - done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno != EINTR)
            output->error = errno;
    }
    return !output->error;
}

void output_write(struct output *output, const struct buffer *record)
{
    if (write_all(output, output->file, record))
        output->size += record->size;
}

static void drop_oldest_chunk(struct output *output)
{
    struct spooled_chunk *chunk = g_queue_pop_head(&output->spooled_chunks);
    struct spool *spool = g_queue_peek_head(&output->spools);
    output->spooled_size -= chunk->size;
    g_free(chunk);
    if (--spool->chunks == 0) {
        close(spool->file);
        g_free(g_queue_pop_head(&output->spools));
    }
}

static void spool_chunk(struct output *output, const struct buffer *record, uint64_t instructions)
{
    struct spool *spool = g_queue_peek_tail(&output->spools);
    if (!spool || spool->size > output->last / SPOOLS_PER_LAST)
        spool = add_spool(output);
    if (!spool)
        output->error = errno;
    if (!spool || !write_all(output, spool->file, record))
        return;
    struct spooled_chunk chunk = {spool->size, record->size, instructions};
    g_queue_push_tail(&output->spooled_chunks, g_memdup2(&chunk, sizeof chunk));
    spool->size += record->size;
    spool->chunks++;
    output->spooled_size += record->size;
    while (output->spooled_size > output->last && output->spooled_chunks.length > 1) {
        const struct spooled_chunk *oldest = g_queue_peek_head(&output->spooled_chunks);
        output->dropped_instructions += oldest->instructions;
        drop_oldest_chunk(output);
    }
}

void output_write_chunk(struct output *output, const struct buffer *record, uint64_t instructions)
{
    if (output->error)
        return;
    if (output->last) {
        spool_chunk(output, record, instructions);
        return;
    }
    output_write(output, record);
    output->instructions += output->error ? 0 : instructions;
}

void output_unspool(struct output *output)
{
    struct buffer record = {0};
    output->last = 0;
    while (output->spooled_chunks.length) {
        const struct spooled_chunk *chunk = g_queue_peek_head(&output->spooled_chunks);
        const struct spool *spool = g_queue_peek_head(&output->spools);
        record.size = 0;
        errno = EIO;
        if (!buffer_reserve(&record, chunk->size) ||
            pread(spool->file, record.data, chunk->size, (off_t)chunk->offset) !=
                (ssize_t)chunk->size)
            output->error = output->error ? output->error : errno;
        record.size = chunk->size;
        output_write_chunk(output, &record, chunk->instructions);
        drop_oldest_chunk(output);
    }
    buffer_free(&record);
}
