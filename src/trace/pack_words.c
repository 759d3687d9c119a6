/* pack_words.c: predict each word from its slot and store the difference. */
#include "trace/pack.h"
#include "trace/vector.h"
#include "trace/words.h"

#define GROUP_SIZE 8

SPECIALISED void tally(struct counts *counts, unsigned slot, uint64_t word)
{
    if (slot >= TALLY_LANES_LOAD) {
        *(slot == TALLY_LANES_LOAD ? &counts->loads : &counts->stores) +=
            __builtin_popcount((uint32_t)word);
        return;
    }
    int64_t distance = sign_extend_48(word);
    uint64_t elements = (uint64_t)(distance < 0 ? -distance : distance) >> (slot & 3);
    unsigned kind = slot & ~3U;
    counts->loads += elements * ((kind != TALLY_REPEAT_STORE) + (kind == TALLY_REPEAT_COMPARE));
    counts->stores += kind == TALLY_REPEAT_STORE || kind == TALLY_REPEAT_MOVE ? elements : 0;
}

/* In three passes over a few words, so that their long chains of dependent steps overlap. */
SPECIALISED uint8_t *pack_group(struct packer *packer, const uint8_t *raw, unsigned count,
                                bool wide, uint8_t *out)
{
    uint64_t *last = packer->last_words, words[GROUP_SIZE];
    uint16_t slots[GROUP_SIZE];
    size_t size = wide ? 10 : 8;
    __builtin_prefetch(raw + PREFETCH_DISTANCE);
#pragma GCC unroll 8
    for (unsigned i = 0; i < count; i++) {
        memcpy(&words[i], raw + i * size, 8);
        if (wide)
            memcpy(&slots[i], raw + i * size + 8, 2);
    }
#pragma GCC unroll 8
    for (unsigned i = 0; i < count; i++) {
        uint64_t word = words[i];
        size_t slot = wide ? slots[i] : word >> 48;
        if (!wide && __builtin_expect(slot < TALLY_SLOTS, 0))
            tally(&packer->counts, slot, word);
        words[i] = word - last[slot];
        last[slot] = word;
    }
#pragma GCC unroll 8
    for (unsigned i = 0; i < count; i++)
        out = word_put(out, wide ? (int64_t)words[i] : sign_extend_48(words[i]), wide);
    return out;
}

SPECIALISED uint8_t *pack_all(struct packer *packer, const struct raw_chunk *chunk, bool wide,
                              uint8_t *out)
{
    size_t size = wide ? 10 : 8, count = chunk->word_count, done = 0;
    const uint8_t *words = chunk->words;
    for (; done + GROUP_SIZE <= count; done += GROUP_SIZE)
        out = pack_group(packer, words + done * size, GROUP_SIZE, wide, out);
    for (; done < count; done++)
        out = pack_group(packer, words + done * size, 1, wide, out);
    return out;
}

SPECIALISED uint8_t *pack_at_level(struct packer *packer, ff_level level,
                                   const struct raw_chunk *chunk, uint8_t *out)
{
    return level == FF_LEVEL_FULL ? pack_all(packer, chunk, true, out)
                                  : pack_all(packer, chunk, false, out);
}

FOR_VECTOR_CPU static uint8_t *pack_on_vector_cpu(struct packer *packer, ff_level level,
                                                  const struct raw_chunk *chunk, uint8_t *out)
{
    return pack_at_level(packer, level, chunk, out);
}

uint8_t *pack_words(struct packer *packer, ff_level level, const struct raw_chunk *chunk,
                    uint8_t *out)
{
    if (chunk->word_count)
        memset(packer->last_words, 0, sizeof packer->last_words);
    return is_vector_cpu() ? pack_on_vector_cpu(packer, level, chunk, out)
                           : pack_at_level(packer, level, chunk, out);
}
