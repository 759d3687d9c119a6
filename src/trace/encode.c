#include "trace/encode.h"

#include "trace/bytes.h"
#include "trace/checksum.h"
#include "trace/pack.h"

#include <stdlib.h>
#include <zstd.h>

struct encoder {
    ff_level level;
    ZSTD_CCtx *compressor;
    bool is_plain;
    struct buffer head, body, plain;
    bool failed;     /* while building the current record */
    uint32_t thread; /* of the packed chunk */
    struct packer packer;
};

struct encoder *encoder_new(ff_level level)
{
    struct encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder)
        return NULL;
    encoder->level = level;
    encoder->compressor = ZSTD_createCCtx();
    if (encoder->compressor)
        return encoder;
    free(encoder);
    return NULL;
}

void encoder_set_level(struct encoder *encoder, ff_level level)
{
    encoder->level = level;
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    ZSTD_freeCCtx(encoder->compressor);
    buffer_free(&encoder->head);
    buffer_free(&encoder->body);
    buffer_free(&encoder->plain);
    packer_release(&encoder->packer);
    free(encoder);
}

void encoder_stop_compressing(struct encoder *encoder)
{
    encoder->is_plain = true;
}

static void add_number(struct encoder *encoder, struct buffer *to, uint64_t value)
{
    uint8_t *room = buffer_reserve(to, MAX_NUMBER_SIZE);
    if (room)
        buffer_end_at(to, put_number(room, value));
    encoder->failed |= !room;
}

static void add_string(struct encoder *encoder, struct buffer *to, const void *data, size_t size)
{
    uint8_t *room = buffer_reserve(to, MAX_NUMBER_SIZE + size + 1);
    if (room)
        buffer_end_at(to, put_string(room, data, size));
    encoder->failed |= !room;
}

static void head_number(struct encoder *encoder, uint64_t value)
{
    add_number(encoder, &encoder->head, value);
}

static void head_text(struct encoder *encoder, const char *text)
{
    add_string(encoder, &encoder->head, text, strlen(text));
}

struct effort {
    int level, window_log, hash_log, min_match; /* 0: as the level has it */
};

static const struct effort usual_effort = {.level = 1};

/* Adds one zstd frame to the body, and returns its size. */
static size_t add_frame(struct encoder *encoder, const struct buffer *plain, struct effort effort)
{
    ZSTD_CCtx *compressor = encoder->compressor;
    if (encoder->is_plain)
        effort = (struct effort){.level = ZSTD_minCLevel()};
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, effort.level);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, effort.window_log);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, effort.hash_log);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, effort.min_match);

    size_t bound = ZSTD_compressBound(plain->size);
    uint8_t *room = buffer_reserve(&encoder->body, bound);
    size_t size = room ? ZSTD_compress2(compressor, room, bound, plain->data, plain->size) : 0;
    if (!room || ZSTD_isError(size) || plain->size > LIMIT_BODY_SIZE) {
        encoder->failed = true;
        return 0;
    }
    encoder->body.size += size;
    return size;
}

static bool seal(struct encoder *encoder, enum record_type type, struct buffer *out)
{
    struct buffer *head = &encoder->head, *body = &encoder->body;
    struct record_header header = {.type = type, .head_size = head->size, .body_size = body->size};
    header.body_check = checksum_body(body->data, body->size);
    header.head_check = checksum_head(&header, head->data);
    bool sealed = !encoder->failed && head->size <= LIMIT_HEAD_SIZE &&
                  body->size <= LIMIT_BODY_SIZE && buffer_append(out, &header, sizeof header) &&
                  buffer_append(out, head->data, head->size) &&
                  buffer_append(out, body->data, body->size);
    head->size = body->size = 0;
    encoder->failed = false;
    return sealed;
}

static void head_recording(struct encoder *encoder, const struct recording *recording)
{
    const struct region *region = &recording->region;
    head_number(encoder, recording->inputs);
    head_number(encoder, recording->cpu.signature);
    for (enum cpu_word word = 0; word < CPU_WORDS; word++)
        head_number(encoder, recording->cpu.features[word]);
    head_text(encoder, region->function ? region->function : "");
    head_text(encoder, region->module ? region->module : "");
    head_number(encoder, region->skip);
    head_number(encoder, region->length);
    head_number(encoder, region->marks);
}

bool encode_start(struct encoder *encoder, const ff_summary *summary,
                  const struct recording *recording, struct buffer *out)
{
    struct file_header header = {.version = FORMAT_VERSION};
    memcpy(header.magic, FORMAT_MAGIC, sizeof header.magic);
    encoder->failed = !buffer_append(out, &header, sizeof header);
    head_number(encoder, encoder->level);
    head_number(encoder, summary->start_time);
    head_text(encoder, summary->host);
    head_text(encoder, summary->region);
    bool has_inputs = recording && recording->inputs;
    if (has_inputs || summary->has_chaos)
        head_recording(encoder, has_inputs ? recording : &(struct recording){0});
    if (summary->has_chaos)
        head_number(encoder, summary->chaos_seed);
    return seal(encoder, RECORD_START, out);
}

bool encode_end(struct encoder *encoder, const ff_summary *summary, bool marks_matter,
                struct buffer *out)
{
    head_number(encoder, summary->duration);
    head_number(encoder, summary->dropped_instructions);
    head_text(encoder, summary->incomplete);
    head_number(encoder, marks_matter);
    return seal(encoder, RECORD_END, out);
}

