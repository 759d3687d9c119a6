/* fact.h: what a trace says about some bytes at one moment. */
#pragma once

#include "model/space/space.h"

enum use { USE_READ, USE_WRITE, USE_RUN, USE_COUNT };

enum fact_kind {
    FACT_LOAD,
    FACT_REPEATED_LOAD, /* gathered out of order, so it says nothing about earlier moments */
    FACT_STORE,
    FACT_SYSCALL, /* the kernel wrote, in system call `syscall` */
    FACT_SIGNAL_FRAME,
    FACT_THREAD_EXIT,
    FACT_PERHAPS,     /* seen after a system call that may have written them */
    FACT_SNAPSHOT,    /* seen; in format version 1 it stands for FACT_PERHAPS too */
    FACT_UNDESCRIBED, /* an instruction that may have written anywhere; its size is 0 */
};

#define FACT_NO_VALUE ((1ULL << 44) - 1)
#define FACT_32_BIT_CALL 0x8000

/* From `when` on, these bytes held this value. */
struct fact {
    moment when;
    uint64_t address;
    uint64_t value : 44; /* where its bytes lie in the stretch's values, or FACT_NO_VALUE */
    uint64_t kind : 4, syscall : 16;
    uint32_t size, thread;
};

static inline struct span fact_span(const struct fact *fact)
{
    return (struct span){fact->address, fact->size ? fact->address + fact->size : UINT64_MAX};
}

static inline enum use fact_use(const struct fact *fact)
{
    return fact->kind <= FACT_REPEATED_LOAD ? USE_READ : USE_WRITE;
}

/* How many bytes an event makes a fact about. The space's doubts have those that make none. */
static inline uint32_t event_fact_size(const ff_event *event)
{
    if (event->type != FF_EVENT_MEMORY || event->memory.tid ||
        event->memory.source >= FF_MEMORY_ASYNC_BEGIN)
        return 0;
    if (event->data_size || event->memory.source == FF_MEMORY_PERHAPS ||
        event->memory.source == FF_MEMORY_SNAPSHOT)
        return (uint32_t)event->data_size;
    return (uint32_t)MIN(event->memory.size, UINT32_MAX);
}

/* From format version 2 on, events tell what a 32-bit system call wrote. */
static inline bool instruction_hides_writes(const ff_trace *trace,
                                            const ff_instruction *instruction)
{
    static const uint8_t legacy_call[] = {0xcd, 0x80};
    return instruction->undescribed &&
           (ff_trace_summary(trace)->format_version == 1 ||
            instruction->length != sizeof legacy_call ||
            memcmp(instruction->bytes, legacy_call, sizeof legacy_call) != 0);
}
