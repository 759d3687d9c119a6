/* lineage.h: name threads by who started them, so that two runs' threads can be paired. */
#pragma once

#include <footfall/footfall.h>

struct lineage;

struct lineage *lineage_new(const ff_trace *trace);
void lineage_free(struct lineage *lineage);
/* Must see every event, in order, before the first question. */
void lineage_add(struct lineage *lineage, const ff_batch *batch);

/* The thread of `other`'s trace that has the same ancestry as `thread` in this one, or NULL. */
const ff_thread *lineage_twin(struct lineage *lineage, const ff_thread *thread,
                              struct lineage *other);

bool syscall_may_fork(uint64_t syscall);
