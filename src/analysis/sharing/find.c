/* find.c: find the cache lines that threads fight over, in two walks.
 *
 * The first gives every line a rough score, which errs on the high side. The second keeps an exact
 * account of the highest. Threads are in order only where one waited for another in the kernel: a
 * mutex keeps them apart, but leaves them fighting. */
#include "analysis/sharing/contest.h"

#include "analysis/threads/pages.h"
#include "model/walk/walk.h"

enum {
    PAGE_LINES = SPACE_PAGE / SHARING_LINE_SIZE,
    SPARE_CONTESTS = 1024, /* over those asked for, as the scores are rough */
    CONTENDED_MUTEX = 2,   /* what a mutex's futex holds while threads wait for it */
};

struct line {
    epoch latest;
    /* Unpaired accesses: of the latest thread since it came, and of those before it. */
    uint32_t own, others;
    uint32_t score;
    bool is_written;
    bool tells_of_exit; /* the kernel has cleared a thread's id in it */
    bool has_contest;
};

struct line_page {
    struct page head;
    struct tally *tally;
    struct line lines[PAGE_LINES];
};

struct tally {
    struct pages *pages;
    struct order *order;
    uint64_t *futexes;    /* by thread index: the name of the word that it waits on, or 0 */
    GHashTable *scores;   /* by a line's name */
    GHashTable *contests; /* likewise; NULL in the first walk */
    struct heap *heap;    /* in the second walk, if the allocator is known */
    bool *is_allocating;  /* by thread index */
    ff_status status;
    ff_error *error;
};

static uint64_t line_name(const struct page *page, uint64_t address)
{
    return page->name + address % SPACE_PAGE / SHARING_LINE_SIZE * SHARING_LINE_SIZE;
}

static struct line *line_at(struct page *page, uint64_t address)
{
    return &((struct line_page *)page)->lines[address % SPACE_PAGE / SHARING_LINE_SIZE];
}

/* ---- The first walk ---- */

static void score_access(struct line *line, const struct runner *runner, epoch when, bool writes)
{
    if (epoch_slot(line->latest) != runner->slot) {
        if (!runner_comes_after(runner, line->latest))
            line->others += MIN(line->own, UINT32_MAX - line->others);
        else if (line->is_written || writes)
            line->score += line->score < UINT32_MAX;
        line->is_written &= line->others != 0;
        line->own = 0;
    }
    line->latest = when;
    line->is_written |= writes;
    if (line->others && line->is_written) {
        line->others--;
        line->score += line->score < UINT32_MAX;
    } else {
        line->own += line->own < UINT32_MAX;
    }
}

static void start_page(void *context, struct page *page)
{
    struct tally *tally = ((struct line_page *)page)->tally = context;
    for (uint64_t offset = 0; tally->contests && offset < SPACE_PAGE; offset += SHARING_LINE_SIZE)
        line_at(page, offset)->has_contest =
            g_hash_table_contains(tally->contests, (void *)line_name(page, offset));
}

static void finish_page(struct page *page)
{
    const struct tally *tally = ((struct line_page *)page)->tally;
    for (uint64_t offset = 0; offset < SPACE_PAGE; offset += SHARING_LINE_SIZE) {
        const struct line *line = line_at(page, offset);
        void *name = (void *)line_name(page, offset);
        if (line->has_contest)
            contest_forget(g_hash_table_lookup(tally->contests, name), 0, SHARING_LINE_SIZE);
        else if (line->score >= SHARING_LEAST_CONFLICTS)
            g_hash_table_insert(tally->scores, name,
                                (char *)g_hash_table_lookup(tally->scores, name) + line->score);
    }
}

/* ---- The second walk ---- */

static void forget_part(void *context, struct page *page, struct span part)
{
    const struct tally *tally = context;
    while (part.start < part.end) {
        unsigned offset = part.start % SHARING_LINE_SIZE;
        unsigned size = (unsigned)MIN(span_size(part), SHARING_LINE_SIZE - offset);
        if (line_at(page, part.start)->has_contest)
            contest_forget(
                g_hash_table_lookup(tally->contests, (void *)line_name(page, part.start)), offset,
                offset + size);
        part.start += size;
    }
}

/* Which thread gets which memory depends on the schedule, so the allocator's own accesses do not
 * count, and nor do those to a block that was there before. */
