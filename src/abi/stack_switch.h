/* stack_switch.h: the rule by which a thread is taken to change stacks. The engine follows it while
 * it records, and the call-stack model while it reads. Needs no library.
 *
 * A far transfer is a return or an indirect jump that follows a load of the stack pointer, with no
 * call between the two. longjmp, exceptions and coroutines all make one. Where it lands decides:
 *
 *   at a function's first instruction    a new stack begins, wherever its memory is
 *   where some stack has a frame         that stack goes on from there, be it the one that was
 *                                        left; of several, the one that was left nearest below
 *   elsewhere in the same function       nothing has changed
 *   anywhere else                        a new stack begins
 *
 * A stack that is left is kept, to go on later in any thread. A call never changes stacks, so a
 * function that runs a callee or a signal handler in other memory stays on the stack. If such a
 * callee leaves the stack, as Go's scheduler does, it may also go on from before that call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How far below the place where it was left a stack may go on: a switch that saves the stack
 * pointer may pop a little before it loads the next. */
enum { STACK_SWITCH_SLACK = 512 };

/* A far transfer that moves the stack pointer by less than this only drops or adds arguments. */
enum { STACK_SMALLEST = 128 };

static inline bool stack_has_moved(uint64_t left_at, uint64_t stack_pointer)
{
    return stack_pointer - left_at + STACK_SMALLEST > 2ULL * STACK_SMALLEST;
}

/* A coroutine that ends leaves its stack behind, and the next may use the same memory. This says
 * whether a stack that is left shows an older one to be gone. Each reaches from where it was left
 * to where it began. */
static inline bool stack_replaces(uint64_t low, uint64_t high, uint64_t old_low, uint64_t old_high)
{
    return old_low - low + STACK_SWITCH_SLACK <= 2ULL * STACK_SWITCH_SLACK &&
           (old_low == low || (old_low <= high && low <= old_high));
}

enum stack_load {
    STACK_LOAD_NONE,
    /* From where compilers save it around alloca: a callee-saved register, or the frame. */
    STACK_LOAD_SAVED,
    STACK_LOAD_FETCHED, /* from other memory, as no alloca does */
    STACK_LOAD_OTHER,
};

static inline enum stack_load stack_load_from_register(unsigned source)
{
    enum { RBX = 3, RSP = 4, RBP = 5, R12 = 12 };
    if (source == RSP || source == RBP) /* the end of an ordinary frame */
        return STACK_LOAD_NONE;
    return source == RBX || source >= R12 ? STACK_LOAD_SAVED : STACK_LOAD_OTHER;
}

/* Whether an instruction gives rsp a value that does not follow from its own frame. */
static inline enum stack_load stack_load_of(const uint8_t *bytes, unsigned length)
{
    enum { RSP = 4, RBP = 5, FS = 0x64, GS = 0x65, POP_RSP = 0x5c, XCHG_RAX_RSP = 0x94 };
    enum { XCHG = 0x87, MOV_TO_RM = 0x89, MOV_TO_REG = 0x8b, LEA = 0x8d };
    if (length > 1 && (bytes[0] == FS || bytes[0] == GS)) {
        bytes++;
        length--;
    }
    if (length < 3 || (bytes[0] & 0xf8) != 0x48) /* REX.W */
        return bytes[0] == POP_RSP || (length == 2 && bytes[0] == 0x48 && bytes[1] == XCHG_RAX_RSP)
                   ? STACK_LOAD_OTHER
                   : STACK_LOAD_NONE;
    unsigned opcode = bytes[1], mode = bytes[2] >> 6, extend_base = (bytes[0] & 1U) << 3;
    unsigned reg = (bytes[2] >> 3 & 7) | (bytes[0] & 4U) << 1, rm = (bytes[2] & 7) | extend_base;
    if (opcode == XCHG)
        return reg == RSP || (mode == 3 && rm == RSP) ? STACK_LOAD_OTHER : STACK_LOAD_NONE;
    if (opcode == MOV_TO_RM && mode == 3 && rm == RSP)
        return stack_load_from_register(reg);
    if ((opcode != MOV_TO_REG && opcode != LEA) || reg != RSP)
        return STACK_LOAD_NONE;
    if (mode == 3)
        return stack_load_from_register(rm);
    unsigned base = (rm & 7) == RSP && length > 3 ? (bytes[3] & 7) | extend_base : rm;
    if (opcode == LEA && (base == RSP || (base == RBP && mode != 0)))
        return STACK_LOAD_NONE;
    if (base == RBP && mode != 0)
        return STACK_LOAD_SAVED;
    return opcode == LEA ? STACK_LOAD_OTHER : STACK_LOAD_FETCHED;
}
