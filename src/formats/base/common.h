/* common.h: the notes and the spelling of names and values that several formats share. */
#pragma once

#include "formats/base/export.h"

void export_note(const struct export_job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For a format that stands for one thread: tells the user if the selection has more. */
void export_note_mixed_threads(const struct export_job *job);

/* text_safe(), with each of the characters in `reserved` as \xNN too. Free with g_free. */
char *export_name(const char *name, const char *reserved);

/* The little-endian number in up to 8 bytes. */
static inline uint64_t small_value(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    while (size-- > 0)
        value = value << 8 | bytes[size];
    return value;
}

/* With 0x. Needs 2 + PUT_NUMBER_ROOM bytes. */
static inline char *put_address(char *out, uint64_t address)
{
    return put_hex(put_text(out, "0x"), address, 1);
}

static inline void writer_address(struct writer *out, uint64_t address)
{
    writer_commit(out, put_address(writer_reserve(out, 2 + PUT_NUMBER_ROOM), address));
}

/* Whether it gives bytes that the kernel has put, or may have put, in the thread's own memory. */
static inline bool shows_kernel_write(const ff_event *event)
{
    return event->type == FF_EVENT_MEMORY && event->memory.source != FF_MEMORY_SNAPSHOT &&
           event->data_size && !event->memory.tid;
}
