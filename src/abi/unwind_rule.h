/* unwind_rule.h: how to get from a frame's registers to its caller's, at one address.
 *
 * It is a row of .eh_frame, worked out so far that using it needs no library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In DWARF's order: rax rdx rcx rbx rsi rdi rbp rsp r8 ... r15 rip. */
enum { UNWIND_RBX = 3, UNWIND_RBP = 6, UNWIND_RSP, UNWIND_RIP = 16, UNWIND_REGISTERS };
/* Other bases of a place. The *frame address* is the stack pointer before the call. */
enum { UNWIND_FRAME_ADDRESS = UNWIND_REGISTERS, UNWIND_LOST };

/* `base` plus `offset`, or with `is_loaded` the word that lies there. */
struct unwind_place {
    uint8_t base;
    bool is_loaded;
    int32_t offset;
};

struct unwind_rule {
    struct unwind_place frame_address;
    struct unwind_place registers[UNWIND_REGISTERS]; /* rip is lost in the outermost frame */
    bool is_signal_frame; /* the caller's rip was interrupted, and is no return address */
};

/* rbx, rbp and r12 to r15, as bits. */
#define UNWIND_CALLEE_SAVED 0xf048U

/* Just after a call, whatever code it has led to. */
static inline struct unwind_rule unwind_rule_at_entry(void)
{
    struct unwind_rule rule = {.frame_address = {UNWIND_RSP, false, sizeof(uint64_t)}};
    for (unsigned i = 0; i < UNWIND_REGISTERS; i++)
        rule.registers[i].base = UNWIND_CALLEE_SAVED >> i & 1 ? (uint8_t)i : UNWIND_LOST;
    rule.registers[UNWIND_RSP].base = UNWIND_FRAME_ADDRESS;
    rule.registers[UNWIND_RIP] = (struct unwind_place){UNWIND_FRAME_ADDRESS, true, -8};
    return rule;
}

struct unwind_frame {
    uint64_t values[UNWIND_REGISTERS + 1]; /* the last is the frame address */
    uint32_t known;                        /* a bit for each */
};

/* A general register's index in the processor's order, which is that of ff_registers. */
static inline unsigned general_of_dwarf(unsigned number)
{
    static const uint8_t order[16] = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    return order[number];
}

static inline struct unwind_frame unwind_frame_of(const uint64_t general[16], uint64_t rip)
{
    struct unwind_frame frame = {.values[UNWIND_RIP] = rip, .known = (1U << UNWIND_REGISTERS) - 1};
    for (unsigned i = 0; i < 16; i++)
        frame.values[i] = general[general_of_dwarf(i)];
    return frame;
}

typedef bool unwind_reader(void *context, uint64_t address, uint64_t *word);

static inline bool unwind_find(const struct unwind_frame *frame, struct unwind_place place,
                               unwind_reader *read, void *context, uint64_t *value)
{
    if (!(frame->known >> place.base & 1))
        return false;
    *value = frame->values[place.base] + (uint64_t)(int64_t)place.offset;
    return !place.is_loaded || read(context, *value, value);
}

/* Gives `frame` its frame address. False unless the caller's rip could be found. */
static inline bool unwind_step(struct unwind_frame *frame, const struct unwind_rule *rule,
                               unwind_reader *read, void *context, struct unwind_frame *caller)
{
    *caller = (struct unwind_frame){0};
    if (!unwind_find(frame, rule->frame_address, read, context,
                     &frame->values[UNWIND_FRAME_ADDRESS]))
        return false;
    frame->known |= 1U << UNWIND_FRAME_ADDRESS;
    for (unsigned i = 0; i < UNWIND_REGISTERS; i++)
        caller->known |=
            (uint32_t)unwind_find(frame, rule->registers[i], read, context, &caller->values[i])
            << i;
    return caller->known >> UNWIND_RIP & 1;
}
