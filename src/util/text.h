/* text.h: numbers and untrusted names, to and from the text that people read and type. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Decimal or 0x hexadecimal. Decimals may have thousands commas, or a fraction and k, M, G or T
 * in either case. A number's suffixes are powers of 1000. A size's are powers of 1024 and may go
 * on with B or iB. */
bool text_to_number(const char *text, uint64_t *number);
bool text_to_size(const char *text, uint64_t *size);

/* "1,234,567" and "1.2 MiB". Passed as `text_count(n).text`, they need no freeing. */
struct short_text {
    char text[32];
};
struct short_text text_count(uint64_t count);
struct short_text text_size(uint64_t bytes);

/* Some bytes as one little-endian number in hexadecimal; NULL for NULL. Free with g_free. */
char *text_hex_number(const uint8_t *bytes, size_t size);

/* What follows `prefix`, or NULL if the text does not begin with it. */
const char *text_after(const char *text, const char *prefix);

/* One line of valid UTF-8 that cannot steer a terminal: bytes that are not printable characters
 * become \xNN. Free with g_free. */
char *text_safe(const char *bytes);
/* The same, cut after `longest` characters and then ended with an ellipsis. */
char *text_shortened(const char *bytes, long longest);
/* Quoted if a shell would need that. Free with g_free. */
char *text_shell_word(const char *word);
