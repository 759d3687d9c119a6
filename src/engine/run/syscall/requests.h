/* requests.h: asynchronous requests that are under way. Callers hold `cache_lock`. */
#pragma once

#include "engine/base/thread.h"

/* A completion names its request by a tag, which several requests may share. */
struct request_name {
    uint64_t queue, tag;
};

/* The request acts like that system call, at any time from now on. */
void requests_begin(struct thread *thread, struct request_name name, long number,
                    const uint64_t *arguments);
void requests_complete(struct thread *thread, struct request_name name);
void requests_complete_all(struct thread *thread, uint64_t queue);
bool requests_are_pending(void);

/* For requests that cannot be followed: all memory may be written, for good. */
void requests_give_up(struct thread *thread);
