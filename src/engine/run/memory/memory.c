/* Calls that change mappings hold `cache_lock`, so that the code map changes in the kernel's order.
 */
#include "engine/run/memory/memory.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/log/code.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>

#define SNAPSHOT_LIMIT ((uint64_t)256 << 10) /* of a private file mapping, at level full */
#define WRITABLE_SNAPSHOT_LIMIT ((uint64_t)16 << 20)
#define MAX_VDSO_SIZE ((size_t)64 << 10)

static uint64_t break_start, current_break;

static long pass(long number, const uint64_t *arguments)
{
    return raw_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                       arguments[5]);
}

/* Translating needs to read code, and with protection keys PROT_EXEC alone forbids that. */
static uint64_t readable_if_executable(uint64_t protection)
{
    return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

bool path_of_file(int file, char path[PATH_MAX])
{
    char link[48];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", file);
    long length = raw_syscall(SYS_readlink, link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = 0;
    return length > 0;
}

static void announce(struct thread *thread, struct code_range *range,
                     struct message_mapping message, const struct stat *facts, const void *more,
                     size_t more_size)
{
    static struct mapping_reply reply;
    message.image = thread->process->image;
    message.start = range->start;
    message.end = range->end;
    range->mapping = code_announce_mapping(&message, facts, more, more_size, &reply);
    range->is_selected = reply.is_selected_module;
    code_map_set(*range);
    for (uint32_t i = 0; i < reply.entry_count; i++)
        code_map_add_entry_point(reply.entries[i]);
}

static void note_code_locked(struct thread *thread, const struct new_mapping *mapping)
{
    bool has_file = !(mapping->flags & MAP_ANONYMOUS);
    struct code_range range = {.start = mapping->start,
                               .end = mapping->start + PAGE_UP(mapping->size),
                               .protection = mapping->protection,
                               .is_aliased = (mapping->flags & MAP_TYPE) != MAP_PRIVATE};
    if (has_file && !range.is_aliased)
        range.is_aliased = (raw_syscall(SYS_fcntl, mapping->file, F_GETFL) & O_ACCMODE) != O_RDONLY;

    struct stat facts = {0};
    char path[PATH_MAX];
    if (!has_file || !(mapping->protection & PROT_EXEC) ||
        raw_syscall(SYS_fstat, mapping->file, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        code_map_set(range);
        return;
    }
    path_of_file(mapping->file, path);
    announce(thread, &range,
             (struct message_mapping){.file = mapping->file,
                                      .file_offset = mapping->offset,
                                      .device = facts.st_dev,
                                      .inode = facts.st_ino},
             &facts, path, strlen(path) + 1);
}

void memory_note_code(struct thread *thread, const struct new_mapping *mapping)
{
    lock_acquire(&cache_lock);
    note_code_locked(thread, mapping);
    lock_release(&cache_lock);
}

void memory_note_vdso(struct thread *thread, uint64_t start, uint64_t size)
{
    static const char name[] = "[vdso]";
    uint8_t more[sizeof name + MAX_VDSO_SIZE];
    size_t copied = size <= MAX_VDSO_SIZE ? size : 0;
    memcpy(mempcpy(more, name, sizeof name), (const void *)start, copied);
    struct code_range range = {
        .start = start, .end = start + size, .protection = PROT_READ | PROT_EXEC};
    lock_acquire(&cache_lock);
    announce(thread, &range, (struct message_mapping){.file = -1}, &(struct stat){0}, more,
             sizeof name + copied);
    lock_release(&cache_lock);
}

void memory_forget_code(void)
{
    lock_acquire(&cache_lock);
    cache_drop_range(0, UINT64_MAX);
    lock_release(&cache_lock);
}

void memory_log_contents(struct thread *thread, const struct new_mapping *mapping)
{
    uint64_t size = PAGE_UP(mapping->size);
    struct stat facts = {0};
    char path[PATH_MAX];
    if (engine.level != FF_LEVEL_FULL)
        return;
    if ((mapping->flags & MAP_TYPE) != MAP_PRIVATE) {
        log_map(thread, mapping->start, size, FF_MAP_SHARED, 0);
    } else if (mapping->flags & MAP_ANONYMOUS) {
        log_map(thread, mapping->start, size, FF_MAP_ZERO, 0);
    } else if (raw_syscall(SYS_fstat, mapping->file, &facts) != 0 || !S_ISREG(facts.st_mode) ||
               !path_of_file(mapping->file, path)) {
        log_map(thread, mapping->start, size, FF_MAP_UNKNOWN, 0);
    } else {
        LOG_EVENT_WITH(thread, FF_EVENT_MAP, path, strlen(path), mapping->start, size, FF_MAP_FILE,
                       mapping->offset, facts.st_size,
                       facts.st_mtim.tv_sec * 1000000000ULL + facts.st_mtim.tv_nsec);
        if (size <= (mapping->protection & PROT_WRITE ? WRITABLE_SNAPSHOT_LIMIT : SNAPSHOT_LIMIT))
            log_memory(thread, mapping->start, size, FF_MEMORY_SNAPSHOT, 0);
    }
}

long emulate_mmap(struct thread *thread, const uint64_t *arguments)
{
    lock_acquire(&cache_lock);
    long result =
        raw_syscall(SYS_mmap, arguments[0], arguments[1], readable_if_executable(arguments[2]),
                    arguments[3], arguments[4], arguments[5]);
    struct new_mapping mapping = {(uint64_t)result,  arguments[1],      arguments[5],
                                  (int)arguments[2], (int)arguments[3], (int)arguments[4]};
    if (!raw_failed(result))
        note_code_locked(thread, &mapping);
    lock_release(&cache_lock);
    if (!raw_failed(result))
        memory_log_contents(thread, &mapping);
    return result;
}

long emulate_munmap(struct thread *thread, const uint64_t *arguments)
{
    lock_acquire(&cache_lock);
    long result = pass(SYS_munmap, arguments);
    if (result == 0)
        code_map_remove(arguments[0], arguments[0] + PAGE_UP(arguments[1]));
    lock_release(&cache_lock);
    if (result == 0)
        log_map(thread, arguments[0], PAGE_UP(arguments[1]), FF_MAP_NOTHING, 0);
    return result;
}

/* Serves pkey_mprotect too. */
long emulate_mprotect(struct thread *thread, const uint64_t *arguments)
{
    uint64_t start = arguments[0], end = start + PAGE_UP(arguments[1]);
    lock_acquire(&cache_lock);
    long result = raw_syscall((int)thread->registers[RAX], start, arguments[1],
                              readable_if_executable(arguments[2]), arguments[3]);
    if (result == 0 && end > start)
        code_map_protect(arguments[2] & PROT_GROWSDOWN ? end - stack_extent() : start, end,
                         (int)arguments[2] & (PROT_READ | PROT_WRITE | PROT_EXEC));
    lock_release(&cache_lock);
    return result;
}

static void log_remap(struct thread *thread, const uint64_t *arguments, uint64_t to, bool is_shared)
{
    uint64_t from = arguments[0], old_size = PAGE_UP(arguments[1]), size = PAGE_UP(arguments[2]);
    uint64_t kept = old_size < size ? old_size : size;
    if (to != from) {
        log_map(thread, to, kept, FF_MAP_MOVED, from);
        log_map(thread, from, old_size,
                arguments[3] & MREMAP_DONTUNMAP ? FF_MAP_UNKNOWN : FF_MAP_NOTHING, 0);
    } else {
        log_map(thread, from + kept, old_size - kept, FF_MAP_NOTHING, 0);
    }
    log_map(thread, to + kept, size - kept, is_shared ? FF_MAP_SHARED : FF_MAP_UNKNOWN, 0);
}

long emulate_mremap(struct thread *thread, const uint64_t *arguments)
{
    lock_acquire(&cache_lock);
    const struct code_range *old = code_map_find(arguments[0]);
    struct code_range range = {.protection = old ? old->protection : 0,
                               .is_aliased = old && old->is_aliased};
    long result = pass(SYS_mremap, arguments);
    if (!raw_failed(result)) {
        uint64_t old_end = arguments[0] + PAGE_UP(arguments[1]);
        if (arguments[3] & MREMAP_DONTUNMAP)
            cache_drop_range(arguments[0], old_end);
        else
            code_map_remove(arguments[0], old_end);
        range.start = (uint64_t)result;
        range.end = range.start + PAGE_UP(arguments[2]);
        code_map_set(range);
    }
    lock_release(&cache_lock);
    if (!raw_failed(result))
        log_remap(thread, arguments, (uint64_t)result, range.is_aliased);
    return result;
}

long emulate_madvise(struct thread *thread, const uint64_t *arguments)
{
    int advice = (int)arguments[2];
    uint64_t size = PAGE_UP(arguments[1]);
    long result = pass(SYS_madvise, arguments);
    if (result != 0 || !size ||
        (advice != MADV_DONTNEED && advice != MADV_FREE && advice != MADV_REMOVE))
        return result;
    lock_acquire(&cache_lock);
    code_map_drop_blocks(arguments[0], arguments[0] + size);
    const struct code_range *range = code_map_find(arguments[0]);
    bool is_shared = range && range->is_aliased;
    lock_release(&cache_lock);
    log_map(thread, arguments[0], size, is_shared ? FF_MAP_SHARED : FF_MAP_UNKNOWN, 0);
    return result;
}

long emulate_shmat(struct thread *thread, const uint64_t *arguments)
{
    struct shmid_ds segment = {0};
    long result = pass(SYS_shmat, arguments);
    if (raw_failed(result) || raw_syscall(SYS_shmctl, arguments[0], IPC_STAT, &segment) != 0)
        return result;
    struct new_mapping mapping = {.start = (uint64_t)result,
                                  .size = segment.shm_segsz,
                                  .protection =
                                      PROT_READ | (arguments[2] & SHM_EXEC ? PROT_EXEC : 0),
                                  .flags = MAP_SHARED | MAP_ANONYMOUS};
    memory_note_code(thread, &mapping);
    memory_log_contents(thread, &mapping);
    return result;
}

long emulate_shmdt(struct thread *thread, const uint64_t *arguments)
{
    lock_acquire(&cache_lock);
    const struct code_range *range = code_map_find(arguments[0]);
    uint64_t size = range ? range->end - arguments[0] : 0;
    long result = pass(SYS_shmdt, arguments);
    if (result == 0)
        code_map_remove(arguments[0], arguments[0] + size);
    lock_release(&cache_lock);
    if (result == 0)
        log_map(thread, arguments[0], size, FF_MAP_NOTHING, 0);
    return result;
}

void memory_set_break(uint64_t address)
{
    break_start = current_break = address;
}

/* The real break lies above the engine, so the program's is made of mappings. */
long emulate_brk(struct thread *thread, const uint64_t *arguments)
{
    lock_acquire(&cache_lock);
    uint64_t wanted = arguments[0], end = PAGE_UP(current_break), new_end = PAGE_UP(wanted);
    bool moves = wanted >= break_start && new_end >= wanted;
    if (moves && new_end > end) {
        moves = raw_syscall(SYS_mmap, end, new_end - end, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == (long)end;
    } else if (moves && new_end < end) {
        raw_syscall(SYS_munmap, new_end, end - new_end);
        code_map_remove(new_end, end);
    }
    uint64_t result = current_break = moves ? wanted : current_break;
    lock_release(&cache_lock);
    if (moves && new_end > end)
        log_map(thread, end, new_end - end, FF_MAP_ZERO, 0);
    else if (moves)
        log_map(thread, new_end, end - new_end, FF_MAP_NOTHING, 0);
    return (long)result;
}

uint64_t stack_extent(void)
{
    const uint64_t most = 1ULL << 30;
    struct rlimit limit = {.rlim_cur = most};
    raw_syscall(SYS_getrlimit, RLIMIT_STACK, &limit);
    return PAGE_UP(limit.rlim_cur < most ? limit.rlim_cur : most);
}
