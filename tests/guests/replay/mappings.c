// flags: -O0
/* Changes memory by other means than stores, then stops at checkpoint(). */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096 };

int *moved, *dropped, *unmapped, *shared;
int between, later;
char copied[20000];

static void checkpoint(void)
{
}

static int *page_holding(int value, int sharing)
{
    int *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    *page = value;
    return page;
}

static int region(int round)
{
    if (round == 0)
        return between = later = 1;
    checkpoint();
    return later;
}

int main(void)
{
    moved = mremap(page_holding(11, MAP_PRIVATE), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
                   page_holding(12, MAP_PRIVATE));
    dropped = page_holding(22, MAP_PRIVATE);
    madvise(dropped, PAGE, MADV_DONTNEED);
    shared = page_holding(44, MAP_SHARED);
    if (fork() == 0)
        _exit(*shared = 45);
    wait(NULL);
    unmapped = page_holding(33, MAP_PRIVATE);
    munmap(unmapped, PAGE);
    char *to = copied, *from = copied;
    size_t count = sizeof copied - 2;
    *to++ = 'a';
    *to++ = 'b';
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    region(0);
    between = later = 2;
    return region(1) - 2;
}
