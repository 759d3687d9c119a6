/* footprint.c: mark used bytes in a bitmap for each page, then turn the bitmaps into spans. */
#include "model/state/footprint.h"

#include <string.h>

enum {
    PAGE_BITS = 12,
    PAGE = 1 << PAGE_BITS,
    WORDS = PAGE / 64,
    RECENT_PAGES = 1024,
    MOST_BITMAPS = 8192, /* further pages count as used from end to end */
    MOST_SPANS = 16384,
};

struct recent {
    uint64_t page, *bits;
};

struct marks {
    struct recent recent[RECENT_PAGES];
    GHashTable *pages; /* page number to bitmap */
    uint64_t *bitmaps;
    size_t bitmap_count;
    uint64_t whole_page[1]; /* stands in for the bitmaps beyond the limit */
    const GArray *wanted;
    bool matched; /* on a page without a bitmap of its own */
};

static uint64_t *find_bitmap(struct marks *marks, uint64_t page)
{
    uint64_t *bits = g_hash_table_lookup(marks->pages, GSIZE_TO_POINTER(page));
    if (bits)
        return bits;
    bits = marks->whole_page;
    if (marks->bitmap_count < MOST_BITMAPS)
        bits = memset(marks->bitmaps + WORDS * marks->bitmap_count++, 0, WORDS * sizeof *bits);
    g_hash_table_insert(marks->pages, GSIZE_TO_POINTER(page), bits);
    return bits;
}

/* `size` is from 1 to what is left of the address's word in the bitmap. */
static inline uint64_t word_mask(uint64_t address, uint64_t size)
{
    return UINT64_MAX >> -size % 64 << address % 64;
}

static void mark_slowly(struct marks *marks, uint64_t address, uint64_t size)
{
    for (uint64_t part; size; address += part, size -= part) {
        uint64_t page = address >> PAGE_BITS;
        struct recent *recent = &marks->recent[page % RECENT_PAGES];
        uint64_t *bits = recent->page == page ? recent->bits : find_bitmap(marks, page);
        part = MIN(size, 64 - address % 64);
        if (bits == marks->whole_page) {
            marks->matched |=
                any_span_overlaps(marks->wanted, (struct span){address, address + part});
        } else {
            *recent = (struct recent){page, bits};
            bits[address % PAGE / 64] |= word_mask(address, part);
        }
    }
}

static inline void mark(struct marks *marks, uint64_t address, uint64_t size)
{
    const struct recent *recent = &marks->recent[(address >> PAGE_BITS) % RECENT_PAGES];
    if (G_LIKELY(recent->page == address >> PAGE_BITS && size - 1 < 64 - address % 64))
        recent->bits[address % PAGE / 64] |= word_mask(address, size);
    else
        mark_slowly(marks, address, size);
}

static void mark_accesses(struct marks marks[USE_COUNT], const ff_access *access, size_t count)
{
    for (const ff_access *end = access + count; access < end; access++) {
        mark(&marks[access->kind == FF_LOAD ? USE_READ : USE_WRITE], access->address, access->size);
        if (G_UNLIKELY(access->kind == FF_MODIFY))
            mark(&marks[USE_READ], access->address, access->size);
    }
}

struct code_marks {
    const ff_trace *trace;
    /* By block id: how many of its first instructions are marked already, where it last ran. */
    struct marked {
        const ff_mapping *mapping;
        unsigned count;
    } * marked;
    bool hides_writes;
};

static void mark_runs(struct marks *marks, struct code_marks *code, const ff_run *run, size_t count)
{
    for (const ff_run *end = run + count; run < end; run++) {
        struct marked *known = &code->marked[run->block->id];
        if (G_LIKELY(run->first + run->count <= known->count &&
                     known->mapping == run->block->mapping))
            continue;
        if (run->first == 0)
            *known = (struct marked){run->block->mapping, run->count};
        const ff_instruction *first = &run->block->instructions[run->first];
        mark_slowly(marks, first->address, first[run->count - 1].address - first->address + 1);
        for (unsigned i = 0; i < run->count; i++)
            code->hides_writes |= instruction_hides_writes(code->trace, &first[i]);
    }
}

static void mark_batch(struct marks marks[USE_COUNT], struct code_marks *code,
                       const ff_batch *batch)
{
    if (batch->access_count)
        mark_accesses(marks, batch->accesses, batch->access_count);
    if (batch->kind == FF_BATCH_RUNS)
        mark_runs(&marks[USE_RUN], code, batch->runs, batch->run_count);
    if (batch->event)
        mark_slowly(&marks[USE_WRITE], batch->event->memory.address, event_fact_size(batch->event));
}

static void add_span(GArray *spans, struct span span)
{
    struct span *last = spans->len ? &g_array_index(spans, struct span, spans->len - 1) : NULL;
    if (last && last->end == span.start)
        last->end = span.end;
    else
        g_array_append_val(spans, span);
}

static void add_spans_of_word(GArray *spans, uint64_t address, uint64_t word)
{
    while (word) {
        unsigned start = (unsigned)__builtin_ctzll(word);
        uint64_t carried = word + (1ULL << start);
        unsigned end = carried ? (unsigned)__builtin_ctzll(carried) : 64;
        add_span(spans, (struct span){address + start, address + end});
        word &= carried;
    }
}

