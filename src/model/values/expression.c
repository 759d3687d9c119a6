/* expression.c: parse by recursive descent, and evaluate on the way. */
#include "model/values/expression.h"

#include "model/values/literal.h"
#include "model/values/operators.h"
#include "model/values/scanner.h"
#include "util/fail.h"

#include <errno.h>
#include <string.h>

enum { DEEPEST = 100 };

/* Reads a type in parentheses. If there is none, `*type` is NULL and nothing is read. */
static ff_status parse_type(struct scanner *p, const struct type **type)
{
    const char *start = p->at;
    unsigned stars = 0;
    *type = NULL;
    if (!scan_token(p, "("))
        return FF_OK;
    scan_qualifiers(p);
    bool is_tag = scan_tag(p), has_name = scan_name(p);
    scan_further_words(p);
    for (; scan_token(p, "*"); stars++)
        scan_qualifiers(p);
    if (has_name && scan_token(p, ")")) {
        *type = is_tag ? NULL : type_builtin(p->name);
        struct value hiding;
        const struct environment *names = p->environment;
        bool is_certain = is_tag || stars;
        if (!*type && (is_certain || names->find_value(names->context, p->name, &hiding, NULL)))
            *type = names->find_type(names->context, p->name, is_tag);
        if (!*type && is_certain)
            return FAIL(p->error, FF_ERR_ARGUMENT, "there is no type named '%s'", p->name);
    }
    while (*type && stars--)
        *type = type_pointer_to(*type);
    p->at = *type ? p->at : start;
    return FF_OK;
}

/* ---- Operands ---- */

static ff_status parse_binary(struct scanner *p, unsigned lowest, struct operand *left);

static ff_status parse_number(struct scanner *p, struct value *value)
{
    const struct machine *machine = p->environment->machine;
    char *end, *real_end;
    double real = g_ascii_strtod(p->at, &real_end);
    errno = 0;
    uint64_t number = g_ascii_strtoull(p->at, &end, 0);
    bool is_too_large = errno == ERANGE, is_real = *end && strchr(".eEpP", *end) && real_end > end;
    end = is_real ? real_end : end;
    size_t suffix = scan_word_length(end);
    if (suffix != strspn(end, is_real ? "fF" : "uUlL") || (is_too_large && !is_real) ||
        end == p->at)
        return scan_expected(p, "a number of at most 64 bits");
    bool is_long = number > (*p->at == '0' ? UINT32_MAX : INT32_MAX) || strcspn(end, "lL") < suffix;
    bool is_unsigned = number > (is_long ? INT64_MAX : INT32_MAX) || strcspn(end, "uU") < suffix;
    static const char *const types[] = {"int", "unsigned int", "long", "unsigned long"};
    if (is_real)
        value_of_real(machine, type_builtin(suffix ? "float" : "double"), real, value);
    else
        value_of_integer(machine, type_builtin(types[2 * is_long + is_unsigned]), number, value);
    p->at = end + suffix;
    return FF_OK;
}

static ff_status parse_quoted(struct scanner *p, struct operand *operand)
{
    size_t length = scan_quoted_length(p->at);
    if (!length)
        return FAIL(p->error, FF_ERR_ARGUMENT, "%s lacks its closing quote", p->at);
    g_autoptr(GString) bytes = literal_parse(p->at, length);
    operand->is_string = *p->at == '"';
    if (!operand->is_string && bytes->len != 1)
        return FAIL(p->error, FF_ERR_ARGUMENT, "%.*s is not one character", (int)length, p->at);
    value_of_integer(p->environment->machine, type_builtin(operand->is_string ? "void" : "char"),
                     *bytes->str, &operand->value);
    p->at += length;
    return FF_OK;
}

static ff_status parse_variable(struct scanner *p, struct value *value)
{
    static const char *const constants[] = {"true", "false", "NULL", "nullptr"};
    const struct environment *names = p->environment;
    if (!scan_name(p))
        return scan_expected(p, "a name or a number");
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++) {
        if (strcmp(p->name, constants[i]) == 0) {
            value_of_integer(names->machine, type_builtin("int"), i == 0, value);
            return FF_OK;
        }
    }
    return names->find_value(names->context, p->name, value, p->error);
}

