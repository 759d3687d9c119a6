// System calls that an engine answers itself refuse bad arguments as the kernel does.
#include "check.h"
#include <asm/prctl.h>
#include <fcntl.h>
#include <sys/syscall.h>

#define BAD 8L
#define FAILS(error, ...) check(#__VA_ARGS__, syscall(__VA_ARGS__) == -1 && errno == (error))

int main(void)
{
    uint64_t zeros[8] = {0};
    FAILS(EFAULT, SYS_rt_sigaction, SIGUSR1, BAD, NULL, 8);
    FAILS(EFAULT, SYS_rt_sigaction, SIGUSR1, NULL, BAD, 8);
    FAILS(EINVAL, SYS_rt_sigaction, SIGKILL, zeros, NULL, 8);
    FAILS(EINVAL, SYS_rt_sigaction, 65, zeros, NULL, 8);
    FAILS(EINVAL, SYS_rt_sigaction, 0, zeros, NULL, 8);
    FAILS(EINVAL, SYS_rt_sigaction, SIGUSR1, zeros, NULL, 16);
    FAILS(EFAULT, SYS_rt_sigprocmask, SIG_BLOCK, BAD, NULL, 8);
    FAILS(EFAULT, SYS_rt_sigprocmask, SIG_BLOCK, NULL, BAD, 8);
    FAILS(EINVAL, SYS_rt_sigprocmask, 9, zeros, NULL, 8);
    FAILS(EFAULT, SYS_rt_sigsuspend, BAD, 8);
    FAILS(EFAULT, SYS_ppoll, NULL, 0, zeros, BAD, 8);
    FAILS(EFAULT, SYS_sigaltstack, BAD, NULL);
    FAILS(ENOMEM, SYS_sigaltstack, &(stack_t){.ss_sp = zeros, .ss_size = sizeof zeros}, NULL);
    FAILS(EFAULT, SYS_arch_prctl, ARCH_GET_GS, BAD);
    FAILS(EPERM, SYS_arch_prctl, ARCH_SET_GS, -1L);
    FAILS(EPERM, SYS_arch_prctl, ARCH_SET_FS, -1L);
    FAILS(EFAULT, SYS_readlink, "/proc/self/exe", BAD, 100);
    FAILS(EINVAL, SYS_readlink, "/proc/self/exe", zeros, 0);
    FAILS(EFAULT, SYS_openat, AT_FDCWD, BAD, O_RDONLY);
    FAILS(EINVAL, SYS_munmap, (uintptr_t)main | 1, PAGE);
    FAILS(EINVAL, SYS_mprotect, (uintptr_t)main | 1, PAGE, PROT_NONE);
    FAILS(EBADF, SYS_mmap, NULL, PAGE, PROT_EXEC, MAP_PRIVATE, 999, 0L);
    FAILS(ENOSYS, 9999);
    FAILS(ENOSYS, -1L);

    char link[8] = "-------";
    check("readlink cuts", syscall(SYS_readlink, "/proc/self/exe", link, 3) == 3 && link[3] == '-');
    long now = syscall(SYS_brk, 0L);
    check("impossible brk", syscall(SYS_brk, -1L) == now && syscall(SYS_brk, BAD) == now);
    char *edge = (char *)map_pages(2, PROT_READ | PROT_WRITE) + PAGE;
    munmap(edge, PAGE);
    memcpy(edge - 2, "/", 2);
    check("a path that ends its mapping", access(edge - 2, F_OK) == 0);
}
