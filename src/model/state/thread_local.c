/* thread_local.c: find thread-local variables with what the state knows. */
#include "model/space/thread_block.h"
#include "model/state/state.h"

static bool read_word(void *state, uint64_t address, uint64_t *word)
{
    ff_error error;
    return ff_state_read(state, address, sizeof *word, word, NULL, &error) == FF_OK;
}

static bool was_written_since(void *state, uint64_t address, moment when)
{
    g_autoptr(ff_writes) writes = NULL;
    ff_range range = {address, sizeof address, moment_position(when), FF_POSITION_END};
    ff_error error;
    return ff_state_writes(state, &range, 0, 1, &writes, &error) == FF_OK &&
           ff_writes_at(writes, 0);
}

bool state_thread_local(ff_state *state, const struct loaded_module *loaded, uint64_t offset,
                        uint64_t *address)
{
    ff_registers registers;
    ff_error error;
    if (ff_state_registers(state, &registers, &error) != FF_OK)
        return false;
    const struct thread_memory memory = {registers.fs_base, read_word, was_written_since, state};
    if (!thread_block_find(state->modules, loaded, &memory, address))
        return false;
    *address += offset;
    return true;
}
