/* program.c: choose an image, and list its modules. */
#include "model/space/program.h"

#include "util/fail.h"

#include <elf.h>

const ff_image *image_executed(const ff_image *image)
{
    while (image->parent && image->origin != FF_IMAGE_EXEC)
        image = image->parent;
    return image;
}

uint64_t image_auxv(const ff_image *image, uint64_t type)
{
    image = image_executed(image);
    for (size_t i = 0; i < image->auxv_count; i++)
        if (image->auxv[2 * i] == type)
            return image->auxv[2 * i + 1];
    return 0;
}

static bool has_name(const ff_image *image, const char *name)
{
    g_autofree char *file = g_path_get_basename(image->path);
    return strcmp(image->path, name) == 0 || strcmp(file, name) == 0 ||
           strcmp(image->name, name) == 0;
}

ff_status program_choose(const struct view *view, const char *name, const ff_image **image,
                         ff_error *error)
{
    const ff_thread *thread;
    *image = NULL;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++) {
        const ff_image *offered = thread->image;
        if (!thread->instructions || !view_selects_thread(view, thread) ||
            (name && !has_name(offered, name)))
            continue;
        if (!*image || (offered->pid == (*image)->pid && offered->index > (*image)->index))
            *image = offered;
    }
    if (*image)
        return FF_OK;
    if (name)
        return FAIL(error, FF_ERR_ARGUMENT, "no process that you chose ran a program named '%s'",
                    name);
    return FAIL(error, FF_ERR_ARGUMENT, "the trace holds no instructions of that process");
}

static struct loaded_module *find_loaded(GArray *modules, const ff_mapping *mapping)
{
    for (guint i = 0; i < modules->len; i++) {
        struct loaded_module *loaded = &g_array_index(modules, struct loaded_module, i);
        if (loaded->module == mapping->module && loaded->bias == mapping->bias)
            return loaded;
    }
    return NULL;
}

static void add_mapping(const struct view *view, GArray *modules, const ff_mapping *mapping)
{
    if (mapping->module->path[0] == '[' || find_loaded(modules, mapping))
        return;
    struct loaded_module loaded = {
        mapping->module, mapping->bias, {mapping->start, mapping->end}, NULL};
    if (symbolizer_module_unchanged(view->symbols, mapping->module))
        loaded.segments = segments_open(mapping->module->path);
    if (loaded.segments)
        loaded.span =
            (struct span){loaded.bias + loaded.segments->start, loaded.bias + loaded.segments->end};
    g_array_append_val(modules, loaded);
}

struct program *program_new(const struct view *view, const ff_image *image)
{
    struct program *program = g_new0(struct program, 1);
    program->image = image;
    program->modules = g_array_new(FALSE, FALSE, sizeof(struct loaded_module));
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(view->trace, i)); i++)
        if (image_has_mapping(image, mapping))
            add_mapping(view, program->modules, mapping);
    uint64_t entry = image_auxv(image, AT_ENTRY);
    for (guint i = 0; i < program->modules->len && !program->executable; i++) {
        const struct loaded_module *loaded =
            &g_array_index(program->modules, struct loaded_module, i);
        if (spans_overlap(loaded->span, (struct span){entry, entry + 1}))
            program->executable = loaded;
    }
    return program;
}

void program_free(struct program *program)
{
    if (!program)
        return;
    for (guint i = 0; i < program->modules->len; i++)
        segments_close(g_array_index(program->modules, struct loaded_module, i).segments);
    g_array_unref(program->modules);
    g_free(program);
}

void program_note_changes(const struct program *program, void (*note)(const char *message))
{
    for (guint i = 0; i < program->modules->len; i++) {
        const struct loaded_module *loaded =
            &g_array_index(program->modules, struct loaded_module, i);
        if (loaded->segments)
            continue;
        const char *path = loaded->module->path;
        g_autofree char *message = g_strdup_printf(
            "%s has %s since the recording, so its variables and source lines are not available",
            path, g_file_test(path, G_FILE_TEST_EXISTS) ? "changed" : "gone");
        note(message);
    }
}
