// The frame is the program's: it may edit vector state and the mask, or return through a copy.
#include "check.h"
#include <stddef.h>
#include <sys/syscall.h>

#define SS_AUTODISARM (1u << 31)

static ucontext_t copy;
static stack_t seen_stack;

HANDLER(edit)
{
    ucontext_t *frame = context;
    frame->uc_mcontext.fpregs->_xmm[7].element[0] = 1234;
    sigaddset(&frame->uc_sigmask, SIGUSR2);
}

HANDLER(return_through_copy)
{
    memcpy(&copy, context, offsetof(ucontext_t, __fpregs_mem));
    REG(&copy, R10) = 55;
    __asm__ volatile("mov %0, %%rsp; syscall" ::"r"(&copy), "a"(SYS_rt_sigreturn) : "memory");
}

HANDLER(look_at_stack)
{
    sigaltstack(NULL, &seen_stack);
}

int main(void)
{
    int value;
    on_signal(SIGTRAP, edit, 0);
    __asm__ volatile("pcmpeqd %%xmm7, %%xmm7; int3; movd %%xmm7, %0" : "=r"(value)::"xmm7");
    check("edited xmm7", value == 1234);
    check("edited mask", is_blocked(SIGUSR2));

    on_signal(SIGTRAP, return_through_copy, 0);
    __asm__ volatile("xor %%r10d, %%r10d; int3; mov %%r10d, %0" : "=r"(value)::"r10");
    check("sigreturn through a copied frame", value == 55);

    stack_t stack = use_altstack(), after;
    on_signal(SIGUSR1, look_at_stack, SA_ONSTACK);
    raise(SIGUSR1);
    check("SS_ONSTACK", seen_stack.ss_flags == SS_ONSTACK);
    stack.ss_flags = (int)SS_AUTODISARM;
    REQUIRE(sigaltstack(&stack, NULL) == 0);
    raise(SIGUSR1);
    sigaltstack(NULL, &after);
    check("SS_AUTODISARM", seen_stack.ss_flags == SS_DISABLE && after.ss_sp == stack.ss_sp);

    pid_t child = fork();
    if (child == 0) {
        on_signal(SIGTRAP, edit, 0);
        __asm__ volatile("mov $4096, %esp; int3");
    }
    check("no room for a frame is SIGSEGV", wait_for(child) == -SIGSEGV);
}
