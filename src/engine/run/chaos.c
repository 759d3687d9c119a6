/* chaos.c: choose the instructions at which threads switch.
 *
 * To stop anywhere a thread must run one instruction at a time, which is slow. So it does that in
 * short *bursts*: as it starts, after a system call or a locked instruction, in code that is new,
 * and at the end of a turn. Each step of a burst is a chance to switch, weighted by what the
 * instruction does. Places that the thread has often passed count for less, since a bug that is
 * rare mostly lies in code that runs rarely. */
#include "engine/run/chaos.h"

#include "abi/general.h"
#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/dice.h"
#include "engine/run/world/starve.h"
#include "engine/run/world/turns.h"
#include "engine/run/world/world.h"
#include "engine/translate/decode.h"

#define LEAST_BURST 128
#define BURST_DOUBLINGS 3
#define FREE_STEPS 200000
#define INSTRUCTIONS_PER_STEP 512 /* that earn one more */

#define PLACES (1 << 14)
#define MOST_VISITS 4096
#define FRESH_VISITS 3 /* after so many, a place's chance has halved */
#define WORDS (1 << 12)
#define FRAME_REACH 512 /* above the stack pointer */

/* The chance of a switch is the weight over the run's odds. */
enum weight {
    WEIGHT_ANY = 1,
    WEIGHT_ACCESS = 192,       /* to memory that is not the thread's own */
    WEIGHT_AFTER_STORE = 1024, /* the next such access after a store, which may have told others */
    WEIGHT_CONTACT = 512,      /* a system call, a lock, a word loaded again or used by another */
    WEIGHT_START = 1536,       /* of a thread or a process, on either side */
    WEIGHT_UPDATE = 2048,      /* a store to what the thread has just loaded */
    LEAST_ODDS = 2048,
    ODDS_DOUBLINGS = 3,
    LIBRARY_DISCOUNT = 32, /* of the C library's accesses, which are many and seldom at fault */
    LONE_DISCOUNT = 8,     /* a process makes many calls that concern no other */
};

/* The turn guards these. The tables are indexed by hashes, and a collision only shifts a chance. */
static uint16_t visits[PLACES];
static struct word_use {
    uint64_t word;
    const struct thread *thread;
    uint64_t pc;        /* of its last access */
    uint64_t loaded_at; /* that thread's count, if its last access was a load; else 0 */
    bool is_shared;
} uses[WORDS];
static uint64_t steps_taken, instructions_run;

static uint64_t loader_start, loader_end, library_start, library_end;

void chaos_pass_over_loader(uint64_t start, uint64_t end)
{
    loader_start = start;
    loader_end = end;
}

/* The stack pointer tells apart the callers of a function such as pthread_mutex_lock. */
static bool is_chosen(struct thread *thread, uint64_t times, uint64_t out_of)
{
    uint16_t *count = &visits[dice_mix(thread->pc + (thread->registers[RSP] << 20)) % PLACES];
    uint64_t earlier = *count;
    *count += earlier < MOST_VISITS;
    return dice_chance(thread, times * FRESH_VISITS, out_of * (FRESH_VISITS + earlier));
}

static uint64_t odds(void)
{
    return dice_spread(dice_of_run(), LEAST_ODDS, ODDS_DOUBLINGS);
}

/* 0 for a thread-local variable, the thread's newest frames, and what is not one plain access. */
static uint64_t shareable_address(const struct thread *thread, const struct operand *operand)
{
    uint64_t address = (uint64_t)operand->displacement;
    if (operand->shape != SHAPE_PLAIN || operand->segment != SEGMENT_NONE)
        return 0;
    if (operand->base != NO_REG)
        address += thread->registers[operand->base];
    if (operand->index != NO_REG)
        address += thread->registers[operand->index] * operand->scale;
    return address - (thread->registers[RSP] - RED_ZONE) < RED_ZONE + FRAME_REACH ? 0 : address;
}

static unsigned weigh_access(struct thread *thread, uint64_t address, bool stores)
{
    uint64_t word = address / sizeof(uint32_t);
    struct word_use *use = &uses[dice_mix(word) % WORDS];
    if (use->word != word)
        *use = (struct word_use){.word = word, .thread = thread};
    bool was_just_loaded =
        use->thread == thread && use->loaded_at && thread->retired - use->loaded_at < LEAST_BURST;
    bool follows_store = thread->chaos.has_stored;
    bool is_in_loop = was_just_loaded && use->pc == thread->pc;
    use->pc = thread->pc;
    use->is_shared |= use->thread != thread;
    use->thread = thread;
    use->loaded_at = stores ? 0 : thread->retired;
    thread->chaos.has_stored = stores;
    return is_in_loop                          ? WEIGHT_ACCESS
           : was_just_loaded && stores         ? WEIGHT_UPDATE
           : was_just_loaded || use->is_shared ? WEIGHT_CONTACT
           : follows_store                     ? WEIGHT_AFTER_STORE
                                               : WEIGHT_ACCESS;
}

