/* Calls that change mappings hold `cache_lock`, so that the code map changes in the kernel's order.
 */
#include "engine/run/memory/memory.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/log/code.h"
#include "engine/log/log.h"
#include "engine/log/messages.h"
#include "engine/run/memory/exposure.h"
#include "engine/run/memory/file_names.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>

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
    range.is_exposed = exposure_note_code(mapping->file, &facts, range.start, range.end);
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

void memory_note_write(struct thread *thread, int32_t tid, uint64_t address, uint64_t size,
                       ff_memory_source source)
{
    uint64_t number = (uint32_t)thread->registers[RAX];
    lock_acquire(&cache_lock);
    code_map_drop_blocks(address, address + size);
    lock_release(&cache_lock);
    if (raw_syscall(SYS_tgkill, thread->process->pid, tid, 0) == 0)
        log_memory(thread, address, size, source, number);
    else if (engine.level != FF_LEVEL_FLOW)
        LOG_EVENT(thread, FF_EVENT_MEMORY, address, source, number, size, tid);
}

/* The loader has cleared the end of a writable segment's last page. */
void memory_log_contents(struct thread *thread, const struct new_mapping *mapping)
{
    contents_lock(thread);
    contents_map(thread, mapping);
    contents_unlock();
    if (mapping->protection & PROT_WRITE && !(mapping->flags & MAP_ANONYMOUS))
        log_memory(thread, mapping->start + mapping->size - PAGE, PAGE, FF_MEMORY_SNAPSHOT, 0);
}

/* A call that was to replace a mapping can fail after it has removed the old one. */
static void notice_loss(struct thread *thread, uint64_t start, uint64_t size)
{
    struct area old;
    if (start % PAGE == 0 && areas_find(start, start + size, &old) &&
        raw_syscall(SYS_msync, old.start, PAGE, MS_ASYNC) == -ENOMEM &&
        raw_syscall(SYS_msync, PAGE_UP(old.end) - PAGE, PAGE, MS_ASYNC) == -ENOMEM)
        contents_unmap(thread, start, start + PAGE_UP(size));
}

static uint64_t mapped_size(uint64_t size, uint64_t flags)
{
    enum { USUAL_HUGE_SHIFT = 21 };
    unsigned shift = flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;
    uint64_t unit = flags & MAP_HUGETLB ? 1ULL << (shift ? shift : USUAL_HUGE_SHIFT) : PAGE;
    return (size + unit - 1) & -unit;
}

/* A log could not say when the kernel drops such pages, and it never has to. The C library keeps
 * the state of the vDSO's getrandom in them. */
static void make_undroppable(struct new_mapping *mapping)
{
    mapping->flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    raw_syscall(SYS_mmap, mapping->start, mapping->size,
                readable_if_executable((uint64_t)mapping->protection), mapping->flags, -1, 0);
    raw_syscall(SYS_madvise, mapping->start, mapping->size, MADV_WIPEONFORK);
    raw_syscall(SYS_madvise, mapping->start, mapping->size, MADV_DONTDUMP);
}

long emulate_mmap(struct thread *thread, const uint64_t *arguments)
{
    contents_lock(thread);
    long result =
        raw_syscall(SYS_mmap, arguments[0], arguments[1], readable_if_executable(arguments[2]),
                    arguments[3], arguments[4], arguments[5]);
    struct new_mapping mapping = {(uint64_t)result,  mapped_size(arguments[1], arguments[3]),
                                  arguments[5],      (int)arguments[2],
                                  (int)arguments[3], (int)arguments[4]};
    if (!raw_failed(result)) {
        bool was_droppable = engine.logs_inputs && (mapping.flags & MAP_TYPE) == MAP_TYPE_DROPPABLE;
        if (was_droppable)
            make_undroppable(&mapping);
        note_code_locked(thread, &mapping);
        contents_map(thread, &mapping);
        if (was_droppable)
            areas_change_flags(mapping.start, mapping.start + mapping.size, 0, AREA_WIPED_ON_FORK);
    } else if (mapping.flags & MAP_FIXED) {
        notice_loss(thread, arguments[0], arguments[1]);
    }
    contents_unlock();
    return result;
}

long emulate_munmap(struct thread *thread, const uint64_t *arguments)
{
    contents_lock(thread);
    long result = pass(SYS_munmap, arguments);
    if (result == 0)
        contents_unmap(thread, arguments[0], arguments[0] + PAGE_UP(arguments[1]));
    contents_unlock();
    return result;
}

/* How far down PROT_GROWSDOWN reaches. */
static uint64_t start_of_area(uint64_t address)
{
    uint64_t extent = stack_extent();
    FOR_AREAS (part, address > extent ? address - extent : 0, address + 1)
        if (part.end > address)
            return part.start;
    return address;
}

