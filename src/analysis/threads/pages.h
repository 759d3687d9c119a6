/* pages.h: a record for each page that threads may share, made as a walk comes to it.
 *
 * A page of shared memory has one record, whichever process or address reaches it. */
#pragma once

#include "model/space/space.h"

/* The first member of a record. */
struct page {
    /* Names the page, alike in each walk. Add an offset to name a byte of it. */
    uint64_t name;
    bool is_shared; /* among processes */
};

struct page_kind {
    size_t size;
    void (*start)(void *context, struct page *page); /* which is all zero but for its head */
    void (*finish)(struct page *page);
    void *context;
};

enum { RECENT_PAGES = 1 << 15, PAGE_NUMBER_BITS = 36 };

struct pages {
    /* All of it is private. */
    const struct spaces *spaces;
    struct page_kind kind;
    struct space_use *uses; /* by the space's image index */
    GHashTable *by_number;  /* of struct page; see page_number() */
    GHashTable *shared;     /* of struct page, by name */
    struct {
        uint64_t number;
        struct page *page;
    } recent[RECENT_PAGES];
};

/* Whether any two threads of the run can reach the same memory. */
bool pages_may_be_shared(const struct spaces *spaces);

struct pages *pages_new(const struct spaces *spaces, struct page_kind kind);
void pages_free(struct pages *pages);

/* Takes each event. Records go when their pages are unmapped, discarded or moved. */
void pages_follow(struct pages *pages, const ff_batch *batch);
/* False while an address space has had one thread, and has no memory that others may reach. */
bool pages_matter(const struct pages *pages, const ff_image *space);

/* `space` is as image_space() gives it. */
static inline uint64_t page_number(const ff_image *space, uint64_t address)
{
    return (uint64_t)(space->index + 1) << PAGE_NUMBER_BITS |
           (address & (FF_ALL_MEMORY - 1)) / SPACE_PAGE;
}

struct page *pages_look_up(struct pages *pages, const ff_image *space, uint64_t address,
                           uint64_t position);

/* Makes the record if there is none. */
static inline struct page *pages_at(struct pages *pages, const ff_image *space, uint64_t address,
                                    uint64_t position)
{
    uint64_t number = page_number(space, address);
    if (G_LIKELY(pages->recent[number % RECENT_PAGES].number == number))
        return pages->recent[number % RECENT_PAGES].page;
    return pages_look_up(pages, space, address, position);
}

/* Visits, in any order, the records that there are for a span, each with its part of the span. */
typedef void page_visitor(void *context, struct page *page, struct span part);
void pages_each(struct pages *pages, const ff_image *space, struct span span, page_visitor *visit,
                void *context);

void pages_drop(struct pages *pages, const ff_image *space, struct span span);
