/* source_text.c: find a source file, and split it into lines as the compiler did. */
#include "analysis/annotate/source_text.h"

#include "util/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { TAB_WIDTH = 8, LARGEST_FILE = 256 << 20, NANOSECONDS = 1000000000 };

struct source_shelf {
    const struct view *view;
    const char *folder;
    GHashTable *texts; /* by the pointer to the path, which is the module's own */
};

static void source_text_free(void *element)
{
    struct source_text *text = element;
    g_ptr_array_unref(text->lines);
    g_free(text->failure);
    g_free(text);
}

struct source_shelf *source_shelf_new(const struct view *view, const char *folder)
{
    struct source_shelf *shelf = g_new(struct source_shelf, 1);
    *shelf = (struct source_shelf){view, folder,
                                   g_hash_table_new_full(NULL, NULL, NULL, source_text_free)};
    return shelf;
}

void source_shelf_free(struct source_shelf *shelf)
{
    g_hash_table_unref(shelf->texts);
    g_free(shelf);
}

/* A line that is not UTF-8 is taken for Latin-1. */
static char *readable_line(const char *bytes, const char *end)
{
    bool is_utf8 = g_utf8_validate_len(bytes, (gsize)(end - bytes), NULL);
    GString *line = g_string_new(NULL);
    for (unsigned column = 0; bytes < end; bytes = is_utf8 ? g_utf8_next_char(bytes) : bytes + 1) {
        gunichar character = is_utf8 ? g_utf8_get_char(bytes) : (unsigned char)*bytes;
        unsigned width = character == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
        for (column += width; width > 0; width--)
            g_string_append_unichar(line,
                                    !character || g_unichar_isspace(character) ? ' ' : character);
    }
    return g_strchomp(g_string_free(line, FALSE));
}

/* Compilers end a line at LF, at CR LF, and at a lone CR. */
static void split_lines(const char *bytes, size_t size, GPtrArray *lines)
{
    const char *end = bytes + size;
    for (const char *line = text_after(bytes, "\xef\xbb\xbf") ?: bytes; line < end;) {
        const char *stop = line;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        g_ptr_array_add(lines, readable_line(line, stop));
        line = stop + 1 + (stop[0] == '\r' && stop[1] == '\n'); /* a zero byte follows the last */
    }
}

static char *locate(const char *folder, const char *path)
{
    for (const char *tail = path; folder && tail; tail = strchr(tail + 1, '/')) {
        g_autofree char *moved = g_build_filename(folder, tail, NULL);
        if (g_file_test(moved, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&moved);
    }
    return g_strdup(path);
}

static uint64_t time_of_change(const struct stat *facts)
{
    return (uint64_t)facts->st_mtim.tv_sec * NANOSECONDS + (uint64_t)facts->st_mtim.tv_nsec;
}

/* The latest time at which the module can have been built. */
static uint64_t time_of_build(const struct view *view, const ff_module *module)
{
    struct stat facts;
    uint64_t latest = view->summary->start_time + view->summary->duration;
    return stat(module->path, &facts) == 0 ? MIN(time_of_change(&facts), latest) : latest;
}

static struct source_text *read_text(const char *path, uint64_t built)
{
    struct source_text *text = g_new(struct source_text, 1);
    *text = (struct source_text){.lines = g_ptr_array_new_with_free_func(g_free)};
    g_autofree char *bytes = NULL;
    g_autoptr(GError) failure = NULL;
    gsize size;
    struct stat facts;
    if (stat(path, &facts) != 0) {
        text->failure = g_strdup(g_strerror(errno));
    } else if (!S_ISREG(facts.st_mode) || facts.st_size == 0 || facts.st_size > LARGEST_FILE) {
        text->failure = g_strdup("Not a regular file with up to 256 MiB of text");
    } else if (!g_file_get_contents(path, &bytes, &size, &failure)) {
        text->failure = g_strdup(failure->message);
    } else {
        split_lines(bytes, size, text->lines);
        text->is_newer = time_of_change(&facts) > built;
    }
    return text;
}

const struct source_text *source_shelf_get(struct source_shelf *shelf, const ff_module *module,
                                           const char *path)
{
    struct source_text *text = g_hash_table_lookup(shelf->texts, path);
    if (!text) {
        g_autofree char *found = locate(shelf->folder, path);
        text = read_text(found, time_of_build(shelf->view, module));
        g_hash_table_insert(shelf->texts, (char *)path, text);
    }
    return text;
}
