/* model.c: let made-up threads take turns over random blocks, and encode what they log. */
#include "model_thread.h"
#include "random.h"
#include "records.h"
#include "trace/bytes.h"
#include "trace/encode.h"

enum { BLOCKS = 12, BLOCKS_PER_RECORD = 5, MOST_THREADS = 4 };

struct walker {
    struct model_thread thread;
    const struct model_block *previous; /* NULL at the start of a chunk */
    unsigned previous_count;
};

struct maker {
    struct model model;
    GRand *random;
    struct encoder *encoder;
    struct buffer file;
    struct model_block blocks[BLOCKS];
    const struct model_block *links[BLOCKS][FF_MAX_BLOCK_INSTRUCTIONS + 1];
    GByteArray *list; /* the items of the next code or links record */
    unsigned list_count;
    uint32_t last_target;
    struct walker walkers[MOST_THREADS];
    uint64_t order;
};

static void write_list(struct maker *maker, enum record_type type)
{
    struct buffer items = {maker->list->data, maker->list->len, maker->list->len};
    if (maker->list_count)
        g_assert_true(encode_list(maker->encoder, type, &items, maker->list_count, &maker->file));
    g_byte_array_set_size(maker->list, 0);
    maker->list_count = maker->last_target = 0;
}

static void write_catalog(struct maker *maker, unsigned threads)
{
    static const uint64_t auxv[] = {6, 4096};
    static const ff_symbol symbols[] = {{0x1000, 16, "main", FF_SYMBOL_FUNCTION},
                                        {0x4000, 8, "counter", FF_SYMBOL_OBJECT}};
    ff_image image = {.pid = 7, .path = "/model", .name = "model", .untraced = ""};
    image.auxv = auxv;
    image.auxv_count = 1;
    ff_mapping mapping = {.start = 0x401000, .end = 0x402000, .bias = 0x400000};
    struct encoder *encoder = maker->encoder;
    struct buffer *file = &maker->file;
    g_assert_true(encode_start(encoder, &maker->model.summary, NULL, file));
    g_assert_true(encode_image(encoder, &image, 0, file));
    g_assert_true(encode_module(encoder, &(ff_module){.path = "/model"}, symbols, 2, file));
    g_assert_true(encode_mapping(encoder, &mapping, 0, 0, file));
    for (unsigned i = 0; i < threads; i++)
        g_assert_true(encode_thread(encoder, 0, image.pid + (int32_t)i, file));
}

static void write_blocks(struct maker *maker, unsigned unused)
{
    static const uint8_t one_nop[] = {0x10, 0, TALLY_SLOTS, 1, 0x90, 0, 1};
    for (; maker->list_count < unused; maker->list_count++)
        append_string(maker->list, one_nop, sizeof one_nop);
    write_list(maker, RECORD_CODE);
    for (unsigned i = 0; i < BLOCKS; i++) {
        struct model_block *block = &maker->blocks[i];
        model_block_init(block, unused + i, maker->model.summary.level, maker->random);
        append_string(maker->list, block->description->data, block->description->len);
        if (++maker->list_count == BLOCKS_PER_RECORD)
            write_list(maker, RECORD_CODE);
    }
    write_list(maker, RECORD_CODE);
}

static void write_chunk(struct maker *maker, struct walker *walker)
{
    struct model_thread *thread = &walker->thread;
    if (!thread->events->len)
        return;
    write_list(maker, RECORD_LINKS);
    struct raw_chunk chunk = {.thread = thread->index,
                              .events = thread->events->data,
                              .events_size = thread->events->len,
                              .words = thread->words->data,
                              .word_count =
                                  thread->words->len / raw_word_size(maker->model.summary.level),
                              .paths = (const uint32_t *)thread->paths->data,
                              .path_count = thread->paths->len};
    uint64_t instructions;
    g_assert_true(encoder_pack_chunk(maker->encoder, &chunk, &instructions));
    g_assert_true(instructions == raw_count_instructions(chunk.paths, chunk.path_count));
    g_assert_true(encode_packed_chunk(maker->encoder, &maker->file));
    maker->model.summary.chunks++;
    g_byte_array_set_size(thread->events, 0);
    g_byte_array_set_size(thread->words, 0);
    g_array_set_size(thread->paths, 0);
    walker->previous = NULL;
}

static void add_link(struct maker *maker, uint32_t source, uint8_t after, uint32_t target)
{
    append_number(maker->list, zigzag((int32_t)(target - maker->last_target)));
    append_number(maker->list, zigzag((int32_t)(source - target)));
    g_byte_array_append(maker->list, &after, 1);
    maker->last_target = target;
    maker->list_count++;
}

