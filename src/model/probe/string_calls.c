/* string_calls.c: what each of the C library's string functions has to read. */
#include "model/probe/string_calls.h"

#include "abi/general.h"

#include <wchar.h>

static const uint8_t argument_registers[STRING_CALL_ARGUMENTS] = {GENERAL_RDI, GENERAL_RSI};

/* How far a function must read from one of its first two arguments. */
enum reach {
    REACH_NOTHING,
    REACH_LIMIT,
    REACH_TERMINATOR,
    REACH_DIFFERENCE, /* from the other argument, or the terminator */
    REACH_CASELESS,   /* the same, whatever the case of letters */
    REACH_COUNT,      /* the result counts the characters before the last that it read */
    REACH_MATCH, /* the result points to that one; if it is null, the limit or the terminator */
};

/* The lengths of strings are seen up to these sizes. A search gets the smaller, as it may be called
 * again and again on one long text. */
enum { STRING_PEEK = 16384, SEARCH_PEEK = 512 };

#define STRING(pointer, unit, most)                                                                \
    {                                                                                              \
        .base = PEEK_ENTRY_REGISTER, .source = (pointer), .at_return = true, .string = (unit),     \
        .size = (most)                                                                             \
    }

static const struct peek first_string[] = {STRING(GENERAL_RDI, 1, STRING_PEEK)};
static const struct peek searched_string[] = {STRING(GENERAL_RDI, 1, SEARCH_PEEK)};
static const struct peek second_string[] = {STRING(GENERAL_RSI, 1, STRING_PEEK)};
static const struct peek both_strings[] = {STRING(GENERAL_RDI, 1, SEARCH_PEEK),
                                           STRING(GENERAL_RSI, 1, SEARCH_PEEK)};
static const struct peek first_wide[] = {STRING(GENERAL_RDI, 4, SEARCH_PEEK)};
static const struct peek second_wide[] = {STRING(GENERAL_RSI, 4, STRING_PEEK)};
static const struct peek both_wide[] = {STRING(GENERAL_RDI, 4, SEARCH_PEEK),
                                        STRING(GENERAL_RSI, 4, SEARCH_PEEK)};

#define PEEKS(array) .peeks = (array), .peek_count = G_N_ELEMENTS(array)

static const struct routine {
    const char *name;
    uint8_t reaches[2];
    uint8_t limit; /* the register of the argument that limits the characters, or 0 */
    bool is_wide;
    const struct peek *peeks;
    unsigned peek_count;
} routines[] = {
    {"strlen", .reaches = {REACH_COUNT}},
    {"strnlen", {REACH_COUNT}, .limit = GENERAL_RSI},
    {"strspn", {REACH_COUNT, REACH_TERMINATOR}, PEEKS(second_string)},
    {"strcspn", {REACH_COUNT, REACH_TERMINATOR}, PEEKS(second_string)},
    {"strpbrk", {REACH_MATCH, REACH_TERMINATOR}, PEEKS(both_strings)},
    {"strstr", {REACH_MATCH, REACH_TERMINATOR}, PEEKS(both_strings)},
    {"strchr", {REACH_MATCH}, PEEKS(searched_string)},
    {"strchrnul", .reaches = {REACH_MATCH}},
    {"rawmemchr", .reaches = {REACH_MATCH}},
    {"strrchr", {REACH_TERMINATOR}, PEEKS(first_string)},
    {"memchr", {REACH_MATCH}, .limit = GENERAL_RDX},
    {"memrchr", {REACH_LIMIT}, .limit = GENERAL_RDX},
    {"memcmp", {REACH_LIMIT, REACH_LIMIT}, .limit = GENERAL_RDX},
    {"__memcmpeq", {REACH_LIMIT, REACH_LIMIT}, .limit = GENERAL_RDX},
    {"strcmp", {REACH_DIFFERENCE, REACH_DIFFERENCE}, PEEKS(both_strings)},
    {"strncmp", {REACH_DIFFERENCE, REACH_DIFFERENCE}, GENERAL_RDX, PEEKS(both_strings)},
    {"strcasecmp", {REACH_CASELESS, REACH_CASELESS}, PEEKS(both_strings)},
    {"strcasecmp_l", {REACH_CASELESS, REACH_CASELESS}, PEEKS(both_strings)},
    {"strncasecmp", {REACH_CASELESS, REACH_CASELESS}, GENERAL_RDX, PEEKS(both_strings)},
    {"strncasecmp_l", {REACH_CASELESS, REACH_CASELESS}, GENERAL_RDX, PEEKS(both_strings)},
    {"strcpy", {REACH_NOTHING, REACH_TERMINATOR}, PEEKS(second_string)},
    {"stpcpy", {REACH_NOTHING, REACH_TERMINATOR}, PEEKS(second_string)},
    {"strcat", {REACH_NOTHING, REACH_TERMINATOR}, PEEKS(second_string)},
    {"strncpy", {REACH_NOTHING, REACH_TERMINATOR}, GENERAL_RDX, PEEKS(second_string)},
    {"stpncpy", {REACH_NOTHING, REACH_TERMINATOR}, GENERAL_RDX, PEEKS(second_string)},
    {"strncat", {REACH_NOTHING, REACH_TERMINATOR}, GENERAL_RDX, PEEKS(second_string)},
    {"wcscpy", {REACH_NOTHING, REACH_TERMINATOR}, .is_wide = true, PEEKS(second_wide)},
    {"wcslen", {REACH_COUNT}, .is_wide = true},
    {"wcsnlen", {REACH_COUNT}, GENERAL_RSI, .is_wide = true},
    {"wcschr", {REACH_MATCH}, .is_wide = true, PEEKS(first_wide)},
    {"wcsrchr", {REACH_TERMINATOR}, .is_wide = true, PEEKS(first_wide)},
    {"wmemchr", {REACH_MATCH}, GENERAL_RDX, .is_wide = true},
    {"wmemcmp", {REACH_LIMIT, REACH_LIMIT}, GENERAL_RDX, .is_wide = true},
    {"wcscmp", {REACH_DIFFERENCE, REACH_DIFFERENCE}, .is_wide = true, PEEKS(both_wide)},
    {"wcsncmp", {REACH_DIFFERENCE, REACH_DIFFERENCE}, GENERAL_RDX, true, PEEKS(both_wide)},
};

