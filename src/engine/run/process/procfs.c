#include "engine/run/process/procfs.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

int procfs_open(int32_t id)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", id);
    return (int)raw_syscall(SYS_open, path, FOLDER_FLAGS);
}

size_t procfs_read(int folder, const char *entry, char *text, size_t capacity)
{
    long file = raw_syscall(SYS_openat, folder, entry, O_RDONLY | O_CLOEXEC);
    long size = raw_syscall(SYS_read, file, text, capacity - 1);
    raw_syscall(SYS_close, file);
    size = size > 0 ? size : 0;
    text[size] = 0;
    return (size_t)size;
}

static bool is_file(int directory, const char *path, const struct stat *file)
{
    struct stat facts = {0};
    return raw_syscall(SYS_newfstatat, directory, path, &facts, 0) == 0 &&
           facts.st_dev == file->st_dev && facts.st_ino == file->st_ino;
}

bool procfs_runs_engine(int folder)
{
    struct stat own = {0};
    return raw_syscall(SYS_stat, "/proc/thread-self/exe", &own) == 0 &&
           is_file(folder, "exe", &own);
}

/* Stops at the first entry for which `matches` is true. */
static bool find_entry(int directory, const char *path,
                       bool (*matches)(int folder, const char *name, void *context), void *context)
{
    _Alignas(struct dirent64) char entries[4096] = "";
    int folder = (int)raw_syscall(SYS_openat, directory, path, FOLDER_FLAGS);
    bool found = false;
    for (long size;
         !found && (size = raw_syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size && !found;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            found = matches(folder, entry->d_name, context);
            at += entry->d_reclen;
        }
    }
    raw_syscall(SYS_close, folder);
    return found;
}

struct mapping_search {
    uint64_t address;
    char *path;
};

/* An entry of map_files is named START-END. */
static bool read_if_mapping_holds(int folder, const char *name, void *context)
{
    const struct mapping_search *search = context;
    char *dash;
    if (strtoull(name, &dash, 16) > search->address || *dash != '-' ||
        strtoull(dash + 1, NULL, 16) <= search->address)
        return false;
    long length = raw_syscall(SYS_readlinkat, folder, name, search->path, PATH_MAX - 1);
    search->path[length > 0 ? length : 0] = 0;
    return length > 0;
}

bool procfs_file_at(int folder, uint64_t address, char path[PATH_MAX])
{
    path[0] = 0;
    return find_entry(folder, "map_files", read_if_mapping_holds,
                      &(struct mapping_search){address, path});
}

/* The engine gives the kernel the program's auxiliary vector, which has its entry point. */
static bool find_program(int folder, char path[PATH_MAX])
{
    uint64_t auxv[128] = {0};
    size_t count = procfs_runs_engine(folder)
                       ? procfs_read(folder, "auxv", (char *)auxv, sizeof auxv) / sizeof *auxv
                       : 0;
    for (size_t i = 0; i + 1 < count; i += 2)
        if (auxv[i] == AT_ENTRY)
            return procfs_file_at(folder, auxv[i + 1], path);
    return false;
}

/* These spellings need neither /proc nor a free descriptor. */
static bool names_own_link(const struct thread *thread, const char *path)
{
    char by_pid[32];
    snprintf(by_pid, sizeof by_pid, "/proc/%d/exe", thread->process->pid);
    return strcmp(path, "/proc/self/exe") == 0 || strcmp(path, "/proc/thread-self/exe") == 0 ||
           strcmp(path, by_pid) == 0;
}

bool procfs_resolve_executable(const struct thread *thread, int directory, const char *path,
                               char target[PATH_MAX])
{
    const char *name = basename(path);
    if (strcmp(name, "exe") != 0)
        return false;
    if (names_own_link(thread, path)) {
        memcpy(target, engine.executable, strlen(engine.executable) + 1);
        return true;
    }
    snprintf(target, PATH_MAX, "%.*s.", (int)(name - path), path);
    int folder = (int)raw_syscall(SYS_openat, directory, target, FOLDER_FLAGS);
    bool found = folder >= 0 && find_program(folder, target);
    raw_syscall(SYS_close, folder);
    return found;
}

static bool runs_file(int proc, const char *name, void *file)
{
    char path[PATH_MAX];
    if (name[0] < '1' || name[0] > '9')
        return false;
    int folder = (int)raw_syscall(SYS_openat, proc, name, FOLDER_FLAGS);
    bool runs = folder >= 0 && find_program(folder, path) && is_file(AT_FDCWD, path, file);
    raw_syscall(SYS_close, folder);
    return runs;
}

bool procfs_is_running(const struct stat *file)
{
    return find_entry(AT_FDCWD, "/proc", runs_file, (void *)file);
}
