#include "engine/run/memory/contents.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/log/log.h"
#include "engine/run/memory/file_names.h"
#include "engine/run/memory/supply.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#define SNAPSHOT_LIMIT ((uint64_t)256 << 10) /* of a private file mapping, at level full */
#define WRITABLE_SNAPSHOT_LIMIT ((uint64_t)16 << 20)

/* The log gets its room first: no thread should wait for a slot while others wait for it. */
void contents_lock(struct thread *thread)
{
    log_reserve(thread, 2 * (size_t)PATH_MAX);
    lock_acquire(&cache_lock);
    log_synchronize(thread);
}

void contents_unlock(void)
{
    lock_release(&cache_lock);
}

/* A loader maps one file several times in a row. Renaming it would change its ctime. */
static const char *recent_path(int file, const struct stat *facts)
{
    static struct stat known;
    static char path[PATH_MAX];
    if (!is_same_object(object_of_file(facts), object_of_file(&known)) || facts->st_nlink != 1 ||
        memcmp(&facts->st_ctim, &known.st_ctim, sizeof known.st_ctim) != 0) {
        known = *facts;
        path_of_file(file, path);
    }
    return path;
}

uint16_t object_hash(struct object object)
{
    return (uint16_t)((object.inode ^ object.device << 40) * 0x9e3779b97f4a7c15 >> 48);
}

bool object_may_be_mapped(uint16_t hash)
{
    return __atomic_load_n(&engine.channel->mapped_objects[hash / 8], __ATOMIC_SEQ_CST) >>
               hash % 8 &
           1;
}

static void publish(struct object object)
{
    uint16_t hash = object_hash(object);
    if (!object_may_be_mapped(hash))
        __atomic_or_fetch(&engine.channel->mapped_objects[hash / 8], 1 << hash % 8,
                          __ATOMIC_SEQ_CST);
}

static void take_snapshot(struct thread *thread, const struct area *area)
{
    if (area->kind != AREA_FILE || supply_is_on_demand(area) ||
        area_size(area) > (area->flags & AREA_WRITABLE ? WRITABLE_SNAPSHOT_LIMIT : SNAPSHOT_LIMIT))
        return;
    if (engine.logs_inputs && !engine.logs_runs)
        LOG_EVENT(thread, INPUT_SNAPSHOT, area->start, area_size(area));
    else
        log_memory(thread, area->start, area_size(area), FF_MEMORY_SNAPSHOT, 0);
}

/* Logs what the area holds before anything is stored in it. `facts` are of its file, if the
 * caller has that open. */
static void log_fresh(struct thread *thread, const struct area *area, int file,
                      const struct stat *facts)
{
    if (!thread->log.is_recording || !area_size(area))
        return;
    if (area->kind == AREA_ANONYMOUS) {
        log_map(thread, area->start, area_size(area), FF_MAP_ZERO, 0);
        return;
    }
    const char *path = facts ? recent_path(file, facts) : "";
    ff_map_content content = area->kind == AREA_SHARED            ? FF_MAP_SHARED
                             : area->kind == AREA_FILE && path[0] ? FF_MAP_FILE
                                                                  : FF_MAP_UNKNOWN;
    uint64_t time = facts ? facts->st_mtim.tv_sec * 1000000000ULL + facts->st_mtim.tv_nsec : 0;
    LOG_EVENT_WITH(thread, FF_EVENT_MAP, path, strlen(path), area->start, area_size(area), content,
                   area->offset, facts ? facts->st_size : 0, time, area->object.device,
                   area->object.inode);
    supply_area(thread, area, file, path);
    take_snapshot(thread, area);
}

static struct object new_anonymous_object(void)
{
    return (struct object){DEVICE_ANONYMOUS, __atomic_add_fetch(&engine.channel->anonymous_objects,
                                                                1, __ATOMIC_RELAXED)};
}

static bool is_zero_device(const struct stat *facts)
{
    return S_ISCHR(facts->st_mode) && facts->st_rdev == makedev(1, 5);
}

void contents_map(struct thread *thread, const struct new_mapping *mapping)
{
    int type = mapping->flags & MAP_TYPE;
    struct area area = {.start = mapping->start,
                        .end = mapping->start + PAGE_UP(mapping->size),
                        .kind = type == MAP_PRIVATE ? AREA_ANONYMOUS : AREA_SHARED,
                        .flags = area_flags_of(mapping->protection)};
    struct stat facts = {0};
    if (!(mapping->flags & MAP_ANONYMOUS))
        raw_syscall(SYS_fstat, mapping->file, &facts);
    bool has_file = !(mapping->flags & MAP_ANONYMOUS) && !is_zero_device(&facts);
    if (has_file) {
        area.offset = mapping->offset;
        if (type == MAP_PRIVATE)
            area.kind = S_ISREG(facts.st_mode) ? AREA_FILE : AREA_DEVICE;
        /* Each opening of a device may give other memory. */
        if (!S_ISCHR(facts.st_mode)) {
            area.object = object_of_file(&facts);
            publish(area.object);
        }
    } else if (type == MAP_TYPE_DROPPABLE) {
        area.flags |= AREA_DOUBTED_ON_FORK;
    } else if (type != MAP_PRIVATE) {
        area.object = new_anonymous_object();
    }
    areas_are_incomplete |= mapping->flags & MAP_GROWSDOWN;
    areas_set(area);
    log_fresh(thread, &area, mapping->file, has_file ? &facts : NULL);
}

