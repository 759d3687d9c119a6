/* plan.c: follow `#!` lines to an ELF file, failing as execve would. */
#include "channel/raw_syscall.h"
#include "launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

void launch_abandon(struct launch_plan *plan)
{
    if (plan->file >= 0)
        raw_syscall(SYS_close, plan->file);
    plan->file = -1;
}

struct location {
    int directory;
    const char *path;
    int flags;
};

static struct location at_path(const char *path)
{
    return (struct location){AT_FDCWD, path, 0};
}

/* An exec with unreadable arguments runs nothing. Since Linux 6.8 it opens the file first, and so
 * gives the kernel's own refusals, such as that of a file which is open for writing. */
static int check_executable(struct location file, struct stat *facts)
{
    long result = raw_syscall(SYS_execveat, file.directory, file.path, -1, NULL, file.flags);
    if (result == -EFAULT || result == -ENOSYS || result == -EPERM)
        result = raw_syscall(SYS_newfstatat, file.directory, file.path, facts, file.flags);
    if (result != 0)
        return (int)result;
    if (!S_ISREG(facts->st_mode))
        return S_ISLNK(facts->st_mode) ? -ELOOP : -EACCES;
    return (int)raw_syscall(SYS_faccessat2, file.directory, file.path, X_OK,
                            AT_EACCESS | (file.flags & AT_EMPTY_PATH));
}

/* A descriptor may be one of O_PATH, or open for writing only, so it is opened anew if it can be.
 */
static int open_to_read(struct location file)
{
    char link[32];
    if (file.path[0])
        return (int)raw_syscall(SYS_openat, file.directory, file.path, O_RDONLY);
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", file.directory);
    long result = raw_syscall(SYS_open, link, O_RDONLY);
    bool can_copy = result == -ENOENT &&
                    !(raw_syscall(SYS_fcntl, file.directory, F_GETFL) & (O_PATH | O_ACCMODE));
    return (int)(can_copy ? raw_syscall(SYS_dup, file.directory) : result);
}

static int check_interpreter(struct launch_plan *plan)
{
    struct stat facts = {0};
    struct elf_headers headers;
    plan->missing = plan->interpreter;
    int result = check_executable(at_path(plan->interpreter), &facts);
    int file = result == 0 ? open_to_read(at_path(plan->interpreter)) : -1;
    if (result == 0 && file == -EACCES)
        plan->untraced = "its interpreter cannot be opened for reading";
    if (file < 0)
        return result;
    if (!elf_read_headers(file, &headers))
        result = (size_t)facts.st_size < sizeof headers.file ? -EIO : -ELIBBAD;
    raw_syscall(SYS_close, file);
    return result;
}

