/* test_dataflow.c: what check_dataflow cannot show: AVX-512 on any processor, and any bytes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "model/dataflow/lanes.h"
#include "random.h"

#define GENERAL(number, byte) (PLACE_GENERAL + 8 * (number) + (byte))
#define ZMM(number, byte) (PLACE_VECTOR + 64 * (number) + (byte))
#define K(number, byte) (PLACE_MASK + 8 * (number) + (byte))
#define MEMORY(byte) (PLACE_MEMORY + (byte))

/* Only k1 is known. Its bits 1 and 3 are set. */
static bool read_k1(G_GNUC_UNUSED void *context, struct dataflow_span span, void *bytes)
{
    memset(bytes, 0, span.size);
    *(uint8_t *)bytes = span.place == K(1, 0) ? 0x0a : 0;
    return span.place / 8 == K(1, 0) / 8;
}

static void avx512(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name;
        uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
        struct {
            dataflow_place place;
            enum dataflow_kind kind;
            struct dataflow_span last_input;
        } bytes[3];
    } cases[] = {
        /* clang-format off */
        {"vmovdqu64 (%rsi),%zmm16", "\x62\xe1\xfe\x48\x6f\x06",
         {{ZMM(16, 63), SOURCE_COPY, {MEMORY(63), 1}}}},
        {"vmovdqu64 %ymm17,(%rdi)", "\x62\xe1\xfe\x28\x7f\x0f",
         {{MEMORY(31), SOURCE_COPY, {ZMM(17, 31), 1}}, {MEMORY(32), SOURCE_UNCHANGED, {0}}}},
        {"vmovdqu8 (%rsi),%ymm16{%k1}{z}", "\x62\xe1\x7f\xa9\x6f\x06",
         {{ZMM(16, 1), SOURCE_COPY, {MEMORY(1), 1}}, {ZMM(16, 2), SOURCE_ZERO, {0}},
          {ZMM(16, 33), SOURCE_ZERO, {0}}}},
        {"vmovdqu8 %zmm16,(%rdi){%k1}", "\x62\xe1\x7f\x49\x7f\x07",
         {{MEMORY(3), SOURCE_COPY, {ZMM(16, 3), 1}}, {MEMORY(11), SOURCE_UNCHANGED, {0}}}},
        {"vpbroadcastb %esi,%zmm16", "\x62\xe2\x7d\x48\x7a\xc6",
         {{ZMM(16, 41), SOURCE_COPY, {GENERAL(6, 0), 1}}}},
        {"vpxorq %xmm16,%xmm16,%xmm16", "\x62\xa1\xfd\x00\xef\xc0",
         {{ZMM(16, 15), SOURCE_CONSTANT, {0}}, {ZMM(16, 16), SOURCE_ZERO, {0}}}},
        {"vpcmpeqb (%rdi),%ymm16,%k0", "\x62\xf1\x7d\x20\x74\x07",
         {{K(0, 3), SOURCE_COMPUTED, {MEMORY(24), 8}}, {K(0, 4), SOURCE_ZERO, {0}}}},
        {"kmovd %k0,%eax", "\xc5\xfb\x93\xc0",
         {{GENERAL(0, 3), SOURCE_COPY, {K(0, 3), 1}}, {GENERAL(0, 4), SOURCE_ZERO, {0}}}},
        {"kunpckdq %k0,%k1,%k2", "\xc4\xe1\xf4\x4b\xd0",
         {{K(2, 3), SOURCE_COPY, {K(0, 3), 1}}, {K(2, 4), SOURCE_COPY, {K(1, 0), 1}}}},
        {"vpaddq (%rsi){1to8},%zmm1,%zmm0{%k1}", "\x62\xf1\xf5\x59\xd4\x06",
         {{ZMM(0, 26), SOURCE_COMPUTED, {MEMORY(0), 3}}, {ZMM(0, 16), SOURCE_UNCHANGED, {0}}}},
        {"vpmovqd %zmm1,%ymm0", "\x62\xf2\x7e\x48\x35\xc8",
         {{ZMM(0, 29), SOURCE_COPY, {ZMM(1, 57), 1}}}},
        {"vpcompressq %zmm1,%zmm0{%k1}", "\x62\xf2\xfd\x49\x8b\xc8",
         {{ZMM(0, 8), SOURCE_COPY, {ZMM(1, 24), 1}}, {ZMM(0, 24), SOURCE_UNCHANGED, {0}}}},
        {"vpternlogd $0xff,%zmm0,%zmm0,%zmm0", "\x62\xf3\x7d\x48\x25\xc0\xff",
         {{ZMM(0, 63), SOURCE_CONSTANT, {0}}}},
        /* clang-format on */
    };
    const struct dataflow_values values = {.read_register = read_k1};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ff_instruction code = {.bytes = cases[i].code, .length = sizeof cases->code};
        struct dataflow_instruction instruction;
        assert_true(dataflow_decode(&code, &instruction));
        for (size_t j = 0; j < G_N_ELEMENTS(cases->bytes) && cases[i].bytes[j].place; j++) {
            struct dataflow_source source;
            dataflow_source(&instruction, cases[i].bytes[j].place, &values, &source);
            struct dataflow_span input = source.data[MAX(source.data_count, 1) - 1];
            if (source.kind != cases[i].bytes[j].kind ||
                (source.data_count &&
                 memcmp(&input, &cases[i].bytes[j].last_input, sizeof input) != 0))
                fail_msg("%s: byte %zu is of kind %d, from %#x", cases[i].name, j, source.kind,
                         input.place);
        }
    }
}

