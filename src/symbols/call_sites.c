#include "symbols/call_sites.h"

#include "symbols/modules.h"

#include <Zydis/Zydis.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_TAIL_CHAIN = 4, DIRECT_CALL = 0xe8, DIRECT_CALL_SIZE = 5 };

/* A function where a process has it. */
struct placed {
    const ff_mapping *mapping;
    const ff_function *function; /* NULL if it is not known */
};

struct branch {
    uint64_t address;
    uint64_t target; /* 0 if it is indirect */
};

struct chain {
    ff_symbolizer *symbolizer;
    const ff_image *image;
    const ff_function *callee;
};

static bool is_named(const char *symbol, const char *name, size_t length)
{
    return strncmp(symbol, name, length) == 0 && (!symbol[length] || symbol[length] == '@');
}

const ff_function *symbolizer_whole_function(ff_symbolizer *symbolizer, const ff_mapping *mapping,
                                             const ff_function *part, const ff_function *likely)
{
    const char *suffix = strstr(part->symbol, ".cold");
    if (!suffix)
        return part;
    size_t length = (size_t)(suffix - part->symbol), count;
    if (likely && likely->module == part->module && is_named(likely->symbol, part->symbol, length))
        return likely;
    const ff_symbol *symbols = symbolizer_symbols(symbolizer, part->module, &count);
    for (size_t i = 0; i < count; i++)
        if (is_named(symbols[i].name, part->symbol, length))
            return ff_function_at(symbolizer, mapping, symbols[i].address + mapping->bias);
    return part;
}

bool symbolizer_is_resolver(ff_symbolizer *symbolizer, const ff_module *module, uint64_t address)
{
    bool is_resolver = false;
    g_mutex_lock(&symbolizer->debug_lock);
    Elf *elf = module_file(symbolizer, module);
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 1; !is_resolver && gelf_getsym(data, i, &symbol); i++)
            is_resolver =
                symbol.st_value == address && GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
    }
    g_mutex_unlock(&symbolizer->debug_lock);
    if (!elf && module->path[0] != '[')
        symbolizer_note_changed(symbolizer, module);
    return is_resolver;
}

/* A new copy of the function's `size` bytes in its file, or NULL. */
static uint8_t *code_of(ff_symbolizer *symbolizer, struct placed placed)
{
    const ff_mapping *mapping = placed.mapping;
    g_mutex_lock(&symbolizer->debug_lock);
    bool is_open = module_file(symbolizer, mapping->module);
    int file = symbolizer->modules[mapping->module->index].file.descriptor;
    g_mutex_unlock(&symbolizer->debug_lock);
    uint64_t start = placed.function->address + mapping->bias, size = placed.function->size;
    if (!is_open || size > mapping->end - mapping->start)
        return NULL;
    g_autofree uint8_t *code = g_try_malloc(size);
    off_t offset = (off_t)(start - mapping->start + mapping->file_offset);
    return code && pread(file, code, size, offset) == (ssize_t)size ? g_steal_pointer(&code) : NULL;
}

/* Decodes the instruction at `*offset` of the function, and moves that past it. */
static bool decode_next(struct placed placed, const uint8_t *code, uint64_t *offset,
                        ZydisInstructionCategory *category, struct branch *branch)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!code || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                     &decoder, NULL, code + *offset, placed.function->size - *offset, &decoded)))
        return false;
    *category = decoded.meta.category;
    *branch = (struct branch){placed.mapping->bias + placed.function->address + *offset, 0};
    *offset += decoded.length;
    if (decoded.raw.imm[0].is_relative)
        branch->target = branch->address + decoded.length + decoded.raw.imm[0].value.u;
    return true;
}

static bool starts_function(ff_symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address)
{
    return address &&
           !function_offset(ff_function_at(symbolizer, mapping, address), mapping, address);
}

/* If the call cannot be found, its last byte stands for it. */
static struct branch find_call(ff_symbolizer *symbolizer, struct placed caller,
                               uint64_t return_address)
{
    g_autofree uint8_t *code = caller.mapping ? code_of(symbolizer, caller) : NULL;
    uint64_t end = function_offset(caller.function, caller.mapping, return_address);
    uint64_t offset = end - DIRECT_CALL_SIZE;
    ZydisInstructionCategory category;
    struct branch call;
    if (code && offset < caller.function->size && code[offset] == DIRECT_CALL &&
        decode_next(caller, code, &offset, &category, &call) &&
        starts_function(symbolizer, caller.mapping, call.target))
        return call;
    for (offset = 0; offset < end && decode_next(caller, code, &offset, &category, &call);)
        if (offset == end && category == ZYDIS_CATEGORY_CALL)
            return call;
    return (struct branch){return_address - 1, 0};
}

