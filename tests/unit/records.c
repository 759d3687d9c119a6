#include "records.h"

#include "trace/bytes.h"
#include "trace/checksum.h"

#include <zstd.h>

#define NUMBERS_BEFORE_SIZES 7 /* in a chunk's head */
#define MOST_PLAIN_SIZE (1 << 20)

static void splice(GByteArray *bytes, size_t start, size_t end, const GByteArray *with)
{
    g_autoptr(GByteArray) tail = g_byte_array_new();
    g_byte_array_append(tail, bytes->data + end, bytes->len - end);
    g_byte_array_set_size(bytes, start);
    if (with)
        g_byte_array_append(bytes, with->data, with->len);
    g_byte_array_append(bytes, tail->data, tail->len);
}

void append_number(GByteArray *bytes, uint64_t number)
{
    uint8_t encoded[MAX_NUMBER_SIZE];
    g_byte_array_append(bytes, encoded, put_number(encoded, number) - encoded);
}

void append_string(GByteArray *bytes, const void *data, size_t size)
{
    append_number(bytes, size);
    g_byte_array_append(bytes, data, size);
    append_number(bytes, 0);
}

static size_t number_end(const GByteArray *bytes, size_t offset)
{
    while (offset < bytes->len && bytes->data[offset++] >= 128)
        continue;
    return offset;
}

size_t skip_numbers(const GByteArray *bytes, unsigned count)
{
    size_t offset = 0;
    while (count--)
        offset = number_end(bytes, offset);
    return offset;
}

void replace_number(GByteArray *bytes, size_t offset, uint64_t number)
{
    g_autoptr(GByteArray) encoded = g_byte_array_new();
    append_number(encoded, number);
    splice(bytes, offset, number_end(bytes, offset), encoded);
}

/* Its data is never NULL. */
static GByteArray *copy_of(const uint8_t *data, size_t size)
{
    return g_byte_array_append(g_byte_array_sized_new(size + 1), data, size);
}

static void clear_record(void *item)
{
    struct plain_record *record = item;
    for (unsigned i = 0; i < record->part_count; i++)
        g_byte_array_unref(record->parts[i]);
}

static void add_frames(struct plain_record *record, const uint8_t *body, size_t size)
{
    while (size && record->part_count < G_N_ELEMENTS(record->parts)) {
        size_t stored = ZSTD_findFrameCompressedSize(body, size);
        unsigned long long plain = ZSTD_getFrameContentSize(body, size);
        if (ZSTD_isError(stored) || plain > MOST_PLAIN_SIZE)
            return;
        GByteArray *part = record->parts[record->part_count++] = g_byte_array_sized_new(plain + 1);
        if (ZSTD_decompress(part->data, plain, body, stored) == plain)
            g_byte_array_set_size(part, plain);
        body += stored;
        size -= stored;
    }
}

GArray *records_split(const uint8_t *data, size_t size)
{
    GArray *records = g_array_new(FALSE, FALSE, sizeof(struct plain_record));
    g_array_set_clear_func(records, clear_record);
    struct record_header header;
    for (size_t offset = sizeof(struct file_header); offset + sizeof header <= size;) {
        memcpy(&header, data + offset, sizeof header);
        const uint8_t *stored = data + offset + sizeof header;
        offset += sizeof header + header.head_size + header.body_size;
        if (offset > size)
            break;
        GByteArray *head = copy_of(stored, header.head_size);
        struct plain_record record = {header.type, 1, {head}};
        if (header.type == RECORD_CHUNK)
            splice(head, skip_numbers(head, NUMBERS_BEFORE_SIZES),
                   skip_numbers(head, NUMBERS_BEFORE_SIZES + STREAM_COUNT), NULL);
        add_frames(&record, stored + header.head_size, header.body_size);
        g_array_append_val(records, record);
    }
    return records;
}

static size_t append_frame(GByteArray *body, const GByteArray *plain)
{
    size_t start = body->len, bound = ZSTD_compressBound(plain->len);
    g_byte_array_set_size(body, start + bound);
    size_t size = ZSTD_compress(body->data + start, bound, plain->data, plain->len, 1);
    g_byte_array_set_size(body, start + size);
    return size;
}

static void append_record(GByteArray *file, const struct plain_record *record)
{
    g_autoptr(GByteArray) head = copy_of(record->parts[0]->data, record->parts[0]->len);
    g_autoptr(GByteArray) body = g_byte_array_new();
    g_autoptr(GByteArray) sizes = g_byte_array_new();
    for (unsigned i = 1; i < record->part_count; i++)
        append_number(sizes, append_frame(body, record->parts[i]));
    size_t at = skip_numbers(head, NUMBERS_BEFORE_SIZES);
    if (record->type == RECORD_CHUNK)
        splice(head, at, at, sizes);

    struct record_header header = {0, record->type, head->len, body->len,
                                   checksum_body(body->data, body->len)};
    header.head_check = checksum_head(&header, head->data);
    g_byte_array_append(file, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(file, head->data, head->len);
    g_byte_array_append(file, body->data, body->len);
}

GByteArray *records_join(const GArray *records)
{
    struct file_header header = {.version = FORMAT_VERSION};
    memcpy(header.magic, FORMAT_MAGIC, sizeof header.magic);
    GByteArray *file = copy_of((const uint8_t *)&header, sizeof header);
    for (guint i = 0; i < records->len; i++)
        append_record(file, &g_array_index(records, struct plain_record, i));
    return file;
}

static void repeat_record(GArray *records, struct plain_record record, guint at)
{
    for (unsigned i = 0; i < record.part_count; i++)
        record.parts[i] = copy_of(record.parts[i]->data, record.parts[i]->len);
    g_array_insert_val(records, at, record);
}

static void mutate_part(GByteArray *part, bytes_mutator *mutate, GRand *random)
{
    if (g_rand_int_range(random, 0, 4)) {
        mutate(part, random);
        return;
    }
    /* Limits are powers of two. */
    uint64_t edge = (1ULL << g_rand_int_range(random, 0, 64)) + g_rand_int_range(random, -2, 2);
    replace_number(part, g_rand_int_range(random, 0, (int)part->len + 1), edge);
}

void records_mutate(GArray *records, bytes_mutator *mutate, GRand *random)
{
    if (!records->len)
        return;
    struct plain_record *all = (struct plain_record *)records->data;
    int count = (int)records->len, index = g_rand_int_range(random, 0, count);
    /* Most of the reader deals with frames. */
    for (int tries = 0; tries < 2 && all[index].part_count == 1; tries++)
        index = g_rand_int_range(random, 0, count);
    struct plain_record *record = &all[index];
    switch (g_rand_int_range(random, 0, 32)) {
    case 0:
        g_array_remove_index(records, index);
        break;
    case 1:
        repeat_record(records, *record, g_rand_int_range(random, 0, count));
        break;
    case 2:
        record->type = g_rand_int_range(random, 0, RECORD_END + 2);
        break;
    default:
        mutate_part(record->parts[g_rand_int_range(random, 0, (int)record->part_count)], mutate,
                    random);
    }
}
