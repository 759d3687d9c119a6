/* test_disassemble.c: every instruction of some real code, spelled by us and by objdump.
 *
 * With arguments, it compares those files instead. */
#include "symbols/disassemble.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define LIBRARIES "/usr/lib/x86_64-linux-gnu/"

/* Drops the symbol or comment that follows, the padding, and a hint for the assembler. */
static char *objdump_spelling(char *text)
{
    bool is_branch = strchr(text, '<') && !strchr(text, '#');
    text[strcspn(text, "<#\n")] = '\0';
    GString *spelling = g_string_new(g_strstrip(text));
    while (g_string_replace(spelling, "  ", " ", 0))
        ;
    g_string_replace(spelling, "{evex} ", "", 0);
    if (is_branch)
        g_string_insert(spelling, strrchr(spelling->str, ' ') + 1 - spelling->str, "0x");
    return g_string_free(spelling, FALSE);
}

/* Returns whether the line held an instruction, and counts it in `*wrong` if we differ. */
static bool compare_line(char *line, size_t *wrong)
{
    g_auto(GStrv) columns = g_strsplit(line, "\t", 3);
    if (g_strv_length(columns) < 3)
        return false;
    uint8_t bytes[16] = {0};
    ff_instruction instruction = {.address = g_ascii_strtoull(columns[0], NULL, 16),
                                  .bytes = bytes};
    for (char *next = columns[1]; g_ascii_isxdigit(*next); next++)
        bytes[instruction.length++] = (uint8_t)g_ascii_strtoull(next, &next, 16);
    if (bytes[0] == 0x9b && instruction.length > 1)
        return false; /* objdump joins an fwait to the next instruction; the processor does not */
    char text[DISASSEMBLY_SIZE];
    disassemble(&instruction, text);
    g_autoptr(GString) ours = g_string_new(text);
    g_string_replace(ours, ", ", ",", 0);
    g_autofree char *theirs = objdump_spelling(columns[2]);
    if (strcmp(ours->str, theirs) != 0) {
        print_error("%s| %s | %s\n", g_strchomp(columns[1]), theirs, ours->str);
        ++*wrong;
    }
    return true;
}

static void compare_listing(const char *command, size_t least)
{
    FILE *listing = popen(command, "r");
    assert_non_null(listing);
    size_t count = 0, wrong = 0;
    for (char line[4096]; fgets(line, sizeof line, listing);)
        count += compare_line(line, &wrong);
    print_message("%zu of %zu instructions differ\n", wrong, count);
    assert_int_equal(pclose(listing), 0);
    assert_true(count >= least);
    assert_int_equal(wrong, 0);
}

static void real_code(void **files)
{
    g_autofree char *command = g_strconcat("objdump -dw ", *files, NULL);
    compare_listing(command, 10000);
}

static void rare_forms(G_GNUC_UNUSED void **state)
{
    compare_listing("o=$(mktemp) && gcc -c " GUESTS "/spellings.S -o $o && objdump -dw $o; rm $o",
                    100);
}

int main(int argc, char **argv)
{
    g_autofree char *files = argc > 1 ? g_strjoinv(" ", argv + 1)
                                      : g_strdup(LIBRARIES "libc.so.6 " LIBRARIES "libmvec.so.1");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(real_code, files),
        cmocka_unit_test(rare_forms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
