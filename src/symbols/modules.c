/* modules.c: from an address to its function, variable or module.
 *
 * A look-up takes a lock only the first time that it meets a module or a function. */
#include "symbols/modules.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "util/fail.h"

#include <inttypes.h>
#include <string.h>

#define ANONYMOUS "[anonymous]"

static void function_free(void *element)
{
    ff_function *function = element;
    g_free((char *)function->name);
    g_free((char *)function->short_name);
    g_free(function);
}

ff_status ff_symbolizer_open(ff_trace *trace, ff_symbolizer **opened, ff_error *error)
{
    *opened = NULL;
    if (!trace)
        return FAIL(error, FF_ERR_ARGUMENT, "a symbolizer needs an open trace");
    ff_symbolizer *symbolizer = g_new0(ff_symbolizer, 1);
    symbolizer->trace = trace;
    while (ff_trace_module(trace, symbolizer->module_count))
        symbolizer->module_count++;
    symbolizer->modules = g_new0(struct module_names, symbolizer->module_count);
    for (uint32_t i = 0; i < symbolizer->module_count; i++)
        symbolizer->modules[i].module = ff_trace_module(trace, i);
    symbolizer->functions = g_ptr_array_new_with_free_func(function_free);
    g_mutex_init(&symbolizer->function_lock);
    g_mutex_init(&symbolizer->debug_lock);
    *opened = symbolizer;
    return FF_OK;
}

ff_trace *symbolizer_trace(const ff_symbolizer *symbolizer)
{
    return symbolizer->trace;
}