static bool read_any_memory(void *random, G_GNUC_UNUSED uint64_t address, size_t size, void *bytes)
{
    random_bytes(random, bytes, size);
    return !one_in(random, 8);
}

static bool read_any_register(void *random, struct dataflow_span span, void *bytes)
{
    assert_true(span.place + span.size <= PLACE_REGISTERS_END);
    return read_any_memory(random, 0, span.size, bytes);
}

static void assert_exist(const struct dataflow_instruction *instruction,
                         const struct dataflow_span *spans, unsigned count)
{
    for (const struct dataflow_span *span = spans; span < spans + count; span++) {
        assert_true(span->size > 0);
        if (dataflow_is_memory(span->place))
            assert_true(dataflow_memory_index(span->place) < instruction->memory_count);
        else
            assert_true(span->place + span->size <= PLACE_REGISTERS_END);
    }
}

/* A trace may come from a stranger, and its blocks hold instructions that never ran. */
static void any_bytes_name_places_that_exist(G_GNUC_UNUSED void **state)
{
    static const uint8_t beginnings[] = {0x0f, 0x62, 0x62, 0x66, 0x8f, 0xc4, 0xc5, 0xf3};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const struct dataflow_values values = {read_any_register, read_any_memory, random};
    for (unsigned i = 0; i < 100000; i++) {
        uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
        random_bytes(random, bytes, sizeof bytes);
        if (i % 16)
            bytes[0] = beginnings[random_below(random, sizeof beginnings)];
        if (bytes[0] == 0x62 || bytes[0] == 0xc4)
            bytes[1] &= 0xf3; /* an opcode map that exists */
        struct dataflow_instruction instruction;
        if (!dataflow_decode(&(ff_instruction){.bytes = bytes, .length = sizeof bytes},
                             &instruction))
            continue;
        assert_exist(&instruction, instruction.outputs, instruction.output_count);
        for (unsigned j = 0; j < instruction.output_count * 4; j++) {
            struct dataflow_span output = instruction.outputs[j / 4];
            struct dataflow_source source;
            dataflow_source(&instruction, output.place + random_below(random, output.size), &values,
                            &source);
            assert_exist(&instruction, source.data, source.data_count);
            assert_exist(&instruction, source.conditions, source.condition_count);
        }
        struct lane_flow flows[MAX_LANE_FLOWS];
        assert_true(dataflow_lanes(&instruction, flows) <= MAX_LANE_FLOWS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(avx512),
        cmocka_unit_test(any_bytes_name_places_that_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