static ff_status parse_enclosed(struct scanner *p, const char *closing, struct operand *operand)
{
    ff_status status = parse_binary(p, 0, operand);
    if (status != FF_OK || scan_token(p, closing))
        return status;
    return scan_expected(p, *closing == ')' ? "')'" : "']'");
}

static ff_status parse_primary(struct scanner *p, struct operand *operand)
{
    char first = scan_peek(p);
    operand->is_string = false;
    operand->loss = NULL;
    if (scan_token(p, "("))
        return parse_enclosed(p, ")", operand);
    if (first == '"' || scan_is_character(p->at))
        return parse_quoted(p, operand);
    if (g_ascii_isdigit(p->at[first == '.']) && !scan_file_name_length(p->at))
        return parse_number(p, &operand->value);
    if (!scan_token(p, "$"))
        return parse_variable(p, &operand->value);
    scan_word(p);
    if (!value_of_register(p->environment->machine, p->name, &operand->value))
        return FAIL(p->error, FF_ERR_ARGUMENT, "there is no register named '$%s'", p->name);
    return FF_OK;
}

static void finish_operand(const struct scanner *p, const char *start, struct operand *operand)
{
    const char *end = p->at;
    while (end > start && g_ascii_isspace(end[-1]))
        end--;
    if (!operand->is_string || *start == '"')
        operand->part = (struct part){start, (int)(end - start)};
    operand_follow_reference(operand);
}

static ff_status parse_postfix(struct scanner *p, struct operand *operand)
{
    const char *start = p->at;
    struct operand index;
    ff_status status = parse_primary(p, operand);
    while (status == FF_OK) {
        finish_operand(p, start, operand);
        if (scan_token(p, ".") || scan_token(p, "->"))
            status = scan_word(p) ? operate_member(operand, p->name, p->error)
                                  : scan_expected(p, "the name of a member");
        else if (!scan_token(p, "["))
            break;
        else if ((status = parse_enclosed(p, "]", &index)) == FF_OK)
            status = operate_index(operand, &index, p->error);
    }
    return status;
}

static ff_status parse_unary(struct scanner *p, struct operand *operand);

/* Of `type`, or if that is NULL of the operand that follows. */
static ff_status parse_sizeof(struct scanner *p, const struct type *type, struct operand *operand)
{
    ff_status status = type ? FF_OK : parse_unary(p, operand);
    if (status != FF_OK)
        return status;
    type = type ? type : operand->value.type;
    if (!type->size && !type_is_record(type))
        return FAIL(p->error, FF_ERR_ARGUMENT, "the size that sizeof asks for is not known");
    *operand = (struct operand){0};
    value_of_integer(p->environment->machine, type_builtin("unsigned long"), type->size,
                     &operand->value);
    return FF_OK;
}

static ff_status parse_unary(struct scanner *p, struct operand *operand)
{
    char op = scan_peek(p);
    const char *start = p->at;
    const struct type *type;
    if (++p->depth > DEEPEST)
        return FAIL(p->error, FF_ERR_LIMIT, "it nests more than %d deep", DEEPEST);
    bool is_sizeof = scan_keyword(p, "sizeof");
    ff_status status = parse_type(p, &type);
    if (status != FF_OK)
        return status;
    if (is_sizeof) {
        status = parse_sizeof(p, type, operand);
    } else if (type || (op && strchr("-+!~*&", op))) {
        p->at += !type;
        if ((status = parse_unary(p, operand)) == FF_OK)
            status =
                type ? operate_cast(operand, type, p->error) : operate_unary(operand, op, p->error);
    } else {
        status = parse_postfix(p, operand);
    }
    if (status == FF_OK)
        finish_operand(p, start, operand);
    p->depth--;
    return status;
}

