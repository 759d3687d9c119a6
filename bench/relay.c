/* relay.c: a null pointer is handed on ten times, with much work in between, and then used.
 *
 * It passes through globals, the heap, the stack and a register. The argument is the work's rounds
 * between two steps; each takes some 20 instructions. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { SLOTS = 1 << 16 };

struct parcel {
    long label;
    long *contents;
    char note[48];
};

static long rounds;
static unsigned table[SLOTS];
static unsigned long seed = 1;
long *volatile first, *volatile second;
struct parcel shelf[4];

__attribute__((noipa)) static void count(unsigned long key)
{
    unsigned *slot = &table[key * 0x9e3779b97f4a7c15 >> 48];
    *slot = *slot * 31 + (unsigned)key;
}

/* It keeps the pages of the globals and of the stack busy. */
__attribute__((noipa)) static void work(void)
{
    for (long i = 0; i < rounds; i++) {
        seed ^= seed << 13;
        seed ^= seed >> 7;
        seed ^= seed << 17;
        count(seed);
    }
}

__attribute__((noipa)) static void copy(struct parcel *to, const struct parcel *from)
{
    work();
    memcpy(to, from, sizeof *to);
}

__attribute__((noipa)) static long *hold(long *contents)
{
    work();
    return contents;
}

int main(int argc, char **argv)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    rounds = argc > 1 ? atol(argv[1]) : 0;
    struct parcel *boxes = calloc(2, sizeof *boxes), held;
    first = NULL;
    work();
    shelf[0].contents = first;
    copy(&shelf[1], &shelf[0]);
    copy(&boxes[0], &shelf[1]);
    copy(&boxes[1], &boxes[0]);
    copy(&held, &boxes[1]);
    copy(&shelf[2], &held);
    second = hold(shelf[2].contents);
    work();
    shelf[3].contents = second;
    copy(&shelf[0], &shelf[3]);
    work();
    free(boxes);
    return (int)*shelf[0].contents;
}