/* What a PLT stub leads to, if the image has just one function of that name. */
static struct placed bind_stub(const struct chain *chain, const ff_function *stub)
{
    ff_symbolizer *symbolizer = chain->symbolizer;
    g_autoptr(GArray) matches =
        symbolizer_matches(symbolizer, stub->symbol, FF_SYMBOL_KIND(FF_SYMBOL_FUNCTION));
    struct placed found = {0};
    unsigned count = 0;
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(symbolizer->trace, i)); i++) {
        for (guint k = 0; k < matches->len; k++) {
            const ff_match *match = &g_array_index(matches, ff_match, k);
            uint64_t address = match->address + mapping->bias;
            if (match->module != mapping->module || address < mapping->start ||
                address >= mapping->end || !image_has_mapping(chain->image, mapping))
                continue;
            found = (struct placed){mapping, ff_function_at(symbolizer, mapping, address)};
            if (found.function == chain->callee)
                return found;
            count++;
        }
    }
    return count == 1 && !symbolizer_is_resolver(symbolizer, found.mapping->module,
                                                 found.function->address)
               ? found
               : (struct placed){0};
}

static struct placed destination(const struct chain *chain, const ff_mapping *mapping,
                                 uint64_t target)
{
    const ff_function *function =
        target ? ff_function_at(chain->symbolizer, mapping, target) : NULL;
    if (function && function->plt)
        return strcmp(function->symbol, chain->callee->symbol) == 0
                   ? (struct placed){NULL, chain->callee}
                   : bind_stub(chain, function);
    if (!function || function_is_stub(function))
        return (struct placed){0};
    return (struct placed){
        mapping, symbolizer_whole_function(chain->symbolizer, mapping, function, chain->callee)};
}

/* Counts the function's jumps that may lead to the callee, and gives the last of them. */
static unsigned find_jumps(const struct chain *chain, struct placed from, unsigned depth,
                           struct branch *found)
{
    g_autofree uint8_t *code = code_of(chain->symbolizer, from);
    uint64_t start = from.mapping->bias + from.function->address;
    unsigned count = 0;
    ZydisInstructionCategory category;
    struct branch jump, further;
    for (uint64_t offset = 0; decode_next(from, code, &offset, &category, &jump);) {
        if ((category != ZYDIS_CATEGORY_UNCOND_BR && category != ZYDIS_CATEGORY_COND_BR) ||
            jump.target - start < from.function->size)
            continue;
        struct placed to = destination(chain, from.mapping, jump.target);
        if (to.function == from.function ||
            (to.function && to.function != chain->callee && depth < LONGEST_TAIL_CHAIN &&
             !find_jumps(chain, to, depth + 1, &further)))
            continue;
        *found = jump;
        count++;
    }
    return count;
}

static void append_frames(ff_symbolizer *symbolizer, struct placed whole, uint64_t address,
                          GArray *frames)
{
    if (address)
        symbolizer_append_frames(symbolizer, whole.mapping, address, frames, NULL);
    else
        g_array_append_vals(frames, &(ff_frame){.mapping = whole.mapping}, 1);
    ff_frame *last = &g_array_index(frames, ff_frame, frames->len - 1);
    last->function = whole.function;
    last->name = whole.function->name;
}

/* For what a branch to `target` entered, unless that is the callee itself. */
static void append_tail_callers(const struct chain *chain, const ff_mapping *mapping,
                                uint64_t target, unsigned depth, GArray *frames)
{
    struct placed entered = destination(chain, mapping, target);
    if (!entered.function || entered.function == chain->callee || depth == LONGEST_TAIL_CHAIN)
        return;
    struct branch jump;
    unsigned count = find_jumps(chain, entered, depth, &jump);
    if (!count)
        return; /* the call has not got there: the loader is binding it, or a signal has come */
    if (count > 1)
        jump = (struct branch){0};
    append_tail_callers(chain, entered.mapping, jump.target, depth + 1, frames);
    append_frames(chain->symbolizer, entered, jump.address, frames);
}

void symbolizer_append_caller(ff_symbolizer *symbolizer, const ff_image *image,
                              const ff_function *callee, const ff_mapping *mapping,
                              uint64_t return_address, GArray *frames)
{
    struct placed caller = {mapping, ff_function_at(symbolizer, mapping, return_address - 1)};
    struct branch call = find_call(symbolizer, caller, return_address);
    append_tail_callers(&(struct chain){symbolizer, image, callee}, mapping, call.target, 0,
                        frames);
    caller.function = symbolizer_whole_function(symbolizer, mapping, caller.function, NULL);
    append_frames(symbolizer, caller, call.address, frames);
}
