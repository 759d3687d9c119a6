#include "engine/run/process/trial.h"

#include "engine/run/signal/signals.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define AT_FIRST_BYTE 0x80 /* in the exit status, beside the signal */

static uint8_t *page;

static void report(int number, siginfo_t *info, void *context)
{
    (void)info;
    bool at_first_byte = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] == (greg_t)page;
    raw_syscall(SYS_exit_group, number | (at_first_byte ? AT_FIRST_BYTE : 0));
}

static void try_in_child(const uint8_t *code, size_t size)
{
    struct signal_action action = {(uint64_t)report, SA_SIGINFO | SA_ONSTACK | KERNEL_SA_RESTORER,
                                   0, ~0ULL};
    for (uint64_t rest = FAULT_SIGNALS; rest; rest &= rest - 1)
        raw_syscall(SYS_rt_sigaction, __builtin_ctzll(rest) + 1, &action, NULL, sizeof action.mask);
    signals_set_real_mask(~FAULT_SIGNALS);
    long address = raw_syscall(SYS_mmap, NULL, 2 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!raw_failed(address)) {
        page = memset((void *)address, 0xcc, 2 * PAGE);
        ((void (*)(void))memcpy(page, code, size))();
    }
    raw_syscall(SYS_exit_group, 0);
}

/* A child without an exit signal raises no SIGCHLD, and a plain wait does not see it. */
struct trial trial_run(const uint8_t *code, size_t size)
{
    int status = 0;
    long child = raw_syscall(SYS_clone, 0);
    if (child == 0)
        try_in_child(code, size);
    while (child > 0 && raw_syscall(SYS_wait4, child, &status, __WCLONE, NULL) == -EINTR)
        continue;
    return (struct trial){WEXITSTATUS(status) & ~AT_FIRST_BYTE,
                          WEXITSTATUS(status) & AT_FIRST_BYTE};
}
