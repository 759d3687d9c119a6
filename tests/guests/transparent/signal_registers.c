// Timer signals land anywhere in a loop that keeps every register, flag and the red zone live.
#include "check.h"

extern const char loop_begin[], loop_end[];
bool run_loop(void);
volatile int ticks;
static volatile int wrong_frames, unclean_handlers;

#define NUMBERED ".irp n, 8,9,10,11,12,13,14,15\n"
__asm__("run_loop: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n" NUMBERED
        "mov $\\n, %r\\n; vmovq %r\\n, %xmm\\n; vpbroadcastq %xmm\\n, %ymm\\n\n.endr\n"
        "movq $77, -128(%rsp); lea -64(%rsp), %rbx; lea 2f(%rip), %rbp; std\n"
        "loop_begin:\n"
        "    stc; mov %r10, (%rbx); mov -10(%rbx,%r10), %rsi; call *%rbp; jnc 3f\n"
        "    cmp %rsi, %r10; jne 3f; mov %rbx, %rdi; mov $4, %ecx; rep stosb\n"
        "    add $4, %rdi; cmp %rdi, %rbx; jne 3f; cmpq $77, -128(%rsp); jne 3f\n" NUMBERED
        "    vextracti128 $1, %ymm\\n, %xmm0; vmovq %xmm0, %rdx; cmp %rdx, %r\\n; jne 3f\n.endr\n"
        "    cmpl $300, ticks(%rip); jl loop_begin; jmp 3f\n"
        "2:  ret\n"
        "loop_end:\n"
        "3:  cld; cmpl $300, ticks(%rip); setge %al; vzeroupper\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n");

HANDLER(tick)
{
    enum { DIRECTION_FLAG = 0x400 };
    const char *pc = (const char *)REG(context, RIP);
    if (pc >= loop_begin && pc < loop_end) {
        wrong_frames += REG(context, R10) != 10 || REG(context, R11) != 11 ||
                        REG(context, R15) != 15 || !(REG(context, EFL) & DIRECTION_FLAG);
        ticks++;
    }
    unclean_handlers += (__builtin_ia32_readeflags_u64() & DIRECTION_FLAG) != 0;
    __asm__ volatile("vzeroall; xor %%r10d, %%r10d; xor %%r11d, %%r11d" ::: "r10", "r11");
}

int main(void)
{
    on_signal(SIGALRM, tick, 0);
    alarm_every(300);
    bool intact = run_loop();
    alarm_every(0);
    check("the loop's state is intact", intact);
    check("frames hold the loop's registers", wrong_frames == 0);
    check("handlers start with the direction flag clear", unclean_handlers == 0);
}
