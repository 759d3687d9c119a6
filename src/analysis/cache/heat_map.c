/* heat_map.c: count accesses by slice of addresses and stretch of time, then pack slices into rows.
 *
 * Slices start at a cache line, and double whenever there are too many, which bounds the memory. */
#include "analysis/cache/heat_map.h"

#include "model/space/areas.h"
#include "model/walk/walk.h"

enum { LEAST_SLICE_BITS = 6, MOST_SLICES = 4096, RECENT_SLICES = 1024 };

struct slice {
    uint64_t number; /* its first address, shifted down; first, as it is the key */
    uint64_t lowest; /* address that was accessed */
    uint64_t counts[];
};

struct slices {
    const struct heat_map *map;
    unsigned bits;
    GHashTable *all; /* a set of struct slice */
    struct slice *recent[RECENT_SLICES];
};

static struct slice *slice_at(struct slices *slices, uint64_t address)
{
    uint64_t number = address >> slices->bits;
    struct slice *slice = g_hash_table_lookup(slices->all, &number);
    if (!slice) {
        slice = g_malloc0(sizeof *slice + slices->map->column_count * sizeof *slice->counts);
        *slice = (struct slice){number, address};
        g_hash_table_add(slices->all, slice);
    }
    return slice;
}

static GHashTable *slice_set_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

/* Frees the set, whose slices must be no larger than those it is merged into. */
static void merge_slices(struct slices *slices, GHashTable *set)
{
    GHashTableIter iterator;
    void *key;
    for (g_hash_table_iter_init(&iterator, set); g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct slice *part = key;
        struct slice *slice = slice_at(slices, part->lowest);
        slice->lowest = MIN(slice->lowest, part->lowest);
        for (unsigned i = 0; i < slices->map->column_count; i++)
            slice->counts[i] += part->counts[i];
    }
    g_hash_table_unref(set);
}

static void double_slices(struct slices *slices)
{
    GHashTable *smaller = slices->all;
    slices->all = slice_set_new();
    slices->bits++;
    memset(slices->recent, 0, sizeof slices->recent);
    merge_slices(slices, smaller);
}

static void count_accesses(struct slices *slices, const ff_access *accesses, size_t count,
                           unsigned column)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t address = accesses[i].address, number = address >> slices->bits;
        struct slice **recent = &slices->recent[number % RECENT_SLICES];
        if (!*recent || (*recent)->number != number)
            *recent = slice_at(slices, address);
        (*recent)->lowest = MIN((*recent)->lowest, address);
        (*recent)->counts[column]++;
    }
    while (g_hash_table_size(slices->all) > MOST_SLICES)
        double_slices(slices);
}

static unsigned column_of(const struct heat_map *map, uint64_t position)
{
    return MIN((position - map->first_position) / map->column_width, map->column_count - 1);
}

static ff_status count_batch(void *state, const ff_batch *batch, ff_error *error G_GNUC_UNUSED)
{
    struct slices *slices = state;
    const struct heat_map *map = slices->map;
    if (batch->access_count == 0 || batch->kind == FF_BATCH_FAULTED_ACCESSES ||
        image_executed(batch->thread->image) != map->image)
        return FF_OK;
    unsigned column = column_of(map, batch->position);
    if (column == column_of(map, batch->position + batch->instruction_count)) {
        count_accesses(slices, batch->accesses, batch->access_count, column);
        return FF_OK;
    }
    for (struct step step = steps_of(batch); step_next(&step);)
        count_accesses(slices, step.accesses, step.access_count, column_of(map, step.position));
    return FF_OK;
}

/* ---- Rows ---- */

static int compare_slices(const void *a, const void *b)
{
    uint64_t left = (*(struct slice *const *)a)->number,
             right = (*(struct slice *const *)b)->number;
    return (left > right) - (left < right);
}

struct packing {
    struct slice **slices; /* by address */
    const char **labels;
    guint count;
    unsigned bits;
    bool by_label; /* whether a row keeps to one label */
};

/* Where the row that starts at slice `first` ends, if it takes up to `most` slices. */
static guint row_end(const struct packing *packing, guint first, guint most)
{
    guint end = first + 1;
    while (end < packing->count && end - first < most &&
           (!packing->by_label || packing->labels[end] == packing->labels[first]))
        end++;
    return end;
}

