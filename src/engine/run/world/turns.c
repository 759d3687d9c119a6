#include "engine/run/world/turns.h"

#include "engine/run/world/dice.h"
#include "engine/run/world/kick.h"
#include "engine/run/world/sharers.h"

#include <errno.h>

#define TURN_NS 300000
#define LEAST_CHAOTIC_TURN_NS 25000
#define CHAOTIC_TURN_DOUBLINGS 7
#define SHARER_PATIENCE_NS 20000000
#define CLEARING_PATIENCE_NS 1000000000
#define NO_TICKET UINT64_MAX

/* A ticket lock, so that a thread that gives up its turn goes to the back. */
static uint32_t next_ticket, now_serving;
static struct thread *turn_holder;
static uint64_t word_to_clear;

static uint32_t ticket_bit(uint32_t ticket)
{
    return 1U << ticket % 32;
}

static void serve_next(uint32_t serving)
{
    uint32_t ticket = serving + 1;
    if (__atomic_compare_exchange_n(&now_serving, &serving, ticket, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST) &&
        __atomic_load_n(&next_ticket, __ATOMIC_SEQ_CST) != ticket)
        raw_syscall(SYS_futex, &now_serving, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL,
                    ticket_bit(ticket) | ticket_bit(ticket + 1));
}

struct ticket_search {
    uint32_t ticket;
    bool is_claimed;
};

static void look_for_ticket(struct thread *thread, void *context)
{
    struct ticket_search *search = context;
    if (!__atomic_load_n(&thread->wants_turn, __ATOMIC_SEQ_CST))
        return;
    uint64_t ticket = __atomic_load_n(&thread->ticket, __ATOMIC_SEQ_CST);
    if (ticket != search->ticket && ticket != NO_TICKET)
        return;
    if (sharer_is_gone(thread))
        sharer_bury(thread);
    else
        search->is_claimed = true;
}

/* The owner of the ticket that is being served may have been killed. */
static void skip_if_abandoned(uint32_t serving)
{
    struct ticket_search search = {serving, false};
    thread_for_each(look_for_ticket, &search);
    if (!search.is_claimed)
        serve_next(serving);
}

/* False if the time ran out. With 0 it never does. */
static bool wait_for_change(uint32_t ticket, uint32_t serving, uint64_t nanoseconds)
{
    uint64_t end = nanoseconds ? channel_clock() + nanoseconds : 0;
    struct timespec deadline = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
    return raw_syscall(SYS_futex, &now_serving, FUTEX_WAIT_BITSET_PRIVATE, serving,
                       end ? &deadline : NULL, NULL, ticket_bit(ticket)) != -ETIMEDOUT;
}

static uint64_t turn_length(void)
{
    return chaos_is_on() ? dice_spread(dice_roll(current_thread()), LEAST_CHAOTIC_TURN_NS,
                                       CHAOTIC_TURN_DOUBLINGS)
                         : TURN_NS;
}

/* The next in line ends the turn under way once it has lasted long enough. */
static void wait_for_turn(uint32_t ticket, uint32_t serving)
{
    bool is_next = ticket == serving + 1;
    uint64_t patience = is_next ? turn_length() : sharers_may_exist() ? SHARER_PATIENCE_NS : 0;
    if (wait_for_change(ticket, serving, patience))
        return;
    if (sharers_may_exist())
        skip_if_abandoned(serving);
    struct thread *holder = __atomic_load_n(&turn_holder, __ATOMIC_SEQ_CST);
    if (is_next && holder)
        kick(holder);
}

void turn_await_zero(const struct thread *thread, uint64_t address)
{
    if (thread->has_turn)
        word_to_clear = address;
}

/* Waiting on the word itself would take the one wake-up from the program. */
static void wait_until_cleared(void)
{
    uint64_t end = channel_clock() + CLEARING_PATIENCE_NS;
    uint32_t word;
    while (guest_read(&word, word_to_clear, sizeof word) && word && channel_clock() < end)
        raw_syscall(SYS_sched_yield);
    word_to_clear = 0;
}

void turn_take(struct thread *thread)
{
    __atomic_store_n(&thread->ticket, NO_TICKET, __ATOMIC_SEQ_CST);
    uint32_t ticket = __atomic_fetch_add(&next_ticket, 1, __ATOMIC_SEQ_CST), serving;
    __atomic_store_n(&thread->ticket, ticket, __ATOMIC_RELEASE);
    while ((serving = __atomic_load_n(&now_serving, __ATOMIC_SEQ_CST)) != ticket)
        wait_for_turn(ticket, serving);
    if (word_to_clear)
        wait_until_cleared();
    thread->has_turn = true;
    __atomic_store_n(&turn_holder, thread, __ATOMIC_SEQ_CST);
}

void turn_end(struct thread *thread)
{
    if (!thread->has_turn)
        return;
    thread->has_turn = false;
    thread->stop_at = NO_STOP;
    serve_next((uint32_t)thread->ticket);
}

bool turn_is_wanted(const struct thread *thread)
{
    return thread->has_turn && __atomic_load_n(&next_ticket, __ATOMIC_SEQ_CST) - now_serving > 1;
}

uint32_t turns_ended(void)
{
    return __atomic_load_n(&now_serving, __ATOMIC_SEQ_CST);
}

bool turns_are_busy(void)
{
    return __atomic_load_n(&next_ticket, __ATOMIC_SEQ_CST) != turns_ended();
}

/* Below 128, which is past the end of any block. Each step costs, so most are short. */
static uint64_t random_overrun(void)
{
    static uint64_t state;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (state >> 32) % (1U << (state >> 61));
}

/* A kick lands between blocks. If turns ended there, a load and a store in one block would never
 * race, so the thread runs on for a few instructions. */
bool turn_is_over(struct thread *thread, bool was_called)
{
    if (!turn_is_wanted(thread))
        return false;
    if (was_called)
        thread->stop_at = thread->retired + (thread->stop_at == NO_STOP ? random_overrun() : 0);
    return thread->retired >= thread->stop_at;
}

void turns_reset_after_fork(struct thread *thread)
{
    now_serving = 0;
    turn_holder = thread;
    thread->ticket = 0;
    next_ticket = thread->wants_turn = thread->has_turn;
}
