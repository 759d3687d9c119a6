/* calls.c: a wide range of system calls and ioctls that write, or might be thought to. */
#include "arena.h"

#include <asm/prctl.h>
#include <linux/aio_abi.h>
#include <linux/capability.h>
#include <linux/ethtool.h>
#include <linux/fiemap.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>

enum { SYS_cachestat_ = 451, SYS_listmount_ = 458, SYS_file_getattr_ = 468 };

static const char text[3 * PAGE] = "some text, and then zeros";
static int ends[2];

static int pipe_with(size_t size)
{
    close(ends[0]);
    close(ends[1]);
    if (pipe2(ends, O_NONBLOCK) || write(ends[1], text, size) != (ssize_t)size)
        exit(2);
    return ends[0];
}

static void transfers(int file)
{
    const struct iovec parts[] = {{A, 3}, {B, 0}, {C, 100}, {D, 100}};
    int source = pipe_with(10);
    EXACT(read, source, A, 100);
    FAILS(EAGAIN, read, source, A, 100);
    FAILS(EBADF, read, -1, A, 100);
    EXACT(pread64, file, A, 512, sizeof text - 7);
    EXACT(preadv, file, parts, 4, 0, 0);
    source = pipe_with(10);
    EXACT(readv, source, parts, 4);
    source = pipe_with(10);
    EXACT(vmsplice, source, parts, 4, 0);
    EXACT(vmsplice, ends[1], parts, 4, 0);
    /* The pipe counts none, or only the first, of two pages that it began to copy. */
    source = pipe_with(2 * PAGE);
    BOUNDED(EFAULT, read, source, arena + ARENA - 100, 200);
    BOUNDED(0, read, source, arena + ARENA - PAGE - 100, 2 * PAGE);
    BOUNDED(EFAULT, fstat, file, arena + ARENA - 64);
    *AT(long, 0) = 1;
    EXACT(sendfile, ends[1], file, A, 5);
    *AT(long, 0) = 1;
    EXACT(splice, file, A, ends[1], NULL, 5, 0);
    *AT(long, 0) = 1, *AT(long, 64) = 1000;
    EXACT(copy_file_range, file, A, file, A + 64, 5, 0);
    EXACT(getrandom, A, 0, 0);
    const struct iovec whole = {(void *)text, 20};
    EXACT(process_vm_readv, getpid(), parts, 4, &whole, 1, 0);
    EXACT(process_vm_writev, getpid(), &whole, 1, parts, 4, 0);
    int memory = open("/proc/self/mem", O_RDWR), copy = dup(memory);
    EXACT(pwrite64, copy, text, 9, B);
    lseek(memory, (off_t)C, SEEK_SET);
    EXACT(write, memory, text, 9);
    close(memory);
    close(copy);
}

static void files(int file)
{
    int folder = open(".", O_RDONLY);
    EXACT(fstat, file, A);
    EXACT(newfstatat, AT_FDCWD, ".", A, 0);
    FAILS(ENOENT, stat, "nothing", A);
    EXACT(statx, file, "", AT_EMPTY_PATH, STATX_ALL, A);
    EXACT(fstatfs, file, A);
    EXACT(getcwd, A, 1000);
    FAILS(ERANGE, getcwd, A, 1);
    EXACT(readlink, "/proc/self/exe", A, 5);
    EXACT(readlinkat, AT_FDCWD, "/proc/self/cwd", A, 1000);
    PADDED(getdents64, folder, A, 1000);
    EXACT(listxattr, ".", A, 1000);
    EXACT(pipe2, A, 0);
    *AT(struct flock, 0) = (struct flock){.l_type = F_WRLCK};
    EXACT(fcntl, file, F_GETLK, A);
    EXACT(fcntl, file, F_GETOWN_EX, A);
    EXACT(fcntl, file, F_GETFL, A);
    *AT(int, 0) = 128;
    EXACT(name_to_handle_at, AT_FDCWD, ".", A, B, 0);
    EXACT(cachestat_, file, (long[2]){0}, A, 0);
    EXACT(listmount_, (long[3]){24, -1}, A, 2, 0);
    EXACT(file_getattr_, AT_FDCWD, ".", A, 24, 0);
    close(folder);
}

