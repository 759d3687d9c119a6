/* identities.c: hand out tags for blocks, and take back those that nothing holds. */
#include "analysis/check/identities.h"

enum { FIRST_CAPACITY = 1 << 10, LEAST_ROOM = 1 << 13 };

void identities_init(struct identities *identities)
{
    *identities = (struct identities){
        .all = g_new0(struct identity, FIRST_CAPACITY),
        .count = 1,
        .capacity = FIRST_CAPACITY,
        .unused = g_array_new(FALSE, FALSE, sizeof(tag)),
        .live = g_hash_table_new(NULL, NULL),
    };
}

void identities_copy(struct identities *copy, const struct identities *identities)
{
    *copy = *identities;
    copy->all = g_new(struct identity, copy->capacity);
    copy->unused = g_array_copy(identities->unused);
    copy->live = g_hash_table_new(NULL, NULL);
    for (tag each = 0; each < copy->count; each++) {
        struct identity *identity = &copy->all[each];
        *identity = identities->all[each];
        if (identity->freed)
            identity->freed = g_memdup2(identity->freed, sizeof *identity->freed);
        else if (identity->start)
            g_hash_table_insert(copy->live, GSIZE_TO_POINTER(identity->start),
                                GUINT_TO_POINTER(each));
    }
}

void identities_clear(struct identities *identities)
{
    for (tag each = 0; each < identities->count; each++)
        g_free(identities->all[each].freed);
    g_free(identities->all);
    g_array_unref(identities->unused);
    g_hash_table_unref(identities->live);
}

void identities_collect(struct identities *identities, const bool *is_held, size_t room)
{
    for (tag each = 1; each < identities->count; each++) {
        if (is_held[each] || !identities->all[each].freed)
            continue;
        g_free(identities->all[each].freed);
        identities->all[each] = (struct identity){0};
        g_array_append_val(identities->unused, each);
    }
    room = MAX(MAX(room, LEAST_ROOM), identities->count / 4);
    if (identities->unused->len >= room)
        return;
    identities->capacity += (tag)room;
    identities->all = g_renew(struct identity, identities->all, identities->capacity);
}

static tag take_unused(struct identities *identities)
{
    GArray *unused = identities->unused;
    if (!unused->len)
        return identities->count++;
    tag last = g_array_index(unused, tag, unused->len - 1);
    g_array_set_size(unused, unused->len - 1);
    return last;
}

tag identities_begin(struct identities *identities, const struct heap_block *block, tag kept)
{
    tag taken = kept ? kept : take_unused(identities);
    struct identity *identity = &identities->all[taken];
    if (kept)
        g_clear_pointer(&identity->freed, g_free);
    else
        *identity = (struct identity){.start = block->address};
    identity->end = block->address + block->usable;
    g_hash_table_insert(identities->live, GSIZE_TO_POINTER(block->address),
                        GUINT_TO_POINTER(taken));
    return taken;
}

tag identities_end(struct identities *identities, const struct heap_block *block)
{
    void *found;
    if (!g_hash_table_steal_extended(identities->live, GSIZE_TO_POINTER(block->address), NULL,
                                     &found))
        return 0;
    struct identity *identity = &identities->all[GPOINTER_TO_UINT(found)];
    identity->end = 0;
    identity->freed = g_memdup2(block, sizeof *block);
    return GPOINTER_TO_UINT(found);
}

void identities_drop(struct identities *identities, const struct heap_block *block)
{
    struct identity *identity = &identities->all[identities_end(identities, block)];
    identity->is_origin_of_distance = identity->may_be_rebased = true;
}

static void note_origin(struct identity *block, const struct identity *other)
{
    block->is_origin_of_distance = true;
    block->may_be_rebased |= block->freed && block->start < other->end &&
                             other->start < block->start + block->freed->usable;
}

void identities_note_distance(const struct identities *identities, tag first, tag second)
{
    note_origin(&identities->all[first], &identities->all[second]);
    note_origin(&identities->all[second], &identities->all[first]);
}

tag identities_find(const struct identities *identities, uint64_t address)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(identities->live, GSIZE_TO_POINTER(address)));
}
