// scatter COUNT [abort|kill|announce]: makes COUNT stores that do not compress, then ends as told.
#include "check.h"

static volatile uint8_t table[1 << 20];

OPAQUE static void last_words(void)
{
    abort();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    if (!strcmp(mode, "announce")) {
        printf("%d\n", getpid());
        fflush(stdout);
    }
    uint64_t state = 1;
    for (long left = atol(argv[1]); left > 0; left--) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        table[state >> 44] = 1;
    }
    if (!strcmp(mode, "abort"))
        last_words();
    if (!strcmp(mode, "kill"))
        raise(SIGKILL);
    if (!strcmp(mode, "announce"))
        getchar();
    puts("done");
}
