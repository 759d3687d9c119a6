#include "engine/replay/backtrace.h"

#include "engine/cache/code_map.h"
#include "engine/log/code.h"
#include "engine/replay/probe_post.h"

enum { BUCKETS = 1 << 14, MOST_SITES = 1 << 20 };

#define IS_RETURN_ADDRESS (1ULL << 63)

/* Besides rsp, the registers that compilers and the loader find frames by. */
static const uint8_t followed[] = {UNWIND_RBP, UNWIND_RBX};

/* Nearly every rule is *plain*: the frame address is rsp or rbp plus a number, the return address
 * lies just below it, and a followed register is either saved in the frame or left alone. */
struct site {
    uint64_t key;    /* the address, within the call if it has IS_RETURN_ADDRESS */
    uint32_t next;   /* in its bucket */
    uint32_t caller; /* the last time, which mostly saves a look-up */
    uint32_t number; /* the library's */
    int32_t frame_offset;
    int16_t saved_at[COUNT_OF(followed)]; /* from the frame address, or 0 */
    bool is_plain, is_based_on_rbp;
};

/* A followed register is only loaded once a rule needs it. */
struct cursor {
    uint64_t rip, rsp, frame_address;
    uint64_t places[COUNT_OF(followed)]; /* where each lies; 0 if it is lost */
    uint64_t safe_page;                  /* has been read, so it needs no guard */
};

static uint32_t buckets[BUCKETS], site_count; /* site 0 ends a bucket */
static struct site *sites;
static struct unwind_rule *rules; /* by site, of those that are not plain */

static void forget_all(void)
{
    memset(buckets, 0, sizeof buckets);
    site_count = 0;
}

void backtrace_forget(uint64_t start, uint64_t end)
{
    for (uint32_t i = 1; i <= site_count; i++)
        if ((sites[i].key & ~IS_RETURN_ADDRESS) - start < end - start)
            forget_all();
}

static bool is_place(struct unwind_place place, unsigned base, bool is_loaded, int32_t offset)
{
    return place.base == base && place.is_loaded == is_loaded && place.offset == offset;
}

static void simplify(const struct unwind_rule *rule, struct site *site)
{
    site->frame_offset = rule->frame_address.offset;
    site->is_based_on_rbp = rule->frame_address.base == UNWIND_RBP;
    site->is_plain = !rule->is_signal_frame &&
                     is_place(rule->frame_address, site->is_based_on_rbp ? UNWIND_RBP : UNWIND_RSP,
                              false, site->frame_offset) &&
                     is_place(rule->registers[UNWIND_RIP], UNWIND_FRAME_ADDRESS, true, -8) &&
                     is_place(rule->registers[UNWIND_RSP], UNWIND_FRAME_ADDRESS, false, 0);
    for (size_t i = 0; i < COUNT_OF(followed); i++) {
        struct unwind_place place = rule->registers[followed[i]];
        int16_t offset = site->saved_at[i] = (int16_t)place.offset;
        site->is_plain &=
            is_place(place, offset ? UNWIND_FRAME_ADDRESS : followed[i], offset, offset);
    }
}

static uint32_t add_site(const struct thread *thread, uint64_t key, uint32_t *bucket)
{
    uint64_t address = key & ~IS_RETURN_ADDRESS;
    const struct code_range *code = code_map_find(address);
    const struct probe_answer *answer =
        post_ask((struct probe_record){.kind = RECORD_QUESTION,
                                       .is_return_address = key != address,
                                       .thread = thread->log.index,
                                       .subject = code ? code_original_of(code->mapping) : 0,
                                       .address = address});
    struct site *site = &sites[++site_count];
    *site = (struct site){.key = key, .next = *bucket, .number = answer->site};
    simplify(&answer->rule, site);
    if (!site->is_plain)
        rules[site_count] = answer->rule;
    return *bucket = site_count;
}

static uint32_t find_site(const struct thread *thread, uint64_t key)
{
    uint32_t *bucket = &buckets[input_mix(0, key) % BUCKETS], index = *bucket;
    while (index && sites[index].key != key)
        index = sites[index].next;
    return index ? index : add_site(thread, key, bucket);
}

