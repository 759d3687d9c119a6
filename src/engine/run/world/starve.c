#include "engine/run/world/starve.h"

#include "engine/run/world/dice.h"
#include "engine/run/world/turns.h"
#include "engine/run/world/world.h"

/* Each run has a scale of its own, from 50 microseconds to 100 milliseconds, since a bug may need
 * many short spans or one that outlasts a sleep. A span is from 1 to 8 times that. */
#define LEAST_SCALE_NS 50000
#define SCALE_DOUBLINGS 11
#define SPAN_DOUBLINGS 3

#define NAP_NS 200000
#define LONGEST_OVERTIME_NS 30000000

/* The thread that waits for all the others to block, and the weight of the place where it does. */
static const struct thread *last_in_line;
static unsigned last_weight;
static uint32_t starving_threads;

/* Mostly the lower of two, because runs with many long spans take long. */
static uint64_t scale(bool may_be_long)
{
    uint64_t first = dice_spread(dice_mix(dice_of_run() + 1), LEAST_SCALE_NS, SCALE_DOUBLINGS);
    uint64_t second = dice_spread(dice_mix(dice_of_run() - 1), LEAST_SCALE_NS, SCALE_DOUBLINGS);
    return (first < second) == may_be_long ? second : first;
}

/* Beyond a first few spans, starving may take up half of the time. An account holds the moment by
 * which its spans so far are paid for. */
static bool can_afford(const uint64_t *account)
{
    uint64_t credit = 2 * (scale(true) << SPAN_DOUBLINGS) + 4 * LONGEST_OVERTIME_NS;
    return __atomic_load_n(account, __ATOMIC_RELAXED) < channel_clock() + credit;
}

static void charge(uint64_t *account, uint64_t since, uint64_t span)
{
    uint64_t paid_by = __atomic_load_n(account, __ATOMIC_RELAXED);
    __atomic_store_n(account, (paid_by > since ? paid_by : since) + 2 * span, __ATOMIC_RELAXED);
}

/* A signal cuts it short. */
static void sleep_for(uint64_t nanoseconds)
{
    struct timespec span = {(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
    raw_syscall(SYS_nanosleep, &span, NULL);
}

/* The program's own sleeps and waits do not count as running, but another's starving does. */
static void wait_until_others_block(const struct thread *thread)
{
    uint64_t end = channel_clock() + LONGEST_OVERTIME_NS;
    uint32_t before;
    do {
        before = turns_ended();
        sleep_for(NAP_NS);
    } while ((turns_are_busy() || turns_ended() != before ||
              __atomic_load_n(&starving_threads, __ATOMIC_RELAXED) > 1) &&
             __atomic_load_n(&last_in_line, __ATOMIC_RELAXED) == thread && !thread->attention &&
             channel_clock() < end);
}

static void starve(struct thread *thread, uint64_t *account, bool may_be_long)
{
    uint64_t since = channel_clock();
    __atomic_add_fetch(&starving_threads, 1, __ATOMIC_RELAXED);
    world_deactivate(thread);
    sleep_for(dice_spread(dice_roll(thread), scale(may_be_long), SPAN_DOUBLINGS));
    if (__atomic_load_n(&last_in_line, __ATOMIC_RELAXED) == thread)
        wait_until_others_block(thread);
    charge(account, since, channel_clock() - since);
    world_activate(thread);
    __atomic_sub_fetch(&starving_threads, 1, __ATOMIC_RELAXED);
    if (last_in_line == thread)
        __atomic_store_n(&last_in_line, NULL, __ATOMIC_RELAXED);
}

/* The others will be starved too on their way to where the bug is. So a thread that is last in line
 * mostly stays so, until another finds a better place. */
void starve_thread(struct thread *thread, unsigned weight, bool may_be_long)
{
    static uint64_t account;
    if (!can_afford(&account)) {
        world_yield(thread);
        return;
    }
    if (dice_chance(thread, !last_in_line || weight > last_weight ? 7 : 3, 8)) {
        __atomic_store_n(&last_in_line, thread, __ATOMIC_RELAXED);
        last_weight = weight;
    }
    starve(thread, &account, may_be_long);
}

void starve_process(struct thread *thread, bool may_be_long)
{
    if (can_afford(&engine.channel->starving_account))
        starve(thread, &engine.channel->starving_account, may_be_long);
}

void starve_reset_after_fork(void)
{
    last_in_line = NULL;
    starving_threads = 0;
}