void string_calls_add_points(GArray *points, const struct view *view)
{
    for (const struct routine *each = routines; each < routines + G_N_ELEMENTS(routines); each++)
        probe_points_add(
            points, view, each->name,
            (struct probe_point){.wants = each->reaches[0] == REACH_LIMIT ? PROBE_BRIEF : 0,
                                 .peeks = each->peeks,
                                 .peek_count = each->peek_count,
                                 .user = each});
}

const char *string_call_name(const struct probe_hit *hit)
{
    const struct routine *routine = hit->call->point->user;
    return (uintptr_t)routine - (uintptr_t)routines < sizeof routines ? routine->name : NULL;
}

bool string_call_is_known(const struct probe_hit *hit)
{
    return hit->is_return == !(hit->call->point->wants & PROBE_BRIEF);
}

static const struct peeked *string_at(const struct probe_hit *hit, unsigned argument)
{
    static const struct peeked nothing;
    const struct probe_point *point = hit->call->point;
    for (unsigned i = 0; i < point->peek_count; i++)
        if (point->peeks[i].source == argument_registers[argument])
            return &hit->peeked[i];
    return &nothing;
}

static uint64_t bytes_compared(const struct probe_hit *hit, bool folds_case, unsigned unit)
{
    const struct peeked *a = string_at(hit, 0), *b = string_at(hit, 1);
    size_t size = MIN(a->size, b->size), same = 0;
    while (same < size && (folds_case ? g_ascii_tolower((char)a->bytes[same]) ==
                                            g_ascii_tolower((char)b->bytes[same])
                                      : a->bytes[same] == b->bytes[same]))
        same++;
    return MIN(size, same - same % unit + unit);
}

static uint64_t bytes_needed(const struct routine *routine, const struct probe_hit *hit,
                             unsigned argument)
{
    const uint64_t *registers = hit->call->general;
    unsigned unit = routine->is_wide ? sizeof(wchar_t) : 1;
    uint64_t result = hit->registers.general[GENERAL_RAX];
    uint64_t limit =
        MIN(routine->limit ? registers[routine->limit] : UINT64_MAX, FF_ALL_MEMORY) * unit;
    switch (routine->reaches[argument]) {
    case REACH_LIMIT:
        return limit;
    case REACH_TERMINATOR:
        return MIN(limit, string_at(hit, argument)->size);
    case REACH_DIFFERENCE:
        return MIN(limit, bytes_compared(hit, false, unit));
    case REACH_CASELESS:
        return MIN(limit, bytes_compared(hit, true, unit));
    case REACH_COUNT:
        return MIN(limit, (result + 1) * unit);
    case REACH_MATCH:
        if (result)
            return MIN(limit, result - registers[argument_registers[argument]] + unit);
        return routine->limit ? limit : string_at(hit, argument)->size;
    default:
        return 0;
    }
}

struct span string_call_read(const struct probe_hit *hit, unsigned argument)
{
    return span_at(hit->call->general[argument_registers[argument]],
                   bytes_needed(hit->call->point->user, hit, argument));
}
