/* test_text.c: numbers, safe text and near names. */
#include "util/nearest.h"
#include "util/text.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define REFUSED 12345

static void numbers_and_sizes(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text;
        uint64_t number, size;
    } cases[] = {
        {"0", 0, 0},
        {"010", 10, 10},
        {"0x1F", 31, 31},
        {"2k", 2000, 2048},
        {"2K", 2000, 2048},
        {"3m", 3000000, 3 << 20},
        {"1.5G", 1500000000, 3 << 29},
        {"0.0001k", REFUSED, 0},
        {"64MiB", REFUSED, 64 << 20},
        {"64mb", REFUSED, 64 << 20},
        {"1,234,567", 1234567, 1234567},
        {"18446744073709551615", UINT64_MAX, UINT64_MAX},
        {"18446744073709551616", REFUSED, REFUSED},
        {"99999999999T", REFUSED, REFUSED},
        {"1,23", REFUSED, REFUSED},
        {"1.5", REFUSED, REFUSED},
        {"-1", REFUSED, REFUSED},
        {"0x-1", REFUSED, REFUSED},
        {"0x", REFUSED, REFUSED},
        {"1kk", REFUSED, REFUSED},
        {"k", REFUSED, REFUSED},
        {"", REFUSED, REFUSED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t number = 0, size = 0;
        if (!text_to_number(cases[i].text, &number))
            number = REFUSED;
        if (!text_to_size(cases[i].text, &size))
            size = REFUSED;
        if (number != cases[i].number || size != cases[i].size)
            fail_msg("'%s' gave %lu and %lu", cases[i].text, number, size);
    }
}

static void printed_counts_read_back(G_GNUC_UNUSED void **state)
{
    assert_string_equal(text_count(1234567).text, "1,234,567");
    assert_string_equal(text_size(1023).text, "1023 bytes");
    assert_string_equal(text_size(3 << 19).text, "1.5 MiB");
    assert_string_equal(text_size(UINT64_MAX).text, "16.0 EiB");
    for (unsigned shift = 0; shift < 64; shift++) {
        uint64_t number = 0;
        assert_true(text_to_number(text_count(UINT64_MAX >> shift).text, &number));
        assert_int_equal(number, UINT64_MAX >> shift);
    }
}

static void safe_text(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"größe 関数", "größe 関数"},
        {"a\nb\033[2J", "a\\x0ab\\x1b[2J"},
        {"\xff\xc3", "\\xff\\xc3"},
        {"\xc2\x9b", "\\xc2\\x9b"}, /* the one-character form of ESC [ */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *safe = text_safe(cases[i][0]);
        assert_string_equal(safe, cases[i][1]);
    }
}

static void near_names(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = {"record", "report", "info", "parse_line", "parse", "parse"};
    static const char *const cases[][2] = {
        {"recrod", "; did you mean 'record'?"},
        {"INFO", "; did you mean 'info'?"},
        {"pars", "; did you mean 'parse' or 'parse_line'?"},
        {"zebra", ""},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct nearest nearest = {.wanted = cases[i][0]};
        for (size_t n = 0; n < G_N_ELEMENTS(names); n++)
            nearest_offer(&nearest, names[n]);
        g_autofree char *hint = nearest_hint(&nearest);
        assert_string_equal(hint, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_and_sizes),
        cmocka_unit_test(printed_counts_read_back),
        cmocka_unit_test(safe_text),
        cmocka_unit_test(near_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
