#include "engine/run/process/controls.h"

#include "engine/run/process/names.h"
#include "engine/run/world/pass_on.h"

#include <asm/prctl.h>
#include <errno.h>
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

long emulate_prctl(struct thread *thread, const uint64_t *arguments)
{
    if ((int)arguments[0] == PR_SET_SYSCALL_USER_DISPATCH) /* it goes by the caller's address */
        return -EINVAL;
    long result = pass_on(thread, arguments);
    if ((int)arguments[0] == PR_SET_NAME && result == 0)
        names_log_own(thread);
    return result;
}
