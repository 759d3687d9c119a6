#include "symbols/kept_file.h"

#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

const ff_kept_file *kept_file_named(const ff_trace *trace, const char *path)
{
    const ff_kept_file *kept;
    for (uint32_t i = 0; (kept = ff_trace_kept_file(trace, i)); i++)
        if (strcmp(kept->path, path) == 0)
            return kept;
    return NULL;
}

int kept_file_open(ff_trace *trace, const ff_kept_file *kept)
{
    int descriptor = kept ? memfd_create("kept", MFD_CLOEXEC) : -1;
    if (descriptor < 0 || ff_trace_write_kept_file(trace, kept, descriptor, NULL) == FF_OK)
        return descriptor;
    close(descriptor);
    return -1;
}

char *debug_file_path(const uint8_t *build_id, size_t size)
{
    GString *path = g_string_new("/usr/lib/debug/.build-id/");
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(path, "%02x%s", build_id[i], i == 0 ? "/" : "");
    return g_string_free(g_string_append(path, ".debug"), FALSE);
}
