/* shadow.c: the pages of a shadow, and operations on ranges. */
#include "analysis/check/shadow.h"

enum { FORBIDDEN_SIZE = SHADOW_PAGE_WORDS + 8 };

const tag shadow_no_tags[SHADOW_PAGE_WORDS];
static const uint8_t none_forbidden[FORBIDDEN_SIZE];
static const uint8_t all_forbidden[FORBIDDEN_SIZE] = {[0 ... SHADOW_PAGE_WORDS - 1] = 0xff};

static bool owns_tags(const struct shadow_page *page)
{
    return page->tags != shadow_no_tags;
}

static bool owns_forbidden(const struct shadow_page *page)
{
    return page->forbidden != none_forbidden && page->forbidden != all_forbidden;
}

static void share_tags(struct shadow_page *page)
{
    if (owns_tags(page))
        g_free(page->tags);
    page->tags = (tag *)shadow_no_tags;
}

static void share_forbidden(struct shadow_page *page, const uint8_t *bits)
{
    if (owns_forbidden(page))
        g_free(page->forbidden);
    page->forbidden = (uint8_t *)bits;
}

static void free_page(void *page)
{
    share_tags(page);
    share_forbidden(page, none_forbidden);
    g_free(page);
}

struct shadow *shadow_new(void)
{
    struct shadow *shadow = g_new0(struct shadow, 1);
    shadow->pages = g_hash_table_new_full(NULL, NULL, NULL, free_page);
    return shadow;
}

void shadow_free(struct shadow *shadow)
{
    g_hash_table_unref(shadow->pages);
    g_free(shadow);
}

static void *key_of(uint64_t address)
{
    return GSIZE_TO_POINTER(address / SHADOW_PAGE_SIZE);
}

static bool next_page(GHashTableIter *pages, struct shadow_page **page)
{
    return g_hash_table_iter_next(pages, NULL, (void **)page);
}

struct shadow *shadow_copy(const struct shadow *shadow)
{
    struct shadow *copy = shadow_new();
    copy->lowest_forbidden = shadow->lowest_forbidden;
    copy->forbidden_span = shadow->forbidden_span;
    GHashTableIter pages;
    g_hash_table_iter_init(&pages, shadow->pages);
    for (struct shadow_page *page; next_page(&pages, &page);) {
        page = g_memdup2(page, sizeof *page);
        if (owns_tags(page))
            page->tags = g_memdup2(page->tags, sizeof shadow_no_tags);
        if (owns_forbidden(page))
            page->forbidden = g_memdup2(page->forbidden, FORBIDDEN_SIZE);
        g_hash_table_insert(copy->pages, key_of(page->last), page);
    }
    return copy;
}

/* After changing its pointers, put it in the cache again. */
static struct shadow_page *page_at(struct shadow *shadow, uint64_t address)
{
    struct shadow_page *page = g_hash_table_lookup(shadow->pages, key_of(address));
    if (!page) {
        page = g_new(struct shadow_page, 1);
        *page = (struct shadow_page){address | (SHADOW_PAGE_SIZE - 1), (tag *)shadow_no_tags,
                                     (uint8_t *)none_forbidden};
        g_hash_table_insert(shadow->pages, key_of(address), page);
    }
    return page;
}

static const struct shadow_page *cache(struct shadow *shadow, const struct shadow_page *page)
{
    struct shadow_page *entry = &shadow->cache[page->last / SHADOW_PAGE_SIZE % SHADOW_CACHE_SIZE];
    *entry = *page;
    return entry;
}

const struct shadow_page *shadow_fetch(struct shadow *shadow, uint64_t address)
{
    return cache(shadow, page_at(shadow, address));
}

void shadow_change_tag(struct shadow *shadow, uint64_t address, tag value)
{
    struct shadow_page *page = page_at(shadow, address);
    page->tags = g_new0(tag, SHADOW_PAGE_WORDS);
    page->tags[address / 8 % SHADOW_PAGE_WORDS] = value;
    cache(shadow, page);
}

/* Edits what a range has of one page. `first` and `last` are the offsets of those bytes. */
typedef void part_editor(struct shadow *shadow, uint64_t address, unsigned first, unsigned last);

static void edit_part(struct shadow *shadow, uint64_t page, uint64_t first, uint64_t last,
                      part_editor *edit)
{
    uint64_t start = MAX(page, first), stop = MIN(page + SHADOW_PAGE_SIZE - 1, last);
    if (start <= stop)
        edit(shadow, start, (unsigned)(start - page), (unsigned)(stop - page));
}

/* A huge range, such as a reservation or all of memory, is edited only in the pages that exist. */
static void edit_range(struct shadow *shadow, uint64_t address, uint64_t size, part_editor *edit)
{
    enum { HUGE_PAGES = 1 << 16 };
    if (!size)
        return;
    uint64_t last = address + MIN(size - 1, ~address);
    if (size / SHADOW_PAGE_SIZE < HUGE_PAGES) {
        for (uint64_t page = address / SHADOW_PAGE_SIZE; page <= last / SHADOW_PAGE_SIZE; page++)
            edit_part(shadow, page * SHADOW_PAGE_SIZE, address, last, edit);
        return;
    }
    g_autoptr(GArray) pages = shadow_page_addresses(shadow);
    for (guint i = 0; i < pages->len; i++)
        edit_part(shadow, g_array_index(pages, uint64_t, i), address, last, edit);
}

static bool is_whole(unsigned first, unsigned last)
{
    return last - first == SHADOW_PAGE_SIZE - 1;
}

