/* test_mutations.c: the reader survives changed traces, and refuses hostile sizes and counts. */
#include "model.h"
#include "random.h"
#include "read_everything.h"
#include "records.h"
#include "trace/bytes.h"
#include "trace/trace.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SEEDS = 5, RUNS = 60, MUTATIONS = 150 };
enum { HEAD, FIRST_FRAME };
enum { FIRST_SLICE_NUMBER = 7 }; /* in a plain_record's head */

static bool checks_count;

bool trace_check_agrees(uint64_t computed, uint64_t stored)
{
    return !checks_count || computed == stored;
}

static ff_status read_records(const GArray *records, ff_error *error)
{
    g_autoptr(GByteArray) file = records_join(records);
    return read_everything(file->data, file->len, error);
}

static void mutate_bytes(GByteArray *bytes, GRand *random)
{
    if (!bytes->len)
        return;
    unsigned at = random_below(random, bytes->len);
    switch (random_below(random, 8)) {
    case 0:
        g_byte_array_set_size(bytes, at);
        break;
    case 1:
        g_byte_array_remove_index(bytes, at);
        break;
    case 2:
    case 3:
        random_bytes(random, bytes->data + at, 1);
        break;
    default:
        bytes->data[at] ^= 1 << random_below(random, 8);
    }
}

static ff_status read_mutant(const GByteArray *file, GRand *random, ff_error *error)
{
    g_autoptr(GArray) records = records_split(file->data, file->len);
    do
        records_mutate(records, mutate_bytes, random);
    while (one_in(random, 3));
    g_autoptr(GByteArray) mutant = records_join(records);
    if (one_in(random, 8))
        mutate_bytes(mutant, random);
    return read_everything(mutant->data, mutant->len, error);
}

static void changed_traces_are_read_or_refused(void **state)
{
    static const char *const deep_causes[] = {
        "malformed record", "malformed symbols",  "malformed block", "malformed link",
        "malformed event",  "malformed repeated", "does not fit",    "disagrees with its head"};
    (void)state;
    checks_count = false;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) causes = g_string_new(NULL);
    for (unsigned seed = 0; seed < 3 * SEEDS; seed++) {
        g_autoptr(GByteArray) file = model_file_new(seed % 3, seed, RUNS);
        for (unsigned i = 0; i < MUTATIONS; i++) {
            ff_error error = {""};
            ff_status status = read_mutant(file, random, &error);
            assert_int_not_equal(status, FF_ERR_NOMEM);
            assert_int_equal(status == FF_OK, !error.text[0]);
            g_string_append(causes, error.text);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(deep_causes); i++)
        if (!strstr(causes->str, deep_causes[i]))
            fail_msg("no change went as deep as \"%s\"", deep_causes[i]);
}

static ff_status verify_bytes(const uint8_t *data, size_t size)
{
    ff_trace *trace;
    ff_status status = open_bytes(data, size, &trace, NULL);
    if (status == FF_OK)
        status = ff_trace_verify(trace, 1, NULL);
    ff_trace_close(trace);
    return status;
}

static void every_changed_byte_and_every_cut_is_noticed(void **state)
{
    (void)state;
    checks_count = true;
    g_autoptr(GByteArray) file = model_file_new(FF_LEVEL_FLOW, 0, 8);
    assert_int_equal(verify_bytes(file->data, file->len), FF_OK);
    for (size_t at = 0; at < file->len; at++) {
        assert_int_not_equal(verify_bytes(file->data, at), FF_OK);
        file->data[at] ^= 1 << at % 8;
        assert_int_not_equal(verify_bytes(file->data, file->len), FF_OK);
        file->data[at] ^= 1 << at % 8;
    }
}

static GArray *sound_records(void)
{
    checks_count = true;
    g_autoptr(GByteArray) file = model_file_new(FF_LEVEL_MEMORY, 0, RUNS);
    GArray *records = records_split(file->data, file->len);
    assert_int_equal(read_records(records, NULL), FF_OK);
    return records;
}

/* Of chunks, the first that has several slices. */
static struct plain_record *first_record(const GArray *records, enum record_type type)
{
    for (guint i = 0; i < records->len; i++) {
        struct plain_record *record = &g_array_index(records, struct plain_record, i);
        const GByteArray *head = record->parts[HEAD];
        if (record->type == type &&
            (type != RECORD_CHUNK || skip_numbers(head, FIRST_SLICE_NUMBER + 2) < head->len))
            return record;
    }
    g_assert_not_reached();
}

