/* inputs.h: log what a replay cannot work out for itself. See trace/inputs.h.
 *
 * Each of these does nothing unless `engine.logs_inputs`. The thread has the turn. */
#pragma once

#include "engine/log/log.h"

/* What a replay checks itself by. The flags are left out, since processors differ in those that an
 * instruction leaves undefined. */
uint32_t inputs_hash(const struct thread *thread);
/* By enum input_register. */
void inputs_read_registers(const struct thread *thread, uint64_t values[INPUT_REGISTER_COUNT]);

/* Translated code has just left the registers as they are; a replay will have them so too. */
void inputs_note_run(struct thread *thread, bool ended_at_request);
/* Logs what the engine has done to the registers since. */
void inputs_log_registers(struct thread *thread);

void inputs_log_start(struct thread *thread);
/* Returns the token by which the child names this moment. */
uint64_t inputs_log_fork(struct thread *thread);

/* Logs the bytes now in a range, as far as they can be read. `type` is INPUT_BYTES or
 * INPUT_RESULT. */
void inputs_log_bytes(struct thread *thread, enum input_type type, uint64_t address, uint64_t size);
/* The same for a whole range of pages, of which a replay may hold anything. */
void inputs_log_pages(struct thread *thread, uint64_t address, uint64_t size);

/* The address space goes on at level full, for a reason that completes "from the moment that". */
void inputs_give_up(struct thread *thread, const char *reason);
/* For a forked child of such a space. */
void inputs_announce_fallback(const struct thread *thread, const char *reason);

#define LOG_INPUT(thread, type, ...)                                                               \
    (engine.logs_inputs ? LOG_EVENT(thread, type, __VA_ARGS__) : (void)0)
