// A return goes where the stack says, whatever calls came before it.
#include "check.h"
#include <setjmp.h>
#include <ucontext.h>

#define ROUNDS 40000 // of frames or abandoned calls: more than the engine keeps hints for

OPAQUE static long descend(long depth)
{
    volatile long here = depth;
    return depth ? (depth % 3 ? descend(depth - 1) + 1 : 1 + descend(here - 1) * 1) + here - depth
                 : 0;
}

static jmp_buf escape;

OPAQUE static void abandon(int depth)
{
    if (depth > 0)
        abandon(depth - 1);
    else if (depth == 0)
        longjmp(escape, 1);
    __asm__ volatile("");
}

static ucontext_t caller, coroutine;
static long yielded;

static void yield_for_ever(void)
{
    while (++yielded)
        swapcontext(&coroutine, &caller);
}

// Returns 7 if a changed address, a pushed one and `ret $8` each lead where they should.
long odd_returns(void);
// Runs a call on `top`, and returns whether every flag survived both ways.
bool call_on_stack(void *top);
void wild_return(void);
extern const char after_call[], at_wild_return[];
__asm__("odd_returns: xor %eax, %eax; call 1f; ud2\n"
        "    inc %eax; lea 2f(%rip), %rdx; push %rdx; ret\n"
        "1:  addq $2, (%rsp); ret\n"
        "2:  add $2, %eax; push $4; call 3f; ret\n"
        "3:  add 8(%rsp), %eax; ret $8\n"
        "call_on_stack: push $0x8d7; popfq; xchg %rdi, %rsp; call 1f\n"
        "after_call: mov %rdi, %rsp; pushfq; pop %rax; and $0x8d5, %eax; cmp $0x8d5, %eax\n"
        "    sete %al\n"
        "1:  ret\n"
        "wild_return: call 1f\n"
        "1:  movabs $0x4141414141414141, %rax; mov %rax, (%rsp)\n"
        "at_wild_return: ret\n");

static sigjmp_buf recovered;
static greg_t fault_pc;

HANDLER(on_fault)
{
    fault_pc = REG(context, RIP);
    siglongjmp(recovered, 1);
}

int main(void)
{
    check("deep recursion", descend(ROUNDS) == ROUNDS && descend(ROUNDS + 1) == ROUNDS + 1);

    static int escapes;
    if (setjmp(escape))
        escapes++;
    if (escapes < ROUNDS)
        abandon(escapes % 3);
    check("calls that never return", escapes == ROUNDS);

    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){map_pages(16, PROT_READ | PROT_WRITE), 0, 16 * PAGE};
    makecontext(&coroutine, yield_for_ever, 0);
    for (int i = 0; i < 100; i++)
        swapcontext(&caller, &coroutine);
    check("coroutines", yielded == 100);

    long sum = 0;
    for (int i = 0; i < 100; i++)
        sum += odd_returns();
    check("changed return addresses", sum == 700);

    const char **stack = (void *)map_pages(1, PROT_READ | PROT_WRITE), **top = stack + 512;
    bool kept = true;
    for (int i = 0; i < 3; i++)
        kept &= call_on_stack(top);
    check("flags across a call", kept);
    check("a call leaves only its address behind",
          top[-1] == after_call && !stack[0] && !memcmp(stack, stack + 1, 510 * sizeof *stack));

    on_signal(SIGSEGV, on_fault, 0);
    if (!sigsetjmp(recovered, 1))
        wild_return();
    check("a wild return faults itself", fault_pc == (greg_t)at_wild_return);
}
