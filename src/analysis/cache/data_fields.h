/* data_fields.h: divide the misses of one variable, or of one stack's heap blocks, among fields.
 *
 * All elements of an array count as one, so a field is named as in "table[].key". A tree has only
 * the fields that missed. */
#pragma once

#include "analysis/cache/cache_counts.h"
#include "model/select.h"
#include "symbols/declarations/types.h"

enum data_kind {
    DATA_VARIABLE,
    DATA_BLOCKS, /* all that one stack allocated */
    DATA_AREA,   /* what has no name of its own, such as "[stack]" */
};

struct data_row {
    enum data_kind kind;
    char *name;                /* NULL for DATA_BLOCKS */
    const ff_module *module;   /* of a variable */
    const ff_frame *allocated; /* of DATA_BLOCKS; innermost first */
    size_t depth;
    struct cache_counts counts; /* only the misses */
    GPtrArray *fields;          /* of struct data_row, in the same order as rows; may be empty */
};

struct field {
    struct data_row row;     /* its counts and fields are filled in by field_tree_sum() */
    struct cache_counts own; /* of its bytes that lie in no field below it */
    char *path;
    const struct type *type; /* of one element, if it is an array; NULL if not known */
    GPtrArray *below;        /* by member or by word, with gaps */
};

/* Takes the row's name. */
struct field *field_tree_new(struct data_row row);
void field_tree_free(void *root);

/* Gives the tree of a variable of its row's module a name and a type. */
void field_tree_describe(struct field *root, ff_symbolizer *symbols, const ff_symbol *variable);

/* Where to add the misses at an offset. A heap block has no type, so a small one is divided into
 * words, as in "+16". */
struct cache_counts *field_of_variable(struct field *root, uint64_t offset);
struct cache_counts *field_of_block(struct field *root, uint64_t size, uint64_t offset);

void field_tree_sum(struct field *root, enum cache_name cache);

/* For g_ptr_array_sort_with_data(), with a pointer to a cache_name. Puts more misses first. */
int data_row_compare(const void *left, const void *right, void *cache);
