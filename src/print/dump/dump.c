/* dump.c: walk a trace for `dump`, with the words that its two forms share. */
#include "print/dump/dump.h"

#include "model/placed_notes.h"

const char *const dump_register_names[16] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp",
                                             "rsi", "rdi", "r8",  "r9",  "r10", "r11",
                                             "r12", "r13", "r14", "r15"};

const char *dump_map_content(const ff_event *event)
{
    static const char *const names[] = {"unmapped", "zero",  "file",          "unknown",
                                        "shared",   "moved", "object_changed"};
    return event->map.content < G_N_ELEMENTS(names) ? names[event->map.content] : "unknown";
}

const char *dump_memory_source(const ff_event *event)
{
    static const char *const names[] = {"snapshot",    "syscall",     "signal",   "perhaps",
                                        "thread_exit", "async_begin", "async_end"};
    return event->memory.source < G_N_ELEMENTS(names) ? names[event->memory.source] : "unknown";
}

struct descriptions {
    struct placed_note note;
    uint32_t count;
    char *texts[]; /* of each instruction, made when it first runs */
};

static void free_descriptions(void *data)
{
    struct descriptions *descriptions = data;
    for (uint32_t i = 0; i < descriptions->count; i++)
        g_free(descriptions->texts[i]);
    g_free(descriptions);
}

const char *dump_description(struct dump *dump, const struct step *step, dump_describer *describe)
{
    const ff_block *block = step->block;
    struct placed_note **notes = &dump->descriptions[block->id];
    struct descriptions *known = placed_note_find(*notes, block_placement(block));
    if (!known) {
        known = placed_note_add(notes, g_malloc0(sizeof *known + block->count * sizeof(char *)),
                                block_placement(block), free_descriptions);
        known->count = block->count;
    }
    char **description = &known->texts[step->instruction - block->instructions];
    if (!*description)
        *description = describe(dump->view, step);
    return *description;
}

static ff_status dump_step(void *state, const struct step *step, G_GNUC_UNUSED ff_error *error)
{
    struct dump *dump = state;
    (dump->json ? dump_json_step : dump_text_step)(dump, step);
    return writer_failed(dump->out) ? FF_END : FF_OK;
}

ff_status dump_view(const struct view *view, unsigned want, bool json, struct writer *out,
                    ff_error *error)
{
    uint32_t blocks = ff_trace_block_count(view->trace);
    struct dump dump = {view, out, json, g_new0(struct placed_note *, blocks)};
    ff_status status = walk_steps(view, want, dump_step, &dump, error);
    for (uint32_t id = 0; id < blocks; id++)
        placed_notes_drop(dump.descriptions[id], free_descriptions);
    g_free(dump.descriptions);
    return status;
}
