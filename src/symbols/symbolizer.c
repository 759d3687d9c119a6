/* symbolizer.c: from an address to its function, variable or module.
 *
 * A look-up takes a lock only the first time that it meets a module or a function. */
#include "symbols/demangle.h"
#include "symbols/lines.h"
#include "symbols/modules.h"

#include <inttypes.h>
#include <string.h>

#define ANONYMOUS "[anonymous]"

static void function_free(void *element)
{
    struct function *function = element;
    g_free((char *)function->name);
    g_free((char *)function->short_name);
    g_free(function);
}

struct symbolizer *symbolizer_new(ff_trace *trace)
{
    struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
    symbolizer->trace = trace;
    while (ff_trace_module(trace, symbolizer->module_count))
        symbolizer->module_count++;
    symbolizer->modules = g_new0(struct module_names, symbolizer->module_count);
    for (uint32_t i = 0; i < symbolizer->module_count; i++)
        symbolizer->modules[i].module = ff_trace_module(trace, i);
    symbolizer->block_functions = g_malloc0_n(ff_trace_block_count(trace), sizeof(void *));
    symbolizer->functions = g_ptr_array_new_with_free_func(function_free);
    g_mutex_init(&symbolizer->function_lock);
    g_mutex_init(&symbolizer->line_lock);
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    for (uint32_t i = 0; i < symbolizer->module_count; i++) {
        g_clear_pointer(&symbolizer->modules[i].ranges, g_array_unref);
        line_table_close(symbolizer->modules[i].lines);
    }
    g_mutex_clear(&symbolizer->function_lock);
    g_mutex_clear(&symbolizer->line_lock);
    g_ptr_array_unref(symbolizer->functions);
    g_free(symbolizer->block_functions);
    g_free(symbolizer->modules);
    g_free(symbolizer);
}

static void add_range(GArray *ranges, uint64_t start, const ff_symbol *symbol)
{
    struct code_range range = {.start = start, .symbol = symbol};
    g_array_append_val(ranges, range);
}

/* A function that starts within another takes over the rest of it. */
static GArray *split_into_ranges(const ff_symbol *symbols, size_t count)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct code_range));
    const ff_symbol *previous = NULL;
    uint64_t covered = 0;
    for (size_t i = 0; i < count; i++) {
        const ff_symbol *symbol = &symbols[i];
        if ((symbol->kind != FF_SYMBOL_FUNCTION && symbol->kind != FF_SYMBOL_PLT) ||
            symbol->size == 0)
            continue;
        if (symbol->address > covered)
            add_range(ranges, covered, NULL);
        if (!previous || symbol->address > previous->address)
            add_range(ranges, symbol->address, symbol);
        previous = symbol;
        covered = MAX(covered, symbol->address + symbol->size);
    }
    add_range(ranges, covered, NULL);
    return ranges;
}

struct module_names *symbolizer_module(struct symbolizer *symbolizer, const ff_module *module)
{
    struct module_names *names = &symbolizer->modules[module->index];
    if (g_once_init_enter(&names->loaded)) {
        ff_error error; /* damaged symbols cost only names; verify reports them */
        if (ff_trace_symbols(symbolizer->trace, module, &names->symbols, &names->symbol_count,
                             &error) != FF_OK)
            names->symbol_count = 0;
        names->ranges = split_into_ranges(names->symbols, names->symbol_count);
        g_once_init_leave(&names->loaded, 1);
    }
    return names;
}

struct code_range *module_range(const struct module_names *names, uint64_t file_address)
{
    struct code_range *first = &g_array_index(names->ranges, struct code_range, 0);
    for (size_t count = names->ranges->len; count > 1; count -= count / 2)
        if (first[count / 2].start <= file_address)
            first += count / 2;
    return first;
}

static char *function_name(const struct function *function, bool with_parameters)
{
    if (!function->module)
        return g_strdup(ANONYMOUS);
    if (!*function->symbol)
        return g_strdup_printf("%s+0x%" PRIx64, module_name(function->module), function->address);
    g_autofree char *name = demangle(function->symbol, with_parameters);
    return g_strconcat(name, function->plt ? "@plt" : "", NULL);
}

