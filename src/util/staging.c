/* staging.c: build output in a hidden directory, then rename it into place. */
#include "util/staging.h"

#include "util/fail.h"
#include "util/privacy.h"

#include <errno.h>
#include <glib.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every temporary path of this process, newest first, so contents come before their directory.
 * Entries are never freed, which lets a signal handler walk the list at any moment. */
struct temporary {
    struct temporary *older;
    const struct staging *_Atomic owner; /* NULL once it is gone */
    bool is_directory;
    char path[];
};
static struct temporary *_Atomic temporaries;

struct staging {
    char *directory;
    const char *hidden;
};

static const char *remember(const struct staging *owner, const char *path, bool is_directory)
{
    size_t size = strlen(path) + 1;
    struct temporary *entry = g_malloc(sizeof *entry + size);
    entry->owner = owner;
    entry->is_directory = is_directory;
    memcpy(entry->path, path, size);
    entry->older = temporaries;
    while (!atomic_compare_exchange_weak(&temporaries, &entry->older, entry))
        ;
    return entry->path;
}

static void remove_temporary(struct temporary *entry)
{
    if (entry->is_directory)
        rmdir(entry->path);
    else
        unlink(entry->path);
    entry->owner = NULL;
}

static ff_status open_in(const char *place, const char *directory, struct staging **staging,
                         ff_error *error)
{
    *staging = NULL;
    g_autofree char *hidden = g_build_filename(place, ".footfall-XXXXXX", NULL);
    if (!g_mkdtemp(hidden))
        return FAIL(error, FF_ERR_IO, "cannot write in %s: %s", place, g_strerror(errno));
    *staging = g_new(struct staging, 1);
    (*staging)->directory = g_strdup(directory);
    (*staging)->hidden = remember(*staging, hidden, true);
    return FF_OK;
}

ff_status staging_open(const char *directory, struct staging **staging, ff_error *error)
{
    return open_in(directory, directory, staging, error);
}

ff_status staging_open_directory(const char *directory, struct staging **staging, ff_error *error)
{
    g_autofree char *whole = g_canonicalize_filename(directory, NULL);
    g_autofree char *parent = g_path_get_dirname(whole);
    return open_in(access(whole, F_OK) == 0 ? directory : parent, directory, staging, error);
}

const char *staging_path(struct staging *staging, const char *name)
{
    g_autofree char *path = g_build_filename(staging->hidden, name, NULL);
    for (char *slash = path + strlen(staging->hidden) + 1; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        if (mkdir(path, 0777) == 0)
            remember(staging, path, true);
        *slash = '/';
    }
    return remember(staging, path, false);
}

static bool make_directory(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    return strcmp(parent, path) != 0 && make_directory(parent) && mkdir(path, 0777) == 0 &&
           privacy_restrict(path);
}

/* Only its owner can enter the hidden directory, so nobody else has had the file open. */
static ff_status publish(const struct staging *staging, const char *path, ff_error *error)
{
    g_autofree char *target =
        g_build_filename(staging->directory, path + strlen(staging->hidden), NULL);
    g_autofree char *parent = g_path_get_dirname(target);
    if (!make_directory(parent) || !privacy_restrict(path) || rename(path, target) != 0)
        return FAIL(error, FF_ERR_IO, "cannot write %s: %s", target, g_strerror(errno));
    return FF_OK;
}

ff_status staging_commit(struct staging *staging, ff_error *error)
{
    ff_status status = FF_OK;
    for (struct temporary *entry = temporaries; entry && status == FF_OK; entry = entry->older)
        if (entry->owner == staging && !entry->is_directory)
            status = publish(staging, entry->path, error);
    staging_discard(staging);
    return status;
}

void staging_discard(struct staging *staging)
{
    if (!staging)
        return;
    for (struct temporary *entry = temporaries; entry; entry = entry->older)
        if (entry->owner == staging)
            remove_temporary(entry);
    g_free(staging->directory);
    g_free(staging);
}

void staging_remove_all(void)
{
    for (struct temporary *entry = temporaries; entry; entry = entry->older)
        if (entry->owner)
            remove_temporary(entry);
}
