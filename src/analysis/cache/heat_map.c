/* heat_map.c: count accesses by slice of addresses and stretch of time, then pack slices into rows.
 *
 * Slices start at a cache line, and double whenever there are too many, which bounds the memory. */
#include "analysis/cache/heat_map.h"

#include "model/space/areas.h"
#include "model/walk/walk.h"

enum { LEAST_SLICE_BITS = 6, MOST_SLICES = 4096, TALLIES = 8192 };

struct slice {
    uint64_t number; /* its first address, shifted down; first, as it is the key */
    uint64_t sample; /* an address in it that was accessed */
    uint64_t counts[];
};

struct heat_counter {
    const struct view *view;
    struct heat_map map;
    unsigned bits, column;
    GHashTable *slices; /* a set of struct slice */
    /* Accesses in the current column that the slices have yet to be told of, by slice number. */
    struct tally {
        uint64_t sample, count;
    } tallies[TALLIES];
};

static struct slice *slice_at(struct heat_counter *counter, uint64_t address)
{
    uint64_t number = address >> counter->bits;
    struct slice *slice = g_hash_table_lookup(counter->slices, &number);
    if (!slice) {
        slice = g_malloc0(sizeof *slice + counter->map.column_count * sizeof *slice->counts);
        *slice = (struct slice){number, address};
        g_hash_table_add(counter->slices, slice);
    }
    return slice;
}

static GHashTable *slice_set_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void double_slices(struct heat_counter *counter)
{
    g_autoptr(GHashTable) smaller = counter->slices;
    counter->slices = slice_set_new();
    counter->bits++;
    GHashTableIter iterator;
    void *key;
    for (g_hash_table_iter_init(&iterator, smaller);
         g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct slice *half = key;
        struct slice *slice = slice_at(counter, half->sample);
        for (unsigned i = 0; i < counter->map.column_count; i++)
            slice->counts[i] += half->counts[i];
    }
}

static void restart_tally(struct heat_counter *counter, struct tally *tally, uint64_t sample)
{
    if (tally->count)
        slice_at(counter, tally->sample)->counts[counter->column] += tally->count;
    *tally = (struct tally){.sample = sample};
}

static void settle_tallies(struct heat_counter *counter)
{
    for (size_t i = 0; i < TALLIES; i++)
        restart_tally(counter, &counter->tallies[i], UINT64_MAX);
    while (g_hash_table_size(counter->slices) > MOST_SLICES)
        double_slices(counter);
}

static void count_accesses(struct heat_counter *counter, const ff_access *accesses, size_t count,
                           unsigned column)
{
    if (column != counter->column || g_hash_table_size(counter->slices) > MOST_SLICES)
        settle_tallies(counter);
    counter->column = column;
    const unsigned bits = counter->bits;
    const uint64_t slice_size = (uint64_t)1 << bits;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = accesses[i].address;
        struct tally *tally = &counter->tallies[(address >> bits) % TALLIES];
        if (G_UNLIKELY((tally->sample ^ address) >= slice_size))
            restart_tally(counter, tally, address);
        tally->count++;
    }
}

static unsigned column_of(const struct heat_map *map, uint64_t position)
{
    return MIN((position - map->first_position) / map->column_width, map->column_count - 1);
}

void heat_counter_add(struct heat_counter *counter, const ff_batch *batch)
{
    const struct heat_map *map = &counter->map;
    if (batch->access_count == 0 || batch->kind == FF_BATCH_FAULTED_ACCESSES ||
        !view_selects_thread(counter->view, batch->thread) ||
        image_executed(batch->thread->image) != map->image)
        return;
    unsigned column = column_of(map, batch->position);
    if (column == column_of(map, batch->position + batch->instruction_count)) {
        count_accesses(counter, batch->accesses, batch->access_count, column);
        return;
    }
    for (struct step step = steps_of(batch); step_next(&step);)
        count_accesses(counter, step.accesses, step.access_count, column_of(map, step.position));
}

struct heat_counter *heat_counter_new(const struct view *view, unsigned columns)
{
    const struct selection *selection = &view->selection;
    uint64_t length = MAX(view->summary->instructions - selection->from, 1);
    if (selection->count && !selection_filters(selection))
        length = MIN(length, selection->count);
    uint64_t width = (length - 1) / columns + 1;
    struct heat_counter *counter = g_new0(struct heat_counter, 1);
    counter->view = view;
    counter->map = (struct heat_map){busiest_image(view), selection->from, width,
                                     .column_count = (length - 1) / width + 1};
    counter->bits = LEAST_SLICE_BITS;
    counter->slices = slice_set_new();
    settle_tallies(counter);
    return counter;
}

void heat_counter_free(struct heat_counter *counter)
{
    g_hash_table_unref(counter->slices);
    g_free(counter->map.rows);
    g_free(counter->map.counts);
    g_free(counter);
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

static void pack_rows(struct heat_counter *counter, const struct areas *areas, unsigned rows)
{
    struct heat_map *map = &counter->map;
    guint count;
    g_autofree struct slice **sorted =
        (void *)g_hash_table_get_keys_as_array(counter->slices, &count);
    qsort(sorted, count, sizeof *sorted, compare_slices);
    const char **labels = g_new(const char *, count);
    for (guint i = 0; i < count; i++)
        labels[i] = g_intern_string(areas_label(areas, sorted[i]->sample));

    struct packing packing = {sorted, labels, count, counter->bits, true};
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

const struct heat_map *heat_counter_finish(struct heat_counter *counter, struct spaces *spaces,
                                           unsigned rows)
{
    settle_tallies(counter);
    if (counter->map.image) {
        struct areas *areas = areas_new(spaces, counter->map.image);
        areas_accumulate(areas);
        pack_rows(counter, areas, rows);
        areas_free(areas);
    }
    return &counter->map;
}
