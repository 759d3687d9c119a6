/* test_codecs.c: the format's small codes give back what went in, in the bytes that it states. */
#include "random.h"
#include "trace/pack.h"
#include "trace/words.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define ROUNDS 20000
#define OVERRUN 64 /* the packers write whole vectors */
#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

static int seed(void **state)
{
    *state = g_rand_new_with_seed(1);
    return 0;
}

static int free_seed(void **state)
{
    g_rand_free(*state);
    return 0;
}

/* The two numbers at each power of two, and their negations, come before the random ones. */
static uint64_t sample(GRand *random, unsigned round)
{
    if (round >= 256)
        return random_number(random);
    uint64_t edge = (1ULL << round / 4) - round % 2;
    return round & 2 ? -edge : edge;
}

static size_t septets(uint64_t value)
{
    return (g_bit_storage(value) + 6) / 7;
}

static void numbers_have_known_bytes(void **state)
{
    static const struct {
        const uint8_t *bytes;
        size_t size;
        uint64_t value;
        bool bad;
    } cases[] = {
        {BYTES("\x00"), 0, false},
        {BYTES("\x7f"), 127, false},
        {BYTES("\xb9\x64"), 12857, false},
        {BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), UINT64_MAX, false},
        {BYTES(""), 0, true},
        {BYTES("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01"), 0, true},
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct parser parser = parser_over(cases[i].bytes, cases[i].size);
        assert_int_equal(get_number(&parser), cases[i].value);
        assert_int_equal(parser.bad, cases[i].bad);
    }
    assert_int_equal(zigzag(-1), 1);
    assert_int_equal(zigzag(1), 2);
    assert_int_equal(zigzag(INT64_MIN), UINT64_MAX);
}

static void numbers_round_trip_unless_cut(void **state)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t value = sample(*state, round);
        uint8_t bytes[2 * MAX_NUMBER_SIZE], *middle = put_number(bytes, value);
        assert_int_equal(middle - bytes, septets(value));
        struct parser parser = {bytes, put_signed(middle, (int64_t)value), false};
        assert_int_equal(get_number(&parser), value);
        assert_int_equal(get_signed(&parser), value);
        assert_true(!parser.bad && parser.next == parser.end);

        struct parser cut = {bytes, middle - 1, false}, bounded = {bytes, middle, false};
        get_number(&cut);
        assert_int_equal(get_below(&bounded, value), 0);
        assert_true(cut.bad && bounded.bad);
    }
}

static void strings_round_trip_unless_cut_or_unended(void **state)
{
    uint8_t text[300], bytes[sizeof text + 3];
    for (size_t size = 0, found; size <= sizeof text; size++) {
        random_bytes(*state, text, size);
        uint8_t *end = put_string(bytes, text, size);
        struct parser parser = {bytes, end, false};
        assert_memory_equal(get_string(&parser, &found), text, size);
        assert_true(found == size && !parser.bad && parser.next == end);

        struct parser cut = {bytes, end - 1, false}, unended = {bytes, end, false};
        assert_string_equal(get_string(&cut, &found), "");
        end[-1] = 'x';
        assert_string_equal(get_string(&unended, NULL), "");
        assert_true(cut.bad && unended.bad && found == 0);
    }
    struct parser huge = {bytes, put_number(bytes, UINT64_MAX) + 1, false};
    assert_string_equal(get_string(&huge, NULL), "");
    assert_true(huge.bad);
}

static void words_have_known_bytes(void **state)
{
    static const struct {
        int64_t difference;
        const uint8_t *bytes;
        size_t size;
    } cases[] = {
        {0, BYTES("\x01")},
        {-1, BYTES("\x03")},
        {8, BYTES("\x21")},
        {64, BYTES("\x02\x02")},
        {-(1LL << 55), BYTES("\x80\xff\xff\xff\xff\xff\xff\xff")},
        {1LL << 55, BYTES("\x00\x00\x00\x00\x00\x00\x00\x00\x01")},
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint8_t bytes[WORD_MAX_SIZE];
        assert_int_equal(word_put(bytes, cases[i].difference, true) - bytes, cases[i].size);
        assert_memory_equal(bytes, cases[i].bytes, cases[i].size);
    }
}