/* NULL for a whole page that nothing has touched, so that mapping one leaves no entry. */
static const struct shadow_page *page_to_reset(struct shadow *shadow, uint64_t address,
                                               unsigned first, unsigned last)
{
    return is_whole(first, last) ? g_hash_table_lookup(shadow->pages, key_of(address))
                                 : shadow_page(shadow, address);
}

static void clear_part(struct shadow *shadow, uint64_t address, unsigned first, unsigned last)
{
    const struct shadow_page *seen = page_to_reset(shadow, address, first, last);
    if (!seen || !owns_tags(seen))
        return;
    if (is_whole(first, last)) {
        struct shadow_page *page = page_at(shadow, address);
        share_tags(page);
        cache(shadow, page);
    } else {
        memset(seen->tags + first / 8, 0, (last / 8 - first / 8 + 1) * sizeof(tag));
    }
}

void shadow_clear(struct shadow *shadow, uint64_t address, uint64_t size)
{
    edit_range(shadow, address, size, clear_part);
}

static void set_bits(struct shadow *shadow, uint64_t address, unsigned first, unsigned last,
                     const uint8_t *like)
{
    const struct shadow_page *seen = shadow_page(shadow, address);
    if (seen->forbidden == like)
        return;
    if (is_whole(first, last) || !owns_forbidden(seen)) {
        struct shadow_page *page = page_at(shadow, address);
        share_forbidden(page,
                        is_whole(first, last) ? like : g_memdup2(page->forbidden, FORBIDDEN_SIZE));
        seen = cache(shadow, page);
        if (is_whole(first, last))
            return;
    }
    uint8_t *bits = seen->forbidden, *low = &bits[first / 8], *high = &bits[last / 8];
    unsigned below = ~(0xffU << first % 8), above = 0xfeU << last % 8;
    unsigned kept_low = *low & below, kept_high = *high & above;
    memset(low, like[0], (size_t)(high - low + 1));
    *low = (uint8_t)((*low & ~below) | kept_low);
    *high = (uint8_t)((*high & ~above) | kept_high);
}

static void forbid_part(struct shadow *shadow, uint64_t address, unsigned first, unsigned last)
{
    set_bits(shadow, address, first, last, all_forbidden);
}

static void allow_part(struct shadow *shadow, uint64_t address, unsigned first, unsigned last)
{
    if (page_to_reset(shadow, address, first, last))
        set_bits(shadow, address, first, last, none_forbidden);
}

static void widen_bounds(struct shadow *shadow, uint64_t start, uint64_t end)
{
    end = MAX(end, shadow->lowest_forbidden + shadow->forbidden_span);
    shadow->lowest_forbidden =
        shadow->forbidden_span ? MIN(start, shadow->lowest_forbidden) : start;
    shadow->forbidden_span = end - shadow->lowest_forbidden;
}

void shadow_set_forbidden(struct shadow *shadow, uint64_t address, uint64_t size, bool forbids)
{
    if (forbids)
        widen_bounds(shadow, address - MIN(address, SHADOW_WIDEST_TEST), address + size);
    edit_range(shadow, address, size, forbids ? forbid_part : allow_part);
}

bool shadow_page_is_forbidden(struct shadow *shadow, uint64_t address)
{
    return memcmp(shadow_page(shadow, address)->forbidden, all_forbidden, FORBIDDEN_SIZE) == 0;
}

uint64_t shadow_find_forbidden(struct shadow *shadow, uint64_t address, uint64_t size)
{
    uint64_t end = address + size;
    while (address < end) {
        const struct shadow_page *page = shadow_page(shadow, address);
        unsigned bits = page->forbidden[address / 8 % SHADOW_PAGE_WORDS] >> address % 8;
        if (bits)
            return MIN(address + (unsigned)__builtin_ctz(bits), end);
        address = (page->forbidden == none_forbidden ? page->last : address | 7) + 1;
    }
    return end;
}

void shadow_move(struct shadow *shadow, uint64_t to, uint64_t from, uint64_t size)
{
    uint64_t head = MIN(-to % 8, size), done = head;
    while (done + 8 <= size) {
        bool skips_page = (to + done) % SHADOW_PAGE_SIZE == 0 && size - done >= SHADOW_PAGE_SIZE &&
                          !owns_tags(shadow_page(shadow, from + done)) &&
                          !owns_tags(shadow_page(shadow, from + done + SHADOW_PAGE_SIZE - 1));
        if (skips_page)
            shadow_clear(shadow, to + done, SHADOW_PAGE_SIZE);
        else
            shadow_set_tag(shadow, to + done, shadow_load(shadow, from + done));
        done += skips_page ? SHADOW_PAGE_SIZE : 8;
    }
    shadow_clear(shadow, to, head);
    shadow_clear(shadow, to + done, size - done);
}

size_t shadow_find_tags(struct shadow *shadow, bool *is_held)
{
    size_t words = 0;
    GHashTableIter pages;
    g_hash_table_iter_init(&pages, shadow->pages);
    for (struct shadow_page *page; next_page(&pages, &page);) {
        if (!owns_tags(page))
            continue;
        for (size_t i = 0; i < SHADOW_PAGE_WORDS; i++) {
            page->tags[i] = page->forbidden[i] ? 0 : page->tags[i];
            is_held[page->tags[i]] = true;
        }
        words += SHADOW_PAGE_WORDS;
    }
    return words;
}

static int compare_addresses(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

GArray *shadow_page_addresses(const struct shadow *shadow)
{
    GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    GHashTableIter pages;
    g_hash_table_iter_init(&pages, shadow->pages);
    for (struct shadow_page *page; next_page(&pages, &page);) {
        uint64_t first = page->last - (SHADOW_PAGE_SIZE - 1);
        g_array_append_val(addresses, first);
    }
    g_array_sort(addresses, compare_addresses);
    return addresses;
}
