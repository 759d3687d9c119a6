/* The engine's list of areas, against a model with an entry for each page. */
#include "engine/run/memory/areas.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <glib.h>
#include <sys/mman.h>

enum { PAGES = 6000 };

static struct area model[PAGES]; /* an `end` of 0 marks a hole */

void *must_map_memory(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void change_at_random(GRand *random)
{
    uint64_t first = g_rand_int_range(random, 0, PAGES - 8), pages = g_rand_int_range(random, 0, 5);
    uint64_t inode = g_rand_int_range(random, 0, 3), start = first * PAGE;
    struct area area = {start,
                        start + pages * PAGE,
                        {0, inode},
                        inode ? start : 0,
                        inode ? AREA_FILE : AREA_ANONYMOUS,
                        0};
    int choice = g_rand_int_range(random, 0, 4);
    if (choice == 0)
        areas_remove(area.start, area.end);
    else if (choice == 1)
        areas_change_flags(area.start, area.end, 0, AREA_WRITABLE);
    else
        areas_set(area);
    for (uint64_t page = first; page < first + pages; page++) {
        if (choice == 1)
            model[page].flags |= AREA_WRITABLE;
        else
            model[page] = choice ? area : (struct area){0};
    }
}

static void areas_agree_with_a_model(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 1000; i++)
            change_at_random(random);
        for (uint64_t page = 0; page < PAGES; page++) {
            struct area part = {0};
            const struct area *wanted = &model[page];
            assert_int_equal(areas_find(page * PAGE, (page + 1) * PAGE, &part), wanted->end != 0);
            assert_int_equal(part.object.inode, wanted->object.inode);
            assert_int_equal(part.offset, wanted->object.inode ? page * PAGE : 0);
            assert_int_equal(part.flags, wanted->end ? wanted->flags : 0);
        }
    }
}

static void neighbours_that_are_alike_become_one(void **state)
{
    (void)state;
    struct area part = {0};
    areas_remove(0, UINT64_MAX);
    for (uint64_t page = 1; page <= 9; page += 2)
        areas_set((struct area){.start = page * PAGE, .end = (page + 1) * PAGE});
    for (uint64_t page = 2; page <= 8; page += 2)
        areas_set((struct area){.start = page * PAGE, .end = (page + 1) * PAGE});
    assert_true(areas_find(0, UINT64_MAX, &part));
    assert_int_equal(area_size(&part), 9 * PAGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(areas_agree_with_a_model),
        cmocka_unit_test(neighbours_that_are_alike_become_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
