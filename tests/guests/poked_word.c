/* Waits for a line, and prints a word that another process may have changed meanwhile. */
#include <stdio.h>
#include <unistd.h>

static volatile long word = 1;

int main(void)
{
    printf("%d %lu\n", getpid(), (unsigned long)&word);
    fflush(stdout);
    getchar();
    long seen = word;
    __asm__ volatile("syscall" : : "a"(39L /* getpid */), "d"(seen) : "rcx", "r11");
    printf("%ld\n", seen);
    return 0;
}
