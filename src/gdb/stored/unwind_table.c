/* unwind_table.c: copy a module's .eh_frame out of the recorded memory. */
#include "gdb/stored/unwind_table.h"

#include <elf.h>

enum {
    MOST_TABLE_SIZE = 256 << 20,
    RELATIVE_INT32 = 0x1b, /* DW_EH_PE_pcrel | DW_EH_PE_sdata4 */
};

/* The module's memory, just after its last part was mapped. */
struct loaded_memory {
    ff_state *state;
    moment when;
};

static bool read_loaded(const struct loaded_memory *memory, uint64_t address, void *bytes,
                        size_t size)
{
    struct spot spot = state_spot(memory->state, span_at(address, size));
    spot.when = memory->when;
    return state_read_at(memory->state, spot, bytes, NULL) == size;
}

/* Returns where the table starts, and the end of the segment that it lies in. */
static struct span find_table(const struct loaded_memory *memory,
                              const struct loaded_module *loaded)
{
    uint64_t base = loaded->span.start, index = 0, end = 0;
    Elf64_Ehdr file;
    if (!read_loaded(memory, base, &file, sizeof file) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return (struct span){0};
    g_autofree Elf64_Phdr *segments = g_new(Elf64_Phdr, file.e_phnum + 1);
    if (!read_loaded(memory, base + file.e_phoff, segments, file.e_phnum * sizeof *segments))
        return (struct span){0};
    for (unsigned i = 0; i < file.e_phnum; i++)
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            index = loaded->bias + segments[i].p_vaddr;
    struct {
        uint8_t version, encodings[3];
        int32_t table;
    } head;
    if (!index || !read_loaded(memory, index, &head, sizeof head) ||
        head.encodings[0] != RELATIVE_INT32)
        return (struct span){0};
    uint64_t start = index + offsetof(typeof(head), table) + (uint64_t)(int64_t)head.table;
    for (unsigned i = 0; i < file.e_phnum; i++) {
        struct span segment = span_at(loaded->bias + segments[i].p_vaddr, segments[i].p_filesz);
        if (segments[i].p_type == PT_LOAD && span_has(segment, start))
            end = segment.end;
    }
    return end && end - start <= MOST_TABLE_SIZE ? (struct span){start, end} : (struct span){0};
}

/* Each record begins with its length, and one of length 0 ends them. */
static guint length_of_records(const GByteArray *table)
{
    guint used = 0;
    for (uint32_t length; table->len - used >= sizeof length; used += sizeof length + length) {
        memcpy(&length, table->data + used, sizeof length);
        if (!length || length > table->len - used - sizeof length)
            break;
    }
    return used;
}

GByteArray *unwind_table_new(ff_state *state, const struct loaded_module *loaded, uint64_t *address)
{
    const struct space *space = space_of(state->history->spaces, loaded->code->image);
    const struct incident *last = incident_overlapping(space->changes, loaded->loaded,
                                                       loaded->unloaded - 1, loaded->span, true);
    struct loaded_memory memory = {
        state, moment_before(moment_position(last ? last->when : loaded->loaded))};
    struct span span = find_table(&memory, loaded);
    GByteArray *table = g_byte_array_set_size(g_byte_array_new(), (guint)span_size(span));
    *address = span.start;
    bool is_whole = read_loaded(&memory, span.start, table->data, table->len);
    g_byte_array_set_size(table, is_whole ? length_of_records(table) : 0);
    if (!table->len)
        unwind_table_observe(state, loaded, table);
    return table;
}