/* Longer tokens come before those that they begin with. */
static const struct binary {
    const char *token;
    int op;
    unsigned precedence;
} binaries[] = {
    {"||", OP_OR, 1},      {"&&", OP_AND, 2},      {"==", OP_EQUAL, 6}, {"!=", OP_UNEQUAL, 6},
    {"<=", OP_AT_MOST, 7}, {">=", OP_AT_LEAST, 7}, {"<<", OP_LEFT, 8},  {">>", OP_RIGHT, 8},
    {"|", '|', 3},         {"^", '^', 4},          {"&", '&', 5},       {"<", '<', 7},
    {">", '>', 7},         {"+", '+', 9},          {"-", '-', 9},       {"*", '*', 10},
    {"/", '/', 10},        {"%", '%', 10},
};

static const struct binary *next_binary(struct scanner *p)
{
    char first = scan_peek(p);
    for (size_t i = 0; first && i < G_N_ELEMENTS(binaries); i++)
        if (first == *binaries[i].token && g_str_has_prefix(p->at, binaries[i].token))
            return &binaries[i];
    return NULL;
}

/* Takes the operators that bind more tightly than `lowest`. */
static ff_status parse_binary(struct scanner *p, unsigned lowest, struct operand *left)
{
    scan_peek(p);
    const char *start = p->at;
    ff_status status = parse_unary(p, left);
    for (const struct binary *binary;
         status == FF_OK && (binary = next_binary(p)) && binary->precedence > lowest;) {
        struct operand right;
        p->at += strlen(binary->token);
        status = parse_binary(p, binary->precedence, &right);
        if (status == FF_OK)
            status = operate_binary(left, binary->op, &right, p->error);
        if (status == FF_OK)
            finish_operand(p, start, left);
    }
    return status;
}

/* ---- Whole expressions ---- */

static ff_status evaluate(const char *text, const struct environment *environment,
                          bool is_condition, struct value *result, ff_error *error)
{
    ff_error inner;
    struct scanner p;
    p.at = text;
    p.environment = environment;
    p.error = error ? &inner : NULL;
    p.depth = 0;
    struct operand whole;
    ff_status status = parse_binary(&p, 0, &whole);
    if (status == FF_OK && scan_peek(&p))
        status = scan_expected(&p, scan_peek(&p) == '=' ? "'=='" : "an operator");
    if (status == FF_OK && is_condition)
        status = operate_unary(&whole, '!', p.error);
    if (status == FF_OK && whole.loss)
        status = FAIL(p.error, FF_ERR_UNAVAILABLE, "'%.*s' %s", PART(whole.culprit), whole.loss);
    if (status == FF_OK)
        *result = whole.value;
    else if (error && text[scan_word_length(text)])
        describe_failure(error, "in '%.200s': %.290s", text, inner.text);
    else if (error)
        *error = inner;
    return status;
}

ff_status expression_evaluate(const char *text, const struct environment *environment,
                              struct value *result, ff_error *error)
{
    return evaluate(text, environment, false, result, error);
}

ff_status expression_holds(const char *text, const struct environment *environment, bool *holds,
                           ff_error *error)
{
    struct value negation;
    __int128 is_false;
    ff_status status = evaluate(text, environment, true, &negation, error);
    *holds = status == FF_OK && value_integer(&negation, &is_false) && !is_false;
    return status;
}

/* A name is a type's if a tag comes before it, or stars and a parenthesis after it. */
char *expression_first_name(const char *text)
{
    for (struct scanner p = {.at = text}; scan_peek(&p);) {
        bool is_other =
            scan_token(&p, "$") || scan_tag(&p) || scan_token(&p, ".") || scan_token(&p, "->");
        if (!scan_name(&p))
            p.at += MAX(scan_word_length(p.at), *p.at != 0);
        else if (!is_other && !type_builtin(p.name) &&
                 (scan_peek(&p) != '*' || p.at[strspn(p.at, "* ")] != ')'))
            return g_strdup(p.name);
    }
    return NULL;
}
