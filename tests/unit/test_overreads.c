/* test_overreads.c: which loads of AVX-512 `check` lets past their block, on any processor. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analysis/check/program.h"

#define CODE(text, ...)                                                                            \
    {                                                                                              \
        .bytes = (const uint8_t *)(text), .length = sizeof(text) - 1, __VA_ARGS__                  \
    }
#define MASKED(text) CODE(text, .accesses_vary = true)

#define LOAD CODE("\x62\xe1\xfe\x28\x6f\x0f")               /* vmovdqu64 (%rdi),%ymm17 */
#define FIND_TERMINATORS CODE("\x62\xb2\x75\x20\x27\xd1")   /* vptestmd %ymm17,%ymm17,%k2 */
#define TAKE_32_BITS CODE("\xc5\xfb\x93\xca")               /* kmovd %k2,%ecx */
#define TEST_8_BITS CODE("\xc5\xf9\x98\xd2")                /* kortestb %k2,%k2 */
#define COMPARE_BYTES MASKED("\x62\xf1\x75\x22\x74\x0e")    /* vpcmpeqb (%rsi),%ymm17,%k1{%k2} */
#define COMPARE_WIDE MASKED("\x62\xf3\x75\x22\x1f\x0e\x00") /* vpcmpd $0,(%rsi),%ymm17,%k1{%k2} */
#define LOAD_SOME MASKED("\x62\xe1\x7f\xa9\x6f\x06")        /* vmovdqu8 (%rsi),%ymm16{%k1}{z} */
#define STORE_SOME MASKED("\x62\xe1\x7f\x49\x7f\x07")       /* vmovdqu8 %zmm16,(%rdi){%k1} */

/* Of a block's first instruction, when it is compiled alone. */
#define OVERREAD(...)                                                                              \
    overread_of((ff_instruction[]){__VA_ARGS__}, G_N_ELEMENTS(((ff_instruction[]){__VA_ARGS__})))

static enum overread overread_of(const ff_instruction *code, uint32_t count)
{
    const ff_block block = {.count = count, .instructions = code};
    const ff_run run = {.block = &block, .count = 1, .access_count = 1};
    g_autofree struct program *program = program_compile(&run, &(ff_access){.size = 32});
    return program->ops->overread;
}

static void searches_may_read_ahead(G_GNUC_UNUSED void **state)
{
    assert_int_equal(OVERREAD(COMPARE_BYTES), OVERREAD_SCAN);
    assert_int_equal(OVERREAD(COMPARE_WIDE), OVERREAD_SCAN);
    assert_int_equal(OVERREAD(LOAD, FIND_TERMINATORS, COMPARE_WIDE), OVERREAD_SCAN);
    assert_int_equal(OVERREAD(LOAD, FIND_TERMINATORS, TAKE_32_BITS), OVERREAD_SCAN);
}

static void other_code_may_not(G_GNUC_UNUSED void **state)
{
    assert_int_equal(OVERREAD(LOAD, FIND_TERMINATORS, TEST_8_BITS), OVERREAD_ALIGNED);
    assert_int_equal(OVERREAD(LOAD_SOME), OVERREAD_TO_LINE);
    assert_int_equal(OVERREAD(STORE_SOME, COMPARE_BYTES), OVERREAD_NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_may_read_ahead),
        cmocka_unit_test(other_code_may_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