static int compare_pages(const void *left, const void *right)
{
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static GArray *spans_of(const struct marks *marks)
{
    guint count;
    g_autofree gpointer *pages = g_hash_table_get_keys_as_array(marks->pages, &count);
    qsort(pages, count, sizeof *pages, compare_pages);
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    for (guint i = 0; i < count; i++) {
        const uint64_t *bits = g_hash_table_lookup(marks->pages, pages[i]);
        uint64_t start = (uint64_t)pages[i] << PAGE_BITS;
        if (bits == marks->whole_page)
            add_span(spans, (struct span){start, start + PAGE});
        for (unsigned word = 0; bits != marks->whole_page && word < WORDS; word++)
            add_spans_of_word(spans, start + 64 * word, bits[word]);
    }
    return spans;
}

/* Closes ever wider gaps until few spans are left. Takes over `spans`. */
static GArray *coarsened(GArray *spans)
{
    struct span *all = (struct span *)spans->data;
    for (uint64_t gap = 8; spans->len > MOST_SPANS; gap *= 2) {
        guint last = 0;
        for (guint i = 1; i < spans->len; i++) {
            if (all[i].start - all[last].end <= gap)
                all[last].end = all[i].end;
            else
                all[++last] = all[i];
        }
        g_array_set_size(spans, last + 1);
    }
    GArray *small = g_array_new(FALSE, FALSE, sizeof(struct span));
    g_array_append_vals(small, all, spans->len);
    g_array_unref(spans);
    return small;
}

static bool overlaps_sorted(const GArray *sorted, struct span wanted)
{
    guint low = 0, high = sorted->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(sorted, struct span, middle).end <= wanted.start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < sorted->len && g_array_index(sorted, struct span, low).start < wanted.end;
}

static bool has_wanted_thread(const struct footprint *footprint, const struct query *query)
{
    for (guint i = 0; i < footprint->threads->len; i++)
        if (query_wants_thread(query, footprint->threads->pdata[i]))
            return true;
    return false;
}

bool footprint_may_match(const struct footprint *footprint, const struct query *query)
{
    if (!has_wanted_thread(footprint, query))
        return false;
    if (footprint->hides_writes && query->spans[USE_WRITE])
        return true;
    for (unsigned use = 0; use < USE_COUNT; use++)
        for (guint i = 0; query->spans[use] && i < query->spans[use]->len; i++)
            if (overlaps_sorted(footprint->spans[use],
                                g_array_index(query->spans[use], struct span, i)))
                return true;
    return false;
}

/* Whether a wanted byte is marked in a bitmap of its own, or was seen on a page without one. */
static bool marks_match(const struct marks *marks, const GArray *spans)
{
    for (guint i = 0; marks->wanted && i < spans->len; i++) {
        struct span span = g_array_index(spans, struct span, i);
        if (!any_span_overlaps(marks->wanted, span))
            continue;
        for (uint64_t page = span.start >> PAGE_BITS; page << PAGE_BITS < span.end; page++) {
            struct span part = {MAX(span.start, page << PAGE_BITS),
                                MIN(span.end, (page + 1) << PAGE_BITS)};
            if (g_hash_table_lookup(marks->pages, GSIZE_TO_POINTER(page)) != marks->whole_page &&
                any_span_overlaps(marks->wanted, part))
                return true;
        }
    }
    return marks->matched;
}

static struct marks *marks_new(const struct query *query)
{
    struct marks *marks = g_new0(struct marks, USE_COUNT);
    for (unsigned use = 0; use < USE_COUNT; use++) {
        for (unsigned i = 0; i < RECENT_PAGES; i++)
            marks[use].recent[i].page = UINT64_MAX;
        marks[use].pages = g_hash_table_new(NULL, NULL);
        marks[use].bitmaps = g_new(uint64_t, MOST_BITMAPS * WORDS);
        marks[use].wanted = query->spans[use];
    }
    return marks;
}

ff_status footprint_take(const ff_trace *trace, ff_cursor *cursor, const struct query *query,
                         struct footprint **footprint, bool *matched, ff_error *error)
{
    g_autofree struct marks *marks = marks_new(query);
    struct code_marks code = {trace,
                              .marked = g_new0(struct marked, ff_trace_block_count(trace) + 1)};
    struct footprint *taken = *footprint = g_new(struct footprint, 1);
    *taken = (struct footprint){.threads = g_ptr_array_new(), .exact = true};
    const ff_batch *batch;
    const ff_thread *thread = NULL;
    ff_status status;
    while ((status = ff_cursor_next(cursor, &batch, error)) == FF_OK) {
        if (batch->thread != thread && !g_ptr_array_find(taken->threads, batch->thread, NULL))
            g_ptr_array_add(taken->threads, (gpointer)batch->thread);
        thread = batch->thread;
        mark_batch(marks, &code, batch);
    }
    g_free(code.marked);
    taken->hides_writes = code.hides_writes;
    *matched = code.hides_writes && query->spans[USE_WRITE];
    for (unsigned use = 0; use < USE_COUNT; use++) {
        GArray *spans = spans_of(&marks[use]);
        *matched |= marks_match(&marks[use], spans);
        taken->exact &= spans->len <= MOST_SPANS && marks[use].bitmap_count < MOST_BITMAPS;
        taken->spans[use] = coarsened(spans);
        g_hash_table_unref(marks[use].pages);
        g_free(marks[use].bitmaps);
    }
    return status == FF_END ? FF_OK : status;
}

void footprint_free(struct footprint *footprint)
{
    if (!footprint)
        return;
    for (unsigned use = 0; use < USE_COUNT; use++)
        g_array_unref(footprint->spans[use]);
    g_ptr_array_unref(footprint->threads);
    g_free(footprint);
}
