#include "engine/run/memory/file_names.h"

#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

bool path_of_file(int file, char path[PATH_MAX])
{
    char link[48];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", file);
    long length = raw_syscall(SYS_readlink, link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = 0;
    return length > 0;
}

int32_t owner_in_proc(int file, const struct stat *facts, const char *entry)
{
    struct statfs system = {0};
    char path[PATH_MAX];
    if (!S_ISREG(facts->st_mode) || facts->st_size || major(facts->st_dev) ||
        raw_syscall(SYS_fstatfs, file, &system) != 0 || system.f_type != PROC_SUPER_MAGIC ||
        !path_of_file(file, path) || strcmp(basename(path), entry) != 0)
        return 0;
    *strrchr(path, '/') = 0;
    return (int32_t)strtoul(basename(path), NULL, 10);
}