static void ioctls(int file)
{
    int terminal = open("/dev/ptmx", O_RDWR | O_NOCTTY), source = pipe_with(3);
    EXACT(ioctl, terminal, TCGETS, A);
    EXACT(ioctl, terminal, TCGETA, A);
    EXACT(ioctl, terminal, TIOCGWINSZ, A);
    EXACT(ioctl, terminal, TIOCSWINSZ, A);
    EXACT(ioctl, terminal, TIOCGPTN, A);
    EXACT(ioctl, terminal, TIOCGPGRP, A);
    EXACT(ioctl, terminal, TIOCGETD, A);
    EXACT(ioctl, terminal, TIOCOUTQ, A);
    FAILS(ENOTTY, ioctl, file, TCGETS, A);
    FAILS(ENOTTY, ioctl, source, _IOR('z', 99, char[200]), A);
    EXACT(ioctl, source, FIONREAD, A);
    EXACT(ioctl, file, FIGETBSZ, A);
    EXACT(ioctl, file, FIOQSIZE, A);
    EXACT(ioctl, file, FS_IOC_GETFLAGS, A);
    EXACT(ioctl, file, FS_IOC_GETVERSION, A);
    EXACT(ioctl, file, FS_IOC_FSGETXATTR, A);
    *AT(struct fiemap, 0) = (struct fiemap){.fm_length = ~0ULL, .fm_extent_count = 9};
    EXACT(ioctl, file, FS_IOC_FIEMAP, A);

    int unconnected = socket(AF_INET, SOCK_DGRAM, 0);
    *AT(struct ifconf, 0) = (struct ifconf){.ifc_len = 1000, .ifc_buf = B};
    EXACT(ioctl, unconnected, SIOCGIFCONF, A);
    *AT(struct ifreq, 0) = (struct ifreq){.ifr_name = "lo"};
    EXACT(ioctl, unconnected, SIOCGIFINDEX, A);
    /* These are in no table. */
    *AT(int, PAGE) = ETHTOOL_GLINK;
    BOUNDED(0, ioctl, unconnected, SIOCETHTOOL,
            &(struct ifreq){.ifr_name = "lo", .ifr_data = arena + PAGE});
    BOUNDED(0, ioctl, file, FS_IOC_GETFSLABEL, A);
    close(unconnected);
    close(terminal);
}

