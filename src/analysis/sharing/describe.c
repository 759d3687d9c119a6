/* describe.c: name the fields and the code on each side of a cache line. */
#include "analysis/sharing/contest.h"

#include "analysis/findings/findings.h"
#include "analysis/threads/namer.h"

#include <inttypes.h>

enum { MOST_SIDES = 8, MOST_FIELDS = 8, MOST_CODE = 3, MOST_NAMES = 4 };

struct describer {
    struct namer namer;
    struct sharing *sharing;
    GPtrArray *stacks; /* of ff_stack, that have only their thread and position */
    ff_status status;
    ff_error *error;
};

static void *own(const struct describer *describer, void *memory)
{
    g_ptr_array_add(describer->sharing->owned, memory);
    return memory;
}

/* The greater first. */
static int compare_counts(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

/* ---- Fields ---- */

static const struct heap_block *block_holding(const struct contest *contest, uint64_t address)
{
    for (guint i = 0; i < contest->blocks->len; i++) {
        const struct heap_block *block = &g_array_index(contest->blocks, struct heap_block, i);
        if (span_has(span_at(block->address, block->size), address))
            return block;
    }
    return NULL;
}

/* Also adds the name of what the field is a part of to `wholes`, unless it is there. */
static char *name_field(struct describer *describer, const struct contest *contest,
                        const struct party *party, const struct sharing_field *field,
                        GPtrArray *wholes)
{
    uint64_t position = party->positions[field->address - party->address];
    struct named_bytes found = {0};
    if (describer->status == FF_OK)
        describer->status =
            namer_find(&describer->namer, party->thread, position,
                       span_at(field->address, field->size), &found, describer->error);
    const struct heap_block *block = block_holding(contest, field->address);
    g_autofree char *whole = block
                                 ? g_strdup_printf("block of %s at 0x%" PRIx64,
                                                   finding_bytes(block->size).text, block->address)
                                 : g_strndup(found.name.text, found.name.variable_length);
    if (whole && !g_ptr_array_find_with_equal_func(wholes, whole, g_str_equal, NULL))
        g_ptr_array_add(wholes, g_steal_pointer(&whole));
    if (found.name.text)
        return found.name.text;
    return block ? g_strdup_printf("block+%" PRIu64, field->address - block->address)
                 : g_strdup_printf("0x%" PRIx64, field->address);
}

static int compare_fields(const void *left, const void *right)
{
    const struct sharing_field *a = left, *b = right;
    return compare_counts(a->reads + a->writes, b->reads + b->writes);
}

static GArray *fields_of(const struct party *party)
{
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct sharing_field));
    for (unsigned offset = 0; offset < SHARING_LINE_SIZE; offset++) {
        struct sharing_field field = {NULL, party->address + offset, party->sizes[offset],
                                      party->accesses[offset][0], party->accesses[offset][1]};
        if (field.size)
            g_array_append_val(fields, field);
    }
    g_array_sort(fields, compare_fields);
    return g_array_set_size(fields, MIN(fields->len, MOST_FIELDS));
}

/* ---- Code ---- */

static int compare_code(const void *a, const void *b)
{
    return compare_counts(((const struct sharing_code *)a)->accesses,
                          ((const struct sharing_code *)b)->accesses);
}

static GArray *code_of(ff_symbolizer *symbols, const struct party *party)
{
    GArray *code = g_array_new(FALSE, FALSE, sizeof(struct sharing_code));
    g_autoptr(GHashTable) indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < party->instructions->len; i++) {
        const struct instruction_use *use =
            &g_array_index(party->instructions, struct instruction_use, i);
        const ff_mapping *mapping = use->block->mapping;
        uint64_t address = use->block->instructions[use->index].address;
        ff_source_line source = {0};
        symbolizer_line(symbols, mapping, address, &source);
        char *place =
            g_strdup_printf("%" PRIu32 " %s:%u", ff_function_at(symbols, mapping, address)->id,
                            source.file ? source.file : "", source.line);
        guint index = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, place));
        if (!index) {
            struct sharing_code first = {0, {.thread = party->thread, .position = use->position}};
            index = g_array_append_val(code, first)->len;
        }
        g_array_index(code, struct sharing_code, index - 1).accesses += use->accesses;
        g_hash_table_insert(indexes, place, GUINT_TO_POINTER(index));
    }
    g_array_sort(code, compare_code);
    return g_array_set_size(code, MIN(code->len, MOST_CODE));
}

