// flags: -Wno-psabi
/* Passes and returns a value of every class of the ABI, and of every shape that GDB prints. */
#include "passing.h"

#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <wchar.h>

enum level { LOW = -1, MIDDLE, HIGH = 7 };
enum mode { READ = 1, WRITE = 2, APPEND = 8 };
typedef struct {
    int x, y;
} point;
typedef struct {
    float a, b, c;
} floats;
typedef struct {
    double weight;
    const char *name;
} mixed;
typedef struct {
    char tag;
    float ratio;
    double rest;
} shared_word;
typedef struct {
    long a, b;
} pair;
typedef struct {
    long id;
    char text[24];
    const char *note;
    short many[30];
    point corners[12];
} large;
typedef struct {
    char kind;
    long wide;
} __attribute__((packed)) packed;
typedef struct {
    unsigned low : 3;
    int middle : 9;
    bool on : 1;
    enum mode mode : 4;
    float f;
} bits;
typedef struct {
    long double only;
} extended;
typedef struct {
    int tag;
    union {
        int whole;
        float real;
    };
    struct {
        char c[3];
    } inner;
} nested;
typedef struct {
    _Alignas(32) int first;
} aligned;
typedef struct {
    int cells[2][2];
} square;
typedef union {
    double real;
    long whole;
} either;
typedef union {
    float f[2];
    double d;
} reals;
typedef float vector __attribute__((vector_size(16)));
typedef int (*callback)(int);

ECHO(char, char)
ECHO(byte, uint8_t)
ECHO(wide, wchar_t)
ECHO(short, short)
ECHO(bool, bool)
ECHO(unsigned, unsigned long)
ECHO(huge, __int128)
ECHO(float, float)
ECHO(double, double)
ECHO(long_double, long double)
ECHO(quad, __float128)
ECHO(complex_float, float complex)
ECHO(complex_double, double complex)
ECHO(complex_long_double, long double complex)
ECHO(level, enum level)
ECHO(mode, enum mode)
ECHO(string, const char *)
ECHO(wide_string, const wchar_t *)
ECHO(pointer, int *)
ECHO(callback, callback)
ECHO(point, point)
ECHO(floats, floats)
ECHO(mixed, mixed)
ECHO(shared_word, shared_word)
ECHO(large, large)
ECHO(packed, packed)
ECHO(bits, bits)
ECHO(extended, extended)
ECHO(nested, nested)
ECHO(square, square)
ECHO(either, either)
ECHO(reals, reals)
ECHO(vector, vector)

PASS void pass_many(char a, short b, int c, long d, unsigned e, bool f, char g, const char *h,
                    long double i, short j)
{
    USE(a);
    USE(b);
    USE(c);
    USE(d);
    USE(e);
    USE(f);
    USE(g);
    USE(h);
    USE(i > 0);
    USE(j);
}

PASS double pass_many_reals(double a, float b, double c, double d, double e, double f, double g,
                            floats spilled, double h, float i, int j)
{
    USE(spilled.a);
    return a + b + c + d + e + f + g + h + i + j;
}

/* What does not fit whole goes on the stack, and leaves its registers to what follows. */
PASS large pass_crowded(int a, int b, int c, int d, pair spilled, int e, aligned far, int f)
{
    USE(far.first);
    return (large){.id = a + b + c + d + spilled.a + spilled.b + e + f};
}

PASS void pass_crowded_huge(int a, int b, int c, int d, int e, __int128 f, int g, __int128 h)
{
    USE(a);
    USE(b);
    USE(c);
    USE(d);
    USE(e);
    USE(f > 9);
    USE(g);
    USE(h > 9);
}

PASS int pass_transparent(__CONST_SOCKADDR_ARG address, int after)
{
    return after + !address.__sockaddr__;
}

PASS int pass_registers(register int a, register int b)
{
    return a * b;
}

PASS int pass_variadic(const char *format, double first, ...)
{
    USE(first);
    return *format;
}

/* Optimizers change the parameters of these. */
PASS static int pass_constant(int scale, int unused, int value)
{
    (void)unused;
    USE(value);
    return scale * value;
}

