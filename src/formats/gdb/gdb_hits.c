/* gdb_hits.c: choose the instructions that become GDB trace frames. */
#include "formats/gdb/gdb_frames.h"
#include "symbols/disassemble.h"

enum {
    MOST_FRAMES = 200000,    /* every `tfind` reads the file from its start */
    MOST_TRACEPOINTS = 4096, /* GDB takes quadratic time to load them */
};

struct place {
    const ff_module *module; /* NULL if the address is a run-time one */
    uint64_t address;
    bool is_entry;
};

struct chooser {
    GArray *places; /* NULL to take every instruction */
    GArray *frames, *tracepoints;
    GHashTable *numbers;  /* of tracepoints, by address */
    uint8_t *block_kinds; /* by block id */
    bool skipped_others;
};

enum { BLOCK_UNSEEN, BLOCK_WITH_PLACE, BLOCK_WITHOUT };

static ff_status add_line(const struct view *view, const char *file, uint64_t line, GArray *places,
                          ff_error *error)
{
    g_autoptr(GArray) found = NULL;
    ff_status status =
        symbolizer_find_line(view->symbols, file, (unsigned)MIN(line, INT_MAX), &found, error);
    for (guint i = 0; status == FF_OK && i < found->len; i++) {
        const ff_match *code = &g_array_index(found, ff_match, i);
        g_array_append_vals(places, &(struct place){code->module, code->address, true}, 1);
    }
    return status;
}

static ff_status add_function(const struct view *view, const char *name, GArray *places,
                              ff_error *error)
{
    g_autoptr(GArray) found = NULL;
    ff_status status =
        symbolizer_find(view->symbols, name, FF_SYMBOL_KIND(FF_SYMBOL_FUNCTION), &found, error);
    for (guint i = 0; status == FF_OK && i < found->len; i++) {
        const ff_match *match = &g_array_index(found, ff_match, i);
        if (!strstr(match->symbol->name, ".cold"))
            g_array_append_vals(places,
                                &(struct place){match->module, match->symbol->address, true}, 1);
    }
    return status;
}

static ff_status add_places(const struct view *view, const char *typed, GArray *places,
                            ff_error *error)
{
    g_autofree char *text = g_strstrip(g_strdup(typed));
    char *colon = strrchr(text, ':');
    uint64_t number;
    if (text_to_number(text + (text[0] == '*'), &number)) {
        g_array_append_vals(places, &(struct place){.address = number}, 1);
        return FF_OK;
    }
    if (!colon || !text_to_number(colon + 1, &number))
        return add_function(view, text, places, error);
    *colon = 0;
    return add_line(view, text, number, places, error);
}

static const struct place *place_of(const GArray *places, const ff_block *block, unsigned index)
{
    const ff_mapping *mapping = block->mapping;
    uint64_t address = block->instructions[index].address;
    for (guint i = 0; i < places->len; i++) {
        const struct place *place = &g_array_index(places, struct place, i);
        if (place->module ? mapping && mapping->module == place->module &&
                                address - mapping->bias == place->address
                          : address == place->address)
            return place;
    }
    return NULL;
}

static bool has_place(struct chooser *chooser, const ff_block *block)
{
    uint8_t unkept = BLOCK_UNSEEN; /* a bare address is in a block only where it lies there */
    uint8_t *kind = block == block->original ? &chooser->block_kinds[block->id] : &unkept;
    for (unsigned i = 0; *kind == BLOCK_UNSEEN && i < block->count; i++)
        if (place_of(chooser->places, block, i))
            *kind = BLOCK_WITH_PLACE;
    if (*kind == BLOCK_UNSEEN)
        *kind = BLOCK_WITHOUT;
    return *kind == BLOCK_WITH_PLACE;
}

/* In unoptimised code, GDB finds the arguments only once they are stored in the frame. So, like
 * its own tracepoints, a hit on such a function lies after the prologue. */
