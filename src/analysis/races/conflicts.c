/* conflicts.c: judge two accesses that nothing has ordered: one orders the other, or they race. */
#include "analysis/races/detector.h"

/* A new access, at one word. */
struct meeting {
    struct detector *detector;
    struct follower *follower;
    const struct shadow_page *page;
    struct word *word;
    uint64_t address; /* of the word */
    const struct access *later;
};

/* ---- Races ---- */

static guint hash_conflict(const void *conflict)
{
    const uint64_t *places = ((const struct conflict *)conflict)->places;
    return (guint)(places[0] * 31 + places[1]);
}

static gboolean conflicts_are_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof((struct conflict *)a)->places) == 0;
}

GHashTable *conflicts_new(void)
{
    return g_hash_table_new_full(hash_conflict, conflicts_are_equal, g_free, NULL);
}

static struct side side_of(const struct access *access)
{
    return (struct side){access->clock->thread, epoch_position(access->when), access->site,
                         access->traits};
}

static void add_conflict(const struct meeting *meeting, const struct access *earlier,
                         bool is_polled)
{
    const struct detector *detector = meeting->detector;
    const struct access *later = meeting->later;
    uint64_t a = site_described(detector->search->sites, earlier->site)->place;
    uint64_t b = site_described(detector->search->sites, later->site)->place;
    uint64_t places[2] = {MIN(a, b), MAX(a, b)};
    struct conflict *conflict = g_hash_table_lookup(detector->search->conflicts, places);
    if (conflict) {
        conflict->count++;
        return;
    }
    unsigned bytes = earlier->bytes & later->bytes;
    conflict = g_new(struct conflict, 1);
    *conflict = (struct conflict){
        .places = {places[0], places[1]},
        .earlier = side_of(earlier),
        .later = side_of(later),
        .span = {meeting->address + (unsigned)g_bit_nth_lsf(bytes, -1),
                 meeting->address + g_bit_storage(bytes)},
        .count = 1,
        .is_polled = is_polled,
    };
    const struct heap_block *block =
        detector->heap
            ? heap_block_at(detector->heap, meeting->follower->thread->image, conflict->span.start)
            : NULL;
    if (block && (heap_block_is_live(block) || (earlier->traits | later->traits) & ACCESS_FREES))
        conflict->block = *block;
    g_hash_table_add(detector->search->conflicts, conflict);
}

/* ---- Order ---- */

/* Without lines, this is all that can be seen of an atomic flag. */
static bool is_polled_store(const struct access *store, const struct access *load)
{
    unsigned telling = ACCESS_WRITES | ACCESS_WHOLE | ACCESS_IN_LIBC;
    return is_plain_store(store->traits) && (load->traits & telling) == ACCESS_WHOLE &&
           !store->site->has_lines && !site_decoded(load->site)->is_vector &&
           (load->site->is_atomic || (!load->site->has_lines && load->site->polls));
}

/* The C library's own locks order only the accesses of its calls. So they do not advance the
 * clock, but a spare slot of it: the time up to which all such writes come before the thread. */
static bool is_ordered_in_libc(const struct meeting *meeting, const struct access *earlier,
                               bool is_sync)
{
    struct runner *runner = meeting->follower->runner;
    const struct access *later = meeting->later;
    bool are_in_libc = earlier->traits & later->traits & ACCESS_IN_LIBC;
    if (is_sync && are_in_libc)
        runner_learn(runner, NULL, epoch_at(epoch_position(earlier->when) + 1, SPARE_SLOT));
    if (is_sync)
        return are_in_libc;
    if (earlier->traits & ACCESS_GUARDED && earlier->traits & ACCESS_WRITES &&
        earlier->when <= runner->clock->known[SPARE_SLOT])
        return true;
    if (!are_in_libc || !((earlier->traits | later->traits) & ACCESS_GUARDED))
        return false;
    /* Functions such as fileno() read without the lock, and fork() goes through free blocks. */
    const struct access *other = earlier->traits & ACCESS_GUARDED ? later : earlier;
    return other->traits & ACCESS_GUARDED || !(other->traits & ACCESS_WRITES) ||
           earlier->traits & ACCESS_FREES;
}

