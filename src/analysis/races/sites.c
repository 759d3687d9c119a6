/* sites.c: what the code and the source say of an instruction that makes an access.
 *
 * A release store is a plain move, so only the source can tell that it is atomic. */
#include "analysis/races/sites.h"

#include "model/dataflow/dataflow.h"
#include "symbols/declarations/declarations.h"

#define PLACE_MULTIPLIER 0x9e3779b97f4a7c15ULL

enum { POLL_REACH = 10, STACK_POINTER = PLACE_GENERAL + 4 * 8, FRAME_POINTER = STACK_POINTER + 8 };

static uint64_t address_of(const struct site *site)
{
    return site->block->instructions[site->index].address;
}

static guint hash_site(const void *site)
{
    return (guint)address_of(site);
}

/* Code from no file may change, so there the bytes count too. */
static gboolean sites_are_equal(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    const ff_instruction *x = &a->block->instructions[a->index];
    const ff_instruction *y = &b->block->instructions[b->index];
    return a->block->mapping == b->block->mapping && x->address == y->address &&
           x->length == y->length && memcmp(x->bytes, y->bytes, x->length) == 0;
}

struct sites *sites_new(const struct view *view)
{
    struct sites *sites = g_new(struct sites, 1);
    *sites = (struct sites){
        .symbols = view->symbols,
        .by_block = g_ptr_array_new_with_free_func(g_free),
        .by_address = g_hash_table_new_full(hash_site, sites_are_equal, g_free, NULL),
        .sources = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_strfreev),
    };
    return sites;
}

void sites_free(struct sites *sites)
{
    g_ptr_array_unref(sites->by_block);
    g_hash_table_unref(sites->by_address);
    g_hash_table_unref(sites->sources);
    g_free(sites);
}

void sites_forget_blocks(struct sites *sites)
{
    g_ptr_array_set_size(sites->by_block, 0);
}

struct site *sites_look_up(struct sites *sites, const ff_block *block, unsigned index)
{
    if (block->id >= sites->by_block->len)
        g_ptr_array_set_size(sites->by_block, (gint)block->id + 1);
    struct site **known = sites->by_block->pdata[block->id];
    if (!known)
        sites->by_block->pdata[block->id] = known = g_new0(struct site *, block->count);
    struct site wanted = {.block = block->original, .index = (uint8_t)index};
    known[index] = g_hash_table_lookup(sites->by_address, &wanted);
    if (!known[index])
        g_hash_table_add(sites->by_address, known[index] = g_memdup2(&wanted, sizeof wanted));
    return known[index];
}

/* ---- The code ---- */

static bool stores_off_the_stack(const ff_instruction *code)
{
    struct dataflow_instruction instruction;
    if (!dataflow_decode(code, &instruction))
        return true;
    for (unsigned i = 0; i < instruction.memory_count; i++) {
        const struct dataflow_memory *memory = &instruction.memory[i];
        if (memory->is_stored && memory->base != STACK_POINTER && memory->base != FRAME_POINTER)
            return true;
    }
    return false;
}

static bool is_tested_soon(const struct site *site)
{
    const ff_block *block = site->block;
    for (unsigned i = site->index; i < MIN(block->count, site->index + POLL_REACH); i++) {
        const ff_instruction *code = &block->instructions[i];
        if (code->kind != FF_INSTRUCTION_PLAIN || stores_off_the_stack(code))
            return code->kind == FF_INSTRUCTION_BRANCH;
    }
    return false;
}

static bool is_result_unused(const struct site *site, ZydisMnemonic mnemonic)
{
    static const ZydisMnemonic blind[] = {
        ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_INC, ZYDIS_MNEMONIC_DEC,
        ZYDIS_MNEMONIC_AND, ZYDIS_MNEMONIC_OR,  ZYDIS_MNEMONIC_XOR};
    bool sets_only_flags = false;
    for (size_t i = 0; i < G_N_ELEMENTS(blind); i++)
        sets_only_flags |= mnemonic == blind[i];
    for (unsigned i = site->index + 1U; sets_only_flags && i < site->block->count; i++) {
        const ff_instruction *code = &site->block->instructions[i];
        struct dataflow_instruction next;
        if (!dataflow_decode(code, &next) || next.decoded.cpu_flags->tested & ~ZYDIS_CPUFLAG_DF)
            return false;
        if (next.decoded.cpu_flags->modified & ZYDIS_CPUFLAG_ZF ||
            code->kind == FF_INSTRUCTION_CALL || code->kind == FF_INSTRUCTION_RETURN)
            return true;
    }
    return false;
}

