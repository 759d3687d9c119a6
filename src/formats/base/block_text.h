/* block_text.h: render each instruction once, and copy the result whenever it runs. */
#pragma once

#include "model/placed_notes.h"
#include "model/select.h"
#include "util/writer.h"

/* Appends the text, or the binary record, of one instruction. */
typedef void instruction_renderer(GString *text, const ff_block *block,
                                  const ff_instruction *instruction, void *context);

enum { BLOCK_TEXT_STRIDE = 32 }; /* bytes copied at a time; as many can be read past the end */

struct block_text {
    struct placed_note note;
    const char *bytes;
    uint32_t offsets[]; /* of each instruction, and of the end */
};

typedef struct block_texts {
    struct placed_note **by_id;
    uint32_t id_end; /* above those that are in use */
    instruction_renderer *render;
    void *context;
} block_texts_t;

struct block_texts *block_texts_new(const struct view *view, instruction_renderer *render,
                                    void *context);
void block_texts_free(struct block_texts *texts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(block_texts_t, block_texts_free)

const struct block_text *block_text_render(struct block_texts *texts, const ff_block *block);

static inline const struct block_text *block_text_of(struct block_texts *texts,
                                                     const ff_block *block)
{
    const struct block_text *text =
        placed_note_find(texts->by_id[block->id], block_placement(block));
    return G_LIKELY(text) ? text : block_text_render(texts, block);
}

static inline size_t block_text_size(const struct block_text *text, unsigned first, unsigned end)
{
    return text->offsets[end] - text->offsets[first];
}

/* Instructions `first` to `end - 1`. May scribble on BLOCK_TEXT_STRIDE more bytes. */
static inline char *put_block_text(char *out, const struct block_text *text, unsigned first,
                                   unsigned end)
{
    const char *bytes = text->bytes + text->offsets[first];
    size_t size = block_text_size(text, first, end), done = 0;
    do
        memcpy(out + done, bytes + done, BLOCK_TEXT_STRIDE);
    while ((done += BLOCK_TEXT_STRIDE) < size);
    return out + size;
}

enum { ACCESS_TEXT_ROOM = 128 };

/* Writes each instruction of a run, followed by what `put_access` makes of each of its accesses in
 * ACCESS_TEXT_ROOM bytes. `access` is the run's first; returns the next run's. */
static inline const ff_access *write_run(struct writer *out, struct block_texts *texts,
                                         const ff_run *run, const ff_access *access,
                                         char *(*put_access)(char *, const ff_access *))
{
    const struct block_text *text = block_text_of(texts, run->block);
    unsigned next = run->first, end = run->first + run->count;
    size_t room = block_text_size(text, next, end) + BLOCK_TEXT_STRIDE + ACCESS_TEXT_ROOM;
    for (uint32_t left = access ? run->access_count : 0; left > 0; left--, access++) {
        unsigned after = MIN(access->instruction + 1U, end);
        char *line = put_block_text(writer_reserve(out, room), text, next, after);
        writer_commit(out, put_access(line, access));
        next = after;
    }
    writer_commit(out, put_block_text(writer_reserve(out, room), text, next, end));
    return access;
}

/* What to give write_run() for a batch's first run. */
static inline const ff_access *first_access(const ff_batch *batch)
{
    return batch->access_count ? batch->accesses : NULL;
}
