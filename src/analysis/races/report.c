/* report.c: name what the conflicts were over, and put the races among them in words. */
#include "analysis/races/detector.h"

#include "analysis/threads/namer.h"

#include <inttypes.h>

/* C++ lets threads share the standard streams, and libstdc++ keeps their state without locks. */
static const char standard_streams[] =
    "^_ZSt[345]w?c(in|out|err|log)(@|$)|^_ZN14__gnu_internal|^_ZN12_GLOBAL__N_1\\d+ctype_[cw]E";

/* Whether it is a library's own variable, which that library may use as it likes. */
static bool belongs_to_runtime(const struct race_search *search, const struct conflict *conflict,
                               const struct named_bytes *bytes)
{
    if (!bytes->module)
        return false;
    if (conflict->earlier.traits & conflict->later.traits & ACCESS_IN_LIBC)
        return module_matches(bytes->module, "libc") ||
               (roles_module_has_libc(search->roles, bytes->module) && !bytes->name.type);
    return module_matches(bytes->module, "libstdc++") ||
           (bytes->symbol &&
            g_regex_match_simple(standard_streams, bytes->symbol->name, G_REGEX_RAW, 0));
}

/* One side may have only a void pointer, as free() does. */
static ff_status name_bytes(struct namer *namer, const struct conflict *conflict,
                            struct named_bytes *bytes, ff_error *error)
{
    const struct side *later = &conflict->later, *earlier = &conflict->earlier;
    ff_status status =
        namer_find(namer, later->thread, later->position, conflict->span, bytes, error);
    if (status == FF_OK && !bytes->name.text && !bytes->module &&
        earlier->thread->image == later->thread->image)
        status =
            namer_find(namer, earlier->thread, earlier->position, conflict->span, bytes, error);
    return status;
}

/* Returns whether the conflict had a store that is now known to be atomic. */
static bool learn_atomic_stores(struct race_search *search, const struct conflict *conflict)
{
    const struct side *sides[] = {&conflict->earlier, &conflict->later};
    bool has_learned = false;
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++)
        if (is_plain_store(sides[i]->traits) && !sides[i]->site->is_atomic)
            has_learned = sides[i]->site->is_atomic = true;
    search->has_learned |= has_learned;
    return has_learned;
}

static char *describe_bytes(const struct conflict *conflict, const char *variable)
{
    struct short_text bytes = finding_bytes(span_size(conflict->span));
    if (variable && !conflict->block.number)
        return g_strdup(variable);
    if (conflict->block.number)
        return g_strdup_printf("%s at offset %s of a block of %s", variable ? variable : bytes.text,
                               text_count(conflict->span.start - conflict->block.address).text,
                               finding_bytes(conflict->block.size).text);
    return g_strdup_printf("%s at 0x%" PRIx64, bytes.text, conflict->span.start);
}

static const char *verb(const struct side *side, const char *const words[3])
{
    return words[side->traits & ACCESS_FREES ? 2 : side->traits & ACCESS_WRITES ? 1 : 0];
}

static bool may_read_ahead(const struct side *side)
{
    return !(side->traits & (ACCESS_WRITES | ACCESS_IN_LIBC)) && !side->site->has_lines &&
           site_decoded(side->site)->is_vector && side->site->polls;
}

/* Why it may be no race after all, or NULL. */
static const char *doubt_of(const struct race_search *search, const struct conflict *conflict)
{
    if (conflict->is_polled)
        return "unless that is an atomic flag, which only debug information could show";
    if (may_read_ahead(&conflict->earlier) || may_read_ahead(&conflict->later))
        return "unless a search read beyond its string, which only symbols could show";
    if (search->syncs_processes &&
        image_space(conflict->earlier.thread->image) != image_space(conflict->later.thread->image))
        return "unless a lock in shared memory does, as the trace has no exact order of processes";
    return NULL;
}

static ff_finding describe(const struct race_search *search, const struct conflict *conflict,
                           const char *variable, GStringChunk *texts)
{
    static const char *const now[] = {"reads", "writes", "frees"};
    static const char *const then[] = {"read", "wrote", "freed"};
    const struct side *earlier = &conflict->earlier, *later = &conflict->later;
    const char *doubt = doubt_of(search, conflict);
    g_autofree char *bytes = describe_bytes(conflict, variable);
    g_autofree char *other =
        earlier->thread == later->thread
            ? g_strdup_printf("it %s in OpenMP work that could have run on another thread",
                              verb(earlier, then))
            : g_strdup_printf("thread %d %s", earlier->thread->tid, verb(earlier, then));
    g_autofree char *message = g_strdup_printf(
        "Thread %d %s %s, which %s, and nothing orders the two%s%s", later->thread->tid,
        verb(later, now), bytes, other, doubt ? ", " : "", doubt ? doubt : "");
    const struct heap_block *block = &conflict->block;
    return (ff_finding){
        .kind = doubt ? FF_FINDING_POSSIBLE_RACE : FF_FINDING_RACE,
        .message = g_string_chunk_insert(texts, message),
        .count = conflict->count,
        .address = conflict->span.start,
        .size = span_size(conflict->span),
        .variable = variable ? g_string_chunk_insert(texts, variable) : NULL,
        .block_address = block->address,
        .block_size = block->size,
        .stack = {.thread = later->thread, .position = later->position},
        .earlier = {.thread = earlier->thread, .position = earlier->position},
        .allocated = {.thread = block->allocated.thread, .position = block->allocated.position},
        .writes = later->traits & ACCESS_WRITES,
        .earlier_writes = earlier->traits & ACCESS_WRITES,
    };
}

static int compare_conflicts(const void *left, const void *right)
{
    const struct conflict *a = left, *b = right;
    if (a->later.position != b->later.position)
        return a->later.position < b->later.position ? -1 : 1;
    return (a->earlier.position > b->earlier.position) -
           (a->earlier.position < b->earlier.position);
}

ff_status report_conflicts(struct race_search *search, GArray *races, GStringChunk *texts,
                           ff_error *error)
{
    g_autoptr(GList) conflicts =
        g_list_sort(g_hash_table_get_keys(search->conflicts), compare_conflicts);
    struct namer namer = {.view = search->view, .spaces = search->spaces};
    ff_status status = FF_OK;
    for (const GList *link = conflicts; link && status == FF_OK; link = link->next) {
        const struct conflict *conflict = link->data;
        struct named_bytes bytes = {0};
        status = name_bytes(&namer, conflict, &bytes, error);
        if (!belongs_to_runtime(search, conflict, &bytes) &&
            !(bytes.name.is_atomic && learn_atomic_stores(search, conflict))) {
            ff_finding race = describe(search, conflict, bytes.name.text, texts);
            g_array_append_val(races, race);
        }
        g_free(bytes.name.text);
    }
    namer_clear(&namer);
    return status;
}