static void sockets(void)
{
    int pair[2];
    EXACT(socketpair, AF_UNIX, SOCK_DGRAM, 0, A);
    socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair);
    struct sockaddr_un name = {AF_UNIX, "a-socket-with-a-long-name"};
    unlink(name.sun_path);
    if (bind(pair[1], (struct sockaddr *)&name, sizeof name))
        exit(2);
    setsockopt(pair[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    for (int i = 0; i < 6; i++)
        send(pair[1], text, 20, 0);
    *AT(int, 0) = 100;
    EXACT(getsockname, pair[1], B, A);
    *AT(int, 0) = 6;
    EXACT(getpeername, pair[0], B, A);
    *AT(int, 0) = 100;
    EXACT(getsockopt, pair[0], SOL_SOCKET, SO_PEERCRED, B, A);
    *AT(int, 0) = 8;
    EXACT(recvfrom, pair[0], B, 100, 0, C, A);
    EXACT(recvfrom, pair[0], B, 4, 0, NULL, NULL);
    BOUNDED(0, recvfrom, pair[0], B, 4, MSG_TRUNC, NULL, NULL);
    struct iovec parts[] = {{B, 4}, {B + 8, 100}};
    *AT(struct msghdr, 0) = (struct msghdr){C, 7, parts, 2, D, CMSG_LEN(sizeof(struct ucred)), 0};
    EXACT(recvmsg, pair[0], A, 0);
    for (int i = 0; i < 3; i++)
        AT(struct mmsghdr, 0)
    [i].msg_hdr = (struct msghdr){C + 64 * i, 9, parts + i % 2, 1, NULL, 0, 0};
    EXACT(recvmmsg, pair[0], A, 3, 0, NULL);
    *AT(struct msghdr, 0) = (struct msghdr){C, 7, parts, 2, D, 100, 0};
    FAILS(EAGAIN, recvmsg, pair[0], A, 0);
    *AT(struct msghdr, 0) = (struct msghdr){.msg_iov = parts, .msg_iovlen = 1};
    EXACT(sendmmsg, pair[1], A, 1, 0);
    struct sock_filter code[] = {BPF_STMT(BPF_RET, 1), BPF_STMT(BPF_RET, 2)};
    setsockopt(pair[0], SOL_SOCKET, SO_ATTACH_FILTER, &(struct sock_fprog){2, code},
               sizeof(struct sock_fprog));
    *AT(int, 0) = 50;
    EXACT(getsockopt, pair[0], SOL_SOCKET, SO_GET_FILTER, B, A);
    *AT(int, 0) = 0;
    EXACT(getsockopt, pair[0], SOL_SOCKET, SO_GET_FILTER, B, A);
    close(pair[0]);
    close(pair[1]);
}

static void on_alarm(int signal)
{
    (void)signal;
}

static void waits(void)
{
    int source = pipe_with(3), poller = epoll_create1(0);
    for (int i = 0; i < 3; i++)
        AT(struct pollfd, 0)[i].fd = ends[i % 2], AT(struct pollfd, 0)[i].events = POLLIN;
    *AT(struct timespec, 1024) = (struct timespec){5, 0};
    EXACT(ppoll, A, 3, B, NULL, 8);
    AT(struct pollfd, 0)->fd = -1;
    EXACT(poll, A, 1, 0);
    *AT(long, 0) = 1L << source, *AT(struct timeval, 1024) = (struct timeval){5, 0};
    EXACT(select, source + 1, A, NULL, NULL, B);
    memset(A, 0, sizeof(fd_set));
    *AT(long, 0) = 1L << source;
    EXACT(pselect6, 20000, A, NULL, NULL, NULL, NULL);
    epoll_ctl(poller, EPOLL_CTL_ADD, source, &(struct epoll_event){.events = EPOLLIN});
    EXACT(epoll_wait, poller, A, 10, 0);
    close(poller);

    FAILS(ECHILD, waitid, P_ALL, 0, A, WEXITED, B);
    FAILS(ECHILD, wait4, -1, A, 0, B);
    if (!fork())
        _exit(0);
    EXACT(waitid, P_ALL, 0, A, WEXITED | WNOWAIT, B);
    EXACT(wait4, -1, A, 0, B);
    *AT(int, 0) = 1;
    FAILS(EAGAIN, futex, A, FUTEX_WAIT, 2, NULL);
    EXACT(futex, A, FUTEX_WAKE_OP, 1, 1, B, FUTEX_OP(FUTEX_OP_SET, 7, FUTEX_OP_CMP_EQ, 0));
    *AT(int, 0) = 0;
    BOUNDED(0, futex, A, FUTEX_LOCK_PI, 0, NULL);

    EXACT(nanosleep, &(struct timespec){0, 1}, A);
    signal(SIGALRM, on_alarm);
    ualarm(5000, 5000);
    FAILS(EINTR, nanosleep, &(struct timespec){1000, 0}, A);
    FAILS(EINTR, clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){1L << 40, 0},
          A);
    EXACT(setitimer, ITIMER_REAL, &(struct itimerval){0}, A);
}

static void signals(void)
{
    uint64_t user = 1ULL << (SIGUSR1 - 1);
    EXACT(rt_sigaction, SIGUSR1, NULL, A, 8);
    EXACT(rt_sigprocmask, SIG_BLOCK, &user, A, 8);
    raise(SIGUSR1);
    EXACT(rt_sigpending, A, 8);
    EXACT(rt_sigtimedwait, &user, A, NULL, 8);
    EXACT(sigaltstack, NULL, A);
}

