#include "engine/run/syscall/intrusion.h"

#include "abi/table/syscall_table.h"
#include "engine/log/inputs.h"
#include "engine/run/memory/supply.h"
#include "engine/run/process/procfs.h"
#include "engine/run/syscall/files.h"

#include <stdlib.h>
#include <string.h>

/* A target that runs answers within a tick. One that is blocked looks before it runs again. */
#define PATIENCE_MS 250

static uint32_t *notice_of(int32_t pid)
{
    return &engine.channel->intruded[(uint32_t)pid % COUNT_OF(engine.channel->intruded)];
}

/* 0 if it is not under the engine. */
static int32_t recorded_process_of(int32_t tid)
{
    static const char name[] = "\nTgid:\t";
    char status[1024] = "";
    int folder = procfs_open(tid);
    if (folder < 0)
        return 0;
    if (procfs_runs_engine(folder))
        procfs_read(folder, "status", status, sizeof status);
    raw_syscall(SYS_close, folder);
    const char *line = strstr(status, name);
    return line ? (int32_t)strtol(line + strlen(name), NULL, 10) : 0;
}

static bool was_warned(int32_t pid)
{
    uint32_t notice = __atomic_load_n(notice_of(pid), __ATOMIC_SEQ_CST);
    return notice == (uint32_t)pid || notice == (uint32_t)-pid;
}

/* The target's log cannot say when the write lands, so it must end first. */
static void warn(int32_t tid)
{
    int32_t pid = was_warned(tid) ? 0 : recorded_process_of(tid);
    if (!pid || was_warned(pid))
        return;
    __atomic_store_n(notice_of(pid), pid, __ATOMIC_SEQ_CST);
    for (int waited = 0; waited < PATIENCE_MS; waited++) {
        if (__atomic_load_n(notice_of(pid), __ATOMIC_SEQ_CST) != (uint32_t)pid)
            return;
        raw_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

static bool is_own(const struct thread *thread, int32_t tid)
{
    return tid > 0 && raw_syscall(SYS_tgkill, thread->process->pid, tid, 0) == 0;
}

bool intrusion_prepare(struct thread *thread, long number, const uint64_t *arguments)
{
    const struct syscall_row *row = syscall_row((uint64_t)number);
    int32_t written = number == SYS_process_vm_writev ? (int32_t)arguments[0]
                      : row->to.exists ? descriptor_memory_owner((int)arguments[row->to.index])
                                       : 0;
    int32_t read = number == SYS_process_vm_readv ? (int32_t)arguments[0]
                   : row->from.exists ? descriptor_memory_owner((int)arguments[row->from.index])
                                      : 0;
    if (is_own(thread, written) || is_own(thread, read)) {
        supply_lift_shadows(0, UINT64_MAX);
        return true;
    }
    if (written > 0)
        warn(written);
    return false;
}

void intrusion_notice(struct thread *thread)
{
    int32_t pid = thread->process->pid;
    if (!was_warned(pid))
        return;
    inputs_give_up(thread, "another process writes to its memory");
    __atomic_store_n(notice_of(pid), -pid, __ATOMIC_SEQ_CST);
}