/* Follows a link, which it makes if need be, or logs the id of any block. */
static const struct model_block *next_block(struct maker *maker, struct walker *walker)
{
    const struct model_block *block = &maker->blocks[random_below(maker->random, BLOCKS)];
    if (!walker->previous || one_in(maker->random, 4)) {
        uint32_t entry = raw_block_id(block->id);
        g_array_append_val(walker->thread.paths, entry);
        return block;
    }
    const struct model_block **link =
        &maker->links[walker->previous - maker->blocks][walker->previous_count];
    if (!*link) {
        add_link(maker, walker->previous->id, walker->previous_count, block->id);
        *link = block;
    }
    return *link;
}

static void take_run(struct maker *maker, struct walker *walker, unsigned event_rarity)
{
    GRand *random = maker->random;
    struct model_thread *thread = &walker->thread;
    const struct model_block *block = next_block(maker, walker);
    unsigned count = one_in(random, 3) ? 1 + random_below(random, block->count) : block->count;
    thread_log_run(thread, block, count);
    walker->previous = block;
    walker->previous_count = count;

    ff_level level = maker->model.summary.level;
    if (level == FF_LEVEL_FULL && one_in(random, event_rarity))
        thread_log_accesses(thread, block->id, count - 1, false);
    if (level != FF_LEVEL_FLOW && count < block->count && one_in(random, event_rarity))
        thread_log_accesses(thread, block->id, count, true);
    if (one_in(random, event_rarity))
        thread_log_state(thread, true);
    while (one_in(random, event_rarity))
        thread_log_event(thread);
}

/* Slices of no run, and of more runs than a batch holds, both come up. Returns its runs. */
static unsigned take_slice(struct maker *maker, struct walker *walker, unsigned most_runs)
{
    GRand *random = maker->random;
    bool starts_chunk = !walker->thread.events->len, is_long = one_in(random, 12);
    maker->order += 1 + random_below(random, 300);
    thread_log_slice(&walker->thread, maker->order);
    if (starts_chunk)
        thread_log_state(&walker->thread, one_in(random, 2));
    while (one_in(random, 3))
        thread_log_event(&walker->thread);
    unsigned runs = random_below(random, is_long ? most_runs + 1 : 6);
    for (unsigned i = 0; i < runs; i++)
        take_run(maker, walker, is_long ? 500 : 5);
    if (one_in(random, 4))
        write_chunk(maker, walker);
    return runs;
}

static void run_threads(struct maker *maker, unsigned threads, unsigned runs)
{
    /* Sized, because even an empty part of a raw chunk has an address. */
    for (unsigned i = 0; i < threads; i++)
        maker->walkers[i].thread =
            (struct model_thread){&maker->model,
                                  maker->random,
                                  i,
                                  .events = g_byte_array_new(),
                                  .words = g_byte_array_sized_new(1),
                                  .paths = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), 1)};
    for (unsigned done = 0; done < runs;)
        done += take_slice(maker, &maker->walkers[random_below(maker->random, threads)], runs / 2);
    for (struct walker *walker = maker->walkers; walker < maker->walkers + threads; walker++) {
        write_chunk(maker, walker);
        g_byte_array_unref(walker->thread.events);
        g_byte_array_unref(walker->thread.words);
        g_array_unref(walker->thread.paths);
    }
}

struct model model_new(ff_level level, uint32_t seed, unsigned runs, unsigned unused_blocks)
{
    g_autofree struct maker *maker = g_new0(struct maker, 1);
    g_autoptr(GRand) random = maker->random = g_rand_new_with_seed(seed);
    g_autoptr(GByteArray) list = maker->list = g_byte_array_new();
    maker->encoder = encoder_new(level);
    struct model *model = &maker->model;
    model->summary = (ff_summary){.level = level, .incomplete = "", .host = "", .region = ""};
    model->summary.threads = 1 + seed % MOST_THREADS;
    model->facts = g_array_new(FALSE, FALSE, sizeof(struct model_fact));
    model->aftermaths = g_array_new(FALSE, FALSE, sizeof(struct aftermath));

    write_catalog(maker, model->summary.threads);
    write_blocks(maker, unused_blocks);
    run_threads(maker, model->summary.threads, runs);
    g_assert_true(encode_exit(maker->encoder, 0, 0, &maker->file));
    g_assert_true(encode_end(maker->encoder, &model->summary, false, &maker->file));
    model->file = g_bytes_new(maker->file.data, maker->file.size);

    for (unsigned i = 0; i < BLOCKS; i++)
        model_block_clear(&maker->blocks[i]);
    buffer_free(&maker->file);
    encoder_free(maker->encoder);
    return *model;
}

void model_clear(struct model *model)
{
    g_bytes_unref(model->file);
    g_array_unref(model->facts);
    g_array_unref(model->aftermaths);
}

GByteArray *model_file_new(ff_level level, uint32_t seed, unsigned runs)
{
    struct model model = model_new(level, seed, runs, 0);
    GBytes *file = g_bytes_ref(model.file);
    model_clear(&model);
    return g_bytes_unref_to_array(file);
}