static inline bool read_word(void *cursor, uint64_t address, uint64_t *word)
{
    uint64_t *safe_page = &((struct cursor *)cursor)->safe_page, tried;
    if (address - *safe_page > PAGE - sizeof *word) {
        if (!address || !guest_read(&tried, address, sizeof tried))
            return false;
        *safe_page = PAGE_DOWN(address);
    }
    memcpy(word, (const void *)address, sizeof *word);
    return true;
}

static inline bool step_plainly(struct cursor *at, const struct site *site)
{
    uint64_t base = at->rsp;
    if (site->is_based_on_rbp && !read_word(at, at->places[0], &base))
        return false;
    at->rsp = at->frame_address = base + (uint64_t)(int64_t)site->frame_offset;
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        at->places[i] = site->saved_at[i] ? at->rsp + (uint64_t)site->saved_at[i] : at->places[i];
    return read_word(at, at->rsp - sizeof at->rip, &at->rip);
}

static bool step_by_rule(struct cursor *at, const struct unwind_rule *rule)
{
    static struct unwind_frame caller; /* the cursor's places lead into it */
    struct unwind_frame frame = {.values = {[UNWIND_RSP] = at->rsp, [UNWIND_RIP] = at->rip},
                                 .known = 1U << UNWIND_RSP | 1U << UNWIND_RIP};
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        if (read_word(at, at->places[i], &frame.values[followed[i]]))
            frame.known |= 1U << followed[i];
    bool has_caller = unwind_step(&frame, rule, read_word, at, &caller);
    at->frame_address = frame.values[UNWIND_FRAME_ADDRESS];
    at->rip = caller.values[UNWIND_RIP];
    at->rsp = caller.values[UNWIND_RSP];
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        at->places[i] = caller.known >> followed[i] & 1 ? (uint64_t)&caller.values[followed[i]] : 0;
    return has_caller;
}

static bool is_outermost(const struct unwind_rule *rule)
{
    return rule->frame_address.base != UNWIND_LOST &&
           rule->registers[UNWIND_RIP].base == UNWIND_LOST;
}

/* Returns whether it got to the outermost frame. */
static bool unwind(const struct thread *thread, struct backtrace *trace)
{
    struct cursor at = {
        .rip = thread->pc,
        .rsp = thread->registers[RSP],
        .places = {(uint64_t)&thread->registers[RBP], (uint64_t)&thread->registers[RBX]},
        .safe_page = PAGE_DOWN(thread)};
    uint32_t index = find_site(thread, at.rip);
    for (unsigned count = 0; count < PROBE_MOST_FRAMES;) {
        struct site *site = &sites[index];
        const struct unwind_rule *rule = site->is_plain ? NULL : &rules[index];
        bool is_last = rule && is_outermost(rule);
        bool has_caller = !is_last && (rule ? step_by_rule(&at, rule) : step_plainly(&at, site));
        trace->sites[count] = site->number;
        trace->slots[count] = has_caller ? at.frame_address - sizeof at.rip : 0;
        if (++count == 1 && thread->probing.tail_call) {
            trace->sites[count] = sites[find_site(thread, thread->probing.tail_call)].number;
            trace->slots[count++] = trace->slots[0];
        }
        trace->count = count;
        if (!has_caller || !at.rip)
            return is_last || has_caller;
        uint64_t key = rule && rule->is_signal_frame ? at.rip : (at.rip - 1) | IS_RETURN_ADDRESS;
        if (sites[site->caller].key != key)
            site->caller = find_site(thread, key);
        index = site->caller;
    }
    return false;
}

const struct backtrace *backtrace_take(const struct thread *thread)
{
    static struct backtrace trace;
    if (!sites) {
        sites = must_map_memory(MOST_SITES * sizeof *sites);
        rules = must_map_memory(MOST_SITES * sizeof *rules);
    }
    if (site_count + PROBE_MOST_FRAMES + 1 >= MOST_SITES)
        forget_all();
    trace.is_cut = !unwind(thread, &trace);
    return &trace;
}