/* Serves pkey_mprotect too. */
long emulate_mprotect(struct thread *thread, const uint64_t *arguments)
{
    uint64_t start = arguments[0], end = start + PAGE_UP(arguments[1]);
    lock_acquire(&cache_lock);
    long result = raw_syscall((int)thread->registers[RAX], start, arguments[1],
                              readable_if_executable(arguments[2]), arguments[3]);
    if (result == 0 && end > start && arguments[2] & PROT_GROWSDOWN)
        start = start_of_area(start);
    if (result == 0 && end > start)
        code_map_protect(start, end, (int)arguments[2] & (PROT_READ | PROT_WRITE | PROT_EXEC));
    /* One that fails may have changed the first of the mappings. */
    if (start % PAGE == 0 && (result == 0 || (result == -ENOMEM && arguments[2] & PROT_WRITE)))
        areas_change_flags(start, end, AREA_WRITABLE | AREA_READABLE, area_flags_of(arguments[2]));
    lock_release(&cache_lock);
    return result;
}

long emulate_mremap(struct thread *thread, const uint64_t *arguments)
{
    contents_lock(thread);
    const struct code_range *old = code_map_find(arguments[0]);
    struct code_range range = {.protection = old ? old->protection : 0,
                               .is_aliased = old && old->is_aliased};
    long result = pass(SYS_mremap, arguments);
    if (!raw_failed(result)) {
        if (arguments[3] & MREMAP_DONTUNMAP)
            cache_drop_range(arguments[0], arguments[0] + PAGE_UP(arguments[1]));
        contents_remap(thread, arguments, (uint64_t)result);
        range.start = (uint64_t)result;
        range.end = range.start + PAGE_UP(arguments[2]);
        code_map_set(range);
    } else if (arguments[3] & MREMAP_FIXED) {
        notice_loss(thread, arguments[4], arguments[2]);
    }
    contents_unlock();
    return result;
}

long emulate_remap_file_pages(struct thread *thread, const uint64_t *arguments)
{
    uint64_t start = PAGE_DOWN(arguments[0]);
    contents_lock(thread);
    long result = pass(SYS_remap_file_pages, arguments);
    if (result == 0)
        contents_rearrange(thread, start, start + PAGE_DOWN(arguments[1]), arguments[3] * PAGE);
    contents_unlock();
    return result;
}

/* Ids are used again, and by each IPC namespace, so the creator is part of a segment's name. */
long emulate_shmat(struct thread *thread, const uint64_t *arguments)
{
    struct shmid_ds segment = {0};
    contents_lock(thread);
    long result = pass(SYS_shmat, arguments);
    if (!raw_failed(result) && raw_syscall(SYS_shmctl, arguments[0], IPC_STAT, &segment) == 0) {
        struct new_mapping mapping = {.start = (uint64_t)result,
                                      .size = segment.shm_segsz,
                                      .protection =
                                          PROT_READ | (arguments[2] & SHM_EXEC ? PROT_EXEC : 0),
                                      .flags = MAP_SHARED | MAP_ANONYMOUS};
        uint64_t name = ((uint64_t)segment.shm_cpid + 1) << 32 | (uint32_t)arguments[0];
        note_code_locked(thread, &mapping);
        contents_share(thread, mapping.start, mapping.size, (struct object){DEVICE_SYSTEM_V, name},
                       !(arguments[2] & SHM_RDONLY));
    }
    contents_unlock();
    return result;
}

/* The segment may be in pieces by now. Each is as far from the address as from its own start. */
long emulate_shmdt(struct thread *thread, const uint64_t *arguments)
{
    struct object segment = {0};
    contents_lock(thread);
    long result = pass(SYS_shmdt, arguments);
    FOR_AREAS (part, arguments[0], result == 0 ? UINT64_MAX : 0) {
        if (part.object.device != DEVICE_SYSTEM_V || part.start - part.offset != arguments[0] ||
            (segment.inode && !is_same_object(segment, part.object)))
            continue;
        segment = part.object;
        contents_unmap(thread, part.start, part.end);
    }
    contents_unlock();
    return result;
}

void memory_set_break(uint64_t address)
{
    break_start = current_break = address;
}

uint64_t memory_break_start(void)
{
    return break_start;
}

uint64_t memory_break(void)
{
    return current_break;
}

/* The real break lies above the engine, so the program's is made of mappings. */
long emulate_brk(struct thread *thread, const uint64_t *arguments)
{
    contents_lock(thread);
    uint64_t wanted = arguments[0], end = PAGE_UP(current_break), new_end = PAGE_UP(wanted);
    bool moves = wanted >= break_start && new_end >= wanted;
    if (moves && new_end > end) {
        struct new_mapping added = {.start = end,
                                    .size = new_end - end,
                                    .protection = PROT_READ | PROT_WRITE,
                                    .flags = MAP_PRIVATE | MAP_ANONYMOUS};
        moves = raw_syscall(SYS_mmap, end, added.size, added.protection,
                            added.flags | MAP_FIXED_NOREPLACE, -1, 0) == (long)end;
        if (moves)
            contents_map(thread, &added);
    } else if (moves && new_end < end) {
        raw_syscall(SYS_munmap, new_end, end - new_end);
        contents_unmap(thread, new_end, end);
    }
    uint64_t result = current_break = moves ? wanted : current_break;
    contents_unlock();
    return (long)result;
}

uint64_t stack_extent(void)
{
    const uint64_t most = 1ULL << 30;
    struct rlimit limit = {.rlim_cur = most};
    raw_syscall(SYS_getrlimit, RLIMIT_STACK, &limit);
    return PAGE_UP(limit.rlim_cur < most ? limit.rlim_cur : most);
}
