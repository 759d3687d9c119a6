/* dot.c: names in Graphviz's language, and pictures drawn by its `dot`. */
#include "render/dot.h"

#include "util/fail.h"
#include "util/text.h"
#include "util/writer.h"

#include <errno.h>
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

char *dot_escape(const char *bytes, long longest, bool is_label)
{
    g_autofree char *safe = text_shortened(bytes, longest);
    GString *text = g_string_new(safe);
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    if (is_label)
        g_string_replace(text, "&", "&amp;", 0);
    return g_string_free(text, FALSE);
}

static void read_from(void *file)
{
    dup2(*(int *)file, STDIN_FILENO);
    lseek(STDIN_FILENO, 0, SEEK_SET);
}

static ff_status run_graphviz(int file, char **svg, ff_error *error)
{
    char *command[] = {"dot", "-Tsvg", NULL};
    g_autoptr(GError) failure = NULL;
    g_autofree char *messages = NULL;
    int wait_status;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, read_from, &file, svg, &messages,
                      &wait_status, &failure))
        return FAIL(error, FF_ERR_IO,
                    "drawing a call graph needs Graphviz (apt install graphviz): %s",
                    failure->message);
    if (g_spawn_check_wait_status(wait_status, &failure))
        return FF_OK;
    g_clear_pointer(svg, g_free);
    return FAIL(error, FF_ERR_IO, "Graphviz failed: %s",
                *messages ? g_strstrip(messages) : failure->message);
}

ff_status dot_draw_svg(const char *dot, char **svg, ff_error *error)
{
    *svg = NULL;
    int file = memfd_create("calls.dot", MFD_CLOEXEC);
    int failure = file < 0 ? errno : write_all(file, dot, strlen(dot));
    ff_status status =
        failure ? FAIL(error, FF_ERR_IO, "cannot hand the graph to Graphviz: %s", strerror(failure))
                : run_graphviz(file, svg, error);
    if (file >= 0)
        close(file);
    return status;
}
