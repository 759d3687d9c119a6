/* block_text.c: render each instruction once, and copy the result whenever it runs. */
#include "formats/base/block_text.h"

struct block_texts *block_texts_new(const struct view *view, instruction_renderer *render,
                                    void *context)
{
    struct placed_note **by_id = g_new0(struct placed_note *, view_block_limit(view));
    struct block_texts *texts = g_new(struct block_texts, 1);
    *texts = (struct block_texts){by_id, 0, render, context};
    return texts;
}

void block_texts_free(struct block_texts *texts)
{
    for (uint32_t id = 0; id < texts->id_end; id++)
        placed_notes_drop(texts->by_id[id], g_free);
    g_free(texts->by_id);
    g_free(texts);
}

const struct block_text *block_text_render(struct block_texts *texts, const ff_block *block)
{
    uint32_t offsets[FF_MAX_BLOCK_INSTRUCTIONS + 1] = {0};
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (uint32_t i = 0; i < block->count; i++) {
        texts->render(bytes, block, &block->instructions[i], texts->context);
        offsets[i + 1] = (uint32_t)bytes->len;
    }
    size_t offsets_size = (block->count + 1) * sizeof *offsets;
    struct block_text *text =
        g_malloc0(sizeof *text + offsets_size + bytes->len + BLOCK_TEXT_STRIDE);
    memcpy(text->offsets, offsets, offsets_size);
    text->bytes = memcpy((char *)text->offsets + offsets_size, bytes->str, bytes->len);
    texts->id_end = MAX(texts->id_end, block->id + 1);
    return placed_note_add(&texts->by_id[block->id], text, block_placement(block), g_free);
}