static unsigned rows_needed(const struct packing *packing, guint slices_per_row)
{
    unsigned rows = 0;
    for (guint first = 0; first < packing->count; first = row_end(packing, first, slices_per_row))
        rows++;
    return rows;
}

static void add_row(struct heat_map *map, const struct packing *packing, guint first, guint end)
{
    uint64_t *counts = map->counts + (size_t)map->row_count * map->column_count;
    map->rows[map->row_count++] = (struct heat_row){
        packing->slices[first]->number << packing->bits,
        (packing->slices[end - 1]->number + 1) << packing->bits, packing->labels[first]};
    for (unsigned column = 0; column < map->column_count; column++) {
        for (guint i = first; i < end; i++)
            counts[column] += packing->slices[i]->counts[column];
        map->highest = MAX(map->highest, counts[column]);
    }
}

static void pack_rows(const struct slices *slices, const struct areas *areas, unsigned rows,
                      struct heat_map *map)
{
    guint count;
    g_autofree struct slice **sorted = (void *)g_hash_table_get_keys_as_array(slices->all, &count);
    qsort(sorted, count, sizeof *sorted, compare_slices);
    const char **labels = g_new(const char *, count);
    for (guint i = 0; i < count; i++)
        labels[i] = g_intern_string(areas_label(areas, sorted[i]->lowest));

    struct packing packing = {sorted, labels, count, slices->bits, true};
    packing.by_label = rows_needed(&packing, count) <= rows;
    guint slices_per_row = 1;
    while (rows_needed(&packing, slices_per_row) > rows)
        slices_per_row++;
    map->rows = g_new(struct heat_row, rows);
    map->counts = g_new0(uint64_t, (size_t)rows * map->column_count);
    for (guint first = 0, end; first < count; first = end) {
        end = row_end(&packing, first, slices_per_row);
        add_row(map, &packing, first, end);
    }
    g_free(labels);
}

/* ---- The walks ---- */

static void set_columns(const struct view *view, unsigned columns, struct heat_map *map)
{
    const struct selection *selection = &view->selection;
    uint64_t length = view->summary->instructions - selection->from;
    if (selection->count && !selection_filters(selection))
        length = MIN(length, selection->count);
    map->first_position = selection->from;
    map->column_width = (length + columns - 1) / columns;
    map->column_count = (length + map->column_width - 1) / map->column_width;
}

/* Leaves all the counts with the first worker. */
static ff_status count_slices(const struct view *view, const struct heat_map *map,
                              struct slices *workers, ff_error *error)
{
    for (unsigned i = 0; i < walk_worker_count(); i++)
        workers[i] = (struct slices){.map = map, .bits = LEAST_SLICE_BITS, .all = slice_set_new()};
    ff_status status =
        walk_parallel(view, FF_WANT_ACCESSES, count_batch, workers, sizeof *workers, error);
    for (unsigned i = 1; i < walk_worker_count(); i++) {
        while (workers->bits < workers[i].bits)
            double_slices(workers);
        merge_slices(workers, workers[i].all);
    }
    while (g_hash_table_size(workers->all) > MOST_SLICES)
        double_slices(workers);
    return status;
}

ff_status heat_map_compute(const struct view *view, unsigned columns, unsigned rows,
                           struct heat_map *map, ff_error *error)
{
    *map = (struct heat_map){.image = busiest_image(view)};
    ff_status status = view_need_level(view, FF_LEVEL_MEMORY, "the heat map", error);
    if (status != FF_OK || !map->image)
        return status;
    set_columns(view, columns, map);

    g_autofree struct slices *workers = g_new(struct slices, walk_worker_count());
    g_autoptr(spaces_t) spaces = NULL;
    status = count_slices(view, map, workers, error);
    if (status == FF_OK)
        status = spaces_load(view, NULL, NULL, &spaces, error);
    if (status == FF_OK) {
        struct areas *areas = areas_new(spaces, map->image);
        areas_accumulate(areas);
        pack_rows(workers, areas, rows, map);
        areas_free(areas);
    }
    g_hash_table_unref(workers->all);
    return status;
}

void heat_map_clear(struct heat_map *map)
{
    g_clear_pointer(&map->rows, g_free);
    g_clear_pointer(&map->counts, g_free);
}
