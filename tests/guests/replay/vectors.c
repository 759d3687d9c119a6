// flags: -mavx2
/* Passes a value that fills a ymm register. */
#include <immintrin.h>

__attribute__((noipa)) static __m256d add(__m256d a, __m256d b)
{
    return a + b;
}

int main(void)
{
    return add((__m256d){1, 2, 3, 4}, (__m256d){10, 20, 30, 40})[3] != 44;
}
