/* test_writer.c: the buffered writer formats as printf does, and leaves whole files or nothing. */
#include "util/staging.h"
#include "util/writer.h"

#include <glib.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static int enter_empty_directory(void **state)
{
    *state = g_dir_make_tmp("footfall-test-XXXXXX", NULL);
    return chdir(*state);
}

/* Fails if a test has left anything else behind. */
static int remove_directory(void **state)
{
    g_autofree char *directory = *state;
    unlink("out");
    return rmdir(directory);
}

static void assert_holds(const char *path, const char *expected)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    assert_string_equal(text, expected);
}

static ff_status write_file(const char *path, const char *text, ff_status outcome, ff_error *error)
{
    struct writer *out;
    assert_int_equal(writer_open(path, &out, error), FF_OK);
    writer_text(out, text);
    return writer_finish(out, outcome, error);
}

static void numbers_equal_printf(G_GNUC_UNUSED void **state)
{
    ff_error error;
    struct writer *out;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) expected = g_string_new("");
    assert_int_equal(writer_open("out", &out, &error), FF_OK);
    for (int i = 0; i < 50000; i++) {
        uint64_t value = ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> i % 64;
        int digits = i % 17;
        writer_decimal(out, value);
        writer_char(out, ' ');
        writer_hex(out, value, digits);
        g_string_append_printf(expected, "%" PRIu64 " %0*" PRIx64, value, digits, value);
    }
    g_autofree char *longer_than_the_buffer = g_strnfill(3 * WRITER_MAX_RESERVE, 'x');
    writer_text(out, longer_than_the_buffer);
    g_string_append(expected, longer_than_the_buffer);
    assert_int_not_equal(access("out", F_OK), 0);
    assert_int_equal(writer_finish(out, FF_OK, &error), FF_OK);
    assert_holds("out", expected->str);
}

static void failure_keeps_the_old_file(G_GNUC_UNUSED void **state)
{
    ff_error error;
    assert_int_equal(write_file("out", "old", FF_OK, &error), FF_OK);
    assert_int_equal(write_file("out", "new", FF_ERR_CORRUPT, &error), FF_ERR_CORRUPT);
    assert_holds("out", "old");
}

static void link_is_followed(G_GNUC_UNUSED void **state)
{
    ff_error error;
    assert_int_equal(write_file("out", "old", FF_OK, &error), FF_OK);
    assert_int_equal(symlink("out", "link"), 0);
    assert_int_equal(write_file("link", "new", FF_OK, &error), FF_OK);
    assert_holds("out", "new");
    unlink("link");
}

static void full_device_is_reported(G_GNUC_UNUSED void **state)
{
    ff_error error;
    assert_int_equal(write_file("/dev/full", "text", FF_OK, &error), FF_ERR_IO);
    assert_string_equal(error.text, "cannot write /dev/full: No space left on device");
}

static void discarded_directory_never_appears(G_GNUC_UNUSED void **state)
{
    ff_error error;
    struct staging *staging;
    struct writer *out;
    assert_int_equal(staging_open_directory("tree/", &staging, &error), FF_OK);
    assert_int_equal(writer_open_staged(staging, "a/b/file", &out, &error), FF_OK);
    assert_int_equal(writer_finish(out, FF_OK, &error), FF_OK);
    staging_discard(staging);
    assert_int_not_equal(access("tree", F_OK), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_empty_directory, remove_directory)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(numbers_equal_printf),
        TEST(failure_keeps_the_old_file),
        TEST(link_is_followed),
        TEST(full_device_is_reported),
        TEST(discarded_directory_never_appears),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
