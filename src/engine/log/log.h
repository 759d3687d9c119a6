/* log.h: write a thread's events, and cut its log into chunks and slices.
 *
 * Nothing is logged for a thread that is not recording. */
#pragma once

#include "engine/base/thread.h"

#define LOG_MAX_DATA ((size_t)16 << 10) /* of one event */

/* Numbers the thread in the trace. */
void log_announce_thread(struct thread *thread);

void log_event(struct thread *thread, unsigned type, const uint64_t *fields, unsigned field_count,
               const void *data, size_t size);

#define LOG_EVENT_WITH(thread, type, data, size, ...)                                              \
    log_event(thread, type, (const uint64_t[]){__VA_ARGS__},                                       \
              sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), data, size)
#define LOG_EVENT(thread, type, ...) LOG_EVENT_WITH(thread, type, NULL, 0, __VA_ARGS__)

/* Puts what follows after everything that other threads have begun so far. */
void log_synchronize(struct thread *thread);

/* Brings the reader's registers up to date, if they need it. */
void log_state(struct thread *thread);

/* Makes room for translated code to run. False if the recorder is gone. */
bool log_prepare_run(struct thread *thread);

/* Before the thread may block or die. */
void log_pause(struct thread *thread);
void log_end_thread(struct thread *thread);
/* Sends every thread's log to the recorder. No other thread may be active. */
void log_hand_in_all(void);
/* Says whether a thread's process has died, whose logs the recorder fetches by itself. */
extern bool (*log_is_orphaned)(const struct thread *thread);
void log_reset_after_fork(void);

/* The next events, up to this size in all, will not have to wait for the recorder. */
void log_reserve(struct thread *thread, size_t size);

void log_map(struct thread *thread, uint64_t address, uint64_t size, ff_map_content content,
             uint64_t offset);
/* An FF_EVENT_MEMORY, with the bytes if the level holds them. */
void log_memory(struct thread *thread, uint64_t address, uint64_t size, ff_memory_source source,
                uint64_t syscall);
/* The same, never with the bytes. */
void log_memory_range(struct thread *thread, uint64_t address, uint64_t size,
                      ff_memory_source source, uint64_t syscall);
/* Logs an event of a recording as this level would have it. */
void log_event_again(struct thread *thread, unsigned type, const uint64_t fields[EVENT_MAX_FIELDS],
                     const void *data, size_t size);
/* What a debugger needs to unwind from here. */
void log_stack(struct thread *thread);
