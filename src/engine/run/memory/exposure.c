#include "engine/run/memory/exposure.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/log/inputs.h"
#include "engine/log/messages.h"
#include "engine/run/memory/areas.h"
#include "engine/run/memory/file_names.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* An exposure is a file's key, or this with the id of a thread whose memory it is. */
#define EXPOSES_MEMORY (1ULL << 63)
#define MAX_CODE_FILES 16384

static struct code_file {
    uint64_t key, start, end;
} code_files[MAX_CODE_FILES];
static size_t code_file_count;
static uint32_t exposures_seen;

static uint64_t key_of_object(struct object file)
{
    return (file.inode + (file.device << 40)) * 0x9e3779b97f4a7c15ULL >> 1 | 1;
}

static uint64_t key_of(const struct stat *facts)
{
    return key_of_object((struct object){facts->st_dev, facts->st_ino});
}

static size_t hash_of(uint64_t key)
{
    return (key >> 32) % CHANNEL_FILE_HASHES;
}

static bool set_has(const uint64_t *set, uint64_t key)
{
    return __atomic_load_n(&set[hash_of(key) / 64], __ATOMIC_SEQ_CST) >> hash_of(key) % 64 & 1;
}

static void set_add(uint64_t *set, uint64_t key)
{
    __atomic_or_fetch(&set[hash_of(key) / 64], 1ULL << hash_of(key) % 64, __ATOMIC_SEQ_CST);
}

/* The kernel refuses a read lease on a file that is open for writing. Most that were are programs
 * that a build has finished writing. */
static bool has_writer(int file)
{
    long result = raw_syscall(SYS_fcntl, file, F_SETLEASE, F_RDLCK);
    if (result == 0)
        raw_syscall(SYS_fcntl, file, F_SETLEASE, F_UNLCK);
    return result == -EAGAIN || (result != 0 && raw_syscall(SYS_faccessat2, file, "", W_OK,
                                                            AT_EMPTY_PATH | AT_EACCESS) == 0);
}

/* A memfd is writable from birth, though it does not count as open for writing. */
static bool is_unsealed_memfd(int file, const struct stat *facts)
{
    long seals = facts->st_nlink ? -1 : raw_syscall(SYS_fcntl, file, F_GET_SEALS);
    return seals >= 0 && !(seals & F_SEAL_WRITE);
}

static bool remember(struct code_file added)
{
    size_t kept = 0;
    if (code_file_count == MAX_CODE_FILES) {
        for (size_t i = 0; i < code_file_count; i++)
            if (code_map_find(code_files[i].start))
                code_files[kept++] = code_files[i];
        code_file_count = kept;
    }
    if (code_file_count == MAX_CODE_FILES)
        return false;
    code_files[code_file_count++] = added;
    return true;
}

bool exposure_note_code(int file, const struct stat *facts, uint64_t start, uint64_t end)
{
    struct exposures *shared = &engine.channel->exposures;
    uint64_t key = key_of(facts);
    if (!code_file_count)
        exposures_seen = __atomic_load_n(&shared->count, __ATOMIC_SEQ_CST);
    set_add(shared->mapped_as_code, key);
    return !remember((struct code_file){key, start, end}) || is_unsealed_memfd(file, facts) ||
           (set_has(shared->opened_to_write, key) && has_writer(file));
}

bool exposure_may_be_code(const struct stat *facts)
{
    return set_has(engine.channel->exposures.mapped_as_code, key_of(facts));
}

/* Its place may still hold an older one, so the count is raised only after the store. */
static void publish(uint64_t exposure)
{
    struct exposures *shared = &engine.channel->exposures;
    if (!ring_hold())
        return;
    shared->recent[shared->count % CHANNEL_RECENT_EXPOSURES] = exposure;
    __atomic_add_fetch(&shared->count, 1, __ATOMIC_SEQ_CST);
    ring_release();
}

/* A replay has only the copy that was kept of a library. */
static void expose_file(struct thread *thread, const struct code_file *file)
{
    code_map_expose(file->start, file->end);
    FOR_AREAS (part, file->start, file->end)
        if (part.kind == AREA_FILE && !(part.flags & AREA_ON_DEMAND) &&
            key_of_object(part.object) == file->key)
            inputs_give_up(thread, "a file whose code it has mapped is opened for writing");
}

/* Needs `cache_lock`. */
static void expose(struct thread *thread, uint64_t exposure)
{
    if (exposure & EXPOSES_MEMORY) {
        if (raw_syscall(SYS_tgkill, thread->process->pid, (uint32_t)exposure, 0) == 0)
            code_map_expose_all();
        return;
    }
    for (size_t i = 0; i < code_file_count; i++)
        if (code_files[i].key == exposure)
            expose_file(thread, &code_files[i]);
}

void exposure_note_writer(struct thread *thread, int file)
{
    struct stat facts = {0};
    if (raw_syscall(SYS_fstat, file, &facts) != 0 || !S_ISREG(facts.st_mode))
        return;
    uint32_t owner = (uint32_t)owner_in_proc(file, &facts, "mem");
    uint64_t exposure = owner ? EXPOSES_MEMORY | owner : key_of(&facts);
    set_add(engine.channel->exposures.opened_to_write, key_of(&facts));
    if (!owner && !exposure_may_be_code(&facts))
        return;
    lock_acquire(&cache_lock);
    expose(thread, exposure); /* even if the recorder has gone */
    lock_release(&cache_lock);
    publish(exposure);
}

void exposure_catch_up(struct thread *thread)
{
    const struct exposures *shared = &engine.channel->exposures;
    if (__atomic_load_n(&shared->count, __ATOMIC_ACQUIRE) == exposures_seen)
        return;
    lock_acquire(&cache_lock);
    uint32_t count = __atomic_load_n(&shared->count, __ATOMIC_ACQUIRE), next = exposures_seen;
    if (count - next > CHANNEL_RECENT_EXPOSURES / 2)
        code_map_expose_all(); /* it slept through too many to tell */
    else
        while (next != count)
            expose(thread, shared->recent[next++ % CHANNEL_RECENT_EXPOSURES]);
    exposures_seen = count;
    lock_release(&cache_lock);
}
