// A seccomp filter traps one system call, and the handler answers for it.
#include "check.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

extern const char after_call[];
static volatile bool right_place;

HANDLER(answer)
{
    right_place = REG(context, RIP) == (greg_t)after_call && info->si_call_addr == after_call &&
                  info->si_syscall == SYS_getpriority;
    REG(context, RAX) = REG(context, R10) + 1;
}

int main(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpriority, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    on_signal(SIGSYS, answer, 0);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}) == 0);
    long result = SYS_getpriority;
    __asm__ volatile("mov $41, %%r10d; syscall; after_call:"
                     : "+a"(result)::"rcx", "r10", "r11", "memory");
    check("the handler's answer", result == 42);
    check("the call's address", right_place);
}