/* ---- Lines ---- */

static uint64_t party_accesses(const struct party *party, bool writes)
{
    uint64_t sum = 0;
    for (unsigned offset = 0; offset < SHARING_LINE_SIZE; offset++)
        sum += party->accesses[offset][writes];
    return sum;
}

static int compare_parties(const void *left, const void *right)
{
    const struct party *a = *(struct party *const *)left, *b = *(struct party *const *)right;
    return compare_counts(party_accesses(a, false) + party_accesses(a, true),
                          party_accesses(b, false) + party_accesses(b, true));
}

static void clear_side(void *side)
{
    g_array_unref(((struct sharing_side *)side)->fields);
    g_array_unref(((struct sharing_side *)side)->code);
}

static struct sharing_side describe_side(struct describer *describer, const struct contest *contest,
                                         const struct party *party, GPtrArray *wholes)
{
    struct sharing_side side = {party->thread, party_accesses(party, false),
                                party_accesses(party, true), fields_of(party),
                                code_of(describer->namer.view->symbols, party)};
    for (guint i = 0; i < side.fields->len; i++) {
        struct sharing_field *field = &g_array_index(side.fields, struct sharing_field, i);
        field->name = own(describer, name_field(describer, contest, party, field, wholes));
    }
    for (guint i = 0; i < side.code->len; i++)
        g_ptr_array_add(describer->stacks, &g_array_index(side.code, struct sharing_code, i).stack);
    return side;
}

static void describe_line(struct describer *describer, const struct contest *contest,
                          struct sharing_line *line)
{
    g_autoptr(GPtrArray) wholes = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    line->conflicts = contest_conflicts(contest);
    line->true_conflicts = MIN(contest->conflicts[PAIR_IN_BYTES], line->conflicts);
    line->sides = g_array_new(FALSE, FALSE, sizeof(struct sharing_side));
    g_array_set_clear_func(line->sides, clear_side);
    g_ptr_array_sort(contest->parties, compare_parties);
    line->address = ((struct party *)contest->parties->pdata[0])->address;
    for (guint i = 0; i < contest->parties->len; i++) {
        const struct party *party = contest->parties->pdata[i];
        if (!party->has_fought || ++line->thread_count > MOST_SIDES)
            continue;
        struct sharing_side side = describe_side(describer, contest, party, wholes);
        g_array_append_val(line->sides, side);
    }
    g_ptr_array_set_size(wholes, (gint)MIN(wholes->len, MOST_NAMES));
    line->name = own(describer, wholes->len ? g_strjoinv(", ", (char **)wholes->pdata)
                                            : g_strdup_printf("0x%" PRIx64, line->address));
    if (contest->blocks->len) {
        struct heap_call call = g_array_index(contest->blocks, struct heap_block, 0).allocated;
        line->allocated = (ff_stack){.thread = call.thread, .position = call.position};
        g_ptr_array_add(describer->stacks, &line->allocated);
    }
}

static void clear_line(void *line)
{
    g_array_unref(((struct sharing_line *)line)->sides);
}

ff_status contests_describe(struct spaces *spaces, const GPtrArray *contests,
                            struct sharing *sharing, ff_error *error)
{
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    struct describer describer = {
        {.view = spaces->view, .spaces = spaces}, sharing, stacks, FF_OK, error};
    sharing->owned = g_ptr_array_new_with_free_func(g_free);
    sharing->lines = g_array_new(FALSE, TRUE, sizeof(struct sharing_line));
    g_array_set_size(sharing->lines, contests->len);
    g_array_set_clear_func(sharing->lines, clear_line);
    for (guint i = 0; i < contests->len; i++)
        describe_line(&describer, contests->pdata[i],
                      &g_array_index(sharing->lines, struct sharing_line, i));
    namer_clear(&describer.namer);
    if (describer.status == FF_OK)
        describer.status = stacks_look_up(spaces->view, stacks, error);
    for (guint i = 0; i < stacks->len; i++)
        own(&describer, (void *)((ff_stack *)stacks->pdata[i])->frames);
    return describer.status;
}

void sharing_free(struct sharing *sharing)
{
    if (!sharing)
        return;
    g_array_unref(sharing->lines);
    g_ptr_array_unref(sharing->owned);
    g_free(sharing);
}
