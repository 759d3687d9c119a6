/* scanner.h: the tokens and names of a C expression. Private to this folder. */
#pragma once

#include <footfall/footfall.h>

enum { LONGEST_NAME = 1024 };

struct environment;

struct scanner {
    const char *at;
    const struct environment *environment;
    ff_error *error;
    unsigned depth;
    char name[LONGEST_NAME]; /* the latest that was read */
};

/* ---- About some text ---- */

size_t scan_word_length(const char *text);
/* Of a name such as src/list.c, if two colons follow it; else 0. */
size_t scan_file_name_length(const char *text);
/* With its quotes; 0 if it has no end. */
size_t scan_quoted_length(const char *text);
bool scan_is_character(const char *text);

/* ---- What comes next, after any spaces ---- */

char scan_peek(struct scanner *p);
/* Fails, and says that `what` should come next. */
ff_status scan_expected(struct scanner *p, const char *what);

/* Each passes over its kind, and says whether that was there. */
bool scan_token(struct scanner *p, const char *token);
bool scan_keyword(struct scanner *p, const char *word);
bool scan_tag(struct scanner *p);
void scan_qualifiers(struct scanner *p);

/* These also set `name`. A name is words joined by two colons. One in single quotes may hold
 * anything, as in 'Box<int>'::count. */
bool scan_name(struct scanner *p);
bool scan_word(struct scanner *p);
/* Adds to the name, as in "unsigned long". */
void scan_further_words(struct scanner *p);
