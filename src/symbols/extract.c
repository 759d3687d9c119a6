/* extract.c: gather an ELF file's symbols from all their sources into one sorted list.
 *
 * The recorder does this for every module while the program runs, so it never touches DWARF. */
#include "symbols/extract.h"

#include "symbols/candidates.h"
#include "symbols/debug_file.h"

#include <stdlib.h>
#include <string.h>

/* Prefers what a programmer would call it: `malloc` to `__libc_malloc` to `__GI___libc_malloc`. */
static uint32_t rank_name(const GElf_Sym *symbol, const char *name)
{
    uint32_t is_label = GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE;
    uint32_t is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
    uint32_t underscores = MIN(strspn(name, "_"), 3U);
    return is_label << 20 | underscores << 18 | is_local << 17 | MIN(strcspn(name, "@"), 0xffffU);
}

static bool find_kind(const GElf_Sym *symbol, const GElf_Shdr *section, ff_symbol_kind *kind)
{
    switch (GELF_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        *kind = FF_SYMBOL_FUNCTION;
        return true;
    case STT_OBJECT:
        *kind = FF_SYMBOL_OBJECT;
        return true;
    case STT_TLS:
        *kind = FF_SYMBOL_TLS;
        return true;
    case STT_NOTYPE: /* a label in assembly */
        *kind = section->sh_flags & SHF_EXECINSTR ? FF_SYMBOL_FUNCTION : FF_SYMBOL_OBJECT;
        return symbol->st_value - section->sh_addr < section->sh_size;
    default:
        return false;
    }
}

static void add_symbol(Elf *elf, const GElf_Sym *symbol, const char *name, GHashTable *resolvers,
                       GArray *candidates)
{
    GElf_Shdr section;
    ff_symbol_kind kind;
    if (!name || !*name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE ||
        !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
        !(section.sh_flags & SHF_ALLOC) || !find_kind(symbol, &section, &kind))
        return;
    struct candidate candidate = {
        .symbol = {symbol->st_value, symbol->st_size, name, kind},
        .limit = section.sh_addr + section.sh_size,
        .rank = rank_name(symbol, name),
        .is_label = GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE,
    };
    g_array_append_val(candidates, candidate);
    if (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC) {
        const char *known = g_hash_table_lookup(resolvers, GSIZE_TO_POINTER(symbol->st_value));
        if (!known || rank_name(symbol, name) < rank_name(symbol, known))
            g_hash_table_insert(resolvers, GSIZE_TO_POINTER(symbol->st_value), (char *)name);
    }
}

/* Returns whether the file has a table of that type. */
static bool add_table(Elf *elf, GElf_Word type, GHashTable *resolvers, GArray *candidates)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 1; gelf_getsym(data, i, &symbol); i++)
            add_symbol(elf, &symbol, elf_strptr(elf, header.sh_link, symbol.st_name), resolvers,
                       candidates);
        return true;
    }
    return false;
}

static int compare_aliases(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return strcmp(a->symbol.name, b->symbol.name);
}

/* A radix sort by address, since comparing took most of the time that a module costs. */
static void sort_candidates(struct candidate *all, size_t count)
{
    enum { BITS = 11, BUCKETS = 1 << BITS };
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= all[i].symbol.address ^ all[0].symbol.address;
    struct candidate *spare = g_new(struct candidate, count), *from = all, *to = spare;
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += BITS) {
        uint32_t starts[BUCKETS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].symbol.address >> shift) % BUCKETS + 1]++;
        for (size_t bucket = 1; bucket < BUCKETS; bucket++)
            starts[bucket] += starts[bucket - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i].symbol.address >> shift) % BUCKETS]++] = from[i];
        to = from;
        from = from == all ? spare : all;
    }
    if (from != all)
        memcpy(all, from, count * sizeof *all);
    g_free(spare);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && all[end].symbol.address == all[start].symbol.address)
            end++;
        qsort(all + start, end - start, sizeof *all, compare_aliases);
    }
}

/* The size of an alias or an unwind entry, or else the distance to whatever comes next. */
static uint64_t infer_size(const struct candidate *candidate, const struct candidate *end)
{
    const ff_symbol *symbol = &candidate->symbol;
    if (symbol->size > 0 || symbol->kind == FF_SYMBOL_TLS || symbol->address >= candidate->limit)
        return symbol->size;
    for (const struct candidate *next = candidate + 1; next < end; next++) {
        if (next->symbol.address > symbol->address)
            return MIN(next->symbol.address, candidate->limit) - symbol->address;
        if (next->symbol.size > 0 && next->symbol.kind == symbol->kind)
            return next->symbol.size;
    }
    return candidate->limit - symbol->address;
}

static bool repeats(const ff_symbol *symbol, size_t name_length, const ff_symbol *kept,
                    size_t count)
{
    enum { NEIGHBOURS = 64 }; /* bounds the work where thousands of names share an address */
    for (size_t i = count; i-- > 0 && count - i < NEIGHBOURS && kept[i].address == symbol->address;)
        if (kept[i].kind == symbol->kind && strncmp(kept[i].name, symbol->name, name_length) == 0 &&
            kept[i].name[name_length] == '\0')
            return true;
    return false;
}

