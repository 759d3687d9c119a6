// A handler opens each page that faults, as a garbage collector does, and the access runs again.
#include "check.h"
#include <immintrin.h>

enum { PAGES = 16 };
static uint8_t *area;
static volatile int faults;

HANDLER(open_page)
{
    uint8_t *page = area + ((uint8_t *)info->si_addr - area) / PAGE * PAGE;
    mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    faults++;
}

static void close_pages(void)
{
    faults = 0;
    mprotect(area, PAGES * PAGE, PROT_NONE);
}

__attribute__((target("avx2"))) OPAQUE static int gather_sum(void)
{
    __m256i pages = _mm256_slli_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), 12);
    __m256i lanes = _mm256_i32gather_epi32((const int *)area, pages, 1);
    int sum = 0;
    for (int i = 0; i < 8; i++)
        sum += ((__v8si)lanes)[i] & 0xff;
    return sum;
}

int main(void)
{
    area = map_pages(PAGES, PROT_NONE);
    on_signal(SIGSEGV, open_page, 0);
    void *to = area;
    size_t count = PAGES * PAGE;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(3) : "memory");
    check("rep resumes", faults == PAGES && area[PAGES * PAGE - 1] == 3 && count == 0);

    close_pages();
    check("gather resumes", gather_sum() == 24 && faults == 8);

    close_pages();
    for (int i = 0; i < PAGES * PAGE; i += 512)
        ((volatile uint8_t *)area)[i]++;
    check("a loop resumes", faults == PAGES && area[0] == 4 && area[(PAGES - 1) * PAGE] == 4);

    emit_return(area + PAGE - 2, 42);
    for (int round = 0; round < 2; round++) {
        close_pages();
        check("a fetch resumes", run_code(area + PAGE - 2) == 42 && faults == 2);
    }
}
