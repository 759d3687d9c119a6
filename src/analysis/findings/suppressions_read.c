/* suppressions_read.c: read Valgrind's suppression files, whose rules look like this:
 *
 *     {
 *        any name
 *        Memcheck:Leak
 *        match-leak-kinds: definite
 *        fun:malloc
 *        ...
 *        obj:*libfoo.so*
 *     }
 */
#include "analysis/findings/suppressions.h"
#include "util/fail.h"
#include "util/text.h"

struct reader {
    ff_suppressions *into;
    const char *path;
    char **lines;
    unsigned number; /* of the current line, from 1 */
    char *line;      /* without the blanks around it; NULL at the end */
    ff_error *error;
};

static const struct kind_row {
    const char *tool, *name;
    enum rule_kind kind;
    unsigned size;
    bool names_parameter; /* on a line of its own, as in "write(buf)" */
} kinds[] = {
    {"Memcheck", "Addr1", .kind = RULE_ACCESS, .size = 1},
    {"Memcheck", "Addr2", .kind = RULE_ACCESS, .size = 2},
    {"Memcheck", "Addr4", .kind = RULE_ACCESS, .size = 4},
    {"Memcheck", "Addr8", .kind = RULE_ACCESS, .size = 8},
    {"Memcheck", "Addr16", .kind = RULE_ACCESS, .size = 16},
    {"Memcheck", "Addr32", .kind = RULE_ACCESS, .size = 32},
    {"Memcheck", "Param", .kind = RULE_SYSCALL, .names_parameter = true},
    {"Memcheck", "FishyValue", .names_parameter = true},
    {"Memcheck", "Free", .kind = RULE_FREE},
    {"Memcheck", "Leak", .kind = RULE_LEAK},
    {"Helgrind", "Race", .kind = RULE_RACE},
};

static const char *const other_kinds[] = {
    "Cond",           "Value0",       "Value1",      "Value2",      "Value4",
    "Value8",         "Value16",      "Value32",     "Jump",        "Overlap",
    "CoreMem",        "User",         "Mempool",     "ReallocZero", "BadAlign",
    "BadSize",        "SizeMismatch", "FreeMemLock", "UnlockBogus", "UnlockForeign",
    "UnlockUnlocked", "PthAPIerror",  "LockOrder",   "Misc",        "Dubious",
};

/* Their rules are passed over, as Memcheck does with them. */
static const char *const other_tools[] = {"drd", "exp-sgcheck", "exp-ptrcheck", "Addrcheck"};

static bool is_word(const char *text, const char *word)
{
    return g_ascii_strcasecmp(text, word) == 0;
}

static bool is_among(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_word(text, words[i]))
            return true;
    return false;
}

/* What follows a prefix of any case, without leading blanks; or NULL. */
static char *after_prefix(char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return g_ascii_strncasecmp(text, prefix, length) == 0
               ? text + length + strspn(text + length, " \t")
               : NULL;
}

/* Goes to the next line that is neither blank nor a comment. */
static bool advance(struct reader *reader)
{
    while (reader->lines[reader->number]) {
        reader->line = g_strstrip(reader->lines[reader->number++]);
        if (reader->line[0] && reader->line[0] != '#')
            return true;
    }
    reader->line = NULL;
    return false;
}

static ff_status expected(const struct reader *reader, const char *what)
{
    if (!reader->line)
        return FAIL(reader->error, FF_ERR_ARGUMENT, "%s:%u: expected %s, but the file ends",
                    reader->path, reader->number, what);
    return FAIL(reader->error, FF_ERR_ARGUMENT, "%s:%u: expected %s, not '%.80s'", reader->path,
                reader->number, what, reader->line);
}

/* "Memcheck:Addr4", where several tools may stand before the colon. Leaves `*row` NULL for a kind
 * that has no row. */
static ff_status read_kind(struct reader *reader, const struct kind_row **row, bool *is_foreign)
{
    static const char what[] = "a tool and a kind, such as Memcheck:Leak or Helgrind:Race";
    if (!advance(reader) || !strchr(reader->line, ':'))
        return expected(reader, what);
    g_auto(GStrv) parts = g_strsplit(reader->line, ":", 2);
    g_auto(GStrv) tools = g_strsplit(parts[0], ",", 0);
    const char *name = g_strstrip(parts[1]);
    bool is_known = false;
    *is_foreign = true;
    for (char **each = tools; *each; each++) {
        const char *tool = g_strstrip(*each);
        for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
            *is_foreign &= !is_word(tool, kinds[i].tool);
            if (is_word(tool, kinds[i].tool) && is_word(name, kinds[i].name))
                *row = &kinds[i];
        }
        is_known |= is_among(tool, other_tools, G_N_ELEMENTS(other_tools));
    }
    if (!*is_foreign)
        is_known = *row || is_among(name, other_kinds, G_N_ELEMENTS(other_kinds));
    return is_known ? FF_OK : expected(reader, what);
}

/* A leak is reported only if it is definite, together with the blocks that hang from it. */
static ff_status read_leak_kinds(struct reader *reader, const char *list, struct rule *rule)
{
    static const char *const ours[] = {"definite", "all"};
    static const char *const others[] = {"indirect", "possible", "reachable", "none"};
    g_auto(GStrv) words = g_strsplit(list, ",", 0);
    rule->kind = RULE_OTHER;
    for (char **word = words; *word; word++) {
        if (is_among(g_strstrip(*word), ours, G_N_ELEMENTS(ours)))
            rule->kind = RULE_LEAK;
        else if (!is_among(*word, others, G_N_ELEMENTS(others)))
            return expected(reader, "leak kinds among definite, indirect, possible, reachable, "
                                    "all and none");
    }
    advance(reader);
    return FF_OK;
}

