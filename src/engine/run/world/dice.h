/* dice.h: the random choices of --chaos, which all follow from its seed. */
#pragma once

#include "engine/base/thread.h"

static inline bool chaos_is_on(void)
{
    return engine.channel->settings.has_chaos;
}

/* The finishing step of SplitMix64: neighbouring inputs give unrelated outputs. */
static inline uint64_t dice_mix(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

/* The same for every thread of the run. */
static inline uint64_t dice_of_run(void)
{
    return dice_mix(engine.channel->settings.chaos_seed + 0x9e3779b97f4a7c15);
}

/* Each thread has its own series, so that one's choices do not shift another's. */
static inline uint64_t dice_roll(struct thread *thread)
{
    return dice_mix(dice_of_run() + ((uint64_t)thread->log.index << 40) + ++thread->chaos.rolls);
}

static inline bool dice_chance(struct thread *thread, uint64_t times, uint64_t out_of)
{
    return dice_roll(thread) % out_of < times;
}

/* From `least` up to `least << doublings`, with each doubling as likely as any other. */
static inline uint64_t dice_spread(uint64_t roll, uint64_t least, unsigned doublings)
{
    uint64_t low = least << (uint32_t)roll % doublings;
    return low + (roll >> 32) % low;
}
