/* source.c: a symbolizer's answers that need debug information. */
#include "symbols/modules.h"
#include "util/fail.h"

#include <inttypes.h>

struct debug_info *symbolizer_debug_info(ff_symbolizer *symbolizer, const ff_module *module)
{
    struct module_names *names = &symbolizer->modules[module->index];
    if (!names->debug) {
        bool exists = g_file_test(module->path, G_FILE_TEST_EXISTS);
        enum gap absence = exists ? GAP_CHANGED : GAP_GONE;
        names->debug =
            debug_info_open(symbolizer->trace, module, symbolizer_open_file(symbolizer, module),
                            module->path[0] == '[' ? GAP_NO_DEBUG_INFO : absence);
    }
    return names->debug;
}

static ff_status fail_without_file(ff_error *error)
{
    return FAIL(error, FF_ERR_NO_DEBUG_INFO, "code from no file has no source lines");
}

ff_status ff_line_at(ff_symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address,
                     ff_source_line *line, ff_error *error)
{
    *line = (ff_source_line){0};
    if (!mapping)
        return fail_without_file(error);
    g_mutex_lock(&symbolizer->debug_lock);
    struct debug_info *info = symbolizer_debug_info(symbolizer, mapping->module);
    *line = debug_info_line(info, address - mapping->bias);
    ff_status status =
        module_meet_gap(&symbolizer->modules[mapping->module->index], info->gap, error);
    g_mutex_unlock(&symbolizer->debug_lock);
    if (status != FF_OK || line->file)
        return status;
    return FAIL(error, FF_ERR_NO_DEBUG_INFO, "%s has no line for its address 0x%" PRIx64,
                mapping->module->path, address - mapping->bias);
}

ff_status ff_block_places(ff_symbolizer *symbolizer, const ff_block *block, bool with_lines,
                          ff_place *places, ff_error *error)
{
    const ff_mapping *mapping = block->mapping;
    for (uint32_t i = 0; i < block->count; i++)
        places[i] = (ff_place){
            .function = ff_function_at(symbolizer, mapping, block->instructions[i].address)};
    if (!with_lines)
        return FF_OK;
    if (!mapping)
        return fail_without_file(error);
    g_mutex_lock(&symbolizer->debug_lock);
    struct debug_info *info = symbolizer_debug_info(symbolizer, mapping->module);
    for (uint32_t i = 0; i < block->count; i++)
        places[i].source = debug_info_line(info, block->instructions[i].address - mapping->bias);
    ff_status status =
        module_meet_gap(&symbolizer->modules[mapping->module->index], info->gap, error);
    g_mutex_unlock(&symbolizer->debug_lock);
    return status;
}

ff_status symbolizer_append_frames(ff_symbolizer *symbolizer, const ff_mapping *mapping,
                                   uint64_t address, GArray *frames, ff_error *error)
{
    const ff_function *function = ff_function_at(symbolizer, mapping, address);
    ff_frame frame = {function->name, function, mapping, address, {NULL, 0}, false};
    if (!mapping) {
        g_array_append_val(frames, frame);
        return fail_without_file(error);
    }
    g_mutex_lock(&symbolizer->debug_lock);
    struct debug_info *info = symbolizer_debug_info(symbolizer, mapping->module);
    enum gap gap = info->gap;
    frame.source = debug_info_line(info, address - mapping->bias);
    for (const struct inlined_call *call = debug_info_inlined(info, address - mapping->bias, &gap);
         call; call = call->outer) {
        ff_frame inlined = {call->name, function, mapping, address, frame.source, true};
        g_array_append_val(frames, inlined);
        frame.source = call->call;
    }
    g_array_append_val(frames, frame);
    ff_status status = module_meet_gap(&symbolizer->modules[mapping->module->index], gap, error);
    g_mutex_unlock(&symbolizer->debug_lock);
    return status;
}

void symbolizer_append_inlined(ff_symbolizer *symbolizer, const ff_mapping *mapping,
                               uint64_t address, GArray *functions)
{
    if (!mapping)
        return;
    g_mutex_lock(&symbolizer->debug_lock);
    struct debug_info *info = symbolizer_debug_info(symbolizer, mapping->module);
    enum gap gap = info->gap;
    for (const struct inlined_call *call = debug_info_inlined(info, address - mapping->bias, &gap);
         call; call = call->outer)
        g_array_append_vals(functions,
                            &(struct source_function){call->name, call->symbol, call->file}, 1);
    module_meet_gap(&symbolizer->modules[mapping->module->index], gap, NULL);
    g_mutex_unlock(&symbolizer->debug_lock);
}

ff_status ff_frames_at(ff_symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address,
                       ff_frame *frames, size_t capacity, size_t *count, ff_error *error)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(ff_frame));
    ff_status status = symbolizer_append_frames(symbolizer, mapping, address, found, error);
    *count = found->len;
    for (size_t i = 0; i < MIN(capacity, *count); i++)
        frames[i] = g_array_index(found, ff_frame, i);
    return status;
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
        uint64_t address = g_array_index(addresses, uint64_t, i);
        const struct code_range *range = module_range(names, address);
        ff_match place = {names->module, address, range->symbol};
        if (range != previous)
            g_array_append_val(places, place);
        previous = range;
    }
}

ff_status symbolizer_find_line(ff_symbolizer *symbolizer, const char *file, unsigned line,
                               GArray **places, ff_error *error)
{
    unsigned best = UINT_MAX;
    *places = g_array_new(FALSE, FALSE, sizeof(ff_match));
    for (uint32_t i = 0; i < symbolizer->module_count; i++) {
        const ff_module *module = symbolizer->modules[i].module;
        g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        g_mutex_lock(&symbolizer->debug_lock);
        unsigned found =
            debug_info_find_line(symbolizer_debug_info(symbolizer, module), file, line, addresses);
        g_mutex_unlock(&symbolizer->debug_lock);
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

ff_status ff_find_line(ff_symbolizer *symbolizer, const char *file, unsigned line,
                       ff_match *matches, size_t capacity, size_t *count, ff_error *error)
{
    GArray *found;
    ff_status status = symbolizer_find_line(symbolizer, file, line, &found, error);
    hand_over_matches(found, matches, capacity, count);
    return status;
}
