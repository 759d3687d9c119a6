/* ctf_folder.c: find the CTF traces below a folder and merge their events.
 *
 * The merge is ours because libbabeltrace2's muxer refuses traces with unrelated clocks. */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "formats/ctf/ctf_metadata.h"
#include "formats/ctf/ctf_reader.h"
#include "formats/ctf/ctf_source.h"
#include "util/fail.h"

struct ctf_folder {
    struct ctf_plugins *plugins;
    GPtrArray *traces;       /* each a GPtrArray of its folders */
    GHashTable *by_identity; /* the same, borrowed */
    GPtrArray *sources;      /* those with events left */
};

static ff_status add_trace_part(struct ctf_folder *found, const char *folder, ff_error *error)
{
    ff_status status = ctf_metadata_check(folder, error);
    if (status != FF_OK)
        return status;
    char *identity = ctf_trace_identity(found->plugins, folder);
    GPtrArray *parts = g_hash_table_lookup(found->by_identity, identity);
    if (!parts) {
        parts = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(found->traces, parts);
    }
    g_hash_table_insert(found->by_identity, identity, parts);
    g_ptr_array_add(parts, g_strdup(folder));
    return FF_OK;
}

static bool holds_trace(const char *folder)
{
    g_autofree char *metadata = g_build_filename(folder, "metadata", NULL);
    return g_file_test(metadata, G_FILE_TEST_IS_REGULAR);
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* A link is followed only straight to a trace, so the search cannot go round in circles. */
static bool is_worth_searching(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? holds_trace(path)
                                                     : g_file_test(path, G_FILE_TEST_IS_DIR);
}

static ff_status find_traces(struct ctf_folder *found, const char *folder, ff_error *error)
{
    if (holds_trace(folder))
        return add_trace_part(found, folder, error);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    if (!entries)
        return FAIL(error, FF_ERR_IO, "%s: %s", folder, strerror(errno));
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(entries));)
        if (name[0] != '.')
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    ff_status status = FF_OK;
    for (guint i = 0; i < paths->len && status == FF_OK; i++)
        if (is_worth_searching(paths->pdata[i]))
            status = find_traces(found, paths->pdata[i], error);
    return status;
}

/* The library keeps every stream's file open. */
static void allow_more_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static ff_status open_sources(struct ctf_folder *found, struct foreign_losses *losses,
                              ff_error *error)
{
    allow_more_open_files();
    for (guint i = 0; i < found->traces->len; i++) {
        struct ctf_source *source;
        ff_status status =
            ctf_source_open(found->plugins, found->traces->pdata[i], losses, &source, error);
        if (status != FF_OK)
            return status;
        if (ctf_source_event(source))
            g_ptr_array_add(found->sources, source);
        else
            ctf_source_close(source);
    }
    return FF_OK;
}

static int64_t next_time(const struct ctf_source *source)
{
    const struct foreign_event *event = ctf_source_event(source);
    return event->timed ? event->time : INT64_MIN;
}

static ff_status merge(GPtrArray *sources, foreign_visit *visit, void *data, ff_error *error)
{
    while (sources->len) {
        guint earliest = 0;
        for (guint i = 1; i < sources->len; i++)
            if (next_time(sources->pdata[i]) < next_time(sources->pdata[earliest]))
                earliest = i;
        struct ctf_source *source = sources->pdata[earliest];
        if (!visit(ctf_source_event(source), data))
            break;
        ff_status status = ctf_source_advance(source, error);
        if (status != FF_OK)
            return status;
        if (!ctf_source_event(source))
            g_ptr_array_remove_index(sources, earliest);
    }
    return FF_OK;
}

ff_status ctf_read(const char *folder, foreign_visit *visit, void *data,
                   struct foreign_losses *losses, ff_error *error)
{
    struct ctf_folder found = {
        .traces = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .sources = g_ptr_array_new_with_free_func((GDestroyNotify)ctf_source_close),
    };
    ff_status status = ctf_plugins_load(&found.plugins, error);
    if (status == FF_OK)
        status = find_traces(&found, folder, error);
    if (status == FF_OK && found.traces->len == 0)
        status = FAIL(error, FF_ERR_NOT_TRACE,
                      "%s: no CTF trace here or below (no file named metadata)", folder);
    if (status == FF_OK)
        status = open_sources(&found, losses, error);
    if (status == FF_OK)
        status = merge(found.sources, visit, data, error);
    g_ptr_array_unref(found.sources);
    g_hash_table_unref(found.by_identity);
    g_ptr_array_unref(found.traces);
    ctf_plugins_free(found.plugins);
    return status;
}
