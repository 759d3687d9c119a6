#include "engine/run/syscall/files.h"

#include "abi/table/syscall_memory.h"
#include "engine/run/memory/file_names.h"
#include "engine/run/memory/memory.h"
#include "engine/run/process/names.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/fs.h>
#include <linux/sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define END_OF_ANY_FILE ((uint64_t)INT64_MAX)

enum file_kind { FILE_NOT_SEEN, FILE_PLAIN, FILE_MAPPABLE, FILE_MEMORY, FILE_THREAD_NAME };

/* Asking the kernel at every write would slow programs down, so the answers are kept until the
 * descriptor is closed. */
static struct descriptor {
    uint8_t kind;
    uint16_t hash; /* of a mappable file's object */
    int32_t owner; /* of a file in /proc */
    int flags;     /* plus 1, or 0 if they were not asked for */
} descriptors[1024];
static bool is_distrusted;

void files_distrust_descriptors(void)
{
    is_distrusted = true;
}

/* A vfork child shares this memory, but has descriptors of its own. */
static struct descriptor *entry_of(int descriptor, struct descriptor *spare)
{
    const struct thread *thread = current_thread();
    bool is_kept = (unsigned)descriptor < COUNT_OF(descriptors) && !is_distrusted &&
                   thread->process != &thread->own_process;
    *spare = (struct descriptor){0};
    return is_kept ? &descriptors[descriptor] : spare;
}

int descriptor_flags(int descriptor)
{
    struct descriptor spare, *entry = entry_of(descriptor, &spare);
    int known = __atomic_load_n(&entry->flags, __ATOMIC_RELAXED);
    if (known > 0)
        return known - 1;
    int flags = (int)raw_syscall(SYS_fcntl, descriptor, F_GETFL);
    entry->flags = flags + 1;
    return flags;
}

static struct descriptor look_at(int descriptor)
{
    struct descriptor spare, *entry = entry_of(descriptor, &spare);
    if (__atomic_load_n(&entry->kind, __ATOMIC_ACQUIRE))
        return *entry;
    struct stat facts = {0};
    if (raw_syscall(SYS_fstat, descriptor, &facts) != 0)
        return *entry;
    enum file_kind kind =
        S_ISREG(facts.st_mode) || S_ISBLK(facts.st_mode) ? FILE_MAPPABLE : FILE_PLAIN;
    if ((entry->owner = owner_in_proc(descriptor, &facts, "mem")))
        kind = FILE_MEMORY;
    else if ((entry->owner = owner_in_proc(descriptor, &facts, "comm")))
        kind = FILE_THREAD_NAME;
    entry->hash = object_hash(object_of_file(&facts));
    __atomic_store_n(&entry->kind, kind, __ATOMIC_RELEASE);
    return *entry;
}

int32_t descriptor_memory_owner(int descriptor)
{
    struct descriptor seen = look_at(descriptor);
    return seen.kind == FILE_MEMORY ? seen.owner : 0;
}

static bool may_be_mapped(int descriptor)
{
    struct descriptor seen = look_at(descriptor);
    return seen.kind == FILE_MAPPABLE && object_may_be_mapped(seen.hash);
}

static void change_object(struct thread *thread, const struct stat *facts, uint64_t start,
                          uint64_t end)
{
    if (!object_may_be_mapped(object_hash(object_of_file(facts))))
        return;
    contents_lock(thread);
    contents_change_object(thread, object_of_file(facts), start, end);
    contents_unlock();
}

static void change_file(struct thread *thread, int descriptor, uint64_t start, uint64_t end)
{
    struct stat facts = {0};
    if (may_be_mapped(descriptor) && raw_syscall(SYS_fstat, descriptor, &facts) == 0)
        change_object(thread, &facts, start, end);
}

void files_note_written(struct thread *thread, int descriptor)
{
    change_file(thread, descriptor, 0, END_OF_ANY_FILE);
}

/* ---- Calls that move bytes into a file ---- */

static uint64_t size_of(int descriptor)
{
    struct stat facts = {0};
    raw_syscall(SYS_fstat, descriptor, &facts);
    return (uint64_t)facts.st_size;
}

static uint64_t where_written(long number, const uint64_t *arguments, int descriptor, uint64_t size)
{
    const struct syscall_row *row = syscall_row((uint64_t)number);
    uint64_t end;
    if (row->file_offset.exists && arguments[row->file_offset.index] != UINT64_MAX) {
        bool appends = raw_syscall(SYS_fcntl, descriptor, F_GETFL) & O_APPEND ||
                       (number == SYS_pwritev2 && arguments[5] & RWF_APPEND);
        return appends ? size_of(descriptor) - size : arguments[row->file_offset.index];
    }
    bool has_pointer = (number == SYS_splice || number == SYS_copy_file_range) && arguments[3];
    if (!has_pointer || !guest_read(&end, arguments[3], sizeof end))
        end = (uint64_t)raw_syscall(SYS_lseek, descriptor, 0, SEEK_CUR);
    return end - size;
}

/* Each part of a writev is a name of its own, so the last one holds. */
static void take_name(void *name, const struct syscall_range *text)
{
    memset(name, 0, THREAD_NAME_SIZE);
    guest_read(name, text->address,
               text->size < THREAD_NAME_SIZE ? text->size : THREAD_NAME_SIZE - 1);
}

