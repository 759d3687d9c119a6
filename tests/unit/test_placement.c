/* test_placement.c: a process with a repeat of a mapping runs the original's blocks, moved. */
#include "model.h"
#include "read_everything.h"
#include "records.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { RUNS = 300, ORIGINAL_START = 0x401000, NEAR = 0x7000, FAR = 0x12345000 };

/* The model has image 0 and mapping 0. Images 1 and on come after, and the last has the threads. */
struct family {
    struct {
        ff_image_origin origin;
        uint32_t parent;
    } images[3];
    struct {
        uint32_t image, original;
        uint64_t shift;
    } repeats[2];
    uint32_t mapping; /* that the threads must get */
};

static void insert_record(GArray *records, guint *at, uint32_t type, GByteArray *head)
{
    g_array_insert_vals(records, (*at)++, &(struct plain_record){type, 1, {head}}, 1);
}

static GByteArray *numbers(const uint64_t *values, size_t count)
{
    GByteArray *head = g_byte_array_new();
    for (size_t i = 0; i < count; i++)
        append_number(head, values[i]);
    return head;
}

static GByteArray *image_head(ff_image_origin origin, uint32_t parent)
{
    GByteArray *head = numbers((const uint64_t[]){origin, parent, 8, 7, 0}, 5);
    for (int text = 0; text < 4; text++)
        append_string(head, "", 0);
    append_number(head, 0);
    return head;
}

static GByteArray *with_family(const GByteArray *file, const struct family *family)
{
    g_autoptr(GArray) records = records_split(file->data, file->len);
    guint at = 0, images = 0;
    while (g_array_index(records, struct plain_record, at).type != RECORD_THREAD)
        at++;
    for (; images < G_N_ELEMENTS(family->images) && family->images[images].origin; images++)
        insert_record(records, &at, RECORD_IMAGE,
                      image_head(family->images[images].origin, family->images[images].parent));
    for (size_t i = 0; i < G_N_ELEMENTS(family->repeats) && family->repeats[i].shift; i++)
        insert_record(
            records, &at, RECORD_REPEAT,
            numbers((const uint64_t[]){family->repeats[i].image, family->repeats[i].original,
                                       ORIGINAL_START + family->repeats[i].shift},
                    3));
    for (; g_array_index(records, struct plain_record, at).type == RECORD_THREAD; at++)
        replace_number(g_array_index(records, struct plain_record, at).parts[0], 0, images);
    return records_join(records);
}

static void compare_blocks(ff_trace *trace, bool shared, const ff_block *block,
                           const ff_block *stored, const ff_mapping *mapping)
{
    uint64_t shift = stored->mapping ? mapping->start - ORIGINAL_START : 0;
    assert_ptr_equal(block->mapping, stored->mapping ? mapping : NULL);
    assert_int_equal(block->original->id, stored->id);
    assert_int_equal(block->id == stored->id, shared || !shift);
    for (uint32_t i = 0; i < stored->count; i++) {
        assert_int_equal(block->instructions[i].address, stored->instructions[i].address + shift);
        assert_int_equal(block->original->instructions[i].address, stored->instructions[i].address);
    }
    const ff_block *by_id;
    assert_int_equal(ff_trace_block(trace, block->id, &by_id, NULL), FF_OK);
    assert_ptr_equal(by_id, shared ? block->original : block);
}

static void compare(const GByteArray *plain, const GByteArray *moved, bool shared, uint32_t index)
{
    ff_trace *traces[2];
    ff_cursor *cursors[2];
    const ff_batch *batches[2];
    assert_int_equal(open_bytes(plain->data, plain->len, &traces[0], NULL), FF_OK);
    assert_int_equal(
        (shared ? open_bytes_shared : open_bytes)(moved->data, moved->len, &traces[1], NULL),
        FF_OK);
    const ff_mapping *mapping = ff_trace_mapping(traces[1], index);
    assert_int_equal(mapping->bias - mapping->start,
                     ff_trace_mapping(traces[0], 0)->bias - ORIGINAL_START);
    for (int i = 0; i < 2; i++)
        assert_int_equal(ff_cursor_open(traces[i], FF_WANT_ACCESSES, &cursors[i], NULL), FF_OK);
    size_t mapped_runs = 0;
    while (ff_cursor_next(cursors[0], &batches[0], NULL) == FF_OK) {
        assert_int_equal(ff_cursor_next(cursors[1], &batches[1], NULL), FF_OK);
        assert_int_equal(batches[1]->run_count, batches[0]->run_count);
        for (size_t i = 0; i < batches[0]->run_count; i++) {
            const ff_block *stored = batches[0]->runs[i].block;
            compare_blocks(traces[1], shared, batches[1]->runs[i].block, stored, mapping);
            mapped_runs += stored->mapping != NULL;
        }
    }
    assert_true(mapped_runs > 0);
    for (int i = 0; i < 2; i++) {
        ff_cursor_close(cursors[i]);
        ff_trace_close(traces[i]);
    }
}

static void each_address_space_has_its_own_placement(void **state)
{
    static const struct family families[] = {
        {{{FF_IMAGE_EXEC, 0}}, {{1, 0, NEAR}}, 1},
        /* A fork inherits, but not from a sibling, nor across an exec. */
        {{{FF_IMAGE_EXEC, 0}, {FF_IMAGE_FORK, 1}}, {{1, 0, NEAR}}, 1},
        {{{FF_IMAGE_EXEC, 0}, {FF_IMAGE_FORK, 0}}, {{1, 0, NEAR}}, 0},
        {{{FF_IMAGE_EXEC, 0}, {FF_IMAGE_EXEC, 1}}, {{1, 0, NEAR}, {2, 0, FAR}}, 2},
        /* Its own mapping hides one that its parent made after the fork. */
        {{{FF_IMAGE_EXEC, 0}, {FF_IMAGE_FORK, 1}}, {{1, 0, NEAR}, {2, 0, FAR}}, 2},
        /* What one vfork child maps stays for the next. */
        {{{FF_IMAGE_EXEC, 0}, {FF_IMAGE_VFORK, 1}, {FF_IMAGE_VFORK, 1}}, {{2, 0, FAR}}, 1},
    };
    (void)state;
    for (unsigned i = 0; i < 3 * G_N_ELEMENTS(families); i++) {
        g_autoptr(GByteArray) plain = model_file_new(i % 3, i, RUNS);
        g_autoptr(GByteArray) moved = with_family(plain, &families[i / 3]);
        compare(plain, moved, false, families[i / 3].mapping);
        compare(plain, moved, true, families[i / 3].mapping);
        assert_int_equal(read_everything(moved->data, moved->len, NULL), FF_OK);
    }
}

static void a_repeat_needs_an_original(void **state)
{
    static const struct family families[] = {
        {{{FF_IMAGE_EXEC, 0}}, {{1, 1, NEAR}}, 0},
        {{{FF_IMAGE_EXEC, 0}}, {{1, 0, NEAR}, {1, 1, FAR}}, 0},
        {{{FF_IMAGE_EXEC, 0}}, {{2, 0, NEAR}}, 0},
    };
    (void)state;
    g_autoptr(GByteArray) plain = model_file_new(FF_LEVEL_FLOW, 0, RUNS);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        g_autoptr(GByteArray) file = with_family(plain, &families[i]);
        ff_error error;
        assert_int_equal(read_everything(file->data, file->len, &error), FF_ERR_CORRUPT);
        assert_non_null(strstr(error.text, "a malformed record"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_address_space_has_its_own_placement),
        cmocka_unit_test(a_repeat_needs_an_original),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
