// Functions to use as regions. step() is 2 instructions, steps(n) is 3n + 1 and its calls.
#include "check.h"
#include <setjmp.h>

void steps(long count);
void recurse(long depth);
void tail_call(long count);
void call_with_one(void (*function)(int));

#define FUNCTION(name, body)                                                                       \
    __asm__(".type " #name ", @function; " #name ": " body "; .size " #name ", . - " #name)
FUNCTION(step, "incl -8(%rsp); ret");
FUNCTION(steps, "call step; dec %rdi; jnz steps; ret");
FUNCTION(recurse, "dec %rdi; jz 1f; call recurse; 1: ret");
FUNCTION(tail_call, "jmp steps");
FUNCTION(call_with_one, "push %rdi; mov $1, %edi; call *(%rsp); pop %rdi; ret");

static jmp_buf back;

static void jump_back(int value)
{
    longjmp(back, value);
}

OPAQUE static void after_jump(void)
{
    steps(1);
}

static void *in_thread(void *count)
{
    tail_call((long)count);
    return NULL;
}

int main(void)
{
    if (!setjmp(back))
        call_with_one(jump_back);
    after_jump();
    steps(1000);
    recurse(10);
    tail_call(5);
    join(start(in_thread, 7));
    pid_t child = fork();
    if (child == 0) {
        tail_call(11);
        _exit(0);
    }
    check("child", wait_for(child) == 0);
}
