/* test_champsim.c: the registers in ChampSim records, of instructions that need not run here. */
#include "formats/simulators/champsim_record.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { RAX = 10, RBX = 7, K0 = 64, K1, K2, ZMM1 = 33, ZMM2, ZMM3 };

static void registers_that_are_read(void **unused)
{
    static const struct {
        const char *name, *bytes;
        uint8_t read[4];
    } cases[] = {
        {"vaddps %zmm1, %zmm2, %zmm3", "\x62\xf1\x6c\x48\x58\xd9", {ZMM2, ZMM1}},
        {"vaddps %zmm1, %zmm2, %zmm3{%k1}", "\x62\xf1\x6c\x49\x58\xd9", {ZMM3, K1, ZMM2, ZMM1}},
        {"vaddps %zmm1, %zmm2, %zmm3{%k1}{z}", "\x62\xf1\x6c\xc9\x58\xd9", {K1, ZMM2, ZMM1}},
        {"vmovups %zmm1, (%rax)", "\x62\xf1\x7c\x48\x11\x08", {RAX, ZMM1}},
        {"vpcmpeqb %zmm1, %zmm2, %k0", "\x62\xf1\x6d\x48\x74\xc1", {ZMM2, ZMM1}},
        {"vpcmpeqb %zmm1, %zmm2, %k1{%k2}", "\x62\xf1\x6d\x4a\x74\xc9", {K2, ZMM2, ZMM1}},
        {"kmovd %k0, %eax", "\xc5\xfb\x93\xc0", {K0}},
        {"xor %eax, %eax", "\x31\xc0", {0}},
        {"vpxor %xmm1, %xmm1, %xmm2", "\xc5\xf1\xef\xd1", {0}},
        {"xor %ebx, %eax", "\x31\xd8", {RAX, RBX}},
        {"xor %al, %al", "\x30\xc0", {RAX}},
        {"shl $8, %eax", "\xc1\xe0\x08", {RAX}},
        {"or $0x10101ff, %eax", "\x81\xc8\xff\x01\x01\x01", {RAX}},
    };
    (void)unused;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const ff_instruction instruction = {.bytes = (const uint8_t *)cases[i].bytes,
                                            .length = (uint8_t)strlen(cases[i].bytes)};
        struct champsim_record record = champsim_record_of(&instruction);
        if (memcmp(record.read, cases[i].read, sizeof record.read) != 0)
            fail_msg("%s reads %u %u %u %u", cases[i].name, record.read[0], record.read[1],
                     record.read[2], record.read[3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(registers_that_are_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
