/* libraries.c: the files that GDB is to load, and those that it reads under /proc.
 *
 * A library is listed from the start, so that breakpoints can be set in it at once. Only where
 * several took turns at one address does the list depend on the moment. Its id is the number, from
 * 1, of its first load at that address. */
#include "gdb/stored/stored.h"
#include "util/text.h"

#include <inttypes.h>

void name_libraries(struct target *target)
{
    target->paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < target->modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(target->modules, i);
        const char *path = loaded->module->path;
        /* A stand-in holds run-time addresses, so each place needs its own. */
        g_ptr_array_add(target->paths,
                        loaded->segments
                            ? g_strdup(path)
                            : g_strdup_printf(TARGET_FILE_PREFIX "/recorded/%" PRIx64 "%s%s",
                                              loaded->span.start, *path == '/' ? "" : "/", path));
    }
}

static guint index_of(const struct target *target, const struct loaded_module *loaded)
{
    return (guint)(loaded - modules_at(target->modules, 0));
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

/* Of a module whose file has changed, the trace still has the code that ran. */
static size_t read_blocks(ff_trace *trace, const struct loaded_module *loaded, uint64_t address,
                          uint8_t *bytes, size_t size)
{
    const ff_block *block;
    for (uint32_t id = 0; id < ff_trace_block_count(trace); id++) {
        if (ff_trace_block(trace, id, &block, NULL) != FF_OK || !block->mapping ||
            block->mapping->module != loaded->module)
            continue;
        for (unsigned i = 0; i < block->count; i++) {
            const ff_instruction *instruction = &block->instructions[i];
            uint64_t into = address - loaded->bias + block->mapping->bias - instruction->address;
            if (into >= instruction->length)
                continue;
            size = MIN(size, instruction->length - into);
            memcpy(bytes, instruction->bytes + into, size);
            return size;
        }
    }
    return 0;
}

static const struct loaded_module *listed_at(const struct target *target, uint64_t address)
{
    for (guint i = 0; i < target->modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(target->modules, i);
        if (span_has(loaded->span, address) && is_listed(target, loaded))
            return loaded;
    }
    return NULL;
}

static bool is_mapped(struct origin origin)
{
    return origin.change && !origin_is(origin, FF_MAP_NOTHING);
}

size_t read_unloaded_code(const struct target *target, uint64_t address, uint8_t *bytes,
                          size_t size)
{
    const struct loaded_module *loaded = listed_at(target, address);
    struct spot spot = state_spot(target->state, span_at(address, 1));
    if (!loaded || !loaded->segments || is_mapped(spot_origin(target->history->spaces, &spot)))
        return 0;
    return segments_read_constant(loaded->segments, address - loaded->bias, bytes, size);
}

size_t read_recorded_code(const struct target *target, uint64_t address, uint8_t *bytes,
                          size_t size)
{
    const struct spaces *spaces = target->history->spaces;
    const struct loaded_module *loaded = listed_at(target, address);
    struct spot spot = state_spot(target->state, span_at(address, size));
    if (!loaded || loaded->segments)
        return 0;
    struct origin origin = spot_origin(spaces, &spot);
    if (is_mapped(origin) && (origin.change->at.when != loaded->loaded ||
                              spot_may_be_patched(spaces, spot, loaded->loaded)))
        return 0;
    return read_blocks(spaces->view->trace, loaded, address, bytes, span_size(spot.span));
}

const char *target_program(struct target *target)
{
    const struct loaded_module *executable = target->modules->executable;
    return executable ? target->paths->pdata[index_of(target, executable)] : "";
}

GArray *target_libraries(struct target *target)
{
    GArray *libraries = g_array_new(FALSE, FALSE, sizeof(struct library));
    for (guint i = 0; i < target->modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(target->modules, i);
        if (loaded == target->modules->executable || !is_listed(target, loaded))
            continue;
        struct library library = {target->paths->pdata[i], id_of(target, loaded), 0, 0};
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
    state_move(target->state, thread, target->stop.when);
    return loaded && state_thread_local(target->state, loaded, offset, address);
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

GBytes *target_file(struct target *target, const char *path)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/", target->image->pid);
    if (g_str_has_prefix(path, folder))
        return make_proc_file(target, path + strlen(folder));
    for (guint i = 0; i < target->paths->len; i++)
        if (g_strcmp0(text_after(target->paths->pdata[i], TARGET_FILE_PREFIX), path) == 0)
            return make_stand_in(target, modules_at(target->modules, i));
    return NULL;
}
