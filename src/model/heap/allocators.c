#include "model/heap/allocators.h"

#include "abi/general.h"
#include "model/image.h"
#include "util/fail.h"
#include "util/nearest.h"
#include "util/text.h"

#include <string.h>

struct known {
    const char *name, *arguments;
    allocator_role role;
    heap_family family;
    bool is_zeroed, returns_string;
};

static const struct known standard[] = {
    {"malloc", "size", .role = ROLE_ALLOCATE},
    {"calloc", "count,size", ROLE_ALLOCATE, .is_zeroed = true},
    {"realloc", "pointer,size", .role = ROLE_REALLOCATE},
    {"reallocarray", "pointer,count,size", .role = ROLE_REALLOCATE},
    {"memalign", "_,size", .role = ROLE_ALLOCATE},
    {"aligned_alloc", "_,size", .role = ROLE_ALLOCATE},
    {"posix_memalign", "result,_,size", .role = ROLE_ALLOCATE},
    {"valloc", "size", .role = ROLE_ALLOCATE},
    {"pvalloc", "size", .role = ROLE_ALLOCATE},
    {"free", "pointer", .role = ROLE_FREE},
    {"cfree", "pointer", .role = ROLE_FREE},
    {"free_sized", "pointer", .role = ROLE_FREE},
    {"free_aligned_sized", "pointer", .role = ROLE_FREE},
    {"malloc_usable_size", "pointer", .role = ROLE_MEASURE},
    /* jemalloc's own */
    {"mallocx", "size", .role = ROLE_ALLOCATE},
    {"rallocx", "pointer,size", .role = ROLE_REALLOCATE},
    {"dallocx", "pointer", .role = ROLE_FREE},
    {"sdallocx", "pointer", .role = ROLE_FREE},
    {"sallocx", "pointer", .role = ROLE_MEASURE},
    {"xallocx", "pointer", .role = ROLE_MEASURE},
};

/* The first runs as a thread ends, and calls free() on the blocks that the thread has cached. */
static const struct known upkeep[] = {
    {"__malloc_arena_thread_freeres", "", .role = ROLE_UPKEEP},
    {"malloc_trim", "", .role = ROLE_UPKEEP},
    {"mallopt", "", .role = ROLE_UPKEEP},
    {"mallinfo", "", .role = ROLE_UPKEEP},
    {"mallinfo2", "", .role = ROLE_UPKEEP},
    {"malloc_stats", "", .role = ROLE_UPKEEP},
    {"malloc_info", "", .role = ROLE_UPKEEP},
};

/* Its other functions go through these, or have the standard names behind "mi_". */
static const struct known mimalloc[] = {
    {"mi_zalloc", "size", ROLE_ALLOCATE, .is_zeroed = true},
    {"mi_zalloc_small", "size", ROLE_ALLOCATE, .is_zeroed = true},
    {"mi_zalloc_aligned", "size", ROLE_ALLOCATE, .is_zeroed = true},
    {"mi_calloc_aligned", "count,size", ROLE_ALLOCATE, .is_zeroed = true},
    {"mi_malloc_small", "size", .role = ROLE_ALLOCATE},
    {"mi_malloc_aligned", "size", .role = ROLE_ALLOCATE},
    {"mi_mallocn", "count,size", .role = ROLE_ALLOCATE},
    {"mi_reallocn", "pointer,count,size", .role = ROLE_REALLOCATE},
    {"mi_realloc_aligned", "pointer,size", .role = ROLE_REALLOCATE},
    {"mi_heap_malloc", "_,size", .role = ROLE_ALLOCATE},
    {"mi_heap_malloc_small", "_,size", .role = ROLE_ALLOCATE},
    {"mi_heap_malloc_aligned", "_,size", .role = ROLE_ALLOCATE},
    {"mi_heap_malloc_aligned_at", "_,size", .role = ROLE_ALLOCATE},
    {"mi_heap_mallocn", "_,count,size", .role = ROLE_ALLOCATE},
    {"mi_heap_zalloc", "_,size", ROLE_ALLOCATE, .is_zeroed = true},
    {"mi_heap_zalloc_aligned_at", "_,size", ROLE_ALLOCATE, .is_zeroed = true},
    {"mi_heap_calloc", "_,count,size", ROLE_ALLOCATE, .is_zeroed = true},
    {"mi_heap_realloc", "_,pointer,size", .role = ROLE_REALLOCATE},
    {"mi_heap_rezalloc", "_,pointer,size", .role = ROLE_REALLOCATE},
    {"mi_heap_realloc_aligned", "_,pointer,size", .role = ROLE_REALLOCATE},
    {"mi_heap_strdup", "", ROLE_ALLOCATE, .returns_string = true},
    {"mi_heap_strndup", "", ROLE_ALLOCATE, .returns_string = true},
    {"mi_heap_alloc_new", "_,size", ROLE_ALLOCATE, .family = HEAP_ANY_FAMILY},
    {"mi_new_n", "count,size", ROLE_ALLOCATE, .family = HEAP_ANY_FAMILY},
    {"mi_new_nothrow", "size", ROLE_ALLOCATE, .family = HEAP_ANY_FAMILY},
    {"mi_usable_size", "pointer", .role = ROLE_MEASURE},
};

