/* order.c: what each thread is known to come after, as vector clocks. */
#include "analysis/threads/order.h"

#include "util/fail.h"

/* With this many slots, a new thread takes that of the longest dead even if it does not come after
 * it. Clocks then stay small, and only races between those two are missed. */
enum { AMPLE_SLOTS = 256, MOST_SLOTS = (1 << SLOT_BITS) - 1 };

#define STILL_RUNNING UINT64_MAX

struct order {
    const GPtrArray *handoffs;
    struct runner *runners; /* by thread index */
    GArray *ends;           /* of epoch, by slot: its thread's last, or STILL_RUNNING */
    GHashTable *channels;   /* of struct clock */
};

static struct clock *clock_new(const ff_thread *thread, uint32_t size)
{
    struct clock *clock = g_malloc0(sizeof *clock + size * sizeof(epoch));
    *clock = (struct clock){thread, 1, size};
    return clock;
}

static bool clock_covers(const struct clock *clock, const struct clock *other, epoch when)
{
    if (epoch_slot(when) >= clock->size || clock->known[epoch_slot(when)] < when)
        return false;
    for (uint32_t i = 0; other && i < other->size; i++)
        if (other->known[i] > (i < clock->size ? clock->known[i] : 0))
            return false;
    return true;
}

/* Takes over the caller's hold on `clock`, and returns one on the result. */
static struct clock *clock_join(struct clock *clock, const struct clock *other, epoch when)
{
    if (clock_covers(clock, other, when))
        return clock;
    unsigned slot = epoch_slot(when);
    uint32_t size = MAX(MAX(clock->size, slot + 1), other ? other->size : 0);
    struct clock *joined = clock;
    if (clock->holders > 1 || size > clock->size) {
        joined = clock_new(clock->thread, size);
        memcpy(joined->known, clock->known, clock->size * sizeof(epoch));
    }
    for (uint32_t i = 0; other && i < other->size; i++)
        joined->known[i] = MAX(joined->known[i], other->known[i]);
    joined->known[slot] = MAX(joined->known[slot], when);
    if (joined != clock)
        clock_drop(clock);
    return joined;
}

void runner_learn(struct runner *runner, const struct clock *clock, epoch when)
{
    runner->clock = clock_join(runner->clock, clock, when);
}

struct order *order_new(const GPtrArray *handoffs)
{
    struct order *order = g_new(struct order, 1);
    *order = (struct order){handoffs, g_new0(struct runner, handoffs->len),
                            g_array_new(FALSE, FALSE, sizeof(epoch)), g_hash_table_new(NULL, NULL)};
    g_array_append_vals(order->ends, &(epoch){STILL_RUNNING}, 1); /* SPARE_SLOT */
    return order;
}

void order_free(struct order *order)
{
    GHashTableIter channels;
    void *clock;
    g_hash_table_iter_init(&channels, order->channels);
    while (g_hash_table_iter_next(&channels, NULL, &clock))
        clock_drop(clock);
    for (guint i = 0; i < order->handoffs->len; i++)
        clock_drop(order->runners[i].clock);
    g_hash_table_unref(order->channels);
    g_array_unref(order->ends);
    g_free(order->runners);
    g_free(order);
}

void order_give(struct order *order, const struct runner *runner, uint64_t channel)
{
    struct clock *clock = g_hash_table_lookup(order->channels, (void *)channel);
    clock = clock_join(clock ? clock : clock_new(NULL, 1), runner->clock, runner->latest);
    g_hash_table_insert(order->channels, (void *)channel, clock);
}

void order_take(struct order *order, struct runner *runner, uint64_t channel)
{
    runner_learn(runner, g_hash_table_lookup(order->channels, (void *)channel), 0);
}

/* A call's gifts come with its entry, and what it takes with the first event after that. */
static void apply_handoffs(struct order *order, struct runner *runner, const ff_batch *batch)
{
    const GArray *handoffs = order->handoffs->pdata[batch->thread->index];
    bool is_entry = batch->event && batch->event->type == FF_EVENT_SYSCALL;
    for (; runner->next_handoff < handoffs->len; runner->next_handoff++) {
        const struct handoff *next = &g_array_index(handoffs, struct handoff, runner->next_handoff);
        if (next->position > batch->position ||
            (next->position == batch->position && is_entry && !next->gives))
            return;
        if (next->gives)
            order_give(order, runner, next->channel);
        else
            order_take(order, runner, next->channel);
    }
}

static bool claim_slot(struct order *order, struct runner *runner)
{
    epoch *ends = (epoch *)order->ends->data;
    unsigned oldest = SPARE_SLOT, slot = SPARE_SLOT + 1;
    for (; slot < order->ends->len; slot++) {
        if (ends[slot] != STILL_RUNNING && runner_comes_after(runner, ends[slot]))
            break;
        if (ends[slot] < ends[oldest])
            oldest = slot;
    }
    if (slot == order->ends->len && slot >= AMPLE_SLOTS && oldest != SPARE_SLOT)
        slot = oldest;
    if (slot == MOST_SLOTS)
        return false;
    if (slot == order->ends->len)
        g_array_set_size(order->ends, slot + 1);
    g_array_index(order->ends, epoch, slot) = STILL_RUNNING;
    runner->slot = slot;
    return true;
}

/* By the count of instructions, as a thread that is killed has no event for its end. */
static void count_instructions(struct order *order, struct runner *runner, const ff_batch *batch)
{
    runner->latest = epoch_at(batch->position + batch->instruction_count - 1, runner->slot);
    runner->instructions += batch->instruction_count;
    if (runner->instructions != batch->thread->instructions)
        return;
    g_array_index(order->ends, epoch, runner->slot) = runner->latest;
    order_give(order, runner, channel_named(CHANNEL_EXIT, (uint64_t)batch->thread->image->pid));
    order_give(order, runner, channel_named(CHANNEL_EXIT, ANY_PROCESS));
}

struct runner *order_follow(struct order *order, const ff_batch *batch)
{
    struct runner *runner = &order->runners[batch->thread->index];
    if (G_UNLIKELY(!runner->clock)) {
        runner->clock = clock_new(batch->thread, 1);
        apply_handoffs(order, runner, batch);
        if (!claim_slot(order, runner))
            return NULL;
    }
    if (batch->event)
        apply_handoffs(order, runner, batch);
    else if (batch->instruction_count)
        count_instructions(order, runner, batch);
    return runner;
}

ff_status order_overflowed(ff_error *error)
{
    return FAIL(error, FF_ERR_LIMIT, "more than %d threads run at once", MOST_SLOTS - 1);
}
