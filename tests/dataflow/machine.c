/* machine.c: the registers go in and out by plain moves, so that xsave can be tested too. */
#include "machine.h"

#include <asm/prctl.h>
#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Shared with switch.S. */
uint8_t live_general[16 * 8], live_vectors[32 * 64], live_masks[8 * 8];
uint64_t live_flags;
uint32_t live_mxcsr;
struct {
    uint32_t control, status, tags, unused[4];
    uint8_t stack[8 * 10];
} live_x87;
bool uses_avx512;
void switch_in(uint64_t code), switch_out(void);

static uint32_t x87_tags;
static volatile sig_atomic_t raised;

static void leave_instruction(int signal, G_GNUC_UNUSED siginfo_t *info, void *context)
{
    if (raised)
        abort(); /* switch_out itself faults, as it does without AVX */
    raised = signal;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = (greg_t)switch_out;
}

static void map(uint64_t address, int protection)
{
    if (mmap((void *)address, PAGE_SIZE, protection,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
        g_error("cannot map %#lx", address);
}

void machine_start(void)
{
    static uint8_t stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = leave_instruction,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        sigaction(faults[i], &action, NULL);
    map(PAGE_ADDRESS, PROT_READ | PROT_WRITE);
    map(CODE_ADDRESS, PROT_READ | PROT_WRITE | PROT_EXEC);
    syscall(SYS_arch_prctl, ARCH_SET_GS, GS_BASE);
    uses_avx512 = __builtin_cpu_supports("avx512bw");
}

bool machine_has_avx512(void)
{
    return uses_avx512;
}

/* The instruction; jmp *0(%rip); .quad switch_out */
void machine_load(const uint8_t *code, size_t length, bool fills_x87)
{
    static const uint8_t jump[] = {0xff, 0x25, 0, 0, 0, 0};
    void (*target)(void) = switch_out;
    uint8_t *end = mempcpy((void *)CODE_ADDRESS, code, length);
    memcpy(mempcpy(end, jump, sizeof jump), &target, sizeof target);
    x87_tags = fills_x87 ? 0 : 0xc000;
}

static const struct {
    void *live;
    unsigned cell, size;
} parts[] = {
    {live_general, PLACE_GENERAL, sizeof live_general},
    {live_vectors, PLACE_VECTOR, sizeof live_vectors},
    {live_masks, PLACE_MASK, sizeof live_masks},
    {live_x87.stack, PLACE_X87, sizeof live_x87.stack},
    {&live_x87.control, PLACE_X87_CONTROL, 2},
    {&live_x87.status, PLACE_X87_STATUS, 2},
    {&live_mxcsr, PLACE_MXCSR, sizeof live_mxcsr},
    {(void *)PAGE_ADDRESS, FIRST_MEMORY_CELL, PAGE_SIZE},
};

int machine_run(const struct machine *before, struct machine *after)
{
    enum { FLAG_COUNT = PLACE_REGISTERS_END - PLACE_FLAGS, PROGRAM_FLAGS = 0xcd5 };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        memcpy(parts[i].live, &before->cells[parts[i].cell], parts[i].size);
    live_x87.tags = x87_tags;
    live_flags = 0;
    for (unsigned flag = 0; flag < FLAG_COUNT; flag++)
        live_flags |= before->cells[PLACE_FLAGS + flag] << flag;

    raised = 0;
    switch_in(CODE_ADDRESS);

    memcpy(&after->cells[PLACE_SEGMENT_BASE], &before->cells[PLACE_SEGMENT_BASE],
           FIRST_MEMORY_CELL - PLACE_SEGMENT_BASE);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        memcpy(&after->cells[parts[i].cell], parts[i].live, parts[i].size);
    for (unsigned flag = 0; flag < FLAG_COUNT; flag++)
        after->cells[PLACE_FLAGS + flag] = (live_flags & PROGRAM_FLAGS) >> flag & 1;
    return raised;
}