static void after_transfer(struct thread *thread, long number, const uint64_t *arguments,
                           int descriptor, uint64_t size)
{
    struct descriptor seen = look_at(descriptor);
    if (seen.kind == FILE_MAPPABLE && object_may_be_mapped(seen.hash)) {
        uint64_t start = where_written(number, arguments, descriptor, size);
        change_file(thread, descriptor, start, start + size);
    } else if (seen.kind == FILE_MEMORY) {
        memory_note_write(thread, seen.owner, where_written(number, arguments, descriptor, size),
                          size, FF_MEMORY_SYSCALL);
    } else if (seen.kind == FILE_THREAD_NAME) {
        char name[THREAD_NAME_SIZE] = "";
        syscall_reads(&(struct syscall_inquiry){.number = (uint64_t)number,
                                                .arguments = arguments,
                                                .read = guest_read_for,
                                                .report = take_name,
                                                .context = name});
        names_note_change(thread, seen.owner, name);
    }
}

/* ---- Calls that change a file's size, or its blocks ---- */

static bool truncates_on_opening(long number, const uint64_t *arguments)
{
    const struct syscall_row *row = syscall_row((uint64_t)number);
    uint64_t flags = row->open_flags.exists ? arguments[row->open_flags.index] : O_TRUNC;
    if (number == SYS_openat2)
        guest_read(&flags, arguments[2], sizeof flags);
    return row->link_use == LINK_OPENED && flags & O_TRUNC;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void after_truncate(struct thread *thread, const uint64_t *arguments, uint64_t old_size)
{
    struct stat facts = {0};
    if (raw_syscall(SYS_stat, arguments[0], &facts) == 0)
        change_object(thread, &facts, least(arguments[1], old_size), END_OF_ANY_FILE);
}

static void after_fallocate(struct thread *thread, const uint64_t *arguments, uint64_t old_size)
{
    int descriptor = (int)arguments[0], mode = (int)arguments[1];
    uint64_t start = arguments[2], end = start + arguments[3];
    if (mode & (FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE))
        end = END_OF_ANY_FILE;
    if (!(mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_UNSHARE_RANGE)))
        start = old_size;
    change_file(thread, descriptor, least(start, old_size), end);
}

static void after_success(struct thread *thread, long number, const uint64_t *arguments,
                          uint64_t old_size, long result)
{
    const struct syscall_row *row = syscall_row((uint64_t)number);
    if (row->to.exists && result > 0)
        after_transfer(thread, number, arguments, (int)arguments[row->to.index], (uint64_t)result);
    else if (number == SYS_ftruncate)
        change_file(thread, (int)arguments[0], least(arguments[1], old_size), END_OF_ANY_FILE);
    else if (number == SYS_truncate)
        after_truncate(thread, arguments, old_size);
    else if (number == SYS_fallocate)
        after_fallocate(thread, arguments, old_size);
    else if (number == SYS_ioctl &&
             ((uint32_t)arguments[1] == FICLONE || (uint32_t)arguments[1] == FICLONERANGE))
        files_note_written(thread, (int)arguments[0]);
    else if (truncates_on_opening(number, arguments))
        files_note_written(thread, (int)result);
}

/* ---- Keeping the answers true ---- */

/* Before a call, as another thread may be given the number again before it returns; and after it,
 * as another may have used the old file meanwhile. */
static void forget_closed(long number, const uint64_t *arguments)
{
    const struct syscall_row *row = syscall_row((uint64_t)number);
    if (row->closed.exists && (uint32_t)arguments[row->closed.index] < COUNT_OF(descriptors))
        descriptors[(uint32_t)arguments[row->closed.index]] = (struct descriptor){0};
    else if (number == SYS_close_range)
        memset(descriptors, 0, sizeof descriptors);
    else if (number == SYS_fcntl && (int)arguments[1] == F_SETFL && arguments[2] & O_DIRECT)
        for (size_t i = 0; i < COUNT_OF(descriptors); i++)
            descriptors[i].flags = 0;
}

/* Whether the threads of a process, and only they, will no longer share one table. */
static bool splits_or_shares_table(long number, const uint64_t *arguments)
{
    uint64_t flags = arguments[0];
    const struct thread *thread = current_thread();
    /* A vfork child's own child would inherit answers that are about its grandparent's table. */
    if (thread->process == &thread->own_process &&
        (number == SYS_clone || number == SYS_clone3 || number == SYS_fork))
        return true;
    if (number == SYS_clone || (number == SYS_clone3 && guest_read(&flags, flags, sizeof flags)))
        return !(flags & CLONE_FILES) != !(flags & CLONE_THREAD);
    return (number == SYS_unshare && flags & CLONE_FILES) ||
           (number == SYS_close_range && arguments[2] & CLOSE_RANGE_UNSHARE);
}

void files_before(long number, const uint64_t *arguments, struct file_before *before)
{
    struct stat facts;
    facts.st_size = 0;
    forget_closed(number, arguments);
    if (splits_or_shares_table(number, arguments))
        files_distrust_descriptors();
    if (number == SYS_truncate)
        raw_syscall(SYS_stat, arguments[0], &facts);
    else if ((number == SYS_ftruncate || number == SYS_fallocate) &&
             may_be_mapped((int)arguments[0]))
        raw_syscall(SYS_fstat, arguments[0], &facts);
    before->size = (uint64_t)facts.st_size;
}

void files_after(struct thread *thread, long number, const uint64_t *arguments,
                 const struct file_before *before, long result)
{
    forget_closed(number, arguments);
    if (result >= 0)
        after_success(thread, number, arguments, before->size, result);
}
