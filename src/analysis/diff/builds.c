/* builds.c: pair two traces' modules by their roles, and compare their builds. */
#include "analysis/diff/builds.h"

#include <string.h>

char *module_stem(const char *name)
{
    const char *suffix = strstr(name, ".so");
    return suffix ? g_strndup(name, (size_t)(suffix - name)) : g_strdup(name);
}

static bool is_first_program(const ff_trace *trace, const ff_module *module)
{
    const ff_image *image = ff_trace_image(trace, 0);
    return image && strcmp(image->path, module->path) == 0;
}

static bool have_same_role(ff_trace *const traces[2], struct build_pair pair)
{
    g_autofree char *first = module_stem(module_name(pair.first));
    g_autofree char *second = module_stem(module_name(pair.second));
    return strcmp(first, second) == 0 ||
           (is_first_program(traces[0], pair.first) && is_first_program(traces[1], pair.second));
}

/* The module's first version of each instruction, by its address in the file. */
static GHashTable *code_of(ff_trace *trace, const ff_module *module)
{
    GHashTable *code = g_hash_table_new(NULL, NULL);
    for (uint32_t id = ff_trace_block_count(trace); id-- > 0;) {
        const ff_block *block;
        ff_error ignored; /* the comparison itself reports damage */
        if (ff_trace_block(trace, id, &block, &ignored) != FF_OK || !block->mapping ||
            block->mapping->module != module)
            continue;
        for (const ff_instruction *each = block->instructions;
             each < block->instructions + block->count; each++)
            g_hash_table_insert(code, GSIZE_TO_POINTER(each->address - block->mapping->bias),
                                (void *)each);
    }
    return code;
}

static bool code_agrees(ff_trace *const traces[2], struct build_pair pair)
{
    g_autoptr(GHashTable) first = code_of(traces[0], pair.first);
    g_autoptr(GHashTable) second = code_of(traces[1], pair.second);
    GHashTableIter each;
    void *address, *value;
    for (g_hash_table_iter_init(&each, first); g_hash_table_iter_next(&each, &address, &value);) {
        const ff_instruction *one = value, *other = g_hash_table_lookup(second, address);
        if (other &&
            (one->length != other->length || memcmp(one->bytes, other->bytes, one->length) != 0))
            return false;
    }
    return true;
}

static bool is_same_build(ff_trace *const traces[2], struct build_pair pair)
{
    size_t size = pair.first->build_id_size;
    if (size != pair.second->build_id_size)
        return false;
    if (size)
        return memcmp(pair.first->build_id, pair.second->build_id, size) == 0;
    if (pair.first->content_hash && pair.second->content_hash)
        return pair.first->content_hash == pair.second->content_hash;
    return code_agrees(traces, pair); /* all that format version 1 has to go by */
}

/* A trace may hold several builds under one name. Any that agrees will do. */
static const ff_module *other_build(ff_trace *const traces[2], const ff_module *module)
{
    struct build_pair pair = {.first = module};
    const ff_module *found = NULL;
    for (uint32_t i = 0; (pair.second = ff_trace_module(traces[1], i)); i++) {
        if (!have_same_role(traces, pair))
            continue;
        if (is_same_build(traces, pair))
            return NULL;
        found = pair.second;
    }
    return found;
}

bool has_same_build(const struct view *view, const ff_module *module, const struct view *other)
{
    ff_trace *const traces[2] = {view->trace, other->trace};
    struct build_pair pair = {.first = module};
    for (uint32_t i = 0; (pair.second = ff_trace_module(other->trace, i)); i++)
        if (g_str_equal(module_name(module), module_name(pair.second)) &&
            is_same_build(traces, pair))
            return true;
    return false;
}

GArray *different_builds(const struct view *first, const struct view *second)
{
    ff_trace *const traces[2] = {first->trace, second->trace};
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(struct build_pair));
    struct build_pair pair;
    for (uint32_t i = 0; (pair.first = ff_trace_module(first->trace, i)); i++)
        if ((pair.second = other_build(traces, pair.first)))
            g_array_append_val(pairs, pair);
    return pairs;
}
