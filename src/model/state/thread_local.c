/* thread_local.c: find a thread's copy of a module's thread-local block, as the GNU C library
 * lays it out on x86-64. */
#include "model/state/state.h"

enum {
    DTV_POINTER = 8, /* from the thread pointer, to the table of blocks */
    DTV_ENTRY_SIZE = 16,
};

static bool read_word(ff_state *state, uint64_t address, uint64_t *word)
{
    ff_error error;
    return ff_state_read(state, address, sizeof *word, word, NULL, &error) == FF_OK;
}

/* A thread that has not used a module may still have the entry of one that had its number. */
static bool is_left_over(ff_state *state, const struct loaded_module *loaded, uint64_t entry)
{
    bool follows_another = false;
    for (guint i = 0; i < state->modules->loads->len; i++)
        follows_another |= modules_at(state->modules, i)->unloaded <= loaded->loaded;
    g_autoptr(ff_writes) writes = NULL;
    ff_range range = {entry, sizeof entry, moment_position(loaded->loaded), FF_POSITION_END};
    ff_error error;
    return follows_another && (ff_state_writes(state, &range, 0, 1, &writes, &error) != FF_OK ||
                               !ff_writes_at(writes, 0));
}

static bool find_block(ff_state *state, const struct loaded_module *loaded, uint64_t thread_pointer,
                       uint64_t *block)
{
    const struct segments *segments = loaded->segments;
    uint64_t slot, table;
    if (loaded == state->modules->executable) {
        *block = thread_pointer - segments->tls_size;
        return true;
    }
    if (!segments->tls_slot || !read_word(state, loaded->bias + segments->tls_slot, &slot) || !slot)
        return false;
    *block = thread_pointer + slot - segments->tls_slot_offset;
    if (!segments->tls_slot_is_number)
        return true;
    uint64_t entries; /* the table's length lies before it, and an unused entry is 0 or -1 */
    return read_word(state, thread_pointer + DTV_POINTER, &table) &&
           read_word(state, table - DTV_ENTRY_SIZE, &entries) && slot <= entries &&
           read_word(state, table + slot * DTV_ENTRY_SIZE, block) && *block &&
           *block != UINT64_MAX && !is_left_over(state, loaded, table + slot * DTV_ENTRY_SIZE);
}

bool state_thread_local(ff_state *state, const struct loaded_module *loaded, uint64_t offset,
                        uint64_t *address)
{
    ff_registers registers;
    ff_error error;
    if (!loaded->segments || !loaded->segments->tls_size ||
        ff_state_registers(state, &registers, &error) != FF_OK || !registers.fs_base ||
        !find_block(state, loaded, registers.fs_base, address))
        return false;
    *address += offset;
    return true;
}