static const struct known operators[] = {
    {"_Znwm", "size", ROLE_ALLOCATE, .family = HEAP_NEW},
    {"_Znam", "size", ROLE_ALLOCATE, .family = HEAP_NEW_ARRAY},
    {"_ZdlPv", "pointer", ROLE_FREE, .family = HEAP_NEW},
    {"_ZdaPv", "pointer", ROLE_FREE, .family = HEAP_NEW_ARRAY},
};

/* Of builds that leave the standard names to the C library. The last is Rust's jemalloc. */
static const char *const prefixes[] = {"", "je_", "tc_", "mi_", "_rjem_"};

/* ---- Names ---- */

/* Nothing but a version. */
static bool is_end(const char *rest)
{
    return rest && (!*rest || *rest == '@');
}

static const struct known *find_in(const struct known *table, size_t count, const char *symbol)
{
    for (size_t i = 0; symbol && i < count; i++)
        if (*symbol == *table[i].name && is_end(text_after(symbol, table[i].name)))
            return &table[i];
    return NULL;
}

/* With a size, an alignment or nothrow, but not a placement form. */
static const struct known *find_operator(const char *symbol)
{
    static const char *const extras[] = {"m", "St11align_val_t", "RKSt9nothrow_t"};
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        const char *rest = text_after(symbol, operators[i].name);
        for (size_t k = 0; rest && k < G_N_ELEMENTS(extras); k++)
            rest += g_str_has_prefix(rest, extras[k]) ? strlen(extras[k]) : 0;
        if (is_end(rest))
            return &operators[i];
    }
    return NULL;
}

/* `allowed` has a bit for each of the prefixes. */
static const struct known *find_known(const char *symbol, unsigned allowed)
{
    const struct known *known = find_operator(symbol);
    for (size_t i = 0; !known && i < G_N_ELEMENTS(prefixes); i++)
        if (allowed >> i & 1)
            known = find_in(standard, G_N_ELEMENTS(standard), text_after(symbol, prefixes[i]));
    return known ? known : find_in(mimalloc, G_N_ELEMENTS(mimalloc), symbol);
}

/* A function called tc_free need not be tcmalloc's, unless there is a tc_malloc. */
static unsigned prefixes_in_use(const ff_symbol *symbols, size_t count)
{
    unsigned used = 1;
    for (const ff_symbol *symbol = symbols; symbol < symbols + count; symbol++)
        for (size_t i = 1; i < G_N_ELEMENTS(prefixes); i++)
            used |= (unsigned)(g_strcmp0(text_after(symbol->name, prefixes[i]), "malloc") == 0)
                    << i;
    return used;
}

bool heap_function_is_allocator(const ff_function *function)
{
    return find_known(function->symbol, ~0U);
}

bool heap_function_allocates(const ff_function *function)
{
    const struct known *known = find_known(function->symbol, ~0U);
    return known && role_allocates(known->role);
}

/* ---- Arguments ---- */