bool encode_image(struct encoder *encoder, const ff_image *image, uint32_t parent,
                  struct buffer *out)
{
    head_number(encoder, image->origin);
    if (image->origin != FF_IMAGE_FIRST)
        head_number(encoder, parent);
    head_number(encoder, (uint32_t)image->pid);
    head_number(encoder, (uint32_t)image->ppid);
    head_number(encoder, image->time);
    head_text(encoder, image->path);
    head_text(encoder, image->name);
    add_string(encoder, &encoder->head, image->arguments, image->arguments_size);
    head_text(encoder, image->untraced);
    head_number(encoder, image->auxv_count);
    for (size_t i = 0; i < image->auxv_count * 2; i++)
        head_number(encoder, image->auxv[i]);
    return seal(encoder, RECORD_IMAGE, out);
}

bool encode_thread(struct encoder *encoder, uint32_t image, int32_t tid, struct buffer *out)
{
    head_number(encoder, image);
    head_number(encoder, (uint32_t)tid);
    return seal(encoder, RECORD_THREAD, out);
}

bool encode_exit(struct encoder *encoder, uint32_t image, int wait_status, struct buffer *out)
{
    head_number(encoder, image);
    head_number(encoder, (uint32_t)wait_status);
    return seal(encoder, RECORD_EXIT, out);
}

bool encode_module(struct encoder *encoder, const ff_module *module, const ff_symbol *symbols,
                   size_t symbol_count, struct buffer *out)
{
    head_text(encoder, module->path);
    add_string(encoder, &encoder->head, module->build_id, module->build_id_size);
    head_number(encoder, symbol_count);
    head_number(encoder, module->content_hash);

    struct buffer *plain = &encoder->plain;
    plain->size = 0;
    for (size_t i = 0; i < symbol_count; i++) {
        add_number(encoder, plain, symbols[i].address - (i ? symbols[i - 1].address : 0));
        add_number(encoder, plain, symbols[i].size);
        add_number(encoder, plain, symbols[i].kind);
    }
    for (size_t i = 0; i < symbol_count; i++)
        add_string(encoder, plain, symbols[i].name, strlen(symbols[i].name));
    add_frame(encoder, plain, usual_effort);
    return seal(encoder, RECORD_MODULE, out);
}

bool encode_mapping(struct encoder *encoder, const ff_mapping *mapping, uint32_t image,
                    uint32_t module, struct buffer *out)
{
    head_number(encoder, image);
    head_number(encoder, module);
    head_number(encoder, mapping->start);
    head_number(encoder, mapping->end);
    head_number(encoder, mapping->file_offset);
    head_number(encoder, mapping->bias);
    return seal(encoder, RECORD_MAPPING, out);
}

bool encode_repeat(struct encoder *encoder, uint32_t image, uint32_t original, uint64_t start,
                   struct buffer *out)
{
    head_number(encoder, image);
    head_number(encoder, original);
    head_number(encoder, start);
    return seal(encoder, RECORD_REPEAT, out);
}

bool encode_kept(struct encoder *encoder, uint64_t id, uint64_t file_size, uint64_t piece,
                 const char *path, const struct buffer *bytes, struct buffer *out)
{
    head_number(encoder, id);
    head_number(encoder, file_size);
    head_number(encoder, piece);
    head_text(encoder, path);
    add_frame(encoder, bytes, usual_effort);
    return seal(encoder, RECORD_KEPT, out);
}

bool encode_fallback(struct encoder *encoder, uint32_t image, uint64_t order, const char *reason,
                     struct buffer *out)
{
    head_number(encoder, image);
    head_number(encoder, order);
    head_text(encoder, reason);
    return seal(encoder, RECORD_FALLBACK, out);
}

bool encode_list(struct encoder *encoder, enum record_type type, const struct buffer *items,
                 size_t count, struct buffer *out)
{
    head_number(encoder, count);
    add_frame(encoder, items, usual_effort);
    return seal(encoder, type, out);
}

/* Paths repeat from far back, and a larger table for them costs no time. For words it does. */
static const struct effort stream_efforts[STREAM_COUNT] = {
    [STREAM_EVENTS] = {.level = 1},
    [STREAM_PATHS] = {.level = 1, .window_log = 22, .hash_log = 16, .min_match = 7},
    [STREAM_WORDS] = {.level = 1, .window_log = 22, .hash_log = 14, .min_match = 6},
};

bool encoder_pack_chunk(struct encoder *encoder, const struct raw_chunk *chunk,
                        uint64_t *instructions)
{
    bool packed = packer_pack(&encoder->packer, encoder->level, chunk);
    encoder->thread = chunk->thread;
    *instructions = encoder->packer.counts.instructions;
    return packed;
}

bool encode_packed_chunk(struct encoder *encoder, struct buffer *out)
{
    const struct packer *packer = &encoder->packer;
    const struct counts *counts = &packer->counts;
    const uint64_t fields[] = {encoder->thread, counts->loads,    counts->stores, counts->modifies,
                               counts->calls,   counts->syscalls, counts->signals};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        head_number(encoder, fields[i]);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        head_number(encoder, add_frame(encoder, &packer->streams[stream], stream_efforts[stream]));
    for (size_t i = 0; i < BUFFER_COUNT(packer->slices, struct packed_slice); i++) {
        const struct packed_slice *slice = &BUFFER_ITEMS(packer->slices, struct packed_slice)[i];
        head_number(encoder, slice->order - (i ? slice[-1].order : 0));
        head_number(encoder, slice->instructions);
    }
    return seal(encoder, RECORD_CHUNK, out);
}
