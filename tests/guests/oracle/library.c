// flags: -fno-builtin -Wl,-z,lazy -lm
/* A stretch of real library code: lazy binding, malloc, qsort, printf, vector string functions. */
#include <math.h>
#include <regex.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 24, TEXT_SIZE = 6000 };

static char text[TEXT_SIZE], copy[TEXT_SIZE];
static volatile size_t sink;

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void format_and_sort(void)
{
    char *words[WORDS], *end = text;
    for (int i = 0; i < WORDS; i++) {
        char word[100];
        snprintf(word, sizeof word, "%x:%*s:%.5g", i * 2654435761u, i, "w", exp(i / 3.0) * sin(i));
        words[i] = strdup(word);
    }
    qsort(words, WORDS, sizeof *words, by_text);
    for (int i = 0; i < WORDS; i++) {
        sink += (size_t)strtod(strrchr(words[i], ':') + 1, NULL);
        end = stpcpy(end, words[i]);
        free(words[i]);
    }
}

static void search_and_copy(void)
{
    for (size_t size = 1; size < TEXT_SIZE - 64; size = size * 3 / 2 + 1) {
        memset(copy, 0, size + 32);
        memcpy(copy + size % 31, text, size);
        memmove(copy + 3, copy, size);
        sink +=
            strlen(text + size % 64) + (memcmp(copy, text, size) > 0) + strspn(text, "0123456789");
        sink += (size_t)memchr(text, '!', size) + (size_t)strstr(text, "w:9");
        sink += strncasecmp(text, copy + 3 + size % 31, size) > 0;
    }
}

static void match_and_jump(void)
{
    static jmp_buf back;
    regex_t pattern;
    if (regcomp(&pattern, "e[0-9]+:", REG_EXTENDED) == 0) {
        sink += regexec(&pattern, text, 0, NULL, 0);
        regfree(&pattern);
    }
    if (!setjmp(back))
        longjmp(back, 1);
}

void stretch(void)
{
    format_and_sort();
    search_and_copy();
    match_and_jump();
}
