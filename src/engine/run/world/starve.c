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

static uint64_t scale(void)
{
    /* The lower of two, because runs with long spans take long. */
    uint64_t first = dice_spread(dice_mix(dice_of_run() + 1), LEAST_SCALE_NS, SCALE_DOUBLINGS);
    uint64_t second = dice_spread(dice_mix(dice_of_run() - 1), LEAST_SCALE_NS, SCALE_DOUBLINGS);
    return first < second ? first : second;
}

/* Beyond a first few spans, starving may take up half of the time. An account holds the moment by
 * which its spans so far are paid for. */
static bool can_afford(const uint64_t *account, uint64_t now)
{
    uint64_t credit = 4 * ((scale() << SPAN_DOUBLINGS) + LONGEST_OVERTIME_NS);
    return __atomic_load_n(account, __ATOMIC_RELAXED) < now + credit;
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

/* As the thread of lowest priority would, whatever the speed of the machine. */
static void wait_until_others_block(const struct thread *thread)
{
    uint64_t end = channel_clock() + LONGEST_OVERTIME_NS;
    while (turns_are_busy() && !thread->attention && channel_clock() < end)
        sleep_for(NAP_NS);
}

static void starve(struct thread *thread, uint64_t *account)
{
    uint64_t since = channel_clock();
    if (!can_afford(account, since)) {
        world_yield(thread);
        return;
    }
    world_deactivate(thread);
    sleep_for(dice_spread(dice_roll(thread), scale(), SPAN_DOUBLINGS));
    if (dice_chance(thread, 3, 4))
        wait_until_others_block(thread);
    charge(account, since, channel_clock() - since);
    world_activate(thread);
}

void starve_thread(struct thread *thread)
{
    static uint64_t account;
    starve(thread, &account);
}

void starve_process(struct thread *thread)
{
    starve(thread, &engine.channel->starving_account);
}
