/* shadow.h: what the checker knows of one address space: which block each aligned word points into,
 * and which bytes nothing may touch. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Indexes identities.h's table. 0 is for a number, and for a pointer whose block is not known. */
typedef uint32_t tag;

enum {
    SHADOW_PAGE_SIZE = 1 << 14,
    SHADOW_PAGE_WORDS = SHADOW_PAGE_SIZE / 8,
    SHADOW_CACHE_SIZE = 1 << 12,
    SHADOW_WIDEST_TEST = 56, /* bytes */
};

/* Both arrays are shared with other pages for as long as they are all of one value. */
struct shadow_page {
    uint64_t last; /* the address of its last byte, which is never 0 */
    tag *tags;
    uint8_t *forbidden; /* a bit for each byte, and then 8 bytes to read a word anywhere */
};

struct shadow {
    struct shadow_page cache[SHADOW_CACHE_SIZE];
    /* No access outside these bounds is forbidden, which spares most globals and stacks a look. */
    uint64_t lowest_forbidden, forbidden_span;
    GHashTable *pages; /* all that were asked about, by `last` */
};

struct shadow *shadow_new(void);
struct shadow *shadow_copy(const struct shadow *shadow);
void shadow_free(struct shadow *shadow);

/* The slow halves of the inline functions below. */
const struct shadow_page *shadow_fetch(struct shadow *shadow, uint64_t address);
void shadow_change_tag(struct shadow *shadow, uint64_t address, tag value);

extern const tag shadow_no_tags[SHADOW_PAGE_WORDS];

static inline const struct shadow_page *shadow_page(struct shadow *shadow, uint64_t address)
{
    const struct shadow_page *page = &shadow->cache[address / SHADOW_PAGE_SIZE % SHADOW_CACHE_SIZE];
    return G_LIKELY(page->last == (address | (SHADOW_PAGE_SIZE - 1)))
               ? page
               : shadow_fetch(shadow, address);
}

static inline tag shadow_load(struct shadow *shadow, uint64_t address)
{
    tag value = shadow_page(shadow, address)->tags[address / 8 % SHADOW_PAGE_WORDS];
    return address % 8 ? 0 : value;
}

/* Of the word that holds the byte at `address`. */
static inline void shadow_set_tag(struct shadow *shadow, uint64_t address, tag value)
{
    tag *tags = shadow_page(shadow, address)->tags;
    if (G_LIKELY(tags != shadow_no_tags))
        tags[address / 8 % SHADOW_PAGE_WORDS] = value;
    else if (value)
        shadow_change_tag(shadow, address, value);
}

static inline void shadow_store(struct shadow *shadow, uint64_t address, tag value)
{
    if (G_UNLIKELY(address % 8)) {
        value = 0;
        shadow_set_tag(shadow, address + 7, 0);
    }
    shadow_set_tag(shadow, address, value);
}

/* Looks only at the first SHADOW_WIDEST_TEST bytes, and only in the first byte's page. */
static inline bool shadow_begins_forbidden(struct shadow *shadow, uint64_t address, unsigned size)
{
    uint64_t bits;
    if (address - shadow->lowest_forbidden >= shadow->forbidden_span)
        return false;
    memcpy(&bits, &shadow_page(shadow, address)->forbidden[address / 8 % SHADOW_PAGE_WORDS], 8);
    return bits >> address % 8 << (64 - MIN(size, SHADOW_WIDEST_TEST));
}

/* Whether all of the page is. */
bool shadow_page_is_forbidden(struct shadow *shadow, uint64_t address);
/* The first forbidden byte of a range, or its end. */
uint64_t shadow_find_forbidden(struct shadow *shadow, uint64_t address, uint64_t size);
void shadow_set_forbidden(struct shadow *shadow, uint64_t address, uint64_t size, bool forbids);

/* Clears the tags of all words that a range touches. */
void shadow_clear(struct shadow *shadow, uint64_t address, uint64_t size);
/* Follows a copy that goes upwards, byte by byte. */
void shadow_move(struct shadow *shadow, uint64_t to, uint64_t from, uint64_t size);

/* Sets `is_held[tag]` for each word's tag, but clears the tags of forbidden words. Returns the
 * number of words that it looked at. */
size_t shadow_find_tags(struct shadow *shadow, bool *is_held);

/* A new array of the first addresses of the pages that were asked about, in order. */
GArray *shadow_page_addresses(const struct shadow *shadow);
