/* test_table.c: columns line up, whatever their cells hold. */
#include "render/table.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A small table stays in the writer's buffer, and is taken back from there. */
static void assert_prints(struct table *table, const char *expected)
{
    struct writer *out;
    assert_int_equal(writer_open(NULL, &out, NULL), FF_OK);
    char *start = out->next;
    table_finish(table, out);
    g_autofree char *text = g_strndup(start, (size_t)(out->next - start));
    writer_commit(out, start);
    writer_finish(out, FF_OK, NULL);
    assert_string_equal(text, expected);
}

static void columns_fit_their_widest_cell(G_GNUC_UNUSED void **state)
{
    struct table *table = table_new("<NAME|N||<NOTE");
    table_text(table, "名前名"); /* six columns of a terminal */
    table_count(table, 1234567);
    table_text(table, "");
    table_text(table, "");
    table_text(table, "a\n");
    table_size(table, 2048);
    table_text(table, "");
    table_printf(table, "%d%%", 5);
    table_omit(table, 1000, "see --all");
    assert_prints(table, "NAME            N  NOTE\n"
                         "名前名  1,234,567\n"
                         "a\\x0a     2.0 KiB  5%\n"
                         "and 1,000 more; see --all\n");
}

static void empty_headings_take_no_line(G_GNUC_UNUSED void **state)
{
    struct table *table = table_new("<|");
    table_text(table, "Calls");
    table_count(table, 3);
    table_omit(table, 0, "unused");
    assert_prints(table, "Calls  3\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_fit_their_widest_cell),
        cmocka_unit_test(empty_headings_take_no_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
