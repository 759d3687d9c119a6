/* The accesses of masked AVX-512 instructions, by decoding alone, so on any processor. */
#include "engine/translate/decode.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* `OPCODE (%rax), ...{%k1}`, with the fields of an EVEX prefix. */
struct form {
    unsigned map, prefix, wide, opcode, length, broadcast, extension;
};

static bool decode_form(struct form form, struct instruction *instruction)
{
    const uint8_t bytes[] = {0x62,
                             0xf0 | form.map,
                             form.wide << 7 | 0x7c | form.prefix,
                             form.length << 5 | form.broadcast << 4 | 9,
                             form.opcode,
                             form.extension << 3,
                             0};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    *instruction = (struct instruction){0};
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, sizeof bytes, &instruction->decoded,
                                             instruction->arguments)))
        return false;
    decode_operands(instruction);
    return instruction->operand_count == 1;
}

/* A bit for each byte of the operand that is recorded as accessed. */
static uint64_t bytes_touched(const struct operand *operand, uint64_t mask)
{
    uint64_t lane = UINT64_MAX >> (64 - operand->size), bytes = 0;
    if (operand->shape == SHAPE_PLAIN)
        return lane;
    if (operand->copies)
        return mask << (64 - operand->copies) ? lane : 0;
    for (unsigned i = 0; i < operand->lanes; i++)
        bytes |= mask >> i & 1 ? lane << i * operand->size : 0;
    return bytes;
}

static void known_forms_touch_the_right_bytes(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        struct form form;
        uint64_t mask, bytes;
    } cases[] = {
        {"vextracti32x4", {3, 1, 0, 0x39, 2, 0, 0}, 1, 0xf},
        {"vextractf32x4", {3, 1, 0, 0x19, 1, 0, 0}, 0xfa, 0xf0f0},
        {"vextracti64x2", {3, 1, 1, 0x39, 2, 0, 0}, 2, 0xff00},
        {"vextractf32x8", {3, 1, 0, 0x1b, 2, 0, 0}, 0x81, 0xf000000f},
        {"vextracti64x4", {3, 1, 1, 0x3b, 2, 0, 0}, 0, 0},
        {"vcvtps2ph", {3, 1, 0, 0x1d, 0, 0, 0}, 0xf8, 0xc0},
        {"vpmovqb", {2, 2, 0, 0x32, 2, 0, 0}, 5, 5},
        {"vdbpsadbw", {3, 1, 0, 0x42, 2, 0, 0}, 0xff00, UINT64_MAX},
        {"vdbpsadbw", {3, 1, 0, 0x42, 0, 0, 0}, 0xff00, 0},
        {"vgf2p8affineqb", {3, 1, 1, 0xce, 2, 0, 0}, 1ULL << 63, UINT64_MAX},
        {"vgf2p8affineinvqb", {3, 1, 1, 0xcf, 2, 1, 0}, 1ULL << 63, 0xff},
        {"vcvtne2ps2bf16", {2, 3, 0, 0x72, 2, 1, 0}, 1ULL << 15, 0xf},
        {"vpaddw", {1, 1, 0, 0xfd, 2, 0, 0}, 6, 0x3c},
        {"vpermd", {2, 1, 0, 0x36, 1, 0, 0}, 1, 0xffffffff},
    };
    struct instruction instruction;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(decode_form(cases[i].form, &instruction));
        assert_string_equal(ZydisMnemonicGetString(instruction.decoded.mnemonic), cases[i].name);
        assert_int_equal(bytes_touched(instruction.operands, cases[i].mask), cases[i].bytes);
    }
}

/* A mask has a bit for each element of the destination. Lanes of memory must match those. */
static void check_form(const struct instruction *instruction, bool is_widest)
{
    const struct operand *operand = instruction->operands;
    const ZydisDecodedOperand *destination = instruction->arguments;
    const char *name = ZydisMnemonicGetString(instruction->decoded.mnemonic);
    if (operand->kind != FF_LOAD &&
        (operand->kind != FF_STORE || !operand_varies(operand) || operand->copies))
        fail_msg("%s is recorded as storing inactive lanes", name);
    unsigned bits = operand->copies ? operand->copies : operand->lanes;
    bool is_packed =
        operand_varies(operand) && bits > 1 && vector_register(destination->reg.value) >= 0;
    if (operand->kind == FF_LOAD && is_packed &&
        (is_widest ? bits != destination->element_count : bits > destination->element_count))
        fail_msg("%s has %u lanes for %u results", name, bits, destination->element_count);
}

static void every_form_follows_its_mask(void **state)
{
    (void)state;
    struct instruction instruction;
    unsigned forms = 0;
    for (unsigned code = 0; code < 1 << 20; code++) {
        struct form form = {code & 7,       code >> 3 & 3,  code >> 5 & 1, code >> 6 & 255,
                            code >> 14 & 3, code >> 16 & 1, code >> 17};
        if (decode_form(form, &instruction)) {
            check_form(&instruction, form.length == 2);
            forms++;
        }
    }
    assert_true(forms > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_forms_touch_the_right_bytes),
        cmocka_unit_test(every_form_follows_its_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
