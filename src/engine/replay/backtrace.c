#include "engine/replay/backtrace.h"

#include "engine/cache/code_map.h"
#include "engine/log/code.h"
#include "engine/replay/probe_post.h"

enum { BUCKETS = 1 << 14, MOST_SITES = 1 << 20 };

/* The registers that compilers and the loader find frames by. Following all takes much longer. */
static const uint8_t followed[] = {UNWIND_RIP, UNWIND_RSP, UNWIND_RBP, UNWIND_RBX};

struct site {
    uint64_t address; /* within the call, if it was a return address */
    uint32_t next;    /* in its bucket */
    uint32_t number;  /* the library's */
    struct unwind_place frame_address, registers[COUNT_OF(followed)];
    bool is_return_address, is_signal_frame;
};

static uint32_t buckets[BUCKETS], site_count; /* site 0 ends a bucket */
static struct site *sites;

static void forget_all(void)
{
    memset(buckets, 0, sizeof buckets);
    site_count = 0;
}

void backtrace_forget(uint64_t start, uint64_t end)
{
    for (uint32_t i = 1; i <= site_count; i++)
        if (sites[i].address - start < end - start)
            forget_all();
}

static struct site ask_about(const struct thread *thread, uint64_t address, bool is_return_address)
{
    const struct code_range *code = code_map_find(address);
    const struct probe_answer *answer =
        post_ask((struct probe_record){.kind = RECORD_QUESTION,
                                       .is_return_address = is_return_address,
                                       .thread = thread->log.index,
                                       .subject = code ? code_original_of(code->mapping) : 0,
                                       .address = address});
    struct site site = {.address = address,
                        .number = answer->site,
                        .frame_address = answer->rule.frame_address,
                        .is_return_address = is_return_address,
                        .is_signal_frame = answer->rule.is_signal_frame};
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        site.registers[i] = answer->rule.registers[followed[i]];
    return site;
}

static const struct site *site_at(const struct thread *thread, uint64_t address,
                                  bool is_return_address)
{
    uint32_t *bucket = &buckets[input_mix(0, address) % BUCKETS];
    for (uint32_t i = *bucket; i; i = sites[i].next)
        if (sites[i].address == address && sites[i].is_return_address == is_return_address)
            return &sites[i];
    if (!sites)
        sites = must_map_memory((MOST_SITES + 1) * sizeof *sites);
    if (site_count == MOST_SITES)
        forget_all();
    struct site *site = &sites[++site_count];
    *site = ask_about(thread, address, is_return_address);
    site->next = *bucket;
    *bucket = site_count;
    return site;
}

/* `context` is a page that has been read, which then needs no guard. */
static inline bool read_word(void *context, uint64_t address, uint64_t *word)
{
    uint64_t *safe_page = context;
    if (address - *safe_page <= PAGE - sizeof *word) {
        memcpy(word, (const void *)address, sizeof *word);
        return true;
    }
    uint64_t found;
    if (!guest_read(&found, address, sizeof found))
        return false;
    *safe_page = PAGE_DOWN(address);
    *word = found;
    return true;
}

/* As unwind_step(), in place. */
static bool step_out(struct unwind_frame *frame, const struct site *site, uint64_t *safe_page)
{
    uint64_t values[COUNT_OF(followed)] = {0};
    uint32_t known = 0;
    if (!unwind_find(frame, site->frame_address, read_word, safe_page,
                     &frame->values[UNWIND_FRAME_ADDRESS]))
        return false;
    frame->known |= 1U << UNWIND_FRAME_ADDRESS;
#pragma GCC unroll 4
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        if (unwind_find(frame, site->registers[i], read_word, safe_page, &values[i]))
            known |= 1U << followed[i];
#pragma GCC unroll 4
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        frame->values[followed[i]] = values[i];
    frame->known = known;
    return known >> UNWIND_RIP & 1;
}

const struct backtrace *backtrace_take(const struct thread *thread)
{
    static struct backtrace trace;
    struct unwind_frame frame = unwind_frame_of(thread->registers, thread->pc);
    uint64_t safe_page = PAGE_DOWN(&trace);
    bool is_return_address = false;
    for (trace.count = 0; trace.count < PROBE_MOST_FRAMES;) {
        const struct site *site =
            site_at(thread, frame.values[UNWIND_RIP] - is_return_address, is_return_address);
        bool has_caller = step_out(&frame, site, &safe_page);
        trace.sites[trace.count] = site->number;
        trace.slots[trace.count++] =
            has_caller ? frame.values[UNWIND_FRAME_ADDRESS] - sizeof(uint64_t) : 0;
        if (!has_caller || !frame.values[UNWIND_RIP]) {
            bool is_outermost =
                site->frame_address.base != UNWIND_LOST && site->registers[0].base == UNWIND_LOST;
            trace.is_cut = !has_caller && !is_outermost;
            return &trace;
        }
        is_return_address = !site->is_signal_frame;
        if (trace.count == 1 && thread->probing.tail_call) {
            trace.sites[1] = site_at(thread, thread->probing.tail_call, false)->number;
            trace.slots[trace.count++] = trace.slots[0];
        }
    }
    trace.is_cut = true;
    return &trace;
}
