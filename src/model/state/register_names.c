/* register_names.c: one register by its name. */
#include "model/state/state.h"
#include "util/fail.h"

enum { NOT_HELD = -1 };

/* The names of a row are each of `prefixes`, then a number from `first` to `last` if `last` is set,
 * then `suffix`. Those that are held lie one after another from `offset` in ff_registers. */
static const struct family {
    const char *prefixes, *suffix;
    unsigned first, last, size;
    ptrdiff_t offset;
} families[] = {
    {"rax rcx rdx rbx rsp rbp rsi rdi", "", 0, 0, 8, offsetof(ff_registers, general)},
    {"r", "", 8, 15, 8, offsetof(ff_registers, general[8])},
    {"rip", "", 0, 0, 8, offsetof(ff_registers, rip)},
    {"fs_base gs_base", "", 0, 0, 8, offsetof(ff_registers, fs_base)},
    {"xmm", "", 0, 15, 16, offsetof(ff_registers, xmm)},
    {"eflags cs ss ds es fs gs mxcsr pkru", "", 0, 0, 4, NOT_HELD},
    {"fctrl fstat ftag fiseg fioff foseg fooff fop", "", 0, 0, 4, NOT_HELD},
    {"orig_rax", "", 0, 0, 8, NOT_HELD},
    {"st", "", 0, 7, 10, NOT_HELD},
    {"k", "", 0, 7, 8, NOT_HELD},
    {"xmm", "", 16, 31, 16, NOT_HELD},
    {"ymm", "", 0, 31, 32, NOT_HELD},
    {"ymm", "h", 0, 31, 16, NOT_HELD},
    {"zmm", "", 0, 31, 64, NOT_HELD},
    {"zmm", "h", 0, 31, 32, NOT_HELD},
};

struct place {
    unsigned size;
    ptrdiff_t offset;
};

static void add_family(GHashTable *places, const struct family *family)
{
    g_auto(GStrv) prefixes = g_strsplit(family->prefixes, " ", -1);
    struct place place = {family->size, family->offset};
    for (char **prefix = prefixes; *prefix; prefix++) {
        for (unsigned number = family->first; number <= family->last; number++) {
            char *name = family->last ? g_strdup_printf("%s%u%s", *prefix, number, family->suffix)
                                      : g_strdup(*prefix);
            g_hash_table_insert(places, name, g_memdup2(&place, sizeof place));
            place.offset += family->offset == NOT_HELD ? 0 : family->size;
        }
    }
}

static void *make_places(G_GNUC_UNUSED void *unused)
{
    GHashTable *places = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        add_family(places, &families[i]);
    return places;
}

ff_status ff_state_register(ff_state *state, const char *name, uint8_t value[FF_MAX_REGISTER_SIZE],
                            size_t *size, ff_error *error)
{
    static GOnce places = G_ONCE_INIT;
    g_autofree char *plain = g_ascii_strdown(name + (*name == '$'), -1);
    const struct place *place = g_hash_table_lookup(g_once(&places, make_places, NULL), plain);
    *size = place ? place->size : 0;
    if (!place)
        return FAIL(error, FF_ERR_ARGUMENT, "there is no register named '%s'", name);
    if (place->offset == NOT_HELD)
        return state_lacks(state, error,
                           "%s is unavailable: a trace holds only the general registers, rip, "
                           "fs_base, gs_base and xmm0 to xmm15",
                           plain);
    ff_registers registers;
    ff_status status = ff_state_registers(state, &registers, error);
    if (status == FF_OK)
        memcpy(value, (const uint8_t *)&registers + place->offset, place->size);
    return status;
}