static struct function *function_new(const struct module_names *names,
                                     const struct code_range *range)
{
    const ff_symbol *symbol = range->symbol;
    bool is_last =
        !names || range == &g_array_index(names->ranges, struct code_range, names->ranges->len - 1);
    struct function *function = g_new(struct function, 1);
    *function = (struct function){
        .symbol = symbol ? symbol->name : "",
        .module = names ? names->module : NULL,
        .address = range->start,
        .size = (is_last ? UINT64_MAX : range[1].start) - range->start,
        .plt = symbol && symbol->kind == FF_SYMBOL_PLT,
    };
    function->name = function_name(function, true);
    function->short_name = function_name(function, false);
    return function;
}

const struct function *symbolizer_function(struct symbolizer *symbolizer, const ff_mapping *mapping,
                                           uint64_t address)
{
    struct module_names *names = mapping ? symbolizer_module(symbolizer, mapping->module) : NULL;
    struct code_range *range =
        names ? module_range(names, address - mapping->bias) : &symbolizer->anonymous;
    if (!range->function) {
        g_mutex_lock(&symbolizer->function_lock);
        if (!range->function) {
            struct function *function = function_new(names, range);
            function->id = symbolizer->functions->len;
            g_ptr_array_add(symbolizer->functions, function);
            range->function = function;
        }
        g_mutex_unlock(&symbolizer->function_lock);
    }
    return range->function;
}

const struct function *symbolizer_block_function(struct symbolizer *symbolizer,
                                                 const ff_block *block)
{
    const struct function *function = symbolizer->block_functions[block->id];
    if (!function) {
        function = symbolizer_function(symbolizer, block->mapping, block->instructions[0].address);
        symbolizer->block_functions[block->id] = function;
    }
    return function;
}

uint32_t symbolizer_function_count(struct symbolizer *symbolizer)
{
    g_mutex_lock(&symbolizer->function_lock);
    uint32_t count = symbolizer->functions->len;
    g_mutex_unlock(&symbolizer->function_lock);
    return count;
}

const struct function *symbolizer_function_by_id(struct symbolizer *symbolizer, uint32_t id)
{
    g_mutex_lock(&symbolizer->function_lock);
    const struct function *function = g_ptr_array_index(symbolizer->functions, id);
    g_mutex_unlock(&symbolizer->function_lock);
    return function;
}

char *symbolizer_place(struct symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address)
{
    if (!mapping)
        return g_strdup(ANONYMOUS);
    const struct function *function = symbolizer_function(symbolizer, mapping, address);
    if (!*function->symbol)
        return g_strdup_printf("%s+0x%" PRIx64, module_name(mapping->module),
                               address - mapping->bias);
    return g_strdup_printf("%s+0x%" PRIx64, function->short_name,
                           function_offset(function, mapping, address));
}

const ff_symbol *symbolizer_object(struct symbolizer *symbolizer, const ff_module *module,
                                   uint64_t file_address)
{
    const struct module_names *names = symbolizer_module(symbolizer, module);
    size_t low = 0, high = names->symbol_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (names->symbols[middle].address <= file_address)
            low = middle + 1;
        else
            high = middle;
    }
    const ff_symbol *best = NULL;
    for (size_t i = low; i-- > 0 && names->symbols[i].address == names->symbols[low - 1].address;) {
        const ff_symbol *symbol = &names->symbols[i];
        if (symbol->kind == FF_SYMBOL_OBJECT && file_address - symbol->address < symbol->size)
            best = symbol;
    }
    return best;
}

const char *module_name(const ff_module *module)
{
    if (!module)
        return ANONYMOUS;
    const char *slash = strrchr(module->path, '/');
    return slash ? slash + 1 : module->path;
}

bool module_matches(const ff_module *module, const char *wanted)
{
    const char *name = module_name(module);
    if (g_str_has_prefix(name, wanted) && strchr(".-", name[strlen(wanted)]))
        return true;
    if (!module || !strchr(wanted, '/'))
        return false;
    g_autofree char *resolved = realpath(wanted, NULL);
    return strcmp(module->path, wanted) == 0 || g_strcmp0(module->path, resolved) == 0;
}

bool image_has_mapping(const ff_image *image, const ff_mapping *mapping)
{
    while (image != mapping->image && image->parent && image->origin != FF_IMAGE_EXEC)
        image = image->parent;
    return image == mapping->image;
}
