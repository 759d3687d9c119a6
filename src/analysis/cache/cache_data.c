#include "analysis/cache/cache_data.h"

#include "model/heap/heap.h"
#include "model/space/areas.h"
#include "util/fail.h"

struct part {
    GHashTable *trees; /* from a symbol, a stack or the name of an area to its struct field */
    GPtrArray *rows;
    struct field *code;
};

struct followed_space {
    struct areas *areas;
    uint64_t next_change;
};

struct cache_data {
    const struct view *view;
    struct part *parts;
    unsigned part_count;
    struct spaces *spaces;
    GPtrArray *followed;  /* of struct followed_space, by image */
    uint64_t *stack_tops; /* by thread; 0 if not known */
    struct heap *heap;    /* NULL if no blocks are known */
    ff_error gap;
};

static void free_followed(void *data)
{
    struct followed_space *followed = data;
    if (followed)
        areas_free(followed->areas);
    g_free(followed);
}

static void note_stack_top(void *context, const ff_batch *batch, G_GNUC_UNUSED moment when)
{
    struct cache_data *data = context;
    if (batch->event->type == FF_EVENT_THREAD_START)
        data->stack_tops[batch->thread->index] = batch->event->resume.stack_pointer;
}

static ff_status open_heap(struct cache_data *data, const char *const *allocators, ff_error *error)
{
    const ff_summary *summary = data->view->summary;
    if (!summary->is_replay && summary->level < FF_LEVEL_FULL) {
        describe_failure(&data->gap,
                         "a trace of level memory does not hold what the allocator returned; "
                         "record with --level replay");
        return FF_OK;
    }
    const struct heap_options options = {.allocators = allocators};
    ff_error failure;
    ff_status status = heap_open(data->view, &options, &data->heap, &failure);
    if (status == FF_ERR_UNAVAILABLE)
        data->gap = failure;
    else if (status != FF_OK)
        return FAIL(error, status, "%s", failure.text);
    else if (heap_unknown_image(data->heap))
        describe_failure(&data->gap, "no allocator is known in %s",
                         heap_unknown_image(data->heap)->path);
    return FF_OK;
}

static struct field *add_tree(struct part *part, const void *key, struct data_row row)
{
    struct field *root = field_tree_new(row);
    g_hash_table_insert(part->trees, (void *)key, root);
    g_ptr_array_add(part->rows, &root->row);
    return root;
}

static struct field *area_tree(struct part *part, const char *name)
{
    struct field *root = g_hash_table_lookup(part->trees, name);
    return root ? root : add_tree(part, name, (struct data_row){DATA_AREA, .name = g_strdup(name)});
}

ff_status cache_data_open(const struct view *view, unsigned part_count,
                          const char *const *allocators, struct cache_data **data, ff_error *error)
{
    struct cache_data *opened = *data = g_new(struct cache_data, 1);
    *opened = (struct cache_data){view, g_new0(struct part, part_count), part_count,
                                  .followed = g_ptr_array_new_with_free_func(free_followed),
                                  .stack_tops = g_new0(uint64_t, trace_thread_count(view->trace))};
    for (struct part *part = opened->parts; part < opened->parts + part_count; part++) {
        part->trees = g_hash_table_new_full(NULL, NULL, NULL, field_tree_free);
        part->rows = g_ptr_array_new();
        part->code = area_tree(part, "[code]");
    }
    ff_status status = spaces_load(view, note_stack_top, opened, &opened->spaces, error);
    if (status == FF_OK)
        status = open_heap(opened, allocators, error);
    if (status != FF_OK)
        g_clear_pointer(data, cache_data_close);
    return status;
}

void cache_data_close(struct cache_data *data)
{
    if (!data)
        return;
    for (struct part *part = data->parts; part < data->parts + data->part_count; part++) {
        g_hash_table_unref(part->trees);
        g_ptr_array_unref(part->rows);
    }
    heap_close(data->heap);
    g_ptr_array_unref(data->followed);
    spaces_free(data->spaces);
    g_free(data->stack_tops);
    g_free(data->parts);
    g_free(data);
}