void contents_share(struct thread *thread, uint64_t start, uint64_t size, struct object object,
                    bool is_writable)
{
    struct area area = {.start = start,
                        .end = start + PAGE_UP(size),
                        .object = object,
                        .kind = AREA_SHARED,
                        .flags = AREA_READABLE | (is_writable ? AREA_WRITABLE : 0)};
    areas_set(area);
    log_fresh(thread, &area, -1, NULL);
}

void contents_unmap(struct thread *thread, uint64_t start, uint64_t end)
{
    if (start == end)
        return;
    supply_lift_shadows(start, end);
    code_map_remove(start, end);
    areas_remove(start, end);
    log_map(thread, start, end - start, FF_MAP_NOTHING, 0);
}

void contents_rearrange(struct thread *thread, uint64_t start, uint64_t end, uint64_t offset)
{
    FOR_AREAS (part, start, end) {
        part.offset = offset + part.start - start;
        areas_set(part);
        log_fresh(thread, &part, -1, NULL);
    }
}

static void move(struct thread *thread, uint64_t from, uint64_t to, uint64_t size)
{
    FOR_AREAS (part, from, from + size) {
        struct area moved = part;
        moved.start += to - from;
        moved.end += to - from;
        areas_set(moved);
    }
    log_map(thread, to, size, FF_MAP_MOVED, from);
}

/* An old size of 0 asks for a second mapping of shared memory. */
void contents_remap(struct thread *thread, const uint64_t *arguments, uint64_t to)
{
    uint64_t from = arguments[0], old_size = PAGE_UP(arguments[1]), size = PAGE_UP(arguments[2]);
    uint64_t kept = old_size < size ? old_size : size;
    struct area added = {.kind = AREA_DEVICE};
    areas_find(from, from + 1, &added);
    if (to == from) {
        contents_unmap(thread, from + kept, from + old_size);
    } else {
        move(thread, from, to, kept);
        if (arguments[3] & MREMAP_DONTUNMAP)
            contents_discard(thread, from, from + old_size);
        else
            contents_unmap(thread, from, from + old_size);
    }
    added.start = to + kept;
    added.end = to + size;
    added.offset += added.kind == AREA_ANONYMOUS ? 0 : kept;
    areas_set(added);
    log_fresh(thread, &added, -1, NULL);
}

void contents_discard(struct thread *thread, uint64_t start, uint64_t end)
{
    code_map_drop_blocks(start, end);
    FOR_AREAS (part, start, end)
        if (part.kind != AREA_SHARED)
            log_fresh(thread, &part, -1, NULL);
}

void contents_fork(struct thread *thread)
{
    FOR_AREAS (part, 0, UINT64_MAX) {
        if (part.flags & AREA_DOUBTED_ON_FORK)
            log_fresh(thread,
                      &(struct area){.start = part.start,
                                     .end = part.end,
                                     .kind = part.kind == AREA_SHARED ? AREA_SHARED : AREA_DEVICE},
                      -1, NULL);
        else if (part.flags & AREA_OMITTED_ON_FORK)
            contents_unmap(thread, part.start, part.end);
        else if (part.flags & AREA_WIPED_ON_FORK)
            contents_discard(thread, part.start, part.end);
    }
}

/* A private page that was stored to no longer follows its file, so no write is certain. */
void contents_change_object(struct thread *thread, struct object object, uint64_t start,
                            uint64_t end)
{
    if (start >= end || !object.inode)
        return;
    LOG_EVENT(thread, FF_EVENT_MAP, 0, end - start, FF_MAP_OBJECT_CHANGED, start, 0, 0,
              object.device, object.inode);
    FOR_AREAS (part, 0, UINT64_MAX) {
        uint64_t low = start > part.offset ? start - part.offset : 0;
        uint64_t high = end > part.offset ? end - part.offset : 0;
        high = high < area_size(&part) ? high : area_size(&part);
        if (!is_same_object(part.object, object) || low >= high)
            continue;
        if (part.kind != AREA_SHARED)
            code_map_drop_blocks(part.start + low, part.start + high);
        log_memory(thread, part.start + low, high - low, FF_MEMORY_PERHAPS,
                   (uint32_t)thread->registers[RAX]);
    }
}