static void assert_refused(const GArray *records, const char *cause)
{
    ff_error error = {""};
    if (read_records(records, &error) != FF_ERR_CORRUPT || !strstr(error.text, cause))
        fail_msg("expected \"%s\", got \"%s\"", cause, error.text);
}

static void hostile_numbers_are_refused(void **state)
{
    static const struct {
        enum record_type type;
        unsigned part, index;
        uint64_t number;
        const char *cause;
    } cases[] = {
        {RECORD_START, HEAD, 0, FF_LEVEL_FULL + 1, "malformed record"},
        {RECORD_START, HEAD, 2, UINT64_MAX, "malformed record"}, /* a string's size */
        {RECORD_THREAD, HEAD, 0, 1, "malformed record"},
        {RECORD_MODULE, HEAD, 10, 1 << 27, "too many symbols"},
        {RECORD_CODE, HEAD, 0, 1 << 25, "malformed record"},
        {RECORD_CODE, HEAD, 0, 1 << 20, "too many blocks"},
        {RECORD_CODE, FIRST_FRAME, 0, 1ULL << 40, "malformed code"},
        {RECORD_CODE, FIRST_FRAME, 2, 2, "malformed block"}, /* its mapping */
        {RECORD_LINKS, HEAD, 0, 1 << 25, "malformed record"},
        {RECORD_LINKS, HEAD, 0, 1 << 23, "malformed link"},
        {RECORD_CHUNK, HEAD, 0, 1000, "malformed record"},
        {RECORD_CHUNK, HEAD, 1, 1ULL << 60, "disagrees with its head"},
        {RECORD_CHUNK, HEAD, FIRST_SLICE_NUMBER + 1, 1ULL << 62, "malformed record"},
        {RECORD_CHUNK, HEAD, FIRST_SLICE_NUMBER + 1, 1ULL << 61, "slices that disagree"},
        {RECORD_CHUNK, HEAD, FIRST_SLICE_NUMBER + 2, UINT64_MAX, "malformed record"},
        {RECORD_CHUNK, HEAD, FIRST_SLICE_NUMBER + 2, 1ULL << 40, "overlap"},
        {RECORD_CHUNK, FIRST_FRAME, 0, 1ULL << 40, "malformed event"},
        {RECORD_CHUNK, FIRST_FRAME, 1, EVENT_STATE, "slices that disagree"},
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) records = sound_records();
        GByteArray *part = first_record(records, cases[i].type)->parts[cases[i].part];
        replace_number(part, skip_numbers(part, cases[i].index), cases[i].number);
        assert_refused(records, cases[i].cause);
    }
}

/* Overwrites the start of the file's first frame with a header that claims `size` bytes. */
static ff_status claim_frame_size(uint32_t size, ff_error *error)
{
    static const uint8_t magic[] = {0x28, 0xb5, 0x2f, 0xfd};
    enum { ONE_SEGMENT_WITH_32_BIT_SIZE = 0xa0 };
    checks_count = false;
    g_autoptr(GByteArray) file = model_file_new(FF_LEVEL_FLOW, 0, RUNS);
    uint8_t *frame = memmem(file->data, file->len, magic, sizeof magic);
    frame[sizeof magic] = ONE_SEGMENT_WITH_32_BIT_SIZE;
    memcpy(frame + sizeof magic + 1, &size, sizeof size);
    return read_everything(file->data, file->len, error);
}

static void hostile_frame_sizes_are_refused(void **state)
{
    (void)state;
    ff_error error;
    assert_int_equal(claim_frame_size(LIMIT_BODY_SIZE + 1, &error), FF_ERR_LIMIT);
    assert_non_null(strstr(error.text, "past the limit"));
    assert_int_equal(claim_frame_size(LIMIT_BODY_SIZE, &error), FF_ERR_CORRUPT);
    assert_non_null(strstr(error.text, "bad zstd frame"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changed_traces_are_read_or_refused),
        cmocka_unit_test(every_changed_byte_and_every_cut_is_noticed),
        cmocka_unit_test(hostile_numbers_are_refused),
        cmocka_unit_test(hostile_frame_sizes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