static const struct area *area_at(struct cache_data *data, const ff_image *image, uint64_t position,
                                  uint64_t address)
{
    image = image_space(image);
    if (image->index >= data->followed->len)
        g_ptr_array_set_size(data->followed, (int)image->index + 1);
    struct followed_space *followed = data->followed->pdata[image->index];
    if (!followed) {
        followed = data->followed->pdata[image->index] = g_new0(struct followed_space, 1);
        followed->areas = areas_new(data->spaces, image);
    }
    if (position >= followed->next_change)
        followed->next_change = areas_advance(followed->areas, position);
    return areas_find(followed->areas, address);
}

static struct cache_counts *in_module(const struct cache_data *data, struct part *part,
                                      const ff_module *module, uint64_t file_address)
{
    const ff_symbol *variable = ff_object_at(data->view->symbols, module, file_address);
    const void *key = variable ? (const void *)variable : module;
    struct field *root = g_hash_table_lookup(part->trees, key);
    if (!root && variable) {
        root = add_tree(part, key, (struct data_row){DATA_VARIABLE, .module = module});
        field_tree_describe(root, data->view->symbols, variable);
    } else if (!root) {
        char *name = g_strdup_printf(module_is_vdso(module) ? "%s" : "[%s]", module_name(module));
        root = add_tree(part, key, (struct data_row){DATA_AREA, name, .module = module});
    }
    return variable ? field_of_variable(root, file_address - variable->address) : &root->own;
}

static struct cache_counts *in_block(struct part *part, const struct heap_block *block,
                                     uint64_t address)
{
    const struct probe_stack *stack = block->allocated.stack;
    struct field *root = g_hash_table_lookup(part->trees, stack);
    if (!root) {
        root = add_tree(part, stack, (struct data_row){.kind = DATA_BLOCKS});
        root->row.allocated = probe_stack_frames(stack, &root->row.depth);
    }
    return field_of_block(root, block->size, address - block->address);
}

/* The C library keeps a thread's own variables above its stack, in the same mapping. */
static const char *name_area(const struct area *area, uint64_t stack_top, uint64_t address)
{
    static const char *const names[] = {[AREA_NONE] = "[unknown]",
                                        [AREA_STACK] = "[stack]",
                                        [AREA_ARGUMENTS] = "[arguments]",
                                        [AREA_HEAP] = "[heap]",
                                        [AREA_MAPPED] = "[mapped]"};
    enum area_kind kind = area ? area->kind : AREA_NONE;
    bool is_own_stack = kind == AREA_MAPPED && address < stack_top && stack_top <= area->end;
    return names[is_own_stack ? AREA_STACK : kind];
}

ff_status cache_data_find(struct cache_data *data, unsigned part, const ff_thread *thread,
                          uint64_t position, uint64_t address, struct cache_counts **counts,
                          ff_error *error)
{
    struct part *of = &data->parts[part];
    ff_status status = data->heap ? heap_advance(data->heap, position, error) : FF_OK;
    if (status != FF_OK)
        return status;
    const struct heap_block *block =
        data->heap ? heap_block_at(data->heap, thread->image, address) : NULL;
    if (block && heap_block_is_live(block)) {
        *counts = in_block(of, block, address);
        return FF_OK;
    }
    const struct area *area = area_at(data, thread->image, position, address);
    *counts = area && area->kind == AREA_MODULE
                  ? in_module(data, of, area->module, address - area->anchor)
                  : &area_tree(of, name_area(area, data->stack_tops[thread->index], address))->own;
    return FF_OK;
}

struct cache_counts *cache_data_of_code(struct cache_data *data, unsigned part)
{
    return &data->parts[part].code->own;
}

const GPtrArray *cache_data_rows(struct cache_data *data, unsigned part, enum cache_name cache)
{
    GPtrArray *rows = data->parts[part].rows;
    for (guint i = 0; i < rows->len; i++)
        field_tree_sum(rows->pdata[i], cache);
    g_ptr_array_sort_with_data(rows, data_row_compare, &cache);
    return rows;
}

const char *cache_data_gap(const struct cache_data *data)
{
    return data->gap.text[0] ? data->gap.text : NULL;
}
