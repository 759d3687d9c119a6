/* trespass.c: calls that reach memory which the engine must keep, or must not read. */
#include "abi/table/syscall_table.h"
#include "engine/cache/cache.h"
#include "engine/run/memory/file_names.h"
#include "engine/run/memory/memory.h"
#include "engine/run/process/exit.h"
#include "engine/run/syscall/syscall.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define NEAR_VDSO (16 * PAGE) /* it and its data are the program's, but in no area */

static bool holds_mapping(uint64_t start, uint64_t end)
{
    long result =
        raw_syscall(SYS_mmap, start, end - start, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
    if (!raw_failed(result))
        raw_syscall(SYS_munmap, result, end - start);
    return result == -EEXIST;
}

/* Whatever is mapped between the program's areas is the engine's. */
static bool is_engines(uint64_t start, uint64_t end)
{
    uint64_t vdso = getauxval(AT_SYSINFO_EHDR);
    return start < end && (start < vdso - NEAR_VDSO || end > vdso + NEAR_VDSO) &&
           holds_mapping(start, end);
}

static bool reaches_engine(uint64_t start, uint64_t size)
{
    uint64_t end = start + PAGE_UP(size), gap = start;
    bool reaches = false;
    if (start % PAGE || end <= start || areas_are_incomplete)
        return false;
    lock_acquire(&cache_lock);
    FOR_AREAS (part, start, end) {
        reaches |= is_engines(gap, part.start);
        gap = part.end;
    }
    reaches |= is_engines(gap, end);
    lock_release(&cache_lock);
    return reaches;
}

static bool next_area(uint64_t start, uint64_t end, struct area *part)
{
    lock_acquire(&cache_lock);
    bool found = areas_find(start, end, part);
    lock_release(&cache_lock);
    return found;
}

long emulate_munmap_of_own(struct thread *thread, const uint64_t *arguments)
{
    if (!reaches_engine(arguments[0], arguments[1]))
        return emulate_munmap(thread, arguments);
    uint64_t end = arguments[0] + PAGE_UP(arguments[1]);
    for (struct area part = {.end = arguments[0]}; next_area(part.end, end, &part);)
        emulate_munmap(thread, (const uint64_t[6]){part.start, area_size(&part)});
    return 0;
}

/* Reading a device's register can change it. These are the files that offer such registers. */
static bool holds_registers(int file)
{
    static const char *const prefixes[] = {"/dev/mem", "/dev/uio", "/dev/vfio/", "anon_inode:[vfio",
                                           "/sys/devices/"};
    char path[PATH_MAX];
    path_of_file(file, path);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

void stop_if_trespassing(struct thread *thread, long number, const uint64_t *arguments)
{
    if (number == SYS_mmap && engine.level >= FF_LEVEL_FULL &&
        (arguments[3] & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED &&
        holds_registers((int)arguments[4]))
        exit_unsupported_call(
            thread, "mmap",
            "logging values would read a device's registers a second time; record at level memory");
    bool changes =
        number == SYS_mprotect || number == SYS_pkey_mprotect ||
        (number == SYS_mmap && arguments[3] & MAP_FIXED && !(arguments[3] & MAP_FIXED_NOREPLACE));
    bool moves = number == SYS_mremap && arguments[3] & MREMAP_FIXED;
    if ((changes && reaches_engine(arguments[0], arguments[1])) ||
        (moves && reaches_engine(arguments[4], arguments[2])))
        exit_unsupported_call(thread, syscall_row((uint64_t)number)->name,
                              "its range includes the engine's own memory");
}
