#include "analysis/cache/data_fields.h"

#include "model/values/values.h"

#include <inttypes.h>

enum { WORD = 8, LARGEST_DIVIDED_BLOCK = 1024 };

struct field *field_tree_new(struct data_row row)
{
    struct field *field = g_new(struct field, 1);
    *field = (struct field){row, .below = g_ptr_array_new_with_free_func(field_tree_free)};
    field->row.fields = g_ptr_array_new();
    return field;
}

void field_tree_free(void *root)
{
    struct field *field = root;
    if (!field)
        return;
    g_ptr_array_unref(field->below);
    g_ptr_array_unref(field->row.fields);
    g_free(field->row.name);
    g_free(field->path);
    g_free(field);
}

/* Takes the path. */
static void give_type(struct field *field, char *path, const struct type *type)
{
    GString *text = g_string_new(path);
    for (; type && type->kind == TYPE_ARRAY; type = type_target(type))
        g_string_append(text, "[]");
    field->path = g_string_free(text, FALSE);
    field->type = type;
    g_free(path);
}

void field_tree_describe(struct field *root, ff_symbolizer *symbols, const ff_symbol *variable)
{
    struct data_name name;
    if (!data_name_of_global(symbols, root->row.module, variable->address, variable->size, &name)) {
        root->row.name = g_strdup(variable->name);
        return;
    }
    root->row.name = g_strndup(name.text, name.variable_length);
    give_type(root, name.text, name.address == variable->address ? name.type : NULL);
}

static struct field **place_below(struct field *field, size_t index)
{
    if (index >= field->below->len)
        g_ptr_array_set_size(field->below, (int)index + 1);
    return (struct field **)&field->below->pdata[index];
}

static struct field *member_field(struct field *outer, const struct member *member)
{
    struct field **known = place_below(outer, (size_t)(member - outer->type->members));
    if (!*known) {
        *known = field_tree_new((struct data_row){.kind = DATA_VARIABLE});
        give_type(*known, g_strconcat(outer->path, member->name ? "." : NULL, member->name, NULL),
                  member->type);
        (*known)->row.name = g_strdup((*known)->path);
    }
    return *known;
}

struct cache_counts *field_of_variable(struct field *root, uint64_t offset)
{
    enum { DEEPEST = 64 }; /* damaged debug information may have a structure within itself */
    struct field *field = root;
    for (unsigned depth = 0; depth < DEEPEST; depth++) {
        const struct type *type = field->type;
        if (!type || type->kind != TYPE_STRUCT || type->is_atomic || !type->size)
            break;
        const struct member *member = type_member_at(type, offset %= type->size, 1);
        if (!member)
            break;
        offset -= member->offset;
        field = member_field(field, member);
    }
    return &field->own;
}

struct cache_counts *field_of_block(struct field *root, uint64_t size, uint64_t offset)
{
    if (size > LARGEST_DIVIDED_BLOCK || offset >= size)
        return &root->own;
    struct field **known = place_below(root, offset / WORD);
    if (!*known)
        *known = field_tree_new((struct data_row){
            DATA_VARIABLE, .name = g_strdup_printf("+%" PRIu64, offset / WORD * WORD)});
    return &(*known)->own;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as field_of_variable() goes */
static void add_below(struct data_row *whole, struct field *outer)
{
    for (guint i = 0; i < outer->below->len; i++) {
        struct field *field = outer->below->pdata[i];
        if (!field)
            continue;
        field->row.counts = field->own;
        cache_counts_add(&whole->counts, &field->own);
        if (cache_misses(&field->own, CACHE_D1) || cache_misses(&field->own, CACHE_DTLB))
            g_ptr_array_add(whole->fields, &field->row);
        add_below(whole, field);
    }
}

void field_tree_sum(struct field *root, enum cache_name cache)
{
    root->row.counts = root->own;
    g_ptr_array_set_size(root->row.fields, 0);
    add_below(&root->row, root);
    g_ptr_array_sort_with_data(root->row.fields, data_row_compare, &cache);
}

int data_row_compare(const void *left, const void *right, void *cache)
{
    uint64_t a = cache_rank(&(*(struct data_row *const *)left)->counts, *(enum cache_name *)cache);
    uint64_t b = cache_rank(&(*(struct data_row *const *)right)->counts, *(enum cache_name *)cache);
    return (a < b) - (a > b);
}