static void process(void)
{
    EXACT(uname, A);
    EXACT(sysinfo, A);
    EXACT(times, A);
    EXACT(time, A);
    EXACT(gettimeofday, A, B);
    EXACT(clock_gettime, CLOCK_PROCESS_CPUTIME_ID, A);
    FAILS(EINVAL, clock_getres, 1000, A);
    EXACT(timer_create, CLOCK_MONOTONIC, NULL, A);
    EXACT(timerfd_gettime, timerfd_create(CLOCK_MONOTONIC, 0), A);
    EXACT(getrusage, RUSAGE_SELF, A);
    EXACT(prlimit64, 0, RLIMIT_STACK, NULL, A);
    EXACT(getresuid, A, B, C);
    EXACT(getgroups, 0, A);
    EXACT(getcpu, A, B, NULL);
    EXACT(sched_getaffinity, 0, 1024, A);
    EXACT(sched_getparam, 0, A);
    BOUNDED(0, sched_getattr, 0, A, 200, 0);
    EXACT(get_robust_list, 0, A, B);
    EXACT(get_mempolicy, A, B, 1025, NULL, 0);
    EXACT(mincore, arena, ARENA, A);
    EXACT(prctl, PR_GET_NAME, A);
    EXACT(prctl, PR_GET_PDEATHSIG, A);
    EXACT(prctl, PR_GET_DUMPABLE, A);
    EXACT(arch_prctl, ARCH_GET_FS, A);
    *AT(long, 0) = _LINUX_CAPABILITY_VERSION_3;
    EXACT(capget, A, B);
    FAILS(EINVAL, capget, A, B);
    FAILS(ENOSYS, tuxcall, A, B);
}

static void system_v(void)
{
    int set = semget(IPC_PRIVATE, 1000, 0600), queue = msgget(IPC_PRIVATE, 0600);
    int segment = shmget(IPC_PRIVATE, PAGE, 0600);
    EXACT(semctl, set, 0, IPC_STAT, A);
    BOUNDED(0, semctl, set, 0, GETALL, A);
    EXACT(msgctl, queue, IPC_STAT, A);
    msgsnd(queue, text, 10, 0);
    EXACT(msgrcv, queue, A, 100, 0, 0);
    EXACT(shmctl, segment, IPC_STAT, A);
    EXACT(shmctl, 0, IPC_INFO, A);
    EXACT(shmctl, 0, SHM_INFO, A);
    EXACT(shmctl, segment, IPC_RMID, A);
    semctl(set, 0, IPC_RMID);
    msgctl(queue, IPC_RMID, NULL);
}

static long read_with_aio(int file)
{
    aio_context_t context = 0;
    struct iocb request = {.aio_fildes = file, .aio_buf = (uintptr_t)B, .aio_nbytes = 64};
    if (syscall(SYS_io_setup, 1, &context) ||
        syscall(SYS_io_submit, context, 1, (struct iocb *[]){&request}) != 1)
        return -1;
    return syscall(SYS_io_getevents, context, 1, 1, A, NULL);
}

static long uname_in_32_bits(void)
{
    long result = 122;
    __asm__ volatile("int $0x80" : "+a"(result) : "b"(A) : "memory", "r8", "r9", "r10", "r11");
    return result;
}

static void all_calls(void)
{
    int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (write(file, text, sizeof text) != sizeof text || pipe(ends))
        exit(2);
    transfers(file);
    files(file);
    ioctls(file);
    sockets();
    waits();
    signals();
    process();
    system_v();
    OBSERVE("bounded", 0, "AIO", read_with_aio(file));
    OBSERVE("bounded", 0, "int $0x80", uname_in_32_bits());
    close(file);
}

int main(void)
{
    run_twice(all_calls);
    return 0;
}
