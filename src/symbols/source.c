/* source.c: a symbolizer's answers about source lines. One lock covers all use of libdw. */
#include "symbols/lines.h"
#include "symbols/modules.h"
#include "util/fail.h"

/* A module may have been built during the recording, so this is its end. */
static uint64_t recorded_at(const struct symbolizer *symbolizer)
{
    const ff_summary *summary = ff_trace_summary(symbolizer->trace);
    return summary->start_time + summary->duration;
}

static struct line_table *lines_of(struct symbolizer *symbolizer, const ff_module *module)
{
    struct module_names *names = &symbolizer->modules[module->index];
    if (!names->lines)
        names->lines = line_table_open(module, recorded_at(symbolizer));
    return names->lines;
}

bool symbolizer_module_unchanged(struct symbolizer *symbolizer, const ff_module *module)
{
    return module_file_unchanged(module, recorded_at(symbolizer));
}

bool symbolizer_line(struct symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address,
                     struct source_line *line)
{
    *line = (struct source_line){0};
    if (!mapping)
        return false;
    g_mutex_lock(&symbolizer->line_lock);
    bool known =
        line_table_lookup(lines_of(symbolizer, mapping->module), address - mapping->bias, line);
    g_mutex_unlock(&symbolizer->line_lock);
    return known;
}

static int compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void add_first_in_each_function(const struct module_names *names, GArray *addresses,
                                       GArray *places)
{
    const struct code_range *previous = NULL;
    g_array_sort(addresses, compare_addresses);
    for (guint i = 0; i < addresses->len; i++) {
        struct code_place place = {names->module, g_array_index(addresses, uint64_t, i)};
        const struct code_range *range = module_range(names, place.address);
        if (range != previous)
            g_array_append_val(places, place);
        previous = range;
    }
}

ff_status symbolizer_find_line(struct symbolizer *symbolizer, const char *file, unsigned line,
                               GArray **places, ff_error *error)
{
    unsigned best = UINT_MAX;
    *places = g_array_new(FALSE, FALSE, sizeof(struct code_place));
    for (uint32_t i = 0; i < symbolizer->module_count; i++) {
        const ff_module *module = symbolizer->modules[i].module;
        g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        g_mutex_lock(&symbolizer->line_lock);
        unsigned found = line_table_find(lines_of(symbolizer, module), file, line, addresses);
        g_mutex_unlock(&symbolizer->line_lock);
        if (found == 0 || found > best)
            continue;
        if (found < best)
            g_array_set_size(*places, 0);
        best = found;
        add_first_in_each_function(symbolizer_module(symbolizer, module), addresses, *places);
    }
    if ((*places)->len > 0)
        return FF_OK;
    g_clear_pointer(places, g_array_unref);
    return FAIL(error, FF_ERR_ARGUMENT,
                "no code is known at %s:%u; lines need a program built with -g and unchanged since "
                "the recording",
                file, line);
}