static void words_round_trip_whatever_follows(void **state)
{
    for (unsigned round = 0; round < 2 * ROUNDS; round++) {
        bool wide = round >= ROUNDS;
        uint64_t value = sample(*state, round % ROUNDS);
        int64_t difference = wide ? (int64_t)value : sign_extend_48(value);
        uint8_t bytes[WORD_MAX_SIZE], *end = word_put(bytes, difference, wide);
        assert_int_equal(end - bytes, MIN(septets(zigzag(difference)), WORD_MAX_SIZE));
        random_bytes(*state, end, bytes + sizeof bytes - end);
        const uint8_t *next = bytes;
        assert_int_equal(word_get(&next, wide), difference);
        assert_ptr_equal(next, end);
    }
}

static void assert_words_pack_one_by_one(GRand *random, ff_level level, size_t count)
{
    bool wide = level == FF_LEVEL_FULL;
    size_t size = raw_word_size(level);
    g_autofree uint8_t *raw = g_malloc(count * size + 1);
    g_autofree uint8_t *expected = g_malloc((count + 1) * WORD_MAX_SIZE);
    g_autofree uint8_t *packed = g_malloc(count * WORD_MAX_SIZE + OVERRUN);
    uint64_t last[TALLY_SLOTS + 8] = {0};
    uint8_t *end = expected;
    for (size_t i = 0; i < count; i++) {
        uint16_t slot = random_below(random, G_N_ELEMENTS(last));
        uint64_t difference = sample(random, i), word = last[slot] += difference;
        memcpy(mempcpy(raw + i * size, &word, size - sizeof slot), &slot, sizeof slot);
        end = word_put(end, wide ? (int64_t)difference : sign_extend_48(difference), wide);
    }
    static struct packer packer;
    struct raw_chunk chunk = {.words = raw, .word_count = count};
    assert_int_equal(pack_words(&packer, level, &chunk, packed) - packed, end - expected);
    assert_memory_equal(packed, expected, end - expected);
}

static void words_pack_in_groups_as_one_by_one(void **state)
{
    for (size_t count = 0; count <= 150; count++)
        for (ff_level level = FF_LEVEL_MEMORY; level <= FF_LEVEL_FULL; level++)
            assert_words_pack_one_by_one(*state, level, count < 150 ? count : ROUNDS);
}

static void block_ids_round_trip_whatever_follows(void **state)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint32_t id = sample(*state, round) % LIMIT_BLOCKS, entry = raw_block_id(id);
        unsigned size = path_entry_size((uint8_t)entry);
        assert_true(entry & PATH_IS_ID);
        assert_int_equal(size, id < 1 << 14 ? 2 : id < 1 << 21 ? 3 : 4);
        random_bytes(*state, (uint8_t *)&entry + size, sizeof entry - size);
        assert_int_equal(path_entry_id(entry), id);
    }
}

static void assert_packers_agree(const uint32_t *paths, size_t count)
{
    g_autofree uint8_t *chosen = g_malloc(count * sizeof *paths + OVERRUN);
    g_autofree uint8_t *portable = g_malloc(count * sizeof *paths + OVERRUN);
    struct counts counts = {1, 2, 3, 4, 5, 6, 7}, expected = counts;
    size_t size = pack_paths_portably(paths, count, portable, &expected) - portable;
    assert_int_equal(pack_paths(paths, count, chosen, &counts) - chosen, size);
    assert_memory_equal(chosen, portable, size);
    assert_memory_equal(&counts, &expected, sizeof counts);
    assert_int_equal(counts.instructions - 1, raw_count_instructions(paths, count));
}

/* Any bits at all, since the traced program can write to its log. */
static void path_packers_agree_on_random_entries(void **state)
{
    for (unsigned round = 0; round < 200; round++) {
        size_t count = round < 100 ? round : random_below(*state, 5000);
        g_autofree uint32_t *paths = g_new(uint32_t, count + 1);
        random_bytes(*state, paths + 1, count * sizeof *paths);
        assert_packers_agree(paths + 1, count);
    }
}

static void path_packers_agree_on_the_largest_sums(void **state)
{
    static uint32_t paths[10000];
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        paths[i] = ~(uint32_t)PATH_IS_ID;
    assert_packers_agree(paths, G_N_ELEMENTS(paths));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_have_known_bytes),
        cmocka_unit_test(numbers_round_trip_unless_cut),
        cmocka_unit_test(strings_round_trip_unless_cut_or_unended),
        cmocka_unit_test(words_have_known_bytes),
        cmocka_unit_test(words_round_trip_whatever_follows),
        cmocka_unit_test(words_pack_in_groups_as_one_by_one),
        cmocka_unit_test(block_ids_round_trip_whatever_follows),
        cmocka_unit_test(path_packers_agree_on_random_entries),
        cmocka_unit_test(path_packers_agree_on_the_largest_sums),
    };
    return cmocka_run_group_tests(tests, seed, free_seed);
}