/* Drops repeats, and the labels and unwind entries that lie within a better-known function. */
static void settle(GArray *candidates, struct elf_facts *facts)
{
    struct candidate *all = (struct candidate *)candidates->data;
    sort_candidates(all, candidates->len);
    facts->storage = g_string_chunk_new(1 << 16);
    facts->symbols = g_new0(ff_symbol, candidates->len);
    uint64_t code_start = 0, code_end = 0;
    for (size_t i = 0; i < candidates->len; i++) {
        ff_symbol symbol = all[i].symbol;
        bool is_code = symbol.kind == FF_SYMBOL_FUNCTION || symbol.kind == FF_SYMBOL_PLT;
        bool adds_nothing =
            all[i].rank == RANK_NAMELESS || (all[i].is_label && symbol.address > code_start);
        size_t name_length = strcspn(symbol.name, "@");
        if ((is_code && symbol.address < code_end && adds_nothing) ||
            repeats(&symbol, name_length, facts->symbols, facts->symbol_count))
            continue;
        symbol.size = infer_size(&all[i], all + candidates->len);
        symbol.name = g_string_chunk_insert_len(facts->storage, symbol.name, (gssize)name_length);
        facts->symbols[facts->symbol_count++] = symbol;
        if (is_code && symbol.address + symbol.size > code_end) {
            code_start = symbol.address;
            code_end = symbol.address + symbol.size;
        }
    }
}

static int find_nothing(G_GNUC_UNUSED Dwfl_Module *module, G_GNUC_UNUSED void **user,
                        G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                        G_GNUC_UNUSED const char *file, G_GNUC_UNUSED const char *link,
                        G_GNUC_UNUSED GElf_Word checksum, G_GNUC_UNUSED char **found)
{
    return -1;
}

/* .gnu_debugdata holds a small ELF file, packed with xz, with the symbols that .dynsym lacks.
 * Returns the session that owns their names, or NULL. */
static Dwfl *add_packed_table(const struct elf_file *file, GHashTable *resolvers,
                              GArray *candidates)
{
    static const Dwfl_Callbacks callbacks = {elf_for_libdwfl, find_nothing, NULL, NULL};
    GElf_Shdr header;
    if (file->descriptor < 0 || !elf_section_named(file->elf, ".gnu_debugdata", &header))
        return NULL;
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = elf_report_to_libdwfl(session, file, NULL);
    Elf *owner = file->elf;
    GElf_Sym symbol;
    GElf_Addr address;
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count && owner == file->elf; i++)
        dwfl_module_getsym_info(module, i, &symbol, &address, NULL, &owner, NULL);
    if (owner != file->elf)
        add_table(owner, SHT_SYMTAB, resolvers, candidates);
    return session;
}

/* Takes over the file's handle, but not its descriptor. */
static bool extract(struct elf_file file, const char *path, struct elf_facts *facts)
{
    Elf *elf = file.elf;
    *facts = (struct elf_facts){0};
    if (!elf)
        return false;
    const uint8_t *build_id;
    size_t build_id_size = elf_build_id(elf, &build_id);
    if (build_id_size > 0 && build_id_size <= EXTRACT_MAX_BUILD_ID) {
        memcpy(facts->build_id, build_id, build_id_size);
        facts->build_id_size = build_id_size;
    } else if (file.descriptor >= 0) {
        facts->content_hash = file_content_hash(file.descriptor);
    }

    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_autoptr(GHashTable) resolvers = g_hash_table_new(NULL, NULL);
    struct elf_file debug = {0};
    Dwfl *packed = NULL;
    if (!add_table(elf, SHT_SYMTAB, resolvers, candidates))
        debug = debug_file_open(&(struct debug_search){
            path, elf, facts->build_id, facts->build_id_size, .may_download = false});
    /* A debug file's table is the whole one; the file's own may have been thinned. */
    if (!debug.elf || !add_table(debug.elf, SHT_SYMTAB, resolvers, candidates)) {
        add_table(elf, SHT_DYNSYM, resolvers, candidates);
        packed = add_packed_table(&file, resolvers, candidates);
    }
    candidates_from_plt(elf, resolvers, candidates);
    facts->resolvers = g_steal_pointer(&resolvers);
    candidates_from_eh_frame(elf, candidates);
    settle(candidates, facts);
    dwfl_end(packed);
    elf_file_close(&debug);
    elf_end(elf);
    return true;
}

bool elf_facts_from_file(int file, const char *path, struct elf_facts *facts)
{
    return extract((struct elf_file){elf_from_descriptor(file), file}, path, facts);
}

bool elf_facts_from_memory(const void *image, size_t size, struct elf_facts *facts)
{
    return extract((struct elf_file){elf_from_memory(image, size), -1}, NULL, facts);
}

bool elf_facts_complete(Elf *debug, const ff_symbol *known, size_t count, struct elf_facts *facts)
{
    *facts = (struct elf_facts){0};
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_autoptr(GHashTable) resolvers = g_hash_table_new(NULL, NULL);
    if (!add_table(debug, SHT_SYMTAB, resolvers, candidates))
        return false;
    /* The debug file has all of .dynsym, but not the stubs and the bounds of nameless functions. */
    for (size_t i = 0; i < count; i++) {
        bool is_stub = known[i].kind == FF_SYMBOL_PLT;
        struct candidate candidate = {known[i], .rank = is_stub ? 0 : RANK_NAMELESS};
        if (is_stub || !*known[i].name)
            g_array_append_val(candidates, candidate);
    }
    settle(candidates, facts);
    return true;
}

bool elf_facts_is_resolver(const struct elf_facts *facts, uint64_t address)
{
    return facts->resolvers && g_hash_table_contains(facts->resolvers, GSIZE_TO_POINTER(address));
}

void elf_facts_free(struct elf_facts *facts)
{
    if (facts->resolvers)
        g_hash_table_unref(facts->resolvers);
    g_free(facts->symbols);
    if (facts->storage)
        g_string_chunk_free(facts->storage);
    *facts = (struct elf_facts){0};
}