/* Returns what is wrong with them, or NULL. */
static const char *parse_arguments(const char *text, struct allocator_function *function)
{
    static const char *const kinds[] = {"size", "count", "pointer", "result"};
    static const uint8_t registers[] = {GENERAL_RDI, GENERAL_RSI, GENERAL_RDX,
                                        GENERAL_RCX, GENERAL_R8,  GENERAL_R9};
    memset(function->registers, NO_ARGUMENT, sizeof function->registers);
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    for (size_t i = 0; words[i]; i++) {
        const char *word = g_strstrip(words[i]);
        size_t kind = 0;
        while (kind < ARGUMENT_KINDS && g_ascii_strcasecmp(word, kinds[kind]) != 0)
            kind++;
        if (i == G_N_ELEMENTS(registers))
            return "only the first six arguments can be named";
        if (kind < ARGUMENT_KINDS)
            function->registers[kind] = registers[i];
        else if (strcmp(word, "_") != 0 && !text_to_size(word, &function->fixed_size))
            return "an argument is size, count, pointer, result or _, or a number for a fixed size";
    }
    if (role_allocates(function->role) && function->registers[ARGUMENT_SIZE] == NO_ARGUMENT &&
        !function->fixed_size)
        return "no argument is its size";
    if (function->role != ROLE_ALLOCATE && function->registers[ARGUMENT_POINTER] == NO_ARGUMENT)
        return "no argument is its pointer";
    return NULL;
}

static struct allocator_function *function_like(const struct known *known, GPtrArray *functions)
{
    struct allocator_function *function = g_new0(struct allocator_function, 1);
    function->role = known->role;
    function->family = known->family;
    function->is_zeroed = known->is_zeroed;
    function->returns_string = known->returns_string;
    parse_arguments(known->arguments, function);
    g_ptr_array_add(functions, function);
    return function;
}

static struct probe_point point_for(struct allocator_function *function)
{
    uint8_t result = function->registers[ARGUMENT_RESULT];
    function->peek =
        function->returns_string
            ? (struct peek){PEEK_REGISTER, GENERAL_RAX, true, .string = 1,
                            .size = PROBE_MOST_PEEKED}
            : (struct peek){PEEK_ENTRY_REGISTER, result, true, .size = sizeof(uint64_t)};
    return (struct probe_point){.wants = PROBE_STACK,
                                .peeks = &function->peek,
                                .peek_count = function->returns_string || result != NO_ARGUMENT,
                                .user = function};
}

static uint64_t argument(const struct probe_call *call, unsigned kind, uint64_t otherwise)
{
    uint8_t number = allocator_of(call)->registers[kind];
    return number == NO_ARGUMENT ? otherwise : call->general[number];
}

uint64_t allocator_size(const struct probe_hit *return_hit)
{
    const struct probe_call *call = return_hit->call;
    const struct allocator_function *function = allocator_of(call);
    if (function->returns_string)
        return return_hit->peeked->size;
    uint64_t size;
    return __builtin_mul_overflow(argument(call, ARGUMENT_COUNT, 1),
                                  argument(call, ARGUMENT_SIZE, function->fixed_size), &size)
               ? UINT64_MAX
               : size;
}

uint64_t allocator_pointer(const struct probe_call *call)
{
    return argument(call, ARGUMENT_POINTER, 0);
}

uint64_t allocator_result(const struct probe_hit *return_hit)
{
    uint64_t result = return_hit->registers.general[GENERAL_RAX];
    if (allocator_of(return_hit->call)->registers[ARGUMENT_RESULT] == NO_ARGUMENT)
        return result;
    if ((int)result != 0 || return_hit->peeked->size != sizeof result)
        return 0;
    memcpy(&result, return_hit->peeked->bytes, sizeof result);
    return result;
}

/* ---- Finding them ---- */

/* Without glibc's debug symbols, the function that runs as a thread ends is known by its place. */
static const struct known *find_upkeep(const ff_symbol *symbol, const ff_symbol *symbols)
{
    for (const ff_symbol *before = symbol;
         !*symbol->name && before-- > symbols && before->address == symbol[-1].address;)
        if (strcmp(before->name, "__libc_free") == 0)
            return &upkeep[0];
    return find_in(upkeep, G_N_ELEMENTS(upkeep), symbol->name);
}