void site_decode(struct site *site)
{
    struct dataflow_instruction instruction;
    site->is_decoded = true;
    if (!dataflow_decode(&site->block->instructions[site->index], &instruction))
        return;
    site->is_locked = instruction.decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
                      instruction.decoded.mnemonic == ZYDIS_MNEMONIC_XCHG;
    site->is_fence = site->is_locked && instruction.memory[0].base == STACK_POINTER &&
                     instruction.decoded.raw.imm[0].size &&
                     instruction.decoded.raw.imm[0].value.u == 0 &&
                     instruction.decoded.mnemonic != ZYDIS_MNEMONIC_AND;
    site->is_blind = site->is_locked && is_result_unused(site, instruction.decoded.mnemonic);
    site->is_vector = instruction.memory_count && instruction.memory[0].size > sizeof(uint64_t);
    site->polls = is_tested_soon(site);
}

/* ---- The source ---- */

/* As atomic_base.h of C++ and sync/atomic.rs of Rust are. */
static bool is_library_of_atomics(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return g_str_has_suffix(path, "/sync/atomic.rs") || strcmp(name, "atomic") == 0 ||
           g_pattern_match_simple("*atomic*.h*", name);
}

/* "" if the file or the line is not there. */
static const char *source_text(struct sites *sites, const char *path, unsigned line)
{
    char **lines = g_hash_table_lookup(sites->sources, path);
    if (!lines) {
        g_autofree char *text = NULL;
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            g_file_get_contents(path, &text, NULL, NULL);
        g_hash_table_insert(sites->sources, (void *)path,
                            lines = g_strsplit(text ? text : "", "\n", -1));
    }
    return line && line <= g_strv_length(lines) ? lines[line - 1] : "";
}

/* C's atomic operations are macros and built-ins, which leave no frame. */
static bool is_spelled_atomic(struct sites *sites, ff_source_line source)
{
    static const char pattern[] = "^((?!//|/\\*).)*(atomic\\w*_(store|write|set|clear)\\w*\\s*\\(|"
                                  "store_release|lock_release|WRITE_ONCE|\\bomp\\s+atomic\\b)";
    GRegexCompileFlags flags = G_REGEX_RAW;
    return g_regex_match_simple(pattern, source_text(sites, source.file, source.line), flags, 0) ||
           g_regex_match_simple("^\\s*#\\s*pragma\\s+omp\\s+atomic\\b",
                                source_text(sites, source.file, source.line - 1), flags, 0);
}

/* GCC's <stdatomic.h> gives each store a variable, which shows even through other macros. */
static bool is_in_atomic_macro(struct sites *sites, const struct site *site)
{
    const ff_mapping *mapping = site->block->mapping;
    const struct scope *scope =
        scope_at(sites->symbols, mapping->module, address_of(site) - mapping->bias);
    for (size_t i = 0; scope && i < scope->count; i++)
        if (g_strcmp0(scope->variables[i].name, "__atomic_store_ptr") == 0)
            return true;
    return false;
}

struct site *site_described(struct sites *sites, struct site *site)
{
    if (site->is_described)
        return site;
    site->is_described = true;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(ff_frame));
    symbolizer_append_frames(sites->symbols, site->block->mapping, address_of(site), frames, NULL);
    const ff_frame *innermost = &g_array_index(frames, ff_frame, 0);
    site->has_lines = innermost->source.file;
    site->place = site->has_lines ? 0 : (uintptr_t)site;
    site->is_atomic |= g_pattern_match_simple("std::*atomic*", innermost->function->short_name) &&
                       !site->has_lines;
    site->is_atomic |= site->has_lines && (is_in_atomic_macro(sites, site) ||
                                           is_spelled_atomic(sites, innermost->source));
    for (const ff_frame *frame = innermost; frame < innermost + frames->len; frame++) {
        site->place =
            (site->place + (uintptr_t)frame->source.file) * PLACE_MULTIPLIER + frame->source.line;
        site->is_atomic |= frame->source.file && is_library_of_atomics(frame->source.file);
    }
    return site;
}