static unsigned weigh_operands(struct thread *thread, const struct instruction *instruction)
{
    for (unsigned i = 0; instruction->control == CONTROL_NONE && i < instruction->operand_count;
         i++) {
        const struct operand *operand = &instruction->operands[i];
        uint64_t address = shareable_address(thread, operand);
        if (address)
            return weigh_access(thread, address, operand->kind != FF_LOAD);
    }
    return 0;
}

/* Of a switch just before the instruction at the thread's pc. */
static unsigned weigh_next_instruction(struct thread *thread)
{
    struct instruction instruction;
    if (!decode_at(thread->pc, &instruction))
        return WEIGHT_ANY;
    bool makes_contact =
        instruction.kind == FF_INSTRUCTION_SYSCALL || instruction_is_locked(&instruction);
    unsigned least = makes_contact ? WEIGHT_CONTACT : WEIGHT_ANY;
    unsigned weight = weigh_operands(thread, &instruction);
    if (thread->pc >= library_start && thread->pc < library_end)
        weight /= LIBRARY_DISCOUNT;
    return weight > least ? weight : least;
}

/* The C library is the code that starts threads. In a static program it cannot be told apart. */
static void find_library(uint64_t pc)
{
    lock_acquire(&cache_lock);
    const struct code_range *range = code_map_find(pc);
    library_start = range ? range->start : 0;
    library_end = range ? range->end : 0;
    lock_release(&cache_lock);
}

/* Of a switch just after what the thread has done; 0 if that was nothing special. */
static unsigned weigh_past(struct thread *thread)
{
    struct thread_chaos *chaos = &thread->chaos;
    unsigned weight = !thread->retired || chaos->has_spawned ? WEIGHT_START
                      : chaos->has_made_contact              ? WEIGHT_CONTACT
                                                             : 0;
    if (chaos->has_spawned && loader_end && !library_end)
        find_library(thread->pc);
    chaos->has_spawned = chaos->has_made_contact = false;
    return weight;
}

static void start_burst(struct thread *thread)
{
    if (steps_taken < FREE_STEPS + instructions_run / INSTRUCTIONS_PER_STEP)
        thread->chaos.steps_left = dice_spread(dice_roll(thread), LEAST_BURST, BURST_DOUBLINGS);
}

static void switch_threads(struct thread *thread, unsigned weight)
{
    if (turn_is_wanted(thread) && dice_chance(thread, 1, 4))
        world_yield(thread);
    else
        starve_thread(thread, weight, weight == WEIGHT_START);
    start_burst(thread);
}

static void poll_in_company(struct thread *thread, unsigned weight, bool invites_burst)
{
    struct thread_chaos *chaos = &thread->chaos;
    if (chaos->steps_left)
        chaos->steps_left--;
    if ((weight || (invites_burst && !chaos->steps_left)) && is_chosen(thread, 1, 1))
        start_burst(thread);
    if (thread->pc >= loader_start && thread->pc < loader_end)
        chaos->steps_left = 0;
    if (chaos->steps_left) {
        unsigned next = weigh_next_instruction(thread);
        weight = next > weight ? next : weight;
        steps_taken++;
    }
    if (weight && is_chosen(thread, weight, odds()))
        switch_threads(thread, weight);
}

void chaos_poll(struct thread *thread, const struct arrival *arrival, bool was_called)
{
    struct thread_chaos *chaos = &thread->chaos;
    if (thread->retired < chaos->next_poll || thread->signals.fault.info.si_signo)
        return;
    instructions_run += thread->retired - chaos->next_poll;
    chaos->next_poll = thread->retired + 1;
    unsigned weight = weigh_past(thread);
    if (thread->process->thread_count > 1 || turn_is_wanted(thread)) {
        bool is_new_code =
            (arrival->exit || arrival->lookup) && !(arrival->variant & VARIANT_ONE_STEP);
        poll_in_company(thread, weight, is_new_code || was_called);
        return;
    }
    chaos->steps_left = 0;
    bool has_relatives = engine.channel->numbers[MESSAGE_IMAGE] > 1 || weight == WEIGHT_START;
    if (weight && has_relatives && (thread->retired || thread->log.index) &&
        is_chosen(thread, weight, odds() * (weight == WEIGHT_START ? 1 : LONE_DISCOUNT)))
        starve_process(thread, weight == WEIGHT_START);
}
