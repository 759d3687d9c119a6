// Faults in fetching, branching and long instructions report what the processor reports.
#include "check.h"
#include <setjmp.h>

static sigjmp_buf back;
static mcontext_t seen;
static siginfo_t seen_info;
static const void *site;
static const long constant = 1;

HANDLER(escape)
{
    seen = ((ucontext_t *)context)->uc_mcontext;
    seen_info = *info;
    siglongjmp(back, 1);
}

// The label 1 marks the instruction that should fault. rdi holds `argument`.
#define PROVOKE(code, argument)                                                                    \
    do {                                                                                           \
        seen_info.si_signo = 0;                                                                    \
        if (!sigsetjmp(back, 1))                                                                   \
            __asm__ volatile("lea 1f(%%rip), %%rax; mov %%rax, %0;" code                           \
                             : "=m"(site)                                                          \
                             : "D"(argument), "m"(constant)                                        \
                             : "rax", "rcx", "rsi", "r10", "r11", "memory");                       \
    } while (0)

static bool was(int number, const void *pc, const void *address)
{
    return seen_info.si_signo == number && seen.gregs[REG_RIP] == (greg_t)pc &&
           seen_info.si_addr == address;
}

static bool had(int reg, const void *value)
{
    return seen.gregs[reg] == (greg_t)value;
}

static void fetch_faults(uint8_t *edge)
{
    PROVOKE("1: jmp *%%rdi", 0L);
    check("jump to null", was(SIGSEGV, NULL, NULL) && seen_info.si_code == SEGV_MAPERR);
    PROVOKE("1: jmp *%%rdi", edge - PAGE);
    check("jump to data", was(SIGSEGV, edge - PAGE, edge - PAGE) &&
                              seen_info.si_code == SEGV_ACCERR && seen.gregs[REG_ERR] & 0x10);
    mprotect(edge - PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(edge - 4, (uint8_t[]){0x31, 0xc9, 0xb8, 0}, 4); // xor %ecx, %ecx, and half a mov
    PROVOKE("mov $1, %%ecx; 1: jmp *%%rdi", edge - 4);
    check("instruction cut by a page", was(SIGSEGV, edge - 2, edge) && had(REG_RCX, NULL));
    PROVOKE("1: .byte 0x06", 0L);
    check("invalid opcode", was(SIGILL, site, site));
    PROVOKE("1: hlt", 0L);
    check("privileged instruction", was(SIGSEGV, site, NULL));
}

static void branch_faults(uint8_t *edge)
{
    PROVOKE("1: call *(%%rdi)", edge);
    check("call through a bad pointer", was(SIGSEGV, site, edge));
    PROVOKE("lea 8(%%rdi), %%rsp; 1: call 1b", edge);
    check("call without a stack", was(SIGSEGV, site, edge) && had(REG_RSP, edge + 8));
    PROVOKE("lea 8(%%rdi), %%rsp; mov %%rdi, %%rcx; 1: call *%%rax", edge);
    check("indirect call without a stack",
          was(SIGSEGV, site, edge) && had(REG_RSP, edge + 8) && had(REG_RCX, edge));
    PROVOKE("mov %%rdi, %%rsp; mov %%rdi, %%rcx; 1: ret", edge);
    check("return without a stack",
          was(SIGSEGV, site, edge) && had(REG_RSP, edge) && had(REG_RCX, edge));
}

static void data_faults(uint8_t *edge)
{
    PROVOKE("mov %%rdi, %%r10; mov %%rdi, %%r11; 1: addq $1, %2", edge);
    check("store to a constant", was(SIGSEGV, site, &constant) && had(REG_R10, edge) &&
                                     had(REG_R11, edge) && had(REG_RAX, site));
    PROVOKE("mov %%rdi, %%r10; xor %%r11d, %%r11d; 1: xadd %%r11, (%%r10,%%r11)", edge);
    check("fault with r10 and r11",
          was(SIGSEGV, site, edge) && had(REG_R10, edge) && had(REG_R11, NULL));
    PROVOKE("1: mov (%%rdi), %%rax", 1L << 62);
    check("non-canonical address", was(SIGSEGV, site, NULL));
    PROVOKE("1: movaps (%%rdi), %%xmm0", edge - 31);
    check("misaligned vector", was(SIGSEGV, site, NULL));
    PROVOKE("lea -100(%%rdi), %%rsi; mov $50, %%ecx; 1: rep movsq", edge - 160);
    check("rep stops part way", was(SIGSEGV, site, edge) && seen.gregs[REG_RCX] == 30 &&
                                    had(REG_RDI, edge) && had(REG_RSI, edge - 100));
    void *empty = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    PROVOKE("1: mov (%%rdi), %%al", empty);
    check("past the end of a file", was(SIGBUS, site, empty));
    PROVOKE("movl $0x1f00, (%%rdi); ldmxcsr (%%rdi); pxor %%xmm0, %%xmm0; 1: divss %%xmm0, %%xmm0",
            edge - 64);
    check("floating-point trap", was(SIGFPE, site, site) && seen_info.si_code == FPE_FLTINV);
}

int main(void)
{
    use_altstack();
    const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (int i = 0; i < 4; i++)
        on_signal(numbers[i], escape, SA_ONSTACK);
    uint8_t *edge = map_pages(2, PROT_READ | PROT_WRITE) + PAGE;
    mprotect(edge, PAGE, PROT_NONE);
    fetch_faults(edge);
    branch_faults(edge);
    data_faults(edge);
}
