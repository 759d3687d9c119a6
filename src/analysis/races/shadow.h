/* shadow.h: the earlier accesses that a new one may race with.
 *
 * Memory is in granules. A coarse one knows only its last write and its reads since, whatever their
 * bytes, which is enough to show that nothing races there. Where it is not, the granule becomes
 * fine, and keeps each access apart. The next walk has it fine from the start. */
#pragma once

#include "analysis/races/sites.h"
#include "analysis/threads/order.h"
#include "analysis/threads/pages.h"

enum {
    WORD_SIZE = 8,
    GRANULE_SIZE = 256,
    GRANULE_WORDS = GRANULE_SIZE / WORD_SIZE,
    PAGE_GRANULES = SPACE_PAGE / GRANULE_SIZE,
};

enum access_trait {
    ACCESS_READS = 1 << 0,
    ACCESS_WRITES = 1 << 1,
    ACCESS_FREES = 1 << 2,
    ACCESS_WHOLE = 1 << 3,  /* one aligned move of at most a word, as an atomic one is */
    ACCESS_LOCKED = 1 << 4, /* or by a futex: it makes its bytes a synchronisation word */
    ACCESS_ORDERS = 1 << 5, /* by a function whose job is to synchronise */
    ACCESS_NO_ACQUIRE = 1 << 6,
    ACCESS_NO_RELEASE = 1 << 7,
    ACCESS_IN_LIBC = 1 << 8,
    ACCESS_GUARDED = 1 << 9, /* in a call of the C library that takes locks of its own */
};

/* A move by the program, which may be a release store. */
static inline bool is_plain_store(unsigned traits)
{
    unsigned telling = ACCESS_READS | ACCESS_WRITES | ACCESS_WHOLE | ACCESS_IN_LIBC | ACCESS_ORDERS;
    return (traits & telling) == (ACCESS_WRITES | ACCESS_WHOLE);
}

struct access {
    epoch when;
    struct clock *clock; /* its thread's, at that time */
    struct site *site;   /* in the C library, that of the program's call */
    uint16_t traits;
    uint8_t bytes; /* a bit for each of the word's that it touches */
};

struct word {
    /* A store that raced here, and is atomic if this turns out to be a synchronisation word. */
    struct site *doubtful_store;
    uint8_t sync_bytes;
    bool has_racing_stores;
    uint32_t count;
    struct access accesses[]; /* no two of one thread and kind overlap */
};

/* No thread comes after it. */
#define GRANULE_IS_FINE UINT64_MAX

struct granule {
    epoch written; /* or GRANULE_IS_FINE */
    union {
        epoch read;
        struct word **words; /* of a fine one; each may be NULL */
    };
};

struct shadow_page {
    struct page head;
    uint16_t crowded;      /* a bit for each granule that was also read by `other_readers` */
    GArray *other_readers; /* of epoch, or NULL */
    struct granule granules[PAGE_GRANULES];
};

enum { FILTER_SIZE = 1 << 16 };

/* The granules that have become fine. They outlast a walk. */
struct fine_granules {
    GHashTable *by_page; /* by a page's name, a bit for each */
    /* By filter_index(): false for most addresses that are in none, in any process. */
    bool filter[FILTER_SIZE];
};

static inline size_t filter_index(uint64_t address)
{
    return address / GRANULE_SIZE % FILTER_SIZE;
}

struct shadow {
    struct pages *pages;
    struct fine_granules *fine;
    bool has_missed; /* a granule became fine too late to know all its accesses */
};

void shadow_start(struct shadow *shadow, const struct spaces *spaces, struct fine_granules *fine);

static inline struct granule *granule_at(struct shadow_page *page, uint64_t address)
{
    return &page->granules[address % SPACE_PAGE / GRANULE_SIZE];
}

/* These note an access in a coarse granule. They return false, and do nothing, if the granule is
 * fine or the access may race. The first also leaves the rarer cases to the second. */
static inline bool shadow_note_quickly(struct shadow_page *page, uint64_t address,
                                       const struct runner *runner, epoch when, bool writes)
{
    struct granule *granule = granule_at(page, address);
    if (G_UNLIKELY(!runner_comes_after(runner, granule->written) |
                   !runner_comes_after(runner, granule->read) | (writes & (page->crowded != 0))))
        return false;
    *(writes ? &granule->written : &granule->read) = when;
    return true;
}

bool shadow_note_coarsely(struct shadow_page *page, uint64_t address, const struct runner *runner,
                          epoch when, bool writes);

/* Where the word's pointer is kept. Makes its granule fine. */
struct word **shadow_word(struct shadow *shadow, struct shadow_page *page, uint64_t address);

/* The bits of the span's bytes in the word that holds its first. */
static inline uint8_t bytes_in_word(struct span span)
{
    uint64_t offset = span.start % WORD_SIZE;
    return (uint8_t)(((1U << MIN(span_size(span), WORD_SIZE - offset)) - 1) << offset);
}

/* Drops the accesses that have no bytes left, and adds one unless it is NULL. */
void word_update(struct word **place, const struct access *added);

/* For memory that starts a new life. */
void shadow_forget(struct shadow *shadow, const ff_image *space, struct span span);
