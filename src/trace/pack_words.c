/* pack_words.c: predict each word from its slot and store the difference. */
#include "trace/pack.h"
#include "trace/vector.h"
#include "trace/words.h"

static void tally(struct counts *counts, unsigned slot, uint64_t word)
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

SPECIALISED uint8_t *pack_addresses(struct packer *packer, const uint8_t *words, size_t count,
                                    uint8_t *out)
{
    uint64_t *last = packer->last_words;
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        __builtin_prefetch(words + i * 8 + PREFETCH_DISTANCE);
        memcpy(&word, words + i * 8, 8);
        unsigned slot = word >> 48;
        if (__builtin_expect(slot < TALLY_SLOTS, 0))
            tally(&packer->counts, slot, word);
        out = word_put(out, sign_extend_48(word - last[slot]), false);
        last[slot] = word;
    }
    return out;
}

SPECIALISED uint8_t *pack_values(struct packer *packer, const uint8_t *words, size_t count,
                                 uint8_t *out)
{
    uint64_t *last = packer->last_words;
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        uint16_t slot;
        __builtin_prefetch(words + i * 10 + PREFETCH_DISTANCE);
        memcpy(&word, words + i * 10, 8);
        memcpy(&slot, words + i * 10 + 8, 2);
        out = word_put(out, (int64_t)(word - last[slot]), true);
        last[slot] = word;
    }
    return out;
}

SPECIALISED uint8_t *pack_at_level(struct packer *packer, ff_level level,
                                   const struct raw_chunk *chunk, uint8_t *out)
{
    if (level == FF_LEVEL_FULL)
        return pack_values(packer, chunk->words, chunk->word_count, out);
    return pack_addresses(packer, chunk->words, chunk->word_count, out);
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