PASS static long pass_shifted(int scale, long a, long b, long c, long d, long e, long f, long g,
                              large h)
{
    USE(&g);
    USE(&h);
    return scale * (a + b + c + d + e + f);
}

PASS static long pass_member(const pair *from, long more)
{
    return from->b + more;
}

PASS static int pass_addressed(int first, point second)
{
    USE(&first);
    USE(&second);
    return first + second.y;
}

int numbers[4];
char text[400] = "in a variable";

static int twice(int number)
{
    return 2 * number;
}

static void give_strings(void)
{
    CALL(string, "quote \" slash \\ tab \t bell \a escape \0331 \xff caf\xc3\xa9");
    CALL(string, "");
    CALL(string, NULL);
    CALL(string, (char *)16);
    CALL(string, text + 3);
    for (int i = 0; i < 300; i++)
        text[i] = (char)(i > 20 && i < 60 ? '-' : 'a' + i % 26);
    CALL(string, text);
    text[200] = 0;
    CALL(string, text);
    CALL(wide_string, L"wide \x263a");
}

static void give_scalars(void)
{
    static int own;
    for (const char *c = "a'\n\033\377"; *c; c++)
        CALL(char, *c);
    CALL(char, 0);
    CALL(byte, 200);
    CALL(wide, L'x');
    CALL(short, -300);
    CALL(bool, true);
    CALL(unsigned, UINT64_MAX);
    CALL(huge, -((__int128)1 << 100));
    CALL(float, 0.1F);
    CALL(float, NAN);
    CALL(double, 1e100 / 3);
    CALL(double, -INFINITY);
    CALL(double, -NAN);
    CALL(long_double, 1.0L / 3);
    CALL(quad, (__float128)1 / 3);
    CALL(complex_float, 1.5F - 2 * I);
    CALL(complex_double, 0.25 + 4 * I);
    CALL(complex_long_double, 3.0L + 5 * I);
    CALL(level, LOW);
    CALL(level, 3);
    for (int mode = 0; mode < 8; mode++)
        CALL(mode, mode);
    CALL(pointer, &numbers[2]);
    CALL(pointer, &own);
    CALL(callback, twice);
}

int main(void)
{
    give_strings();
    give_scalars();
    CALL(point, (point){3, -4});
    CALL(floats, (floats){1, 2.5F, 3});
    CALL(mixed, (mixed){72.5, "heavy"});
    CALL(shared_word, (shared_word){'t', 0.5F, 8});
    CALL(large, (large){9, "short", "a note", {1, 2, [29] = 3}, {{1, 2}}});
    CALL(packed, (packed){'p', 1L << 40});
    CALL(bits, (bits){5, -100, true, READ | APPEND, 2});
    CALL(extended, (extended){2.5L});
    CALL(nested, (nested){1, {.real = 1}, {"ab"}});
    CALL(square, (square){{{1, 2}, {3, 4}}});
    CALL(either, (either){2});
    CALL(reals, (reals){{1, 2}});
    CALL(vector, (vector){1, 2, 3, 4});
    CALL(many, 'a', 2, 3, 4, 5, true, 'g', "on the stack", 9.5L, -10);
    CALL(many_reals, 1, 2, 3, 4, 5, 6, 7, (floats){8, 9, 10}, 11, 12, 13);
    CALL(crowded, 1, 2, 3, 4, (pair){5, 6}, 7, (aligned){8}, 9);
    CALL(crowded_huge, 1, 2, 3, 4, 5, (__int128)6 << 64 | 1, 7, (__int128)8 << 64 | 2);
    CALL(transparent, NULL, 4);
    CALL(registers, 6, 7);
    CALL(variadic, "%d", 1.5, 2);
    for (int i = HIDE(0); i < HIDE(2); i++) {
        USE(pass_constant(3, i + 5, i));
        USE(pass_shifted(3, i, i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, (large){.id = i}));
        USE(pass_member(&(pair){i, i + 1}, i + 2));
        USE(pass_addressed(i, (point){i + 1, i + 2}));
    }
    return 0;
}
