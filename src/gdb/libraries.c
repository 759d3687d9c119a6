/* libraries.c: the files that GDB is to load, and those that it reads under /proc.
 *
 * A library is listed from the start, so that breakpoints can be set in it at once. Only where
 * several took turns at one address does the list depend on the moment. Its id is the number, from
 * 1, of its first load at that address. */
#include "gdb/target.h"
#include "symbols/kept_file.h"
#include "symbols/symbolizer.h"
#include "util/text.h"

#include <inttypes.h>
#include <unistd.h>

bool module_is_on_disk(const struct modules *modules, const struct loaded_module *loaded)
{
    return loaded->segments && !symbolizer_module_copy(modules->symbols, loaded->module);
}

/* A stand-in holds run-time addresses, so each place needs its own. */
static char *served_folder(const struct loaded_module *loaded)
{
    return g_strdup_printf("/recorded/%" PRIx64 "/", loaded->span.start);
}

static char *name_for_gdb(const struct target *target, const struct loaded_module *loaded)
{
    if (module_is_on_disk(target->modules, loaded))
        return g_strdup(loaded->module->path);
    g_autofree char *folder = served_folder(loaded);
    return g_build_filename(TARGET_FILE_PREFIX, folder, loaded->module->path, NULL);
}

static bool is_same_place(const struct loaded_module *a, const struct loaded_module *b)
{
    return a->module == b->module && a->bias == b->bias;
}

static uint64_t id_of(const struct target *target, const struct loaded_module *loaded)
{
    guint first = 0;
    while (!is_same_place(modules_at(target->modules, first), loaded))
        first++;
    return first + 1;
}

static bool is_listed(const struct target *target, const struct loaded_module *loaded)
{
    return !module_is_vdso(loaded->module) &&
           module_holds_its_place(target->modules, loaded, target->stop.when);
}

const struct loaded_module *target_module_at(const struct target *target, uint64_t address)
{
    for (guint i = 0; i < target->modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(target->modules, i);
        if (span_has(loaded->span, address) && is_listed(target, loaded))
            return loaded;
    }
    return NULL;
}

size_t target_read_unloaded_code(const struct target *target, uint64_t address, uint8_t *bytes,
                                 size_t size)
{
    const struct loaded_module *loaded = target_module_at(target, address);
    struct spot spot = target_spot(target, span_at(address, 1));
    if (!loaded || !loaded->segments || origin_is_mapped(spot_origin(target->spaces, &spot)))
        return 0;
    return segments_read_constant(loaded->segments, address - loaded->bias, bytes, size);
}

char *target_program(const struct target *target)
{
    const struct loaded_module *executable = target->modules->executable;
    return executable ? name_for_gdb(target, executable) : g_strdup("");
}

static void clear_library(void *library)
{
    g_free(((struct library *)library)->path);
}

GArray *target_libraries(const struct target *target)
{
    GArray *libraries = g_array_new(FALSE, FALSE, sizeof(struct library));
    g_array_set_clear_func(libraries, clear_library);
    for (guint i = 0; i < target->modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(target->modules, i);
        if (loaded == target->modules->executable || !is_listed(target, loaded))
            continue;
        struct library library = {name_for_gdb(target, loaded), id_of(target, loaded), 0, 0};
        if (loaded->segments) {
            library.bias = loaded->bias;
            library.dynamic = loaded->bias + loaded->segments->dynamic;
        }
        g_array_append_val(libraries, library);
    }
    return libraries;
}

bool target_thread_local(struct target *target, const ff_thread *thread, uint64_t library,
                         uint64_t offset, uint64_t *address)
{
    const struct modules *modules = target->modules;
    const struct loaded_module *loaded = modules->executable;
    if (library - 1 < modules->loads->len) {
        const struct loaded_module *first = modules_at(modules, (guint)library - 1);
        loaded = modules_find(modules, target->stop.when, first->span.start);
        loaded = loaded && is_same_place(loaded, first) ? loaded : NULL;
    }
    return loaded && target->kind->find_thread_local(target, thread, loaded, offset, address);
}

/* Takes what follows /proc/PID/. */
static GBytes *make_proc_file(struct target *target, const char *name)
{
    if (g_str_has_prefix(name, "task/") && strchr(name + strlen("task/"), '/'))
        name = strchr(name + strlen("task/"), '/') + 1;
    if (strcmp(name, "maps") == 0)
        return make_proc_maps(target);
    if (strcmp(name, "cmdline") == 0)
        return g_bytes_new(target->image->arguments, target->image->arguments_size);
    return NULL;
}

static GBytes *read_kept(ff_trace *trace, const ff_kept_file *kept)
{
    int descriptor = kept_file_open(trace, kept);
    if (descriptor < 0)
        return NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, FALSE, NULL);
    close(descriptor);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

static GBytes *make_module_file(struct target *target, const struct loaded_module *loaded)
{
    if (loaded->segments)
        return read_kept(target->view->trace,
                         symbolizer_module_copy(target->modules->symbols, loaded->module));
    return target->kind->make_stand_in ? target->kind->make_stand_in(target, loaded) : NULL;
}

/* GDB looks for it beside the module, under the name that the module gives. */
static GBytes *read_packed_debug_file(ff_trace *trace, const ff_module *module)
{
    g_autofree char *path = debug_file_path(module->build_id, module->build_id_size);
    return read_kept(trace, kept_file_named(trace, path));
}

GBytes *target_file(struct target *target, const char *path)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/", target->image->pid);
    if (g_str_has_prefix(path, folder))
        return make_proc_file(target, path + strlen(folder));
    const struct loaded_module *neighbour = NULL;
    for (guint i = 0; i < target->modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(target->modules, i);
        g_autofree char *name = name_for_gdb(target, loaded), *served = served_folder(loaded);
        if (g_strcmp0(text_after(name, TARGET_FILE_PREFIX), path) == 0)
            return make_module_file(target, loaded);
        if (g_str_has_prefix(path, served) && is_listed(target, loaded))
            neighbour = loaded;
    }
    return neighbour ? read_packed_debug_file(target->view->trace, neighbour->module) : NULL;
}
