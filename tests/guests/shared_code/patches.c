/* Prints what a function returns. With an argument, it first changes that in its own pages. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int answer(void);
__asm__(".pushsection .text\n.balign 16\n.type answer, @function\n"
        "answer: mov $1, %eax\nret\n.size answer, . - answer\n.popsection");

int main(int argc, char **argv)
{
    void *page = (void *)((uintptr_t)answer & ~4095UL);
    if (argc > 1) {
        if (mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
            return 1;
        ((volatile uint8_t *)answer)[1] = (uint8_t)atoi(argv[1]);
        if (mprotect(page, 4096, PROT_READ | PROT_EXEC) != 0)
            return 1;
    }
    printf("%d\n", answer());
    return 0;
}
