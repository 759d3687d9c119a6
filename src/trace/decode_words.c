/* decode_words.c: read the words of a sweep.
 *
 * Where a word starts depends on the size of the one before, so a plain loop spends most of its
 * time waiting for that. The vector loop first finds, for every byte, how long a word and a pair of
 * words would be that started there. */
#include "trace/decoder.h"
#include "trace/vector.h"
#include "trace/words.h"

SPECIALISED void place_word(uint64_t *last_words, const struct listed_word *listed,
                            int64_t difference, uint64_t *frames)
{
    frames[listed->place] = last_words[listed->slot] += (uint64_t)difference;
}

#if HAS_VECTOR_LOOPS
#include <immintrin.h>

enum { WINDOW = 1024 }; /* bytes; far less than a stream's padding */

struct sizes {
    _Alignas(32) uint8_t of_one[WINDOW], of_two[WINDOW];
};

/* One more than the number of each byte's trailing zeros, and at most 8. */
FOR_VECTOR_CPU SPECIALISED __m256i word_sizes(const uint8_t *at)
{
    __m256i by_low =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(8, 1, 2, 1, 3, 1, 2, 1, 4, 1, 2, 1, 3, 1, 2, 1));
    __m256i by_high =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(8, 5, 6, 5, 7, 5, 6, 5, 8, 5, 6, 5, 7, 5, 6, 5));
    __m256i bytes = *(const __m256i_u *)at, nibble = _mm256_set1_epi8(15);
    return _mm256_min_epu8(_mm256_shuffle_epi8(by_low, bytes & nibble),
                           _mm256_shuffle_epi8(by_high, _mm256_srli_epi16(bytes, 4) & nibble));
}

/* A shuffle reaches only within 16 bytes, so a second one looks at the sizes from 8 bytes on. */
FOR_VECTOR_CPU SPECIALISED void measure(const uint8_t *bytes, size_t count, struct sizes *sizes)
{
    __m256i places = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    for (size_t i = 0; i < count; i += sizeof(__m256i)) {
        __m256i first = word_sizes(bytes + i), next = _mm256_add_epi8(places, first);
        __m256i near = _mm256_shuffle_epi8(first, _mm256_add_epi8(next, _mm256_set1_epi8(112)));
        __m256i far = _mm256_shuffle_epi8(word_sizes(bytes + i + 8),
                                          _mm256_sub_epi8(next, _mm256_set1_epi8(8)));
        *(__m256i *)&sizes->of_one[i] = first;
        *(__m256i *)&sizes->of_two[i] = _mm256_add_epi8(first, near | far);
    }
}

/* A word of N bytes has 7 * N bits, above the N that give its size. */
FOR_VECTOR_CPU SPECIALISED int64_t word_of_size(const uint8_t *at, size_t size)
{
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return unzigzag(__bextr_u64(bytes, size * (7 << 8 | 1)));
}

/* Returns how many words it read. */
FOR_VECTOR_CPU static size_t read_pairs(struct decoder *decoder, const uint8_t *end,
                                        const struct listed_word *listed, size_t count,
                                        uint64_t *frames)
{
    const struct listed_word *next = listed, *pairs_end = listed + (count & ~(size_t)1);
    const uint8_t *word = decoder->word;
    uint64_t *last_words = decoder->last_words;
    while (next < pairs_end && word <= end) {
        struct sizes sizes;
        size_t likely = 2 * (size_t)(pairs_end - next) + 32, at = 0;
        size_t measured = likely < WINDOW ? likely : WINDOW;
        measure(word, measured, &sizes);
        for (; next < pairs_end && at < measured; next += 2) {
            size_t one = sizes.of_one[at], two = sizes.of_two[at];
            const struct listed_word first = next[0], second = next[1];
            int64_t differences[] = {word_of_size(word + at, one),
                                     word_of_size(word + at + one, two - one)};
            place_word(last_words, &first, differences[0], frames);
            place_word(last_words, &second, differences[1], frames);
            at += two;
        }
        word += at;
    }
    decoder->word = word;
    return (size_t)(next - listed);
}
#endif

bool decoder_read_words(struct decoder *decoder, const struct listed_word *listed, size_t count,
                        uint64_t *frames)
{
    const struct buffer *stream = &decoder->streams[STREAM_WORDS];
    const uint8_t *end = stream->data + stream->size;
    size_t done = 0;
#if HAS_VECTOR_LOOPS
    if (is_vector_cpu())
        done = read_pairs(decoder, end, listed, count, frames);
#endif
    const uint8_t *word = decoder->word;
    for (; done < count && word <= end; done++)
        place_word(decoder->last_words, &listed[done], word_get(&word, false), frames);
    decoder->word = word;
    return word <= end;
}