static unsigned after_prologue(const ff_block *block, unsigned entry, unsigned end)
{
    static const char *const patterns[] = {
        "mov %rsp, %rbp",      "endbr64",        "push* %r*",      "sub $*, %rsp",
        "mov* %*, -0x*(%rbp)", "mov %e?i, %e?x", "mov %e?x, %e?x",
    };
    bool has_frame = false;
    unsigned index = entry;
    for (; index + 1 < end; index++) {
        char text[DISASSEMBLY_SIZE];
        disassemble(&block->instructions[index], text);
        size_t kind = 0;
        while (kind < G_N_ELEMENTS(patterns) && !g_pattern_match_simple(patterns[kind], text))
            kind++;
        if (kind == G_N_ELEMENTS(patterns))
            break;
        has_frame |= kind == 0;
    }
    return has_frame ? index : entry;
}

/* Addresses beyond the limit share the last tracepoint, which only `tfind pc` can tell. */
static uint16_t count_hit(struct chooser *chooser, uint64_t address)
{
    GArray *tracepoints = chooser->tracepoints;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(chooser->numbers, (void *)address));
    if (!number && tracepoints->len < MOST_TRACEPOINTS) {
        g_array_append_vals(tracepoints, &(struct tracepoint){address, 0}, 1);
        g_hash_table_insert(chooser->numbers, (void *)address, GUINT_TO_POINTER(tracepoints->len));
    }
    number = number ? number : tracepoints->len;
    g_array_index(tracepoints, struct tracepoint, number - 1).hits++;
    return (uint16_t)number;
}

static void add_frame(struct chooser *chooser, const ff_thread *thread, uint64_t position,
                      uint64_t address)
{
    GArray *frames = chooser->frames;
    if (frames->len && g_array_index(frames, struct frame_choice, 0).thread->image != thread->image)
        chooser->skipped_others = true;
    else if (!frames->len ||
             g_array_index(frames, struct frame_choice, frames->len - 1).position < position)
        g_array_append_vals(
            frames, &(struct frame_choice){position, thread, count_hit(chooser, address)}, 1);
}

static void choose_in_run(struct chooser *chooser, const ff_thread *thread, const ff_run *run,
                          uint64_t position)
{
    const ff_block *block = run->block;
    unsigned end = run->first + run->count;
    for (unsigned i = run->first; i < end; i++) {
        const struct place *place = chooser->places ? place_of(chooser->places, block, i) : NULL;
        unsigned hit = place && place->is_entry ? after_prologue(block, i, end) : i;
        if (place || !chooser->places)
            add_frame(chooser, thread, position + hit - run->first,
                      block->instructions[hit].address);
    }
}

static ff_status choose_in_batch(void *state, const ff_batch *batch, ff_error *error)
{
    struct chooser *chooser = state;
    uint64_t position = batch->position;
    for (size_t i = 0; i < batch->run_count; position += batch->runs[i++].count)
        if (!chooser->places || has_place(chooser, batch->runs[i].block))
            choose_in_run(chooser, batch->thread, &batch->runs[i], position);
    if (chooser->frames->len <= MOST_FRAMES)
        return FF_OK;
    return FAIL(error, FF_ERR_LIMIT,
                "that is more than %s frames, which GDB is too slow for; choose fewer with --at, "
                "or with --from and --count",
                text_count(MOST_FRAMES).text);
}

ff_status gdb_choose_frames(const struct export_job *job, GArray *frames, GArray *tracepoints,
                            ff_error *error)
{
    const char *const *wanted = export_arguments(job, "at");
    g_autoptr(GArray) places = wanted ? g_array_new(FALSE, FALSE, sizeof(struct place)) : NULL;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    struct view flow = *job->view;
    ff_status status = view_stream(&flow, FF_LEVEL_FLOW, error);
    uint8_t *block_kinds = g_malloc0(view_block_limit(&flow) + 1);
    struct chooser chooser = {places, frames, tracepoints, numbers, block_kinds, false};
    for (; status == FF_OK && wanted && *wanted; wanted++)
        status = add_places(job->view, *wanted, places, error);
    if (status == FF_OK)
        status = walk_batches(&flow, 0, choose_in_batch, &chooser, error);
    g_free(block_kinds);
    if (status == FF_OK && frames->len == 0)
        return FAIL(error, FF_ERR_ARGUMENT, "there are no frames to write: %s",
                    places ? "the selection never reaches that place" : "the selection is empty");
    if (status == FF_OK && chooser.skipped_others)
        job->note("GDB's files hold one program, so others were left out; choose with --pid");
    return status;
}
