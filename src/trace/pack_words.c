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

SPECIALISED uint8_t *pack_all(struct packer *packer, const uint8_t *words, size_t count, bool wide,
                              uint8_t *out)
{
    size_t size = wide ? 10 : 8, done = 0;
    for (; done + GROUP_SIZE <= count; done += GROUP_SIZE)
        out = pack_group(packer, words + done * size, GROUP_SIZE, wide, out);
    for (; done < count; done++)
        out = pack_group(packer, words + done * size, 1, wide, out);
    return out;
}

#if HAS_VECTOR_LOOPS
#include <immintrin.h>

/* Four words on their way through three stages: predict, measure and write. */
struct quad {
    __m256i words;  /* the predictions, then the marked zigzags */
    __m256i extras; /* each code's size less 1 */
};

/* Quads between stages. So the stages, which need different parts of the processor, overlap, and
 * none waits for what another has just stored. */
#define STAGE_LAG ((size_t)8)
#define RING_SIZE (4 * STAGE_LAG)

SPECIALISED void predict_quad(uint64_t *last, const __m256i_u *raw, struct quad *quad)
{
    uint64_t words[4];
    __builtin_prefetch((const uint8_t *)raw + PREFETCH_DISTANCE);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        memcpy(&words[i], (const uint8_t *)raw + i * 8, 8);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        /* Volatile, or the compiler gathers these into a vector, which is slower. */
        ((volatile long long *)&quad->words)[i] = (long long)last[words[i] >> 48];
        last[words[i] >> 48] = words[i];
    }
}

/* The zigzag of each 48-bit difference, above a set bit. */
FOR_VECTOR_CPU SPECIALISED __m256i marked_zigzags(__m256i differences)
{
    __m256i top = _mm256_slli_epi64(differences, 16);
    __m256i folded = _mm256_add_epi64(top, top) ^ _mm256_cmpgt_epi64(_mm256_setzero_si256(), top);
    return _mm256_srli_epi64(folded, 15) | 1;
}

/* As a double, a value has the number of its highest bit in its exponent. */
FOR_VECTOR_CPU SPECIALISED __m256i extra_bytes(__m256i values)
{
    __m256d integers = _mm256_set1_pd(0x1p52);
    __m256i reals = (__m256i)((__m256d)(values | (__m256i)integers) - integers);
    __m256i bits = _mm256_subs_epu16(_mm256_srli_epi64(reals, 52), _mm256_set1_epi64x(1023 + 1));
    return _mm256_mulhi_epu16(bits, _mm256_set1_epi64x(65536 / 7 + 1));
}

/* Moves the second code of each half down to the end of the first. */
FOR_VECTOR_CPU SPECIALISED __m256i join_pairs(__m256i codes, __m256i extras)
{
    __m256i places = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    __m256i first_end = _mm256_shuffle_epi8(extras, _mm256_setzero_si256());
    __m256i gaps = _mm256_cmpgt_epi8(places, first_end) & (first_end ^ _mm256_set1_epi8(7));
    return _mm256_shuffle_epi8(codes, _mm256_add_epi8(places, gaps));
}

FOR_VECTOR_CPU SPECIALISED void measure_quad(struct counts *counts, const __m256i_u *raw,
                                             struct quad *quad)
{
    __m256i words = *raw;
    __m256i tallies = _mm256_srli_epi64(words, 48) - TALLY_SLOTS;
    for (unsigned left = _mm256_movemask_pd((__m256d)tallies); __builtin_expect(left, 0);
         left &= left - 1) {
        uint64_t word;
        memcpy(&word, (const uint8_t *)raw + sizeof word * __builtin_ctz(left), sizeof word);
        tally(counts, word >> 48, word);
    }
    quad->words = marked_zigzags(_mm256_sub_epi64(words, quad->words));
    quad->extras = extra_bytes(quad->words);
}

FOR_VECTOR_CPU SPECIALISED uint8_t *write_quad(const struct quad *quad, uint8_t *out)
{
    const volatile long long *extras = (const long long *)&quad->extras;
    size_t first = extras[0] + extras[1] + 2, second = extras[2] + extras[3] + 2;
    __m256i pairs = join_pairs(_mm256_sllv_epi64(quad->words, quad->extras), quad->extras);
    _mm_storeu_si128((__m128i *)out, _mm256_castsi256_si128(pairs));
    _mm_storeu_si128((__m128i *)(out + first), _mm256_extracti128_si256(pairs, 1));
    return out + first + second;
}

FOR_VECTOR_CPU static uint8_t *pack_quads(struct packer *packer, const __m256i_u *raw, size_t count,
                                          uint8_t *out)
{
    struct quad ring[RING_SIZE];
    for (size_t ahead = 0; ahead < count + 2 * STAGE_LAG; ahead++) {
        size_t middle = ahead - STAGE_LAG, behind = middle - STAGE_LAG; /* huge at first */
        if (behind < count)
            out = write_quad(&ring[behind % RING_SIZE], out);
        if (middle < count)
            measure_quad(&packer->counts, raw + middle, &ring[middle % RING_SIZE]);
        if (ahead < count)
            predict_quad(packer->last_words, raw + ahead, &ring[ahead % RING_SIZE]);
    }
    return out;
}

FOR_VECTOR_CPU static uint8_t *pack_on_vector_cpu(struct packer *packer, ff_level level,
                                                  const struct raw_chunk *chunk, uint8_t *out)
{
    size_t count = chunk->word_count, quads = count / 4;
    if (level == FF_LEVEL_FULL)
        return pack_all(packer, chunk->words, count, true, out);
    out = pack_quads(packer, (const __m256i_u *)chunk->words, quads, out);
    return pack_all(packer, chunk->words + quads * sizeof(__m256i), count % 4, false, out);
}
#endif

static uint8_t *pack_chunk(struct packer *packer, ff_level level, const struct raw_chunk *chunk,
                           uint8_t *out)
{
#if HAS_VECTOR_LOOPS
    if (is_vector_cpu())
        return pack_on_vector_cpu(packer, level, chunk, out);
#endif
    return level == FF_LEVEL_FULL ? pack_all(packer, chunk->words, chunk->word_count, true, out)
                                  : pack_all(packer, chunk->words, chunk->word_count, false, out);
}

/* Threads that switch often make many small chunks, which must not each clear the whole table. */
static void forget_words(struct packer *packer, ff_level level, const struct raw_chunk *chunk)
{
    if (chunk->word_count > SLOT_COUNT / 16) {
        memset(packer->last_words, 0, sizeof packer->last_words);
        return;
    }
    for (size_t i = 1; i <= chunk->word_count; i++) {
        uint16_t slot;
        memcpy(&slot, chunk->words + i * raw_word_size(level) - sizeof slot, sizeof slot);
        packer->last_words[slot] = 0;
    }
}

uint8_t *pack_words(struct packer *packer, ff_level level, const struct raw_chunk *chunk,
                    uint8_t *out)
{
    out = pack_chunk(packer, level, chunk, out);
    forget_words(packer, level, chunk);
    return out;
}
