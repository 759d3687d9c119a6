/* shadow.c: the earlier accesses that a new one may race with. */
#include "analysis/races/shadow.h"

static unsigned granule_bit(uint64_t address)
{
    return 1U << (address % SPACE_PAGE / GRANULE_SIZE);
}

static unsigned fine_granules(const struct shadow *shadow, const struct page *page)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(shadow->fine->by_page, (void *)page->name));
}

static void make_fine(struct granule *granule)
{
    granule->written = GRANULE_IS_FINE;
    granule->words = g_new0(struct word *, GRANULE_WORDS);
}

static void start_page(void *shadow, struct page *page)
{
    unsigned fine = fine_granules(shadow, page);
    for (unsigned i = 0; i < PAGE_GRANULES; i++)
        if (fine >> i & 1)
            make_fine(&((struct shadow_page *)page)->granules[i]);
}

static void free_word(struct word *word)
{
    for (uint32_t i = 0; word && i < word->count; i++)
        clock_drop(word->accesses[i].clock);
    g_free(word);
}

static void finish_page(struct page *head)
{
    struct shadow_page *page = (struct shadow_page *)head;
    for (struct granule *granule = page->granules; granule < page->granules + PAGE_GRANULES;
         granule++) {
        if (granule->written != GRANULE_IS_FINE)
            continue;
        for (unsigned i = 0; i < GRANULE_WORDS; i++)
            free_word(granule->words[i]);
        g_free(granule->words);
    }
    g_clear_pointer(&page->other_readers, g_array_unref);
}

void shadow_start(struct shadow *shadow, const struct spaces *spaces, struct fine_granules *fine)
{
    struct page_kind kind = {sizeof(struct shadow_page), start_page, finish_page, shadow};
    *shadow = (struct shadow){.pages = pages_new(spaces, kind), .fine = fine};
}

/* ---- Coarse granules ---- */

/* One list serves the whole page, which can only make a granule fine without need. */
static void add_other_reader(struct shadow_page *page, epoch read)
{
    if (!page->other_readers)
        page->other_readers = g_array_new(FALSE, FALSE, sizeof(epoch));
    for (guint i = 0; i < page->other_readers->len; i++) {
        epoch *known = &g_array_index(page->other_readers, epoch, i);
        if (epoch_slot(*known) == epoch_slot(read)) {
            *known = MAX(*known, read);
            return;
        }
    }
    g_array_append_val(page->other_readers, read);
}

static bool comes_after_other_readers(const struct runner *runner, const struct shadow_page *page)
{
    for (guint i = 0; i < page->other_readers->len; i++)
        if (!runner_comes_after(runner, g_array_index(page->other_readers, epoch, i)))
            return false;
    return true;
}

bool shadow_note_coarsely(struct shadow_page *page, uint64_t address, const struct runner *runner,
                          epoch when, bool writes)
{
    struct granule *granule = granule_at(page, address);
    if (granule->written == GRANULE_IS_FINE || !runner_comes_after(runner, granule->written))
        return false;
    bool is_after_read = runner_comes_after(runner, granule->read);
    if (writes) {
        if (!is_after_read ||
            (page->crowded & granule_bit(address) && !comes_after_other_readers(runner, page)))
            return false;
        page->crowded &= ~granule_bit(address);
        granule->written = when;
        return true;
    }
    if (!is_after_read) {
        add_other_reader(page, granule->read);
        page->crowded |= granule_bit(address);
    }
    granule->read = when;
    return true;
}

/* ---- Fine granules ---- */

static void refine(struct shadow *shadow, struct shadow_page *page, uint64_t address)
{
    struct granule *granule = granule_at(page, address);
    shadow->has_missed |= granule->written || granule->read;
    unsigned fine = fine_granules(shadow, &page->head) | granule_bit(address);
    g_hash_table_insert(shadow->fine->by_page, (void *)page->head.name, GUINT_TO_POINTER(fine));
    /* Others may have a shared page at any address. */
    for (size_t i = 0; i < (page->head.is_shared ? FILTER_SIZE / PAGE_GRANULES : 1); i++)
        shadow->fine->filter[filter_index(address + i * SPACE_PAGE)] = true;
    page->crowded &= ~granule_bit(address);
    make_fine(granule);
}

struct word **shadow_word(struct shadow *shadow, struct shadow_page *page, uint64_t address)
{
    struct granule *granule = granule_at(page, address);
    if (G_UNLIKELY(granule->written != GRANULE_IS_FINE))
        refine(shadow, page, address);
    struct word **word = &granule->words[address % GRANULE_SIZE / WORD_SIZE];
    if (!*word)
        *word = g_malloc0(sizeof **word + sizeof(struct access));
    return word;
}

void word_update(struct word **place, const struct access *added)
{
    struct word *word = *place;
    uint32_t kept = 0, room = MAX(word->count, 1);
    if (added)
        clock_hold(added->clock);
    for (uint32_t i = 0; i < word->count; i++) {
        if (word->accesses[i].bytes)
            word->accesses[kept++] = word->accesses[i];
        else
            clock_drop(word->accesses[i].clock);
    }
    word->count = kept;
    if (!added)
        return;
    if (kept == room)
        *place = word = g_realloc(word, sizeof *word + (room + 1) * sizeof(struct access));
    word->accesses[word->count++] = *added;
}

static void forget_bytes(struct word **place, uint8_t bytes)
{
    struct word *word = *place;
    word->sync_bytes &= ~bytes;
    word->doubtful_store = NULL;
    word->has_racing_stores = false;
    for (uint32_t i = 0; i < word->count; i++)
        word->accesses[i].bytes &= ~bytes;
    word_update(place, NULL);
}

/* A coarse granule that is only partly new keeps what it has. */
static void forget_part(G_GNUC_UNUSED void *context, struct page *head, struct span part)
{
    struct shadow_page *page = (struct shadow_page *)head;
    while (part.start < part.end) {
        struct granule *granule = granule_at(page, part.start);
        uint64_t unit = granule->written == GRANULE_IS_FINE ? WORD_SIZE : GRANULE_SIZE;
        if (unit == WORD_SIZE) {
            struct word **word = &granule->words[part.start % GRANULE_SIZE / WORD_SIZE];
            if (*word)
                forget_bytes(word, bytes_in_word(part));
        } else if (part.start % unit == 0 && span_size(part) >= unit) {
            granule->read = granule->written = 0;
            page->crowded &= ~granule_bit(part.start);
        }
        part.start += unit - part.start % unit;
    }
}

void shadow_forget(struct shadow *shadow, const ff_image *space, struct span span)
{
    pages_each(shadow->pages, space, span, forget_part, NULL);
}
