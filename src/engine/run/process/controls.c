#include "engine/run/process/controls.h"

#include "engine/run/process/exit.h"
#include "engine/run/process/names.h"
#include "engine/run/process/restrictions.h"
#include "engine/run/process/seccomp.h"
#include "engine/run/world/pass_on.h"

#include <asm/prctl.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#define USER_ADDRESS_LIMIT ((1ULL << 47) - PAGE)

long emulate_arch_prctl(struct thread *thread, const uint64_t *arguments)
{
    int code = (int)arguments[0];
    uint64_t *base =
        code == ARCH_SET_FS || code == ARCH_GET_FS ? &thread->fs_base : &thread->gs_base;
    if (code == ARCH_GET_FS || code == ARCH_GET_GS)
        return guest_write(arguments[1], base, sizeof *base) ? 0 : -EFAULT;
    if (code >> 8 == 0x50) /* shadow stacks, which translated returns would not keep */
        return -EINVAL;
    if (code != ARCH_SET_FS && code != ARCH_SET_GS)
        return pass_on(thread, arguments);
    if (arguments[1] >= USER_ADDRESS_LIMIT)
        return -EPERM;
    *base = arguments[1];
    thread->log.needs_state = true;
    return 0;
}

static long set_name(struct thread *thread, const uint64_t *arguments)
{
    long result = pass_on(thread, arguments);
    if (result == 0)
        names_log_own(thread);
    return result;
}

static long set_seccomp(struct thread *thread, uint64_t mode, uint64_t filter)
{
    if (mode == SECCOMP_MODE_STRICT)
        return emulate_seccomp(thread, (const uint64_t[6]){SECCOMP_SET_MODE_STRICT});
    if (mode == SECCOMP_MODE_FILTER)
        return emulate_seccomp(thread, (const uint64_t[6]){SECCOMP_SET_MODE_FILTER, 0, filter});
    return -EINVAL;
}

long emulate_prctl(struct thread *thread, const uint64_t *arguments)
{
    switch ((int)arguments[0]) {
    case PR_SET_NAME:
        return set_name(thread, arguments);
    case PR_SET_SECCOMP:
        return set_seccomp(thread, arguments[1], arguments[2]);
    case PR_SET_SYSCALL_USER_DISPATCH:
        return restrictions_set_dispatch(thread, arguments);
    case PRCTL_SET_MDWE:
        return restrictions_set_mdwe(thread, arguments);
    case PRCTL_GET_MDWE:
        return restrictions_get_mdwe(thread, arguments);
    case PR_SET_TSC:
        channel_clock_avoids_rdtsc = true;
        return pass_on(thread, arguments);
    default:
        return pass_on(thread, arguments);
    }
}

long emulate_ioctl(struct thread *thread, const uint64_t *arguments)
{
    const uint64_t events = UFFD_FEATURE_EVENT_FORK | UFFD_FEATURE_EVENT_REMAP |
                            UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_UNMAP;
    struct uffdio_api request;
    if ((uint32_t)arguments[1] == UFFDIO_API &&
        guest_read(&request, arguments[2], sizeof request)) {
        if (request.features & events)
            exit_unsupported_call(
                thread, "ioctl UFFDIO_API",
                "the engine would wait for ever for the reader of a userfaultfd's events");
        thread->process->has_userfaults = true;
    }
    return pass_on(thread, arguments);
}
