#include "engine/replay/probes.h"

#include "engine/base/cpu.h"
#include "engine/cache/space.h"
#include "engine/cache/stops.h"
#include "engine/log/slots.h"
#include "engine/replay/memory.h"
#include "engine/replay/open_calls.h"
#include "engine/replay/probe_post.h"

static const struct probe_plan *plan;
static struct brief_entry noted[MOST_PROBED_RUNS];
static uint64_t visit_position; /* of the first instruction */
static uint64_t unreported_end; /* of what has run since progress was last posted, or 0 */

/* The reader of a stream goes through a chunk only once it has all the hits in it. */
static void report_progress(void)
{
    if (unreported_end)
        post_progress(unreported_end);
    unreported_end = 0;
}

bool probes_start(void)
{
    const struct channel_settings *settings = &engine.channel->settings;
    if (settings->has_probes && settings->is_streamed)
        slot_before_hand_in = report_progress;
    return !settings->has_probes || (plan = post_attach(settings->post_id));
}

static void add_entry(uint64_t address, const struct planned_point *point, bool was_chosen)
{
    if (point->wants & PROBE_BRIEF && point->is_resolver == was_chosen)
        stops_add_brief(address, point->point);
    else
        stops_add_entry(address, point, was_chosen);
}

static void place_points(const uint64_t *fields)
{
    uint64_t start = fields[0], end = fields[1], original = fields[4];
    stops_remove(start, end);
    backtrace_forget(start, end);
    for (const struct planned_point *point = plan->points; point < plan->points + plan->point_count;
         point++) {
        uint64_t offset = point->address - fields[FEED_CODE_ORIGINAL_START];
        if (point->mapping + 1ULL != original || offset >= end - start)
            continue;
        if (point->is_stub)
            stops_add_stub(start + offset);
        else
            add_entry(start + offset, point, false);
    }
}

void probes_follow(const struct feed_event *event)
{
    if (!plan)
        return;
    if (event->type == INPUT_CODE)
        place_points(event->fields);
    else if (event->type == FEED_BECOME_CHILD)
        open_calls_forget();
}

static void read_vectors(const struct thread *thread, struct probe_vectors *vectors)
{
    const struct xsave_area *area = (const struct xsave_area *)thread->vectors;
    cpu_read_component(thread->vectors, XSAVE_SSE, 0, vectors->xmm, sizeof vectors->xmm);
    memset(vectors->x87, 0, sizeof vectors->x87);
    if (area->in_use >> XSAVE_X87 & 1)
        memcpy(vectors->x87, area->x87_registers, sizeof vectors->x87);
}

static uint32_t read_memory(void *context, uint64_t address, uint32_t size, uint8_t *into,
                            bool *is_unmapped)
{
    (void)context;
    bool is_shadow;
    uint32_t known = (uint32_t)replay_read(address, size, into, &is_shadow);
    *is_unmapped = known < size && !is_shadow;
    return known;
}

static uint32_t take_peeks(const struct thread *thread, const struct open_call *call,
                           bool is_return, struct peeked *results, uint8_t *room)
{
    const struct peek *peeks = (const struct peek *)(plan->points + plan->point_count);
    const struct peek_source source = {is_return, thread->registers, call->general, read_memory,
                                       NULL};
    return peeks_take(peeks + call->point->first_peek, call->point->peek_count, &source, results,
                      room);
}

static void report(const struct thread *thread, const struct open_call *call, bool is_return,
                   uint64_t position, const struct backtrace *trace)
{
    const struct planned_point *point = call->point;
    struct probe_record *record = post_reserve();
    *record = (struct probe_record){.kind = is_return ? RECORD_RETURN : RECORD_ENTRY,
                                    .is_cut = trace && trace->is_cut,
                                    .thread = thread->log.index,
                                    .subject = point->point,
                                    .address = thread->pc};
    struct probe_moment *moment = (struct probe_moment *)(record + 1);
    moment->position = position;
    moment->call = is_return ? call->position : call->outer.position;
    memcpy(moment->general, thread->registers, sizeof moment->general);
    moment->fs_base = thread->fs_base;
    moment->gs_base = thread->gs_base;
    moment->frame_count = trace ? trace->count : 0;

    uint8_t *at = (uint8_t *)(moment + 1);
    if (point->wants & PROBE_VECTORS) {
        read_vectors(thread, (struct probe_vectors *)at);
        at += sizeof(struct probe_vectors);
    }
    struct peeked *peeked = (struct peeked *)at;
    at += point->peek_count * sizeof *peeked;
    if (trace)
        at = mempcpy(at, trace->sites, trace->count * sizeof *trace->sites);
    if (point->peek_count)
        at += take_peeks(thread, call, is_return, peeked, at);
    post_commit(record, at);
}

