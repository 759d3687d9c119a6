/* identity.c: whether the file at a module's path is still the one that was recorded. */
#include "symbols/debug_file.h"
#include "symbols/kept_file.h"
#include "symbols/modules.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool holds_block(int descriptor, const ff_block *block)
{
    enum { LONGEST_INSTRUCTION = 15 };
    uint8_t bytes[FF_MAX_BLOCK_INSTRUCTIONS * LONGEST_INSTRUCTION];
    uint64_t start = block->instructions[0].address;
    ssize_t size = pread(descriptor, bytes, sizeof bytes,
                         (off_t)(start - block->mapping->start + block->mapping->file_offset));
    for (uint32_t i = 0; i < block->count; i++) {
        const ff_instruction *instruction = &block->instructions[i];
        uint64_t at = instruction->address - start;
        if (size < 0 || at + instruction->length > (uint64_t)size ||
            memcmp(bytes + at, instruction->bytes, instruction->length) != 0)
            return false;
    }
    return true;
}

/* A version 1 trace has no hash. The file must then be no newer than the end of the recording,
 * during which it may have been built, and must hold all the code that ran. */
static bool seems_unchanged(ff_trace *trace, const ff_module *module, int descriptor)
{
    const ff_summary *summary = ff_trace_summary(trace);
    struct stat status;
    if (fstat(descriptor, &status) != 0 ||
        status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec >
            summary->start_time + summary->duration)
        return false;
    const ff_block *block;
    ff_error error;
    for (uint32_t id = 0; id < ff_trace_block_count(trace); id++)
        if (ff_trace_block(trace, id, &block, &error) == FF_OK && block->mapping &&
            block->mapping->module == module && !holds_block(descriptor, block))
            return false;
    return true;
}

static bool is_recorded_file(ff_trace *trace, const ff_module *module, struct elf_file file)
{
    if (!file.elf || !elf_has_build_id(file.elf, module->build_id, module->build_id_size))
        return false;
    if (module->content_hash)
        return file_content_hash(file.descriptor) == module->content_hash;
    return module->build_id_size > 0 || (ff_trace_summary(trace)->format_version == 1 &&
                                         seems_unchanged(trace, module, file.descriptor));
}

/* `*copy` is set if the file is one that the recording keeps. */
static struct elf_file open_recorded(ff_trace *trace, const ff_module *module,
                                     const ff_kept_file **copy)
{
    struct elf_file file = elf_file_open(module->path);
    *copy = NULL;
    for (uint32_t next = 0; !is_recorded_file(trace, module, file);) {
        elf_file_close(&file);
        while ((*copy = ff_trace_kept_file(trace, next++)) &&
               strcmp((*copy)->path, module->path) != 0)
            continue;
        if (!*copy)
            break;
        file = elf_file_adopt(kept_file_open(trace, *copy));
    }
    return file;
}

struct elf_file symbolizer_open_file(ff_symbolizer *symbolizer, const ff_module *module)
{
    const ff_kept_file *copy;
    return open_recorded(symbolizer->trace, module, &copy);
}

Elf *module_file(ff_symbolizer *symbolizer, const ff_module *module)
{
    struct module_names *names = &symbolizer->modules[module->index];
    if (!names->has_sought_file) {
        names->has_sought_file = true;
        names->file = symbolizer_open_file(symbolizer, module);
        names->unwind_table = dwarf_getcfi_elf(names->file.elf);
    }
    return names->file.elf;
}

int symbolizer_open_debug_file(ff_symbolizer *symbolizer, const ff_module *module)
{
    struct elf_file own = symbolizer_open_file(symbolizer, module);
    struct elf_file debug = debug_file_open(&(struct debug_search){
        module->path, own.elf, module->build_id, module->build_id_size, .may_download = true});
    int descriptor = debug.elf ? dup(debug.descriptor) : -1;
    elf_file_close(&own);
    elf_file_close(&debug);
    return descriptor;
}

enum file_state symbolizer_file_state(ff_symbolizer *symbolizer, const ff_module *module)
{
    gsize *state = &symbolizer->modules[module->index].file_state;
    if (g_once_init_enter(state)) {
        struct elf_file file =
            open_recorded(symbolizer->trace, module, &symbolizer->modules[module->index].copy);
        bool exists = g_file_test(module->path, G_FILE_TEST_EXISTS);
        g_once_init_leave(state, file.elf ? FILE_UNCHANGED : exists ? FILE_CHANGED : FILE_GONE);
        elf_file_close(&file);
    }
    return (enum file_state)(*state);
}

bool symbolizer_module_unchanged(ff_symbolizer *symbolizer, const ff_module *module)
{
    return symbolizer_file_state(symbolizer, module) == FILE_UNCHANGED;
}

const ff_kept_file *symbolizer_module_copy(ff_symbolizer *symbolizer, const ff_module *module)
{
    symbolizer_file_state(symbolizer, module);
    return symbolizer->modules[module->index].copy;
}
