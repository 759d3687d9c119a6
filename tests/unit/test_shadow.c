/* test_shadow.c: seeded random edits of the checker's shadow, against plain arrays. */
#include "analysis/check/shadow.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SIZE = 4 * SHADOW_PAGE_SIZE, BASE = 5 * SHADOW_PAGE_SIZE, ROUNDS = 3000 };

static tag tags[SIZE / 8];
static bool forbidden[SIZE];

static void edit(struct shadow *shadow, GRand *random, unsigned at, unsigned size)
{
    unsigned choice = (unsigned)g_rand_int_range(random, 0, 5);
    if (choice < 2) {
        shadow_set_forbidden(shadow, BASE + at, size, choice);
        memset(forbidden + at, (int)choice, size);
    } else if (choice == 2) {
        shadow_clear(shadow, BASE + at, size);
        for (unsigned i = at; i < at + size; i++)
            tags[i / 8] = 0;
    } else if (choice == 3) {
        unsigned from =
            (unsigned)g_rand_int_range(random, (gint32)at, SIZE - size) / 8 * 8 + at % 8;
        shadow_move(shadow, BASE + at, BASE + from, size);
        for (unsigned word = at / 8; size && word * 8 < at + size; word++)
            tags[word] =
                word * 8 >= at && word * 8 + 8 <= at + size ? tags[word + (from - at) / 8] : 0;
    } else {
        for (unsigned word = at / 8; word < (at + size) / 8; word++)
            shadow_store(shadow, BASE + 8 * word, tags[word] = g_rand_int(random));
    }
}

static void compare(struct shadow *shadow, unsigned at, unsigned size)
{
    const bool *first = memchr(forbidden + at, true, size);
    assert_int_equal(shadow_find_forbidden(shadow, BASE + at, size),
                     BASE + (first ? first - forbidden : at + size));
    for (unsigned i = at; i < MIN(at + size, at + 100); i++) {
        assert_int_equal(shadow_begins_forbidden(shadow, BASE + i, 1), forbidden[i]);
        assert_int_equal(shadow_load(shadow, BASE + i), i % 8 ? 0 : tags[i / 8]);
    }
}

static void edits_agree_with_arrays(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    struct shadow *shadow = shadow_new();
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned at = (unsigned)g_rand_int_range(random, 32, SIZE - 64);
        unsigned size = (unsigned)g_rand_int_range(random, 0, round % 4 ? 32 : SIZE - 32 - at);
        edit(shadow, random, at, size);
        compare(shadow, at - 32, size + 64);
        compare(shadow, at + size - 32, 64);
    }
    struct shadow *copy = shadow_copy(shadow);
    shadow_clear(shadow, 0, UINT64_MAX);
    for (unsigned at = 0; at < SIZE; at += 64) {
        compare(copy, at, 64);
        assert_int_equal(shadow_load(shadow, BASE + at), 0);
    }
    shadow_free(copy);
    shadow_free(shadow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(edits_agree_with_arrays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