static void synchronise(const struct meeting *meeting, struct access *earlier)
{
    const struct access *later = meeting->later;
    units_order(meeting->follower);
    if (is_plain_store(later->traits))
        earlier->bytes &= ~later->bytes; /* loads will see the new store only */
    else if (earlier->traits & ACCESS_WRITES && later->traits & ACCESS_READS &&
             !(later->traits & ACCESS_NO_ACQUIRE))
        runner_learn(meeting->follower->runner, earlier->clock, earlier->when);
}

/* Whether the source shows the bytes to be atomic, or their use suggests it. */
static bool turn_out_atomic(const struct meeting *meeting, const struct access *earlier)
{
    const struct access *later = meeting->later;
    struct word *word = meeting->word;
    site_described(meeting->detector->search->sites, earlier->site);
    site_described(meeting->detector->search->sites, later->site);
    const struct access *store = earlier->traits & ACCESS_WRITES ? earlier : later;
    const struct access *other = store == earlier ? later : earlier;
    if (is_plain_store(store->traits) && store->site->is_atomic &&
        (!(other->traits & ACCESS_WRITES) || other->site->is_atomic))
        return true;
    word->has_racing_stores |= (other->traits & ACCESS_WRITES) != 0;
    if (is_plain_store(store->traits) && other->traits & ACCESS_WHOLE)
        word->doubtful_store = store->site;
    bool is_polled = is_polled_store(store, other);
    add_conflict(meeting, earlier, is_polled);
    return is_polled;
}

static bool is_blind(const struct access *access)
{
    return (access->traits & (ACCESS_NO_ACQUIRE | ACCESS_ORDERS)) == ACCESS_NO_ACQUIRE;
}

/* A plain store may release a lock, but no lock is taken without a look at the result. */
static bool overwrites_counter(const struct meeting *meeting, const struct access *store,
                               const struct access *counting)
{
    struct sites *sites = meeting->detector->search->sites;
    unsigned telling = ACCESS_WRITES | ACCESS_LOCKED | ACCESS_ORDERS | ACCESS_IN_LIBC;
    return is_blind(counting) && (store->traits & telling) == ACCESS_WRITES &&
           site_described(sites, store->site)->has_lines && !store->site->is_atomic;
}

static void judge(const struct meeting *meeting, struct access *earlier)
{
    const struct access *later = meeting->later;
    bool is_sync = (earlier->traits | later->traits) & (ACCESS_LOCKED | ACCESS_ORDERS) ||
                   meeting->word->sync_bytes & earlier->bytes & later->bytes;
    if (is_ordered_in_libc(meeting, earlier, is_sync))
        return;
    if (overwrites_counter(meeting, earlier, later) ||
        overwrites_counter(meeting, later, earlier)) {
        add_conflict(meeting, earlier, false);
        return;
    }
    if (!is_sync) {
        if (!turn_out_atomic(meeting, earlier))
            return;
        meeting->word->sync_bytes |= earlier->bytes & later->bytes;
    }
    meeting->detector->search->syncs_processes |= meeting->page->head.is_shared;
    synchronise(meeting, earlier);
}

/* ---- Words ---- */

static void become_sync(const struct meeting *meeting)
{
    struct word *word = meeting->word;
    struct site *store = word->doubtful_store;
    if (store && !store->is_atomic && !word->has_racing_stores)
        store->is_atomic = meeting->detector->search->has_learned = true;
    word->sync_bytes |= meeting->later->bytes;
    meeting->detector->search->syncs_processes |= meeting->page->head.is_shared;
}

/* Whether the word lies in a frame of the thread that began after all the word's accesses. */
static bool is_in_new_frame(const struct meeting *meeting)
{
    const struct stack *stack = meeting->follower->stack;
    if (!stack || meeting->address + RED_ZONE < meeting->follower->stack_pointer)
        return false;
    size_t depth = stack->depth;
    while (depth && stack->frames[depth - 1].slot < meeting->address)
        depth--;
    if (!depth || stack->frames[depth - 1].slot == FRAME_UNKNOWN_SLOT)
        return false;
    for (uint32_t i = 0; i < meeting->word->count; i++)
        if (epoch_position(meeting->word->accesses[i].when) >= stack->frames[depth - 1].position)
            return false;
    return true;
}