static void report_briefly(const struct thread *thread, const struct brief_entry *entry)
{
    struct probe_record *record = post_reserve();
    *record = (struct probe_record){
        .kind = RECORD_BRIEF_ENTRY, .thread = thread->log.index, .subject = entry->point};
    struct probe_brief *brief = (struct probe_brief *)(record + 1);
    brief->position = visit_position + entry->progress;
    brief->outer = open_calls_outer(thread, entry->stack_pointer);
    memcpy(brief->arguments, entry->arguments, sizeof brief->arguments);
    brief->stack_pointer = entry->stack_pointer;
    post_commit(record, brief + 1);
}

void probes_before_run(struct thread *thread, uint64_t position)
{
    if (!plan)
        return;
    next_brief_entry = noted;
    visit_position = position;
    const struct stop *stop = stop_at(thread->pc);
    if (!stop->entry_of || thread->probing.no_entry_until > thread->retired)
        return;
    thread->probing.no_entry_until = thread->retired + 1;
    const struct planned_point *point = stop->entry_of;
    bool is_resolver = point->is_resolver && !stop->was_chosen;
    const struct backtrace *trace =
        point->wants & PROBE_STACK && !is_resolver ? backtrace_take(thread) : NULL;
    struct open_call *call = open_calls_enter(thread, point, position, trace);
    call->is_resolver = is_resolver;
    stops_add_return_address(call->return_address);
    thread->probing.tail_call = 0;
    if (!is_resolver)
        report(thread, call, false, position, trace);
}

/* How the thread came to its pc. */
struct transfer {
    enum { BY_JUMP, BY_CALL, BY_RETURN } kind;
    uint64_t jump; /* its address, or 0 */
};

static struct transfer last_transfer(const struct thread *thread, const struct arrival *arrival)
{
    const struct exit *exit = arrival->exit;
    if (!exit && !arrival->lookup)
        return (struct transfer){BY_JUMP, 0};
    if (exit && exit_is_landing(exit))
        return (struct transfer){BY_RETURN, 0};
    const struct block *from = exit ? exit->from : space_with_number(thread->source);
    unsigned count = exit ? exit->after : from->count;
    if (count == from->count && from->last_stack_change)
        return (struct transfer){from->last_stack_change > 0 ? BY_RETURN : BY_CALL, 0};
    return (struct transfer){BY_JUMP, from->pc + from->recoveries[count - 1].guest_offset};
}

/* A stub's own jump, and that of lazy binding, stand for whatever led to the stub. */
static void take_arrival(struct thread *thread, const struct stop *stop, uint64_t jump)
{
    struct thread_probing *probing = &thread->probing;
    if (probing->stub_slot == thread->registers[RSP]) {
        jump = probing->stub_jump;
        probing->stub_slot = 0;
    } else if (!stop->was_chosen && jump - thread->pc < stop->entry_of->size) {
        probing->no_entry_until = thread->retired + 1; /* a loop begins here */
    }
    probing->tail_call = jump;
}

static void take_return(struct thread *thread, const struct open_call *call, uint64_t position)
{
    thread->probing.innermost_call = call->outer;
    if (call->is_resolver)
        add_entry(thread->registers[RAX], call->point, true);
    else
        report(thread, call, true, position, NULL);
}

void probes_after_run(struct thread *thread, const struct arrival *arrival, uint64_t position)
{
    if (!plan)
        return;
    for (const struct brief_entry *entry = noted; entry < next_brief_entry; entry++)
        report_briefly(thread, entry);
    unreported_end = position + 1;
    struct transfer transfer = last_transfer(thread, arrival);
    for (struct open_call *call; (call = open_calls_just_left(thread));) {
        if (transfer.kind == BY_RETURN && thread->pc == call->return_address)
            take_return(thread, call, position);
        open_calls_close(thread, call);
    }
    const struct stop *stop = stop_at(thread->pc);
    if (stop->entry_of)
        take_arrival(thread, stop, transfer.jump);
}
