/* messages.h: tell the recorder things, through the channel's ring.
 *
 * Once the recorder is gone these do nothing, and the program runs on. */
#pragma once

#include "engine/base/thread.h"

bool recorder_is_listening(void);
bool shares_recorder_pids(void);

/* Returns the message's number, if its type is numbered. */
uint32_t message_send(enum message_type type, const void *payload, size_t size);

/* The same in steps, for a sender that must note a message before any other is sent. */
bool ring_hold(void);
uint32_t ring_send(enum message_type type, const void *payload, size_t size, const void *more,
                   size_t more_size);
void ring_release(void);
/* Also waits for the recorder, if it must open the sender's file or has a region to select. */
void ring_release_after_mapping(bool needs_file, struct mapping_reply *reply);

/* Returns the reply, or 0. */
uint64_t message_ask(struct message_question question);

/* For a call that stops another process, which must not be holding the ring just then. */
long syscall_with_ring_held(long number, const uint64_t arguments[6]);

void message_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Nanoseconds since the recording began. */
uint64_t trace_time(void);
