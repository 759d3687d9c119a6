/* modules.c: give the trace's mappings, which have no times, those of the changes that made them.
 */
#include "model/space/modules.h"

#include <elf.h>
#include <sys/mman.h>

/* Some linkers put code a page further on in memory than in the file. All choose a round base. */
enum { FIXED_BASE_ALIGNMENT = 1 << 16 };

uint64_t mapping_base(const ff_mapping *mapping)
{
    if (mapping->bias)
        return mapping->bias;
    return (mapping->start - mapping->file_offset) & ~(uint64_t)(FIXED_BASE_ALIGNMENT - 1);
}

uint64_t *module_spans_new(const ff_trace *trace)
{
    uint32_t count = 0;
    while (ff_trace_module(trace, count))
        count++;
    uint64_t *spans = g_new0(uint64_t, count + 1); /* never NULL */
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(trace, i)); i++) {
        uint64_t *span = &spans[mapping->module->index];
        *span = MAX(*span, mapping->end - mapping_base(mapping));
    }
    return spans;
}

static const struct segments *segments_of(struct spaces *spaces, const ff_module *module)
{
    void *segments = NULL;
    if (g_hash_table_lookup_extended(spaces->segments, module, NULL, &segments))
        return segments;
    if (!module_is_vdso(module))
        segments = segments_open(spaces->view->symbols, module);
    g_hash_table_insert(spaces->segments, (void *)module, segments);
    return segments;
}

/* Without the file, the symbols that the trace holds show how far the module reaches. */
static struct span span_of(const struct spaces *spaces, const struct loaded_module *loaded)
{
    const struct segments *segments = loaded->segments;
    if (segments && segments->start < segments->end)
        return (struct span){loaded->bias + segments->start, loaded->bias + segments->end};
    struct span span = {MIN(mapping_base(loaded->code), loaded->code->start), loaded->code->end};
    const ff_symbol *symbols;
    size_t count;
    ff_error error;
    if (ff_trace_symbols(spaces->view->trace, loaded->module, &symbols, &count, &error) != FF_OK)
        return span;
    for (const ff_symbol *symbol = symbols; symbol < symbols + count; symbol++)
        if (symbol->kind != FF_SYMBOL_TLS)
            span.end = MAX(span.end, loaded->bias + symbol->address + symbol->size);
    return span;
}

static bool made(const struct map_change *change, const ff_mapping *mapping)
{
    return change->kind == CHANGE_MAPPED && change->at.span.start == mapping->start &&
           change->at.span.end == mapping->end && change->offset == mapping->file_offset &&
           change->content != FF_MAP_ZERO && change->protection & PROT_EXEC &&
           (!*change->path || strcmp(change->path, mapping->module->path) == 0);
}

/* `taken` is the set of changes that earlier mappings were made by. */
static moment find_load(const struct space *space, const ff_mapping *mapping, GHashTable *taken)
{
    for (guint i = 0; space->changes && i < space->changes->len; i++) {
        const struct map_change *change = &g_array_index(space->changes, struct map_change, i);
        if (made(change, mapping) && g_hash_table_add(taken, (void *)change))
            return change->at.when;
    }
    return 0;
}

/* A module stays while a part of it is replaced, as by a program that moves its code to huge
 * pages. */
static moment find_unload(const struct space *space, const struct loaded_module *loaded)
{
    struct span whole = {loaded->code->start, MAX(loaded->span.end, loaded->code->end)};
    for (guint i = count_until(space->changes, loaded->loaded);
         space->changes && i < space->changes->len; i++) {
        const struct map_change *change = &g_array_index(space->changes, struct map_change, i);
        /* What went before a load of unknown time may have been another module. */
        if (loaded->loaded && change->kind != CHANGE_DISCARDED &&
            span_covers(change->at.span, whole))
            return change->at.when;
    }
    return MOMENT_NEVER;
}

static bool is_listed(const struct modules *modules, const ff_mapping *mapping, moment when)
{
    for (guint i = modules->loads->len; i-- > 0;) {
        const struct loaded_module *loaded = modules_at(modules, i);
        if (loaded->module == mapping->module && loaded->bias == mapping->bias)
            return when < loaded->unloaded;
    }
    return false;
}

static void add_own(struct spaces *spaces, struct modules *modules, const ff_image *image)
{
    const struct space *space = space_of(spaces, image);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(spaces->view->trace, i)); i++) {
        if (image_space(mapping->image) != image)
            continue;
        struct loaded_module loaded = {.module = mapping->module,
                                       .code = mapping,
                                       .bias = mapping->bias,
                                       .loaded = find_load(space, mapping, taken)};
        if (is_listed(modules, mapping, loaded.loaded))
            continue;
        loaded.segments = segments_of(spaces, mapping->module);
        loaded.span = span_of(spaces, &loaded);
        loaded.unloaded = find_unload(space, &loaded);
        g_array_append_val(modules->loads, loaded);
    }
}

/* What a parent does after the fork is not the child's concern. */
static void inherit(struct modules *modules, const struct space *child)
{
    moment forked = child->forked ? child->forked : MOMENT_NEVER - 1;
    for (guint i = modules->loads->len; i-- > 0;) {
        struct loaded_module *loaded = &g_array_index(modules->loads, struct loaded_module, i);
        if (loaded->loaded > forked)
            g_array_remove_index(modules->loads, i);
        else if (loaded->unloaded > forked)
            loaded->unloaded = find_unload(child, loaded);
    }
}

struct modules *modules_of(struct spaces *spaces, const ff_image *image)
{
    struct modules *modules = g_new0(struct modules, 1);
    modules->image = image;
    modules->symbols = spaces->view->symbols;
    modules->loads = g_array_new(FALSE, FALSE, sizeof(struct loaded_module));
    g_autoptr(GPtrArray) lineage = image_lineage(image);
    for (guint i = 0; i < lineage->len; i++) {
        inherit(modules, space_of(spaces, lineage->pdata[i]));
        add_own(spaces, modules, lineage->pdata[i]);
    }
    uint64_t entry = image_auxv(image, AT_ENTRY);
    for (guint i = 0; i < modules->loads->len && !modules->executable; i++)
        if (span_has(modules_at(modules, i)->span, entry))
            modules->executable = modules_at(modules, i);
    return modules;
}

void modules_free(struct modules *modules)
{
    if (modules)
        g_array_unref(modules->loads);
    g_free(modules);
}

const struct loaded_module *modules_find(const struct modules *modules, moment when,
                                         uint64_t address)
{
    const struct loaded_module *found = NULL;
    for (guint i = 0; i < modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(modules, i);
        if (!span_has(loaded->span, address) || !module_is_loaded(loaded, when))
            continue;
        if (found)
            return NULL;
        found = loaded;
    }
    return found;
}

bool module_holds_its_place(const struct modules *modules, const struct loaded_module *loaded,
                            moment when)
{
    for (guint i = 0; i < modules->loads->len; i++) {
        const struct loaded_module *other = modules_at(modules, i);
        if (other != loaded && spans_overlap(loaded->span, other->span) &&
            (other < loaded ? other->unloaded > when : loaded->unloaded <= when))
            return false;
    }
    return true;
}

void modules_note_changes(const struct modules *modules, void (*note)(const char *message))
{
    for (guint i = 0; i < modules->loads->len; i++) {
        const struct loaded_module *loaded = modules_at(modules, i);
        if (!loaded->segments && !module_is_vdso(loaded->module))
            symbolizer_note_changed(modules->symbols, loaded->module);
    }
    symbolizer_report_gaps(modules->symbols, note);
}