/* Whether the later access races with all that the earlier one would. */
static bool stands_for(const struct access *later, const struct access *earlier)
{
    return (later->traits & ACCESS_WRITES || !(earlier->traits & ACCESS_WRITES)) &&
           (!(later->traits & ACCESS_GUARDED) || earlier->traits & ACCESS_GUARDED) &&
           (!is_blind(later) || earlier->traits & ACCESS_LOCKED);
}

static void check_word(struct meeting *meeting, struct word **place, struct access *later)
{
    struct word *word = meeting->word = *place;
    const struct runner *runner = meeting->follower->runner;
    bool writes = later->traits & ACCESS_WRITES;
    if (later->traits & ACCESS_LOCKED)
        become_sync(meeting);
    else if (word->sync_bytes && writes && is_in_new_frame(meeting))
        word->sync_bytes = 0;

    /* What can neither race nor publish is not kept. */
    bool is_kept = writes ? !(later->traits & ACCESS_NO_RELEASE)
                          : !(later->traits & ACCESS_ORDERS) && later->bytes & ~word->sync_bytes;
    for (uint32_t i = 0; i < word->count; i++) {
        struct access *earlier = &word->accesses[i];
        if (!(earlier->bytes & later->bytes))
            continue;
        if ((writes || earlier->traits & ACCESS_WRITES) &&
            (!runner_comes_after(runner, earlier->when) ||
             (units_rival(meeting->follower, earlier->when) &&
              units_share(meeting->detector, meeting->follower, meeting->address)))) {
            later->clock = runner->clock;
            judge(meeting, earlier);
        }
        if (is_kept && runner_comes_after(runner, earlier->when) && stands_for(later, earlier) &&
            (writes || !units_rival(meeting->follower, earlier->when)))
            earlier->bytes &= ~later->bytes;
    }
    later->clock = runner->clock;
    word_update(place, is_kept ? later : NULL);
}

/* A store by a function that synchronises is a release, unless it is to that function's frames. */
static bool must_be_kept_apart(const struct follower *follower, uint64_t address, unsigned traits)
{
    return traits & ACCESS_LOCKED ||
           (traits & ACCESS_ORDERS && traits & ACCESS_WRITES &&
            address - (follower->stack_pointer - SPACE_PAGE) > 2 * SPACE_PAGE);
}

/* On the stack, the frames of calls since then have overwritten what a granule knew of rivals. */
static bool may_meet_rival(struct detector *detector, struct follower *follower,
                           const struct granule *granule, uint64_t address, unsigned traits)
{
    return span_size(follower->units.rivals) &&
           (is_on_own_stack(follower, address) || units_rival(follower, granule->written) ||
            (traits & ACCESS_WRITES && units_rival(follower, granule->read))) &&
           units_share(detector, follower, address);
}

void conflicts_check(struct detector *detector, struct follower *follower, struct span span,
                     struct access access)
{
    struct meeting meeting = {.detector = detector, .follower = follower, .later = &access};
    while (span.start < span.end) {
        struct shadow_page *page = (struct shadow_page *)pages_at(
            detector->shadow.pages, follower->space, span.start, epoch_position(access.when));
        uint64_t unit = GRANULE_SIZE;
        const struct granule *granule = granule_at(page, span.start);
        if (granule->written == GRANULE_IS_FINE ||
            may_meet_rival(detector, follower, granule, span.start, access.traits) ||
            must_be_kept_apart(follower, span.start, access.traits) ||
            !shadow_note_coarsely(page, span.start, follower->runner, access.when,
                                  access.traits & ACCESS_WRITES)) {
            unit = WORD_SIZE;
            meeting.page = page;
            meeting.address = span.start - span.start % WORD_SIZE;
            access.bytes = bytes_in_word(span);
            check_word(&meeting, shadow_word(&detector->shadow, page, span.start), &access);
        }
        span.start += MIN(unit - span.start % unit, span_size(span));
    }
}
