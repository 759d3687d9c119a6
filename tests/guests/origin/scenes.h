/* scenes.h: what keeps a compiler from seeing through a scene, at any level of optimisation.
 *
 * A scene begins with a comment "---- NAME: KIND ----". Its value passes through each line that
 * ends in "// step", and has a source of that kind at the line that ends in "// source". */
#pragma once

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

/* The compiler must assume that this reads and changes all that the pointer reaches. */
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile long noise;

/* Some five instructions a round, in a function that saves and uses the callee-saved registers. */
APART static void idle(long rounds)
{
    __asm__ volatile("xor %%ebx, %%ebx; xor %%r12d, %%r12d; xor %%r13d, %%r13d;"
                     "xor %%r14d, %%r14d; xor %%r15d, %%r15d"
                     :
                     :
                     : "rbx", "r12", "r13", "r14", "r15");
    for (long i = 0; i < rounds; i++)
        noise = i;
}
