/* memory.h: follow the program's mappings, for the code map and for the trace. */
#pragma once

#include "engine/base/thread.h"

struct new_mapping {
    uint64_t start, size, offset;
    int protection, flags, file;
};

/* For a mapping that exists already. */
void memory_note_code(struct thread *thread, const struct new_mapping *mapping);
void memory_log_contents(struct thread *thread, const struct new_mapping *mapping);
void memory_note_vdso(struct thread *thread, uint64_t start, uint64_t size);
/* After a write through /proc/self/mem, which ignores protections. */
void memory_forget_code(void);

/* False, with an empty path, without /proc. */
bool path_of_file(int file, char path[PATH_MAX]);

/* How far the main stack may grow. */
uint64_t stack_extent(void);

void memory_set_break(uint64_t address);

long emulate_brk(struct thread *thread, const uint64_t *arguments);
long emulate_mmap(struct thread *thread, const uint64_t *arguments);
long emulate_munmap(struct thread *thread, const uint64_t *arguments);
long emulate_mprotect(struct thread *thread, const uint64_t *arguments);
long emulate_mremap(struct thread *thread, const uint64_t *arguments);
long emulate_madvise(struct thread *thread, const uint64_t *arguments);
long emulate_shmat(struct thread *thread, const uint64_t *arguments);
long emulate_shmdt(struct thread *thread, const uint64_t *arguments);