static bool gains_privileges(int file, const struct stat *facts)
{
    if (raw_syscall(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return false;
    long user = raw_syscall(SYS_geteuid);
    return (facts->st_mode & S_ISUID && facts->st_uid != user) ||
           (facts->st_mode & S_ISGID && facts->st_gid != raw_syscall(SYS_getegid)) ||
           (user != 0 && raw_syscall(SYS_fgetxattr, file, "security.capability", NULL, 0) > 0);
}

static int plan_elf(struct launch_plan *plan, const struct stat *facts)
{
    struct elf_headers headers;
    if (!elf_read_headers(plan->file, &headers)) {
        bool is_32_bit = headers.file.e_ident[EI_CLASS] == ELFCLASS32;
        if (!is_32_bit && headers.file.e_machine == EM_X86_64)
            return -ENOEXEC;
        plan->is_foreign = true;
        plan->untraced = is_32_bit ? "it is a 32-bit program"
                                   : "it is a program for another processor than x86-64";
        return 0;
    }
    if (gains_privileges(plan->file, facts)) {
        plan->untraced = "it is setuid, setgid or has file capabilities";
        return 0;
    }
    if (!elf_read_interpreter(plan->file, &headers, plan->interpreter))
        return -ENOEXEC;
    return plan->interpreter[0] ? check_interpreter(plan) : 0;
}

/* Splits "#! interpreter one argument" in place, and adds them to the prefix. */
static int add_script_line(struct launch_plan *plan, char *line)
{
    size_t length = strcspn(line, "\n");
    bool is_cut = length == LAUNCH_LINE_SIZE - 1;
    char *name = line + 2 + strspn(line + 2, " \t");
    if (is_cut && !strpbrk(name, " \t"))
        return -ENOEXEC;
    while (line[length - 1] == ' ' || line[length - 1] == '\t')
        length--;
    line[length] = 0;
    if (name >= line + length)
        return -ENOEXEC;
    char *argument = name + strcspn(name, " \t");
    if (*argument) {
        *argument++ = 0;
        plan->prefix[plan->prefix_count++] = argument + strspn(argument, " \t");
    }
    plan->prefix[plan->prefix_count++] = name;
    return 0;
}

/* Returns 1 for a script, whose interpreter is then last in the prefix. */
static int plan_file(struct launch_plan *plan, struct location file, char *line)
{
    struct stat facts = {0};
    int result = check_executable(file, &facts);
    if (result != 0)
        return result;
    plan->missing = NULL;
    plan->file = open_to_read(file);
    if (plan->file < 0) {
        plan->untraced = "it cannot be opened for reading";
        return 0;
    }
    memset(line, 0, LAUNCH_LINE_SIZE);
    raw_syscall(SYS_pread64, plan->file, line, LAUNCH_LINE_SIZE - 1, 0);
    if (memcmp(line, ELFMAG, SELFMAG) == 0)
        return plan_elf(plan, &facts);
    if (memcmp(line, "#!", 2) != 0)
        return -ENOEXEC;
    launch_abandon(plan);
    if (!plan->prefix_count)
        plan->prefix[plan->prefix_count++] = plan->name;
    result = line == plan->lines[LAUNCH_MAX_SCRIPTS] ? -ELOOP : add_script_line(plan, line);
    return result ? result : 1;
}

static bool is_by_descriptor(int directory, const char *path)
{
    return directory != AT_FDCWD && path[0] != '/';
}

static int name_program(int directory, const char *path, int flags, struct launch_plan *plan)
{
    if (!path[0] && !(flags & AT_EMPTY_PATH))
        return -ENOENT;
    bool by_descriptor = is_by_descriptor(directory, path);
    if (by_descriptor && raw_syscall(SYS_fcntl, directory, F_GETFD) < 0)
        return -EBADF;
    int length = by_descriptor ? snprintf(plan->name, sizeof plan->name, "/dev/fd/%d%s%s",
                                          directory, path[0] ? "/" : "", path)
                               : snprintf(plan->name, sizeof plan->name, "%s", path);
    return length < (int)sizeof plan->name ? 0 : -ENAMETOOLONG;
}

int launch_plan(int directory, const char *path, int flags, struct launch_plan *plan)
{
    plan->file = -1;
    plan->untraced = plan->missing = NULL;
    plan->is_foreign = false;
    plan->prefix_count = 0;
    if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
        return -EINVAL;
    int result = name_program(directory, path, flags, plan);
    if (result == 0)
        result = plan_file(plan, (struct location){directory, path, flags}, plan->lines[0]);
    /* The interpreter could not open the script by that name. */
    if (result == 1 && is_by_descriptor(directory, path) &&
        raw_syscall(SYS_fcntl, directory, F_GETFD) & FD_CLOEXEC)
        result = -ENOENT;
    for (unsigned depth = 1; result == 1; depth++) {
        plan->missing = plan->prefix[plan->prefix_count - 1];
        result = plan_file(plan, at_path(plan->missing), plan->lines[depth]);
    }
    if (result != 0 || plan->untraced)
        launch_abandon(plan);
    return result;
}
