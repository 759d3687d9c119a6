/* memory.h: follow the program's mappings, for the code map and for the trace. */
#pragma once

#include "engine/run/memory/contents.h"

/* For a mapping that exists already. */
void memory_note_code(struct thread *thread, const struct new_mapping *mapping);
void memory_log_contents(struct thread *thread, const struct new_mapping *mapping);
void memory_note_vdso(struct thread *thread, uint64_t start, uint64_t size);
/* The current system call wrote to the memory of thread `tid`, which may be in this process. Such
 * writes ignore protections. */
void memory_note_write(struct thread *thread, int32_t tid, uint64_t address, uint64_t size,
                       ff_memory_source source);

/* How far the main stack may grow. */
uint64_t stack_extent(void);

void memory_set_break(uint64_t address);
uint64_t memory_break_start(void);
uint64_t memory_break(void);

long emulate_brk(struct thread *thread, const uint64_t *arguments);
long emulate_mmap(struct thread *thread, const uint64_t *arguments);
long emulate_munmap(struct thread *thread, const uint64_t *arguments);
long emulate_mprotect(struct thread *thread, const uint64_t *arguments);
long emulate_mremap(struct thread *thread, const uint64_t *arguments);
long emulate_madvise(struct thread *thread, const uint64_t *arguments);
long emulate_process_madvise(struct thread *thread, const uint64_t *arguments);
long emulate_remap_file_pages(struct thread *thread, const uint64_t *arguments);
long emulate_shmat(struct thread *thread, const uint64_t *arguments);
long emulate_shmdt(struct thread *thread, const uint64_t *arguments);
