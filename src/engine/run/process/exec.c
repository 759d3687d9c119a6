#include "engine/run/process/exec.h"

#include "engine/base/support.h"
#include "engine/base/switch.h"
#include "engine/log/messages.h"
#include "engine/run/process/image.h"
#include "engine/run/process/procfs.h"
#include "engine/run/process/restrictions.h"
#include "engine/run/signal/signals.h"
#include "engine/run/world/pass_on.h"
#include "engine/run/world/world.h"
#include "launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#define EXEC_CHECK_ONLY 0x10000 /* AT_EXECVE_CHECK */

struct exec_request {
    int directory, flags;
    char path[PATH_MAX];
    char *const *argv, *const *envp;
};

static bool string_is_readable(uint64_t address)
{
    for (char piece[256]; !guest_read_string(piece, address, sizeof piece);
         address += sizeof piece - 1)
        if (strlen(piece) < sizeof piece - 1)
            return false;
    return true;
}

static bool vector_is_readable(char *const *vector)
{
    for (uint64_t string; vector; vector++) {
        if (!guest_read(&string, (uint64_t)vector, sizeof string))
            return false;
        if (!string)
            break;
        if (!string_is_readable(string))
            return false;
    }
    return true;
}

static long exec_syscall(long number, const uint64_t arguments[6], uint64_t mask)
{
    struct thread *thread = current_thread();
    world_leave(thread);
    signals_expose(thread, mask);
    long result = guest_syscall(number, arguments);
    signals_take_back(thread);
    world_activate(thread);
    return result;
}

/* Signals wait until the next engine has its handlers. */
static long exec_engine(const char *path, char *const *argv, char *const *envp)
{
    return exec_syscall(SYS_execve,
                        (const uint64_t[6]){(uint64_t)path, (uint64_t)argv, (uint64_t)envp}, ~0ULL);
}

static long exec_traced(struct thread *thread, const struct exec_request *request,
                        const struct launch_plan *plan)
{
    thread->exec_scratch_size = launch_scratch_size(request->argv, request->envp);
    if (!(thread->exec_scratch = map_memory(thread->exec_scratch_size)))
        return -ENOMEM;
    struct handover handover = {.channel_id = engine.channel_id,
                                .parent_image = (int32_t)thread->process->image,
                                .signal_mask = thread->signals.mask};
    restrictions_hand_over(thread, &handover);
    long result = launch_exec(engine.channel->settings.engine_path, plan, handover, request->argv,
                              request->envp, thread->exec_scratch, exec_engine);
    restrictions_take_over(thread, &handover);
    raw_syscall(SYS_munmap, thread->exec_scratch, thread->exec_scratch_size);
    thread->exec_scratch = NULL;
    return result;
}

static long exec_natively(struct thread *thread, const struct exec_request *request,
                          const struct launch_plan *plan, const char *why)
{
    image_announce_untraced(thread->process, plan->name, why, request->argv);
    restrictions_install_natively(thread);
    long result = exec_syscall(SYS_execveat,
                               (const uint64_t[6]){request->directory, (uint64_t)request->path,
                                                   (uint64_t)request->argv, (uint64_t)request->envp,
                                                   request->flags},
                               thread->signals.mask);
    message_send(MESSAGE_EXEC_FAILED, &thread->process->image, sizeof thread->process->image);
    return result;
}

static const char *why_engine_cannot_follow(int file)
{
    struct shmid_ds segment;
    long spare = raw_syscall(SYS_fcntl, file, F_DUPFD_CLOEXEC, 0);
    if (spare < 0)
        return "it has too few free descriptors for the engine to start";
    raw_syscall(SYS_close, spare);
    if (!recorder_is_listening())
        return "the recorder has gone";
    if (raw_syscall(SYS_shmctl, engine.channel_id, IPC_STAT, &segment) != 0)
        return "its user or namespace cannot reach the recorder";
    if (raw_syscall(SYS_faccessat2, AT_FDCWD, engine.channel->settings.engine_path, X_OK,
                    AT_EACCESS) != 0)
        return "its user or root directory cannot reach the engine";
    return NULL;
}

static long exec_planned(struct thread *thread, const struct exec_request *request,
                         struct launch_plan *plan)
{
    /* The kernel kills the other threads, so their logs must be up to date. */
    world_hold_process(thread);
    const char *why = plan->untraced ? plan->untraced : why_engine_cannot_follow(plan->file);
    long result = why ? 0 : exec_traced(thread, request, plan);
    launch_abandon(plan);
    /* The handover may be what made the arguments too long, or a sandbox may forbid the engine. */
    if (result == -EACCES || result == -EPERM || (result == -E2BIG && !restrictions_exist(thread)))
        why = "the kernel refused to start the engine in its place";
    if (why)
        result = exec_natively(thread, request, plan, why);
    world_release_process(thread);
    return result;
}

/* Trying costs nothing, unless it means giving the kernel restrictions that cannot be lifted. */
static bool kernel_may_know_more_formats(const struct thread *thread)
{
    return !restrictions_exist(thread) ||
           raw_syscall(SYS_access, "/proc/sys/fs/binfmt_misc/status", F_OK) == 0;
}

static long exec_program(struct thread *thread, int directory, const uint64_t *arguments, int flags)
{
    struct exec_request request = {.directory = directory,
                                   .flags = flags,
                                   .argv = (char *const *)arguments[1],
                                   .envp = (char *const *)arguments[2]};
    if (!guest_read_string(request.path, arguments[0], sizeof request.path))
        return strlen(request.path) == sizeof request.path - 1 ? -ENAMETOOLONG : -EFAULT;
    char target[PATH_MAX];
    bool is_link = !(flags & AT_SYMLINK_NOFOLLOW) &&
                   procfs_resolve_executable(thread, directory, request.path, target);
    struct launch_plan plan;
    long result = launch_plan(directory, is_link ? target : request.path, flags, &plan);
    if (result == -ENOEXEC && kernel_may_know_more_formats(thread))
        plan.untraced = "only the kernel knows its format";
    else if (result != 0)
        return result;
    if (is_link) {
        memcpy(plan.name, request.path, sizeof plan.name);
        memcpy(request.path, target, sizeof request.path);
    }
    if (vector_is_readable(request.argv) && vector_is_readable(request.envp))
        return exec_planned(thread, &request, &plan);
    launch_abandon(&plan);
    return -EFAULT;
}

long emulate_execve(struct thread *thread, const uint64_t *arguments)
{
    return exec_program(thread, AT_FDCWD, arguments, 0);
}

long emulate_execveat(struct thread *thread, const uint64_t *arguments)
{
    if (arguments[4] & EXEC_CHECK_ONLY)
        return pass_on(thread, arguments);
    return exec_program(thread, (int)arguments[0], arguments + 1, (int)arguments[4]);
}
