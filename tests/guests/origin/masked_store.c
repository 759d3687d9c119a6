/* A store under a mask that a stored trace does not hold, with gaps between its lanes. */
#include <immintrin.h>
#include <unistd.h>

int from[8], to[8], mask[8] = {-1, 0, 0, 0, 0, -1, 0, -1};
int result;

int main(void)
{
    from[5] = getpid(); // source
    __asm__ volatile("" : : : "memory");
    __m256i values = _mm256_loadu_si256((__m256i *)from);
    _mm256_maskstore_epi32(to, _mm256_loadu_si256((__m256i *)mask), values);
    result = to[5]; // step
    return 0;
}