static void add_known(const struct view *view, const ff_module *module, GArray *points,
                      GPtrArray *functions)
{
    size_t count;
    const ff_symbol *symbols = symbolizer_symbols(view->symbols, module, &count);
    unsigned allowed = prefixes_in_use(symbols, count);
    struct allocator_function *latest = NULL;
    struct probe_point point = {0};
    for (const ff_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        if (symbol->kind != FF_SYMBOL_FUNCTION)
            continue;
        const struct known *known = find_known(symbol->name, allowed);
        known = known ? known : find_upkeep(symbol, symbols);
        if (known && latest && point.address == symbol->address) {
            latest->family = known->family == latest->family ? known->family : HEAP_ANY_FAMILY;
        } else if (known) {
            point = point_for(latest = function_like(known, functions));
            point.module = module;
            point.address = symbol->address;
            g_array_append_val(points, point);
        }
    }
}

static ff_status refuse_model(const char *text, const char *like, ff_error *error)
{
    struct nearest nearest = {.wanted = like};
    for (size_t i = 0; i < G_N_ELEMENTS(standard); i++)
        nearest_offer(&nearest, standard[i].name);
    g_autofree char *hint = nearest_hint(&nearest);
    return FAIL(error, FF_ERR_ARGUMENT,
                "--allocator '%s': '%s' is not a known function such as malloc, realloc or free%s",
                text, like, hint);
}

/* FUNCTION=LIKE or FUNCTION=LIKE(ARGUMENTS) */
static ff_status add_named(const struct view *view, const char *text, GArray *points,
                           GPtrArray *functions, ff_error *error)
{
    g_autofree char *name = g_strstrip(g_strdup(text));
    char *equals = strrchr(name, '='), *open = equals ? strchr(equals, '(') : NULL;
    if (!equals || (open && !g_str_has_suffix(open, ")")))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "--allocator takes FUNCTION=LIKE, such as pool_get=malloc or "
                    "'pool_put=free(_,pointer)', not '%s'",
                    text);
    *equals = 0;
    if (open)
        *open = open[strlen(open) - 1] = 0;
    g_autofree char *like = g_ascii_strdown(g_strstrip(equals + 1), -1);
    const struct known *known = find_known(like, 1);
    if (!known)
        return refuse_model(text, like, error);
    struct allocator_function *function = function_like(known, functions);
    function->is_users = true;
    function->family = HEAP_ANY_FAMILY;
    const char *fault = open ? parse_arguments(open + 1, function) : NULL;
    if (fault)
        return FAIL(error, FF_ERR_ARGUMENT, "--allocator '%s': %s", text, fault);
    if (probe_points_add(points, view, g_strstrip(name), point_for(function)))
        return FF_OK;
    GArray *none;
    return symbolizer_find(view->symbols, name, FF_SYMBOL_KIND(FF_SYMBOL_FUNCTION), &none, error);
}

ff_status allocators_find(const struct view *view, const char *const *named, GArray *points,
                          GPtrArray *functions, ff_error *error)
{
    ff_status status = FF_OK;
    for (; status == FF_OK && named && *named; named++)
        status = add_named(view, *named, points, functions, error);
    const ff_module *module;
    for (uint32_t i = 0; status == FF_OK && (module = ff_trace_module(view->trace, i)); i++)
        add_known(view, module, points, functions);
    return status;
}

const ff_image *allocators_missing_in(const struct view *view, const struct probe_point *points,
                                      size_t count, const ff_image *only)
{
    g_autoptr(GHashTable) have = g_hash_table_new(NULL, NULL); /* modules and images */
    for (size_t i = 0; i < count; i++)
        if (role_allocates(((const struct allocator_function *)points[i].user)->role))
            g_hash_table_add(have, (void *)points[i].module);
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(view->trace, i)); i++)
        if (g_hash_table_contains(have, mapping->module))
            g_hash_table_add(have, (void *)image_executed(mapping->image));
    const ff_thread *thread;
    for (uint32_t i = 0; (thread = ff_trace_thread(view->trace, i)); i++)
        if (thread->instructions && (!only || thread->image == only) &&
            !g_hash_table_contains(have, image_executed(thread->image)))
            return thread->image;
    return NULL;
}
