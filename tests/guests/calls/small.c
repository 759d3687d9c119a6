/* A small call graph. With -finstrument-functions it writes trace.txt as pvtrace's hooks do. */
#include <stdio.h>

#define KEPT __attribute__((noipa))
#define UNTRACED __attribute__((no_instrument_function))

static volatile int cells[64];

UNTRACED static void note(char mark, void *function)
{
    static FILE *file;
    if (file || (file = fopen("trace.txt", "w")))
        (void)fprintf(file, "%c%p\n", mark, function);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): gcc calls these names
UNTRACED void __cyg_profile_func_enter(void *function, __attribute__((unused)) void *site)
{
    note('E', function);
}

UNTRACED void __cyg_profile_func_exit(void *function, __attribute__((unused)) void *site)
{
    note('X', function);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

KEPT static void fill(void)
{
    for (int i = 0; i < 6400; i++)
        cells[i % 64] = i; /* the hot store */
}

KEPT static int peek(void)
{
    return cells[0];
}

KEPT static void middle(void)
{
    for (int i = 0; i < 5; i++)
        fill(); /* the hot call */
    cells[1] = peek();
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        middle();
    return peek() == 0;
}