static void follow_heap(struct tally *tally, uint64_t before)
{
    const struct heap_event *event;
    while (tally->status == FF_OK && before > heap_quiet_until(tally->heap)) {
        ff_status status = heap_next(tally->heap, before, &event, tally->error);
        if (status != FF_OK) {
            tally->status = status == FF_END ? FF_OK : status;
            return;
        }
        if (event->kind == HEAP_ENTER || event->kind == HEAP_LEAVE)
            tally->is_allocating[event->thread->index] = event->kind == HEAP_ENTER;
        else if (event->kind == HEAP_FREE)
            pages_each(tally->pages, image_space(event->thread->image),
                       span_at(event->block->address, event->block->usable), forget_part, tally);
    }
}

static void note_blocks(struct heap *heap, const ff_image *image, struct contest *contest,
                        uint64_t start)
{
    for (uint64_t address = start; address < start + SHARING_LINE_SIZE; address++) {
        const struct heap_block *block = heap_block_at(heap, image, address);
        if (block && heap_block_is_live(block)) {
            g_array_append_val(contest->blocks, *block);
            address = MAX(address, block->address + block->size - 1);
        }
    }
}

static void contest_access(struct tally *tally, const struct page *page,
                           const struct runner *runner, epoch when, const ff_run *run,
                           const ff_access *access)
{
    const ff_thread *thread = runner->clock->thread;
    if (tally->heap)
        follow_heap(tally, epoch_position(when) + 1);
    if (tally->is_allocating[thread->index])
        return;
    struct contest *contest =
        g_hash_table_lookup(tally->contests, (void *)line_name(page, access->address));
    contest_add(contest, runner, when, run->block, access);
    if (contest->position || contest_conflicts(contest) < SHARING_LEAST_CONFLICTS)
        return;
    contest->position = epoch_position(when);
    if (tally->heap)
        note_blocks(tally->heap, thread->image, contest, contest->holder->address);
}

/* ---- Both ---- */

static void follow_runs(struct tally *tally, struct runner *runner, const ff_batch *batch)
{
    const ff_image *space = image_space(batch->thread->image);
    const ff_access *access = batch->accesses;
    uint64_t position = batch->position;
    for (const ff_run *run = batch->runs; run < batch->runs + batch->run_count; run++) {
        for (const ff_access *end = access + run->access_count; access < end; access++) {
            epoch when = epoch_at(position + access->instruction - run->first, runner->slot);
            struct page *page = pages_at(tally->pages, space, access->address, position);
            struct line *line = line_at(page, access->address);
            if (G_UNLIKELY(line->tells_of_exit))
                order_take(tally->order, runner,
                           channel_named(CHANNEL_WAKERS, line_name(page, access->address)));
            if (!tally->contests)
                score_access(line, runner, when, access->kind != FF_LOAD);
            else if (line->has_contest)
                contest_access(tally, page, runner, when, run, access);
        }
        position += run->count;
    }
}

/* A waker also comes after those who wait, as the last thread to reach a barrier does. */
static void follow_futex(struct tally *tally, struct runner *runner, const ff_batch *batch)
{
    const uint64_t *arguments = batch->event->syscall.arguments;
    enum futex_use use = futex_use_of(batch->event);
    if (use == FUTEX_UNUSED || (use == FUTEX_WAITS && (uint32_t)arguments[2] == CONTENDED_MUTEX))
        return;
    const ff_image *space = image_space(batch->thread->image);
    uint64_t name = pages_at(tally->pages, space, arguments[0], batch->position)->name +
                    arguments[0] % SPACE_PAGE;
    if (use == FUTEX_WAITS)
        tally->futexes[batch->thread->index] = name;
    else
        order_take(tally->order, runner, channel_named(CHANNEL_WAITERS, name));
    order_give(tally->order, runner,
               channel_named(use == FUTEX_WAITS ? CHANNEL_WAITERS : CHANNEL_WAKERS, name));
}

static void follow_event(struct tally *tally, struct runner *runner, const ff_batch *batch)
{
    const ff_event *event = batch->event;
    uint64_t *futex = &tally->futexes[batch->thread->index];
    if (event->type == FF_EVENT_SYSCALL) {
        follow_futex(tally, runner, batch);
    } else if (event->type == FF_EVENT_SYSCALL_RETURN && *futex) {
        order_take(tally->order, runner, channel_named(CHANNEL_WAKERS, *futex));
        *futex = 0;
    } else if (event->type == FF_EVENT_MEMORY && event->memory.source == FF_MEMORY_THREAD_EXIT) {
        uint64_t address = event->memory.address;
        struct page *page =
            pages_at(tally->pages, image_space(batch->thread->image), address, batch->position);
        line_at(page, address)->tells_of_exit = true;
        order_give(tally->order, runner, channel_named(CHANNEL_WAKERS, line_name(page, address)));
    }
}

