/* ctf_directory.c: recognise and remove an earlier export, in a directory or just below it. */
#include "formats/ctf/ctf_directory.h"

#include "formats/ctf/ctf_stream.h"
#include "util/fail.h"

#include <stdio.h>
#include <unistd.h>

static GPtrArray *visible_entries(const char *directory)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (name[0] != '.')
            g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    return paths;
}

GString *file_start(const char *path, size_t size)
{
    GString *start = g_string_sized_new(size);
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rbe") : NULL;
    if (file) {
        g_string_set_size(start, fread(start->str, 1, size, file));
        (void)fclose(file);
    }
    return start;
}

static bool starts_with(const char *path, const void *bytes, size_t size)
{
    g_autoptr(GString) start = file_start(path, size);
    return start->len == size && memcmp(start->str, bytes, size) == 0;
}

static bool is_our_metadata(const char *path)
{
    return starts_with(path, CTF_SIGNATURE, strlen(CTF_SIGNATURE));
}

static bool is_our_trace(const char *directory)
{
    g_autofree char *metadata = g_build_filename(directory, "metadata", NULL);
    return is_our_metadata(metadata);
}

/* An export is one trace, or traces with the names that LTTng gives them. A folder of several
 * exports is neither. */
static GPtrArray *earlier_traces(const char *path)
{
    static const char *const places[] = {"", "kernel", "ust"};
    GPtrArray *traces = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *directory = g_build_filename(path, places[i], NULL);
        if (is_our_trace(directory))
            g_ptr_array_add(traces, g_steal_pointer(&directory));
    }
    return traces;
}

ff_status ctf_directory_check(const char *path, ff_error *error)
{
    g_autoptr(GPtrArray) entries = visible_entries(path);
    g_autoptr(GPtrArray) traces = earlier_traces(path);
    if (entries->len == 0 || traces->len > 0)
        return FF_OK;
    return FAIL(error, FF_ERR_ARGUMENT,
                "%s holds other files, which readers would take for streams; name a new directory",
                path);
}

void ctf_directory_clear(const char *path)
{
    const uint32_t magic = CTF_MAGIC;
    g_autoptr(GPtrArray) traces = earlier_traces(path);
    for (guint t = 0; t < traces->len; t++) {
        g_autoptr(GPtrArray) entries = visible_entries(traces->pdata[t]);
        for (guint i = 0; i < entries->len; i++)
            if (is_our_metadata(entries->pdata[i]) ||
                starts_with(entries->pdata[i], &magic, sizeof magic))
                unlink(entries->pdata[i]);
    }
}
