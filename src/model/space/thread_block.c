#include "model/space/thread_block.h"

enum {
    DTV_POINTER = 8, /* from the thread pointer, to the table of blocks */
    DTV_ENTRY_SIZE = 16,
};

static bool read_word(const struct thread_memory *memory, uint64_t address, uint64_t *word)
{
    return memory->read_word(memory->context, address, word);
}

/* A thread that has not used a module may still have the entry of one that had its number. */
static bool is_left_over(const struct modules *modules, const struct loaded_module *loaded,
                         const struct thread_memory *memory, uint64_t entry)
{
    bool follows_another = false;
    for (guint i = 0; i < modules->loads->len; i++)
        follows_another |= modules_at(modules, i)->unloaded <= loaded->loaded;
    return follows_another && !memory->was_written_since(memory->context, entry, loaded->loaded);
}

bool thread_block_find(const struct modules *modules, const struct loaded_module *loaded,
                       const struct thread_memory *memory, uint64_t *block)
{
    const struct segments *segments = loaded->segments;
    uint64_t slot, table;
    if (!segments || !segments->tls_size || !memory->thread_pointer)
        return false;
    if (loaded == modules->executable) {
        *block = memory->thread_pointer - segments->tls_size;
        return true;
    }
    if (!segments->tls_slot || !read_word(memory, loaded->bias + segments->tls_slot, &slot) ||
        !slot)
        return false;
    *block = memory->thread_pointer + slot - segments->tls_slot_offset;
    if (!segments->tls_slot_is_number)
        return true;
    uint64_t entries; /* the table's length lies before it, and an unused entry is 0 or -1 */
    return read_word(memory, memory->thread_pointer + DTV_POINTER, &table) &&
           read_word(memory, table - DTV_ENTRY_SIZE, &entries) && slot <= entries &&
           read_word(memory, table + slot * DTV_ENTRY_SIZE, block) && *block &&
           *block != UINT64_MAX &&
           !is_left_over(modules, loaded, memory, table + slot * DTV_ENTRY_SIZE);
}