static ff_status follow_batch(void *state, const ff_batch *batch, ff_error *error)
{
    struct tally *tally = state;
    struct runner *runner = order_follow(tally->order, batch);
    if (!runner)
        return order_overflowed(error);
    tally->error = error;
    if (batch->event)
        pages_follow(tally->pages, batch);
    if (!pages_matter(tally->pages, image_space(batch->thread->image)))
        return FF_OK;
    if (batch->event)
        follow_event(tally, runner, batch);
    else if (batch->access_count)
        follow_runs(tally, runner, batch);
    return tally->status;
}

static ff_status walk(const struct spaces *spaces, const GPtrArray *handoffs, struct tally *tally,
                      ff_error *error)
{
    g_autofree uint64_t *futexes = tally->futexes = g_new0(uint64_t, handoffs->len);
    g_autofree bool *is_allocating = tally->is_allocating = g_new0(bool, handoffs->len);
    tally->order = order_new(handoffs);
    tally->pages = pages_new(
        spaces, (struct page_kind){sizeof(struct line_page), start_page, finish_page, tally});
    ff_status status = walk_batches(spaces->view, FF_WANT_ACCESSES, follow_batch, tally, error);
    pages_free(tally->pages);
    order_free(tally->order);
    return status;
}

static int compare_scores(const void *a, const void *b, void *scores)
{
    uint64_t left = (uint64_t)g_hash_table_lookup(scores, a);
    uint64_t right = (uint64_t)g_hash_table_lookup(scores, b);
    return left != right ? (left < right) - (left > right) : (a > b) - (a < b);
}

static int compare_contests(const void *left, const void *right)
{
    const struct contest *a = *(struct contest *const *)left, *b = *(struct contest *const *)right;
    if (contest_conflicts(a) != contest_conflicts(b))
        return contest_conflicts(a) > contest_conflicts(b) ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

/* Appends the exact accounts of the `most` lines with the highest scores. */
static ff_status hold_contests(const struct spaces *spaces, size_t most, GPtrArray *contests,
                               ff_error *error)
{
    g_autoptr(GPtrArray) handoffs = NULL;
    g_autoptr(GHashTable) scores = g_hash_table_new(NULL, NULL);
    ff_status status = handoffs_load(spaces->view, &handoffs, error);
    if (status == FF_OK)
        status = walk(spaces, handoffs, &(struct tally){.scores = scores}, error);
    if (status != FF_OK || !g_hash_table_size(scores))
        return status;

    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) names =
        g_list_sort_with_data(g_hash_table_get_keys(scores), compare_scores, scores);
    for (const GList *link = names; link && contests->len < most; link = link->next) {
        g_ptr_array_add(contests, contest_new());
        g_hash_table_insert(by_name, link->data, contests->pdata[contests->len - 1]);
    }
    struct tally tally = {.contests = by_name};
    if (heap_open(spaces->view, NULL, &tally.heap, NULL) != FF_OK)
        tally.heap = NULL;
    status = walk(spaces, handoffs, &tally, error);
    heap_close(tally.heap);
    return status;
}

ff_status sharing_find(const struct view *view, size_t most, struct sharing **sharing,
                       ff_error *error)
{
    g_autoptr(spaces_t) spaces = NULL;
    g_autoptr(GPtrArray) contests = g_ptr_array_new_with_free_func((GDestroyNotify)contest_free);
    ff_status status = spaces_load(view, NULL, NULL, &spaces, error);
    if (status == FF_OK && pages_may_be_shared(spaces))
        status = hold_contests(spaces, MIN(most, SIZE_MAX / 2) + SPARE_CONTESTS, contests, error);
    if (status != FF_OK)
        return status;
    g_ptr_array_sort(contests, compare_contests);
    guint count = 0;
    while (count < contests->len && ((struct contest *)contests->pdata[count])->position)
        count++;
    g_ptr_array_set_size(contests, (gint)MIN(count, most));
    *sharing = g_new0(struct sharing, 1);
    (*sharing)->omitted = count - contests->len;
    return contests_describe(spaces, contests, *sharing, error);
}
