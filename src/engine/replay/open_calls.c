#include "engine/replay/open_calls.h"

enum { BUCKETS = 1 << 12, MOST_OPEN_CALLS = 1 << 22 };

static struct open_call *buckets[BUCKETS], *calls, *spare; /* the newest comes first */
static size_t call_count;

static struct open_call **bucket_of(uint64_t slot)
{
    return &buckets[input_mix(0, slot) % BUCKETS];
}

/* From `call` on in its bucket. */
static struct open_call *find(struct open_call *call, const struct thread *thread, uint64_t slot)
{
    while (call && (call->slot != slot || call->image != thread->process->image))
        call = call->next;
    return call;
}

struct open_call *open_calls_just_left(const struct thread *thread)
{
    uint64_t slot = thread->registers[RSP] - sizeof slot;
    return find(*bucket_of(slot), thread, slot);
}

void open_calls_close(struct thread *thread, struct open_call *call)
{
    struct open_call **link = bucket_of(call->slot);
    while (*link != call)
        link = &(*link)->next;
    *link = call->next;
    if (thread->probing.innermost_call.call == call)
        thread->probing.innermost_call = call->outer;
    call->position = UINT64_MAX;
    call->next = spare;
    spare = call;
}

void open_calls_forget(void)
{
    memset(buckets, 0, sizeof buckets);
    spare = NULL;
    call_count = 0;
}

/* A call that longjmp or an exception has left shows it only by what has become of its slot. */
static bool is_on_stack(const struct open_call *call, uint64_t stack_pointer,
                        const struct backtrace *trace)
{
    uint64_t reached = stack_pointer, word;
    for (unsigned i = 0; trace && i < trace->count && trace->slots[i]; i++)
        if ((reached = trace->slots[i]) == call->slot)
            break;
    bool may_be_further = (!trace || trace->is_cut) && call->slot > reached;
    return (call->slot == reached || may_be_further) &&
           guest_read(&word, call->slot, sizeof word) && word == call->return_address;
}

static struct call_link find_outer(const struct thread *thread, uint64_t stack_pointer,
                                   const struct backtrace *trace)
{
    struct call_link link = thread->probing.innermost_call;
    for (; link.call && link.call->position == link.position; link = link.call->outer)
        if (is_on_stack(link.call, stack_pointer, trace))
            return link;
    return (struct call_link){NULL, UINT64_MAX};
}

uint64_t open_calls_outer(const struct thread *thread, uint64_t stack_pointer)
{
    return find_outer(thread, stack_pointer, NULL).position;
}

/* The others at its slot have been left, unless they tail-called it. */
static void close_replaced(struct thread *thread, const struct open_call *entered)
{
    struct open_call *call = find(*bucket_of(entered->slot), thread, entered->slot);
    for (struct open_call *next; call; call = next) {
        next = find(call->next, thread, call->slot);
        if (call->return_address != entered->return_address || call->point == entered->point)
            open_calls_close(thread, call);
    }
}

static struct open_call *allocate(void)
{
    struct open_call *call = spare;
    if (call) {
        spare = call->next;
        return call;
    }
    if (!calls)
        calls = must_map_memory(MOST_OPEN_CALLS * sizeof *calls);
    if (call_count == MOST_OPEN_CALLS)
        engine_fail("more than %d calls of the functions are under way", MOST_OPEN_CALLS);
    return &calls[call_count++];
}

struct open_call *open_calls_enter(struct thread *thread, const struct planned_point *point,
                                   uint64_t position, const struct backtrace *trace)
{
    struct open_call *call = allocate();
    call->slot = thread->registers[RSP];
    call->point = point;
    call->image = thread->process->image;
    if (!guest_read(&call->return_address, call->slot, sizeof call->return_address))
        call->return_address = 0;
    memcpy(call->general, thread->registers, sizeof call->general);
    close_replaced(thread, call);
    call->outer = find_outer(thread, call->slot, trace);
    call->position = position;
    call->next = *bucket_of(call->slot);
    *bucket_of(call->slot) = call;
    thread->probing.innermost_call = (struct call_link){call, position};
    return call;
}
