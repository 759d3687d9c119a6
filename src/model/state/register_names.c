/* register_names.c: one register by its name. */
#include "model/state/state.h"
#include "util/fail.h"

ff_status ff_state_register(ff_state *state, const char *name, uint8_t value[FF_MAX_REGISTER_SIZE],
                            size_t *size, ff_error *error)
{
    g_autofree char *plain = g_ascii_strdown(name + (*name == '$'), -1);
    struct all_registers registers = {0};
    enum register_set needed, held = state_register_set(state);
    if (!(*size = registers_get(&registers, plain, value, &needed)))
        return FAIL(error, FF_ERR_ARGUMENT, "there is no register named '%s'", name);
    if (needed > held)
        return state_lacks(state, error, "%s is unavailable: %s", plain,
                           held == REGISTERS_STORED
                               ? "this trace holds only the general registers, rip, fs_base, "
                                 "gs_base and xmm0 to xmm15; --level replay gives all"
                               : "the recorded program had no such register");
    ff_status status = state_all_registers(state, &registers, error);
    registers_get(&registers, plain, value, &needed);
    return status;
}
