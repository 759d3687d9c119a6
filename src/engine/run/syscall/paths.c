/* paths.c: calls whose path leads to the engine instead of the program, or to code that runs. */
#include "abi/table/syscall_table.h"
#include "engine/run/memory/exposure.h"
#include "engine/run/process/procfs.h"
#include "engine/run/syscall/syscall.h"
#include "engine/run/world/pass_on.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* As open would take them, whatever the call. */
static uint64_t flags_of(long number, const uint64_t *arguments)
{
    const struct syscall_row *row = syscall_row((uint64_t)number);
    uint64_t flags = 0;
    if (number == SYS_creat || number == SYS_truncate)
        return O_WRONLY | O_TRUNC;
    if (number == SYS_openat2)
        return guest_read(&flags, arguments[2], sizeof flags) ? flags : 0;
    if (row->open_flags.exists)
        return arguments[row->open_flags.index];
    return row->link_flags.exists && arguments[row->link_flags.index] & AT_SYMLINK_NOFOLLOW
               ? O_NOFOLLOW
               : 0;
}

/* The kernel protects the engine's file from writers, and knows nothing of the program's. */
static bool is_busy(int directory, const char *path, uint64_t flags)
{
    struct stat facts = {0};
    return (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL) &&
           raw_syscall(SYS_newfstatat, directory, path, &facts,
                       flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0) == 0 &&
           S_ISREG(facts.st_mode) && exposure_may_be_code(&facts) &&
           raw_syscall(SYS_faccessat2, directory, path, W_OK, AT_EACCESS) == 0 &&
           procfs_is_running(&facts);
}

static long answer_readlink(const char *target, uint64_t buffer, int size)
{
    if (size <= 0)
        return -EINVAL;
    size_t length = strnlen(target, (size_t)size);
    return guest_write(buffer, target, length) ? (long)length : -EFAULT;
}

long pass_on_path(struct thread *thread, long number, const uint64_t *arguments, const char *path)
{
    const struct syscall_row *row = syscall_row((uint64_t)number);
    size_t index = strcspn(row->letters, "p");
    int directory = index && row->letters[index - 1] == 'f' ? (int)arguments[index - 1] : AT_FDCWD;
    uint64_t flags = flags_of(number, arguments), changed[6];
    char target[PATH_MAX];
    memcpy(changed, arguments, sizeof changed);
    if (!(flags & O_NOFOLLOW) && procfs_resolve_executable(thread, directory, path, target)) {
        if (row->link_use == LINK_READ)
            return answer_readlink(target, arguments[index + 1], (int)arguments[index + 2]);
        changed[index] = (uint64_t)(path = target);
    }
    bool writes = flags & (O_ACCMODE | O_TRUNC) && !(flags & O_PATH);
    if (writes && is_busy(directory, path, flags))
        return -ETXTBSY;
    long result = pass_on(thread, changed);
    if (writes && result >= 0 && row->link_use == LINK_OPENED)
        exposure_note_writer(thread, (int)result);
    return result;
}
