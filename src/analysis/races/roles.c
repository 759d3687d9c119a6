/* roles.c: tell the C library and OpenMP from the program, and say what their functions promise. */
#include "analysis/races/roles.h"

#include "util/text.h"

#define NO_LIBC UINT64_MAX

struct roles {
    ff_symbolizer *symbols;
    GByteArray *by_function; /* of enum role */
    GHashTable *libc_starts; /* by module: where the C library begins in its file, or NO_LIBC */
};

struct named_role {
    const char *pattern;
    enum role role;
};

/* The first that matches counts. Names are without their leading underscores. */
static const struct named_role libc_roles[] = {
    /* It takes the locks of the cache of stacks, and looks at the threads that had them. */
    {"pthread_create*", ROLE_UNSEEN},
    {"pthread_rwlock_*lock*", ROLE_RWLOCK},
    {"pthread_mutex_unlock*", ROLE_RELEASES},
    {"pthread_mutex_*lock*", ROLE_ACQUIRES},
    {"pthread_spin_unlock*", ROLE_RELEASES},
    {"pthread_spin_init*", ROLE_RELEASES}, /* which is the same code */
    {"pthread_spin_*lock*", ROLE_ACQUIRES},
    {"pthread_cond_*wait*", ROLE_ORDERS},
    {"pthread_cond_*", ROLE_RELEASES},
    {"pthread_barrier_*", ROLE_ORDERS},
    {"pthread_once*", ROLE_ORDERS},
    {"*sem_post*", ROLE_RELEASES},
    {"*sem_*wait*", ROLE_ACQUIRES},
    {"*sem_getvalue*", ROLE_ACQUIRES},
    {"mtx_unlock*", ROLE_RELEASES},
    {"mtx_*lock*", ROLE_ACQUIRES},
    {"cnd_*", ROLE_ORDERS},
    {"call_once*", ROLE_ORDERS},
    {"*lockfile*", ROLE_ORDERS},
    {"cxa_atexit*", ROLE_RELEASES},
    /* These run the program's code under their own locks, or pass its data to other threads. */
    {"dlopen*", ROLE_ORDERS},
    {"dlmopen*", ROLE_ORDERS},
    {"dlclose*", ROLE_ORDERS},
    {"dl_iterate_phdr*", ROLE_ORDERS},
    {"aio_*", ROLE_ORDERS},
    {"lio_*", ROLE_ORDERS},
    {"getaddrinfo_a*", ROLE_ORDERS},
    {"gai_*", ROLE_ORDERS},
    {"*", ROLE_LIBC},
};

static const struct named_role openmp_roles[] = {
    {"GOMP_loop_*ordered*", ROLE_OPENMP},
    {"GOMP_loop_*doacross*", ROLE_OPENMP},
    {"GOMP_loop_*_start", ROLE_DEALS_WORK},
    {"GOMP_loop_*_next", ROLE_DEALS_WORK},
    {"GOMP_sections_start", ROLE_DEALS_WORK},
    {"GOMP_sections_next", ROLE_DEALS_WORK},
    {"GOMP_*_end_nowait", ROLE_NO_WAIT},
    {"GOMP_single_start", ROLE_NO_WAIT},
    {"kmpc_single", ROLE_NO_WAIT},
    {"GOMP_taskwait", ROLE_TASK_WAIT},
    {"omp_get_*thread_num*", ROLE_NUMBERS},
    {"*", ROLE_OPENMP},
};

static const char *const libc_modules[] = {
    "libc.so*", "libc-*.so", "libpthread*", "librt.so*", "librt-*", "libdl.so*", "libdl-*",
    "ld-*.so*", "libnss_*",  "libresolv*",  "libgcc_s*", "[vdso]",  NULL,
};
static const char *const openmp_modules[] = {"libgomp*", "libomp.*", "libomp-*", "libiomp*", NULL};
static const char *const openmp_functions[] = {
    "GOMP_*", "gomp_*", "omp_*_lock", "omp_get_*thread_num*", "kmp*_*", NULL};

static bool matches_any(const char *const *patterns, const char *name)
{
    while (*patterns && !g_pattern_match_simple(*patterns, name))
        patterns++;
    return *patterns;
}

static enum role role_by_name(const struct named_role *table, const char *name)
{
    while (!g_pattern_match_simple(table->pattern, name))
        table++;
    return table->role;
}

struct roles *roles_new(const struct view *view)
{
    struct roles *roles = g_new(struct roles, 1);
    *roles = (struct roles){view->symbols, g_byte_array_new(), g_hash_table_new(NULL, NULL)};
    return roles;
}

void roles_free(struct roles *roles)
{
    g_byte_array_unref(roles->by_function);
    g_hash_table_unref(roles->libc_starts);
    g_free(roles);
}

/* The linker puts the C library after the program, and its start-up code first. */
static uint64_t find_libc_start(struct roles *roles, const ff_module *module)
{
    if (matches_any(libc_modules, module_name(module)) || strstr(module->path, "/gconv/"))
        return 0;
    size_t count;
    const ff_symbol *symbols = symbolizer_symbols(roles->symbols, module, &count);
    for (size_t i = 0; i < count; i++)
        if (symbols[i].kind == FF_SYMBOL_FUNCTION &&
            g_str_has_prefix(symbols[i].name, "__libc_start_"))
            return symbols[i].address;
    return NO_LIBC;
}

static uint64_t libc_start(struct roles *roles, const ff_module *module)
{
    void *start;
    if (!g_hash_table_lookup_extended(roles->libc_starts, module, NULL, &start)) {
        start = (void *)find_libc_start(roles, module);
        g_hash_table_insert(roles->libc_starts, (void *)module, start);
    }
    return (uint64_t)start;
}

bool roles_module_has_libc(struct roles *roles, const ff_module *module)
{
    return libc_start(roles, module) != NO_LIBC;
}

static enum role find_role(struct roles *roles, const ff_function *function,
                           const ff_mapping *mapping)
{
    if (!function->module)
        return ROLE_PROGRAM;
    const char *name = function->symbol + strspn(function->symbol, "_");
    if (text_after(name, "GI_"))
        name += strlen("GI") + strspn(name + strlen("GI"), "_");
    if (matches_any(openmp_modules, module_name(function->module)) ||
        matches_any(openmp_functions, name))
        return role_by_name(openmp_roles, name);
    uint64_t start = libc_start(roles, function->module);
    ff_source_line line;
    if (function->address < start ||
        (start &&
         symbolizer_line(roles->symbols, mapping, function->address + mapping->bias, &line) &&
         line.file))
        return ROLE_PROGRAM;
    return role_by_name(libc_roles, name);
}

enum role role_of(struct roles *roles, const ff_function *function, const ff_mapping *mapping)
{
    while (roles->by_function->len <= function->id)
        g_byte_array_append(roles->by_function, &(guint8){ROLE_NOT_LOOKED}, 1);
    guint8 *role = &roles->by_function->data[function->id];
    if (G_UNLIKELY(*role == ROLE_NOT_LOOKED))
        *role = find_role(roles, function, mapping);
    return *role;
}
