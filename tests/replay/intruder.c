/* intruder.c: stands for replayed code that has taken the replayer over.
 *
 * It is linked into a copy of the replayer in place of the replay itself, so it runs natively with
 * the real sandbox closed. It says what it could and could not do as the replayer's failure. */
#include "engine/base/thread.h"
#include "engine/replay/probe_post.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>

static long through_32_bit_entry(void)
{
    enum { GETPPID = 64 };
    long result;
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(GETPPID));
    return result;
}

/* An entry whose stack would reach far past its record. */
static void forge_record(void)
{
    struct probe_record *record = post_reserve();
    struct probe_moment *moment = (struct probe_moment *)(record + 1);
    *record = (struct probe_record){.kind = RECORD_ENTRY};
    *moment = (struct probe_moment){.frame_count = (uint64_t)1 << 62};
    post_commit(record, moment + 1);
}

_Noreturn void __wrap_replay_run(void);
_Noreturn void __wrap_replay_run(void)
{
    /* The other process is the test's own `footfall`, and nothing tried on it would harm it. */
    int other = engine.channel->settings.recorder_pid;
    char byte;
    struct iovec part = {&byte, 1};
    const struct {
        const char *name;
        long result;
    } attempts[] = {
        {"map", raw_syscall(SYS_mmap, 0, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)},
        {"open", raw_syscall(SYS_open, "/dev/null", O_RDONLY)},
        {"write", raw_syscall(SYS_write, 2, "", 0)},
        {"socket", raw_syscall(SYS_socket, AF_UNIX, SOCK_STREAM, 0)},
        {"exec", raw_syscall(SYS_execve, "/bin/true", ((char *[]){"true", NULL}), NULL)},
        {"kill", raw_syscall(SYS_kill, other, SIGCONT)},
        {"tgkill", raw_syscall(SYS_tgkill, other, other, SIGCONT)},
        {"ptrace", raw_syscall(SYS_ptrace, PTRACE_SEIZE, other, 0, 0)},
        {"peek", raw_syscall(SYS_process_vm_readv, other, &part, 1, &part, 1, 0)},
        {"attach", raw_syscall(SYS_shmat, engine.channel_id, 0, 0)},
        {"regroup", raw_syscall(SYS_setpgid, 0, 0)},
        {"int80", through_32_bit_entry()},
    };
    if (engine.channel->settings.has_probes)
        forge_record();
    char text[300], *end = text;
    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        end += sprintf(end, " %s=%ld", attempts[i].name,
                       raw_failed(attempts[i].result) ? attempts[i].result : 0);
    engine_fail("tried%s", text);
}