static ff_status read_parameter(struct reader *reader, struct rule *rule)
{
    const char *bracket = reader->line ? strchr(reader->line, '(') : NULL;
    if (!bracket || after_prefix(reader->line, "fun:"))
        return expected(reader, "a call and its parameter, such as write(buf)");
    char *call = after_prefix(reader->line, "socketcall.");
    call = call ? call : reader->line;
    rule->syscall = g_string_chunk_insert_len(reader->into->texts, call, bracket - call);
    advance(reader);
    return FF_OK;
}

static ff_status read_pattern(struct reader *reader)
{
    struct frame_pattern pattern = {.kind = PATTERN_ANY_FRAMES};
    char *text = reader->line, *colon;
    uint64_t line;
    if (text && (text = after_prefix(reader->line, "fun:"))) {
        pattern.kind = PATTERN_FUNCTION;
        text[strcspn(text, "@")] = '\0'; /* a symbol's version */
    } else if (reader->line && (text = after_prefix(reader->line, "obj:"))) {
        pattern.kind = PATTERN_OBJECT;
    } else if (reader->line && (text = after_prefix(reader->line, "src:"))) {
        pattern.kind = PATTERN_SOURCE;
        if ((colon = strrchr(text, ':'))) {
            if (!text_to_number(colon + 1, &line) || line > UINT_MAX)
                return expected(reader, "src:FILE or src:FILE:LINE");
            pattern.line = (unsigned)line;
            *colon = '\0';
        }
    } else if (!reader->line || strcmp(reader->line, "...") != 0) {
        return expected(reader, "a frame (fun:, obj:, src: or ...), or } after one");
    }
    pattern.text = text ? g_string_chunk_insert_const(reader->into->texts, text) : NULL;
    g_array_append_val(reader->into->patterns, pattern);
    advance(reader);
    return FF_OK;
}

static bool is_at(const struct reader *reader, const char *text)
{
    return reader->line && strcmp(reader->line, text) == 0;
}

static ff_status skip_rule(struct reader *reader)
{
    while (advance(reader) && !is_at(reader, "{"))
        if (is_at(reader, "}"))
            return FF_OK;
    return expected(reader, "}");
}

static ff_status read_rule(struct reader *reader)
{
    if (!is_at(reader, "{"))
        return expected(reader, "{ to begin a suppression");
    if (!advance(reader) || is_at(reader, "}"))
        return expected(reader, "the suppression's name");
    const struct kind_row *row = NULL;
    bool is_foreign = false;
    ff_status status = read_kind(reader, &row, &is_foreign);
    if (status != FF_OK || is_foreign)
        return status == FF_OK ? skip_rule(reader) : status;
    struct rule rule = {.kind = row ? row->kind : RULE_OTHER,
                        .size = row ? row->size : 0,
                        .first_pattern = reader->into->patterns->len};
    const char *list = advance(reader) ? after_prefix(reader->line, "match-leak-kinds:") : NULL;
    if (list && rule.kind == RULE_LEAK)
        status = read_leak_kinds(reader, list, &rule);
    else if (row && row->names_parameter)
        status = read_parameter(reader, &rule);
    for (; status == FF_OK && (!rule.pattern_count || !is_at(reader, "}")); rule.pattern_count++)
        status = read_pattern(reader);
    g_array_append_val(reader->into->rules, rule);
    return status;
}

static ff_status read_file(ff_suppressions *into, const char *path, ff_error *error)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, &failure))
        return FAIL(error, FF_ERR_IO, "cannot read suppressions: %s", failure->message);
    if (strlen(text) != size)
        return FAIL(error, FF_ERR_ARGUMENT, "%s has zero bytes, as UTF-16 does; save it as UTF-8",
                    path);
    const char *unmarked = text_after(g_strchomp(text), "\xef\xbb\xbf");
    g_auto(GStrv) lines =
        g_strsplit(unmarked ? unmarked : text, strchr(text, '\n') ? "\n" : "\r", 0);
    struct reader reader = {.into = into, .path = path, .lines = lines, .error = error};
    ff_status status = FF_OK;
    while (status == FF_OK && advance(&reader))
        status = read_rule(&reader);
    return status;
}

ff_status ff_suppressions_read(const char *const *paths, ff_suppressions **suppressions,
                               ff_error *error)
{
    *suppressions = g_new(ff_suppressions, 1);
    **suppressions = (ff_suppressions){
        .rules = g_array_new(FALSE, FALSE, sizeof(struct rule)),
        .patterns = g_array_new(FALSE, FALSE, sizeof(struct frame_pattern)),
        .texts = g_string_chunk_new(4096),
    };
    ff_status status = FF_OK;
    for (; status == FF_OK && paths && *paths; paths++)
        status = read_file(*suppressions, *paths, error);
    if (status != FF_OK)
        ff_suppressions_free(g_steal_pointer(suppressions));
    return status;
}

void ff_suppressions_free(ff_suppressions *suppressions)
{
    if (!suppressions)
        return;
    g_array_unref(suppressions->rules);
    g_array_unref(suppressions->patterns);
    g_string_chunk_free(suppressions->texts);
    g_free(suppressions);
}