void ff_symbolizer_close(ff_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    for (uint32_t i = 0; i < symbolizer->module_count; i++) {
        g_clear_pointer(&symbolizer->modules[i].ranges, g_array_unref);
        debug_info_close(symbolizer->modules[i].debug);
        dwarf_cfi_end(symbolizer->modules[i].unwind_table);
        elf_file_close(&symbolizer->modules[i].file);
        elf_facts_free(&symbolizer->modules[i].completed);
    }
    g_mutex_clear(&symbolizer->function_lock);
    g_mutex_clear(&symbolizer->debug_lock);
    g_ptr_array_unref(symbolizer->functions);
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

/* A few functions have no name in any build, but a stripped one has many. */
static bool was_stripped(const struct module_names *names)
{
    size_t named = 0, nameless = 0;
    for (size_t i = 0; i < names->symbol_count; i++)
        if (names->symbols[i].kind == FF_SYMBOL_FUNCTION)
            ++*(*names->symbols[i].name ? &named : &nameless);
    return nameless > named / 64;
}

/* A debug file that was not at hand during the recording may be now. */
static void complete_symbols(ff_symbolizer *symbolizer, struct module_names *names)
{
    const ff_module *module = names->module;
    if (module->path[0] != '/' || !was_stripped(names))
        return;
    struct elf_file own = symbolizer_open_file(symbolizer, module);
    struct elf_file debug = debug_file_open(
        &(struct debug_search){module->path, own.elf, module->build_id, module->build_id_size,
                               symbolizer->trace, .may_download = true});
    if (debug.elf &&
        elf_facts_complete(debug.elf, names->symbols, names->symbol_count, &names->completed)) {
        names->symbols = names->completed.symbols;
        names->symbol_count = names->completed.symbol_count;
    }
    elf_file_close(&debug);
    elf_file_close(&own);
}

struct module_names *symbolizer_module(ff_symbolizer *symbolizer, const ff_module *module)
{
    struct module_names *names = &symbolizer->modules[module->index];
    if (g_once_init_enter(&names->loaded)) {
        ff_error error; /* damaged symbols cost only names; verify reports them */
        if (ff_trace_symbols(symbolizer->trace, module, &names->symbols, &names->symbol_count,
                             &error) != FF_OK)
            names->symbol_count = 0;
        complete_symbols(symbolizer, names);
        names->ranges = split_into_ranges(names->symbols, names->symbol_count);
        g_once_init_leave(&names->loaded, 1);
    }
    return names;
}

const ff_symbol *symbolizer_symbols(ff_symbolizer *symbolizer, const ff_module *module,
                                    size_t *count)
{
    const struct module_names *names = symbolizer_module(symbolizer, module);
    *count = names->symbol_count;
    return names->symbols;
}

struct code_range *module_range(const struct module_names *names, uint64_t file_address)
{
    struct code_range *first = &g_array_index(names->ranges, struct code_range, 0);
    for (size_t count = names->ranges->len; count > 1; count -= count / 2)
        if (first[count / 2].start <= file_address)
            first += count / 2;
    return first;
}

static char *function_name(const ff_function *function, bool with_parameters)
{
    if (!function->module)
        return g_strdup(ANONYMOUS);
    if (!*function->symbol)
        return g_strdup_printf("%s+0x%" PRIx64, module_name(function->module), function->address);
    g_autofree char *name = demangle(function->symbol, with_parameters);
    return g_strconcat(name, function->plt ? "@plt" : "", NULL);
}

static ff_function *function_new(const struct module_names *names, const struct code_range *range)
{
    const ff_symbol *symbol = range->symbol;
    bool is_last =
        !names || range == &g_array_index(names->ranges, struct code_range, names->ranges->len - 1);
    ff_function *function = g_new(ff_function, 1);
    *function = (ff_function){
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

const ff_function *ff_function_at(ff_symbolizer *symbolizer, const ff_mapping *mapping,
                                  uint64_t address)
{
    struct module_names *names = mapping ? symbolizer_module(symbolizer, mapping->module) : NULL;
    struct code_range *range =
        names ? module_range(names, address - mapping->bias) : &symbolizer->anonymous;
    if (!range->function) {
        g_mutex_lock(&symbolizer->function_lock);
        if (!range->function) {
            ff_function *function = function_new(names, range);
            function->id = symbolizer->functions->len;
            g_ptr_array_add(symbolizer->functions, function);
            range->function = function;
        }
        g_mutex_unlock(&symbolizer->function_lock);
    }
    return range->function;
}

const ff_function *symbolizer_block_function(ff_symbolizer *symbolizer, const ff_block *block)
{
    return ff_function_at(symbolizer, block->mapping, block->instructions[0].address);
}

uint32_t ff_function_count(ff_symbolizer *symbolizer)
{
    g_mutex_lock(&symbolizer->function_lock);
    uint32_t count = symbolizer->functions->len;
    g_mutex_unlock(&symbolizer->function_lock);
    return count;
}

const ff_function *ff_function_by_id(ff_symbolizer *symbolizer, uint32_t id)
{
    g_mutex_lock(&symbolizer->function_lock);
    const ff_function *function =
        id < symbolizer->functions->len ? symbolizer->functions->pdata[id] : NULL;
    g_mutex_unlock(&symbolizer->function_lock);
    return function;
}

bool function_is_stub(const ff_function *function)
{
    return function->plt || (function->symbol[0] == '_' &&
                             (g_str_has_prefix(function->symbol, "__x86_indirect_thunk") ||
                              g_str_has_prefix(function->symbol, "__llvm_retpoline_")));
}

char *symbolizer_place(ff_symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address)
{
    if (!mapping)
        return g_strdup(ANONYMOUS);
    const ff_function *function = ff_function_at(symbolizer, mapping, address);
    if (!*function->symbol)
        return g_strdup_printf("%s+0x%" PRIx64, module_name(mapping->module),
                               address - mapping->bias);
    return g_strdup_printf("%s+0x%" PRIx64, function->short_name,
                           function_offset(function, mapping, address));
}

const ff_symbol *ff_object_at(ff_symbolizer *symbolizer, const ff_module *module,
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

bool module_is_system(const ff_module *module)
{
    return g_str_has_prefix(module->path, "/usr/lib") || g_str_has_prefix(module->path, "/lib");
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
