#include "engine/run/process/proc_self.h"

#include "engine/base/support.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

bool proc_self_names_executable(const struct thread *thread, const char *path)
{
    if (strncmp(path, "/proc/", strlen("/proc/")) != 0 || strcmp(basename(path), "exe") != 0)
        return false;
    int pid = thread->process->pid;
    char folders[5][48] = {"self", "thread-self"};
    snprintf(folders[2], sizeof *folders, "%d", pid);
    snprintf(folders[3], sizeof *folders, "self/task/%d", thread->tid);
    snprintf(folders[4], sizeof *folders, "%d/task/%d", pid, thread->tid);
    const char *folder = path + strlen("/proc/");
    size_t length = (size_t)(basename(path) - folder) - 1;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strlen(folders[i]) == length && memcmp(folder, folders[i], length) == 0)
            return true;
    return false;
}

long proc_self_read_link(uint64_t buffer, int size)
{
    if (size <= 0)
        return -EINVAL;
    size_t length = strnlen(engine.executable, (size_t)size);
    return guest_write(buffer, engine.executable, length) ? (long)length : -EFAULT;
}
