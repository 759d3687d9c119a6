/* nearest.c: rank names by edit distance, ignoring letter case. */
#include "util/nearest.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST = 128, FAR = 1000, SHORTEST_PART = 3 };

static bool same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* Swapping two neighbours counts as one edit. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned rows[3][LONGEST + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            unsigned replace = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = MIN(replace, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* Typing errors rank first, then longer names that hold the wanted one. */
static unsigned distance_between(const char *wanted, const char *name)
{
    size_t wanted_length = strlen(wanted), length = strlen(name);
    size_t allowed = CLAMP((wanted_length + 1) / 3, 1, 3);
    if (wanted_length <= LONGEST && length <= LONGEST &&
        MAX(length, wanted_length) - MIN(length, wanted_length) <= allowed) {
        unsigned distance = edit_distance(wanted, wanted_length, name, length);
        if (distance <= allowed)
            return distance;
    }
    if (wanted_length >= SHORTEST_PART && strcasestr(name, wanted))
        return MIN(allowed + length - wanted_length, FAR - 1);
    return FAR;
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    unsigned distance = distance_between(nearest->wanted, name);
    if (distance == FAR)
        return;
    size_t place = 0;
    for (; place < nearest->count && nearest->distances[place] <= distance; place++)
        if (strcmp(nearest->names[place], name) == 0)
            return;
    if (place == NEAREST_MAX)
        return;
    nearest->count = MIN(nearest->count + 1, NEAREST_MAX);
    for (size_t i = nearest->count - 1; i > place; i--) {
        nearest->names[i] = nearest->names[i - 1];
        nearest->distances[i] = nearest->distances[i - 1];
    }
    nearest->names[place] = name;
    nearest->distances[place] = distance;
}

char *nearest_hint(const struct nearest *nearest)
{
    GString *hint = g_string_new("");
    for (size_t i = 0; i < nearest->count; i++) {
        bool last = i + 1 == nearest->count;
        const char *joint = last ? " or " : ", ";
        g_string_append_printf(hint, "%s'%s'%s", i ? joint : "; did you mean ", nearest->names[i],
                               last ? "?" : "");
    }
    return g_string_free(hint, FALSE);
}
