/* Lets the kernel write into `seen` in many ways, then prints its bytes without ever loading them.
 */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct {
    char random[40], entries[512], directory[256], link[256], name[16], parts[4][8];
    int pipe[2], sockets[2], waiting, status, option;
    socklen_t address_size, option_size;
    struct sockaddr_un address;
    struct stat stat;
    struct statx statx;
    struct statfs statfs;
    struct pollfd polls[2];
    fd_set ready;
    struct epoll_event events[2];
    struct msghdr message;
    struct timespec clock;
    struct rusage usage;
    struct rlimit limit;
    struct utsname machine;
    struct sysinfo system;
    siginfo_t child;
    sigset_t mask;
    stack_t signal_stack;
    struct flock lock;
} seen;

__attribute__((noipa)) static void checkpoint(void)
{
}

static long use_files(void)
{
    int root = open("/", O_RDONLY | O_DIRECTORY);
    seen.lock = (struct flock){.l_type = F_RDLCK};
    return getdents64(root, seen.entries, sizeof seen.entries) | fstat(root, &seen.stat) |
           statx(AT_FDCWD, "/", 0, STATX_ALL, &seen.statx) | fstatfs(root, &seen.statfs) |
           syscall(SYS_getcwd, seen.directory, sizeof seen.directory) |
           readlink("/proc/self/exe", seen.link, sizeof seen.link) |
           fcntl(root, F_GETLK, &seen.lock);
}

static long use_sockets(void)
{
    const char text[] = "thirty-one bytes pass this way.";
    struct iovec parts[] = {{seen.parts[0], 3}, {seen.parts[1], 8}, {seen.parts[2], 5}};
    struct epoll_event wanted = {EPOLLIN, {.u64 = 0x1234}};
    long result = pipe(seen.pipe) | socketpair(AF_UNIX, SOCK_STREAM, 0, seen.sockets);
    int in = seen.sockets[0], epoll = epoll_create1(0);
    result |= write(seen.sockets[1], text, sizeof text);
    seen.polls[0] = seen.polls[1] = (struct pollfd){in, POLLIN, -1};
    FD_ZERO(&seen.ready);
    FD_SET(in, &seen.ready);
    FD_SET(seen.pipe[0], &seen.ready);
    seen.message = (struct msghdr){.msg_iov = parts + 2, .msg_iovlen = 1, .msg_flags = -1};
    seen.address_size = sizeof seen.address;
    seen.option_size = sizeof seen.option;
    result |= poll(seen.polls, 2, 0) | select(in + 1, &seen.ready, NULL, NULL, NULL);
    result |= epoll_ctl(epoll, EPOLL_CTL_ADD, in, &wanted);
    result |= epoll_wait(epoll, seen.events, 2, 0) | ioctl(in, FIONREAD, &seen.waiting);
    return result | readv(in, parts, 2) | recvmsg(in, &seen.message, 0) |
           recv(in, seen.parts[3], 7, 0) |
           getsockname(in, (struct sockaddr *)&seen.address, &seen.address_size) |
           getsockopt(in, SOL_SOCKET, SO_TYPE, &seen.option, &seen.option_size);
}

static long use_process(void)
{
    if (fork() == 0)
        _exit(3);
    long result = waitid(P_ALL, 0, &seen.child, WEXITED | WNOWAIT);
    return result | wait4(-1, &seen.status, 0, &seen.usage) |
           getrandom(seen.random, sizeof seen.random, 0) | prctl(PR_GET_NAME, seen.name) |
           syscall(SYS_clock_gettime, CLOCK_REALTIME, &seen.clock) | uname(&seen.machine) |
           getrlimit(RLIMIT_NOFILE, &seen.limit) | sysinfo(&seen.system) |
           sigprocmask(SIG_BLOCK, NULL, &seen.mask) | sigaltstack(NULL, &seen.signal_stack);
}

int main(void)
{
    memset(&seen, 0xee, sizeof seen);
    if (use_files() < 0 || use_sockets() < 0 || use_process() < 0)
        return 1;
    checkpoint();
    return write(STDOUT_FILENO, &seen, sizeof seen) != sizeof seen;
}
