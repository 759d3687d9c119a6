/* contents.h: keep the areas up to date, and log what each change does to their bytes.
 *
 * Callers hold the lock that contents_lock() takes, around the system call too, so that the trace
 * has the changes in the kernel's order. */
#pragma once

#include "engine/run/memory/areas.h"

#include <sys/stat.h>

#define MAP_TYPE_DROPPABLE 8 /* private, but the kernel may zero it at any time */

struct new_mapping {
    uint64_t start, size, offset;
    int protection, flags, file;
};

/* That is `cache_lock`. */
void contents_lock(struct thread *thread);
void contents_unlock(void);

void contents_map(struct thread *thread, const struct new_mapping *mapping);
/* Shared memory that is no file. */
void contents_share(struct thread *thread, uint64_t start, uint64_t size, struct object object,
                    bool is_writable);
void contents_unmap(struct thread *thread, uint64_t start, uint64_t end);
/* After mremap gave `to`. */
void contents_remap(struct thread *thread, const uint64_t *arguments, uint64_t to);
/* After remap_file_pages. */
void contents_rearrange(struct thread *thread, uint64_t start, uint64_t end, uint64_t offset);
/* Private pages go back to what they were when they were mapped. */
void contents_discard(struct thread *thread, uint64_t start, uint64_t end);
/* In a forked child, once its log has begun. It has one thread, and needs no lock. */
void contents_fork(struct thread *thread);

/* The bytes of the object from `start` to `end` may have changed. */
void contents_change_object(struct thread *thread, struct object object, uint64_t start,
                            uint64_t end);

/* Whether any recorded process may have mapped an object with this hash. These need no lock. */
uint16_t object_hash(struct object object);
bool object_may_be_mapped(uint16_t hash);

static inline struct object object_of_file(const struct stat *facts)
{
    return (struct object){facts->st_dev, facts->st_ino};
}

/* Devices that no file system has, to name shared memory by. */
#define DEVICE_ANONYMOUS ((uint64_t)1 << 32)
#define DEVICE_SYSTEM_V ((uint64_t)2 << 32)
#define DEVICE_AIO ((uint64_t)3 << 32)
