/* callee.c: find a function's signature, and what the names in a condition mean for it. */
#include "analysis/calls/callee.h"

#include "model/values/expression.h"
#include "symbols/call_sites.h"
#include "symbols/demangle.h"
#include "util/fail.h"
#include "util/text.h"

/* A clone goes by its function's name. A part that was split off is not the whole, and says so. */
static char *name_of(const char *symbol)
{
    static const char *const suffixes[] = {"@", ".isra.", ".constprop.", ".lto_priv.", ".llvm."};
    g_autofree char *bare = g_strdup(symbol);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes) && !strstr(symbol, ".part."); i++)
        if (strstr(bare, suffixes[i]))
            *strstr(bare, suffixes[i]) = 0;
    return demangle(bare, true);
}

struct callee *callee_new(ff_symbolizer *symbols, ff_match match)
{
    struct callee *callee = g_new(struct callee, 1);
    *callee = (struct callee){symbols, match, .name = name_of(match.symbol->name)};
    if (!*callee->name) {
        g_free(callee->name);
        callee->name = g_strdup_printf("%s+0x%lx", module_name(match.module), match.address);
    }
    /* The debug information of an IFUNC is that of its resolver. */
    const struct prototype *prototype = symbolizer_is_resolver(symbols, match.module, match.address)
                                            ? NULL
                                            : prototype_at(symbols, match.module, match.address);
    callee->is_inlined = prototype && prototype->is_inlined;
    callee->signature = prototype ? signature_new(prototype, match.symbol->name)
                                  : signature_of_libc(match.symbol->name);
    callee->is_raw = !callee->signature;
    if (callee->is_raw)
        callee->signature = signature_of_registers();
    for (size_t i = 0; i < callee->signature->count; i++) {
        g_autofree char *numbered = g_strdup_printf("arg%zu", i);
        if (!callee->signature->arguments[i].name)
            callee->signature->arguments[i].name = g_intern_string(numbered);
    }
    return callee;
}

void callee_free(void *element)
{
    struct callee *callee = element;
    g_free(callee->name);
    g_free(callee->signature);
    g_free(callee);
}

static void find_passed(const struct callee *callee, const struct passed *passed,
                        const struct call_machines *machines, struct value *value)
{
    bool is_result = passed == &callee->signature->result;
    signature_value(callee->signature, passed, is_result ? &machines->exit : &machines->entry,
                    machines->bias, value);
}

bool callee_format(const struct callee *callee, const struct passed *passed,
                   const struct call_machines *machines, GString *text)
{
    struct value value;
    __int128 number;
    find_passed(callee, passed, machines, &value);
    /* In a register of no known type, a large number is most likely an address. */
    if (callee->is_raw && value_integer(&value, &number) && number != (int32_t)number)
        value.type = type_pointer_to(type_builtin("void"));
    return value_format(&value, text);
}

/* ---- Conditions ---- */

struct condition {
    const struct callee *callee;
    const struct call_machines *machines;
};

static const struct passed *passed_by_name(const struct signature *signature, const char *name)
{
    if (strcmp(name, "result") == 0 && signature->result.type->kind != TYPE_VOID)
        return &signature->result;
    for (size_t i = 0; i < signature->count; i++)
        if (strcmp(signature->arguments[i].name, name) == 0)
            return &signature->arguments[i];
    const char *digits = text_after(name, "arg");
    guint64 index;
    return digits && signature->count &&
                   g_ascii_string_to_unsigned(digits, 10, 0, signature->count - 1, &index, NULL)
               ? &signature->arguments[index]
               : NULL;
}

static ff_status refuse_name(const struct callee *callee, const char *name, ff_error *error)
{
    const struct signature *signature = callee->signature;
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < signature->count; i++)
        g_string_append_printf(known, "%s%s (arg%zu)", i ? ", " : "", signature->arguments[i].name,
                               i);
    if (signature->result.type->kind != TYPE_VOID)
        g_string_append(known, known->len ? ", and result" : "only result");
    return FAIL(error, FF_ERR_ARGUMENT, "%s has no '%s'; it has %s", callee->name, name,
                known->len ? known->str : "no argument or result");
}

/* Of the module's own names, only constants will do, since a probe does not read globals. */
static ff_status find_value(void *context, const char *name, struct value *value, ff_error *error)
{
    const struct condition *condition = context;
    const struct callee *callee = condition->callee;
    const struct passed *passed = passed_by_name(callee->signature, name);
    if (passed) {
        find_passed(callee, passed, condition->machines, value);
        return FF_OK;
    }
    const struct declaration *constant = declaration_named(callee->symbols, callee->match.module,
                                                           name, callee->signature->scope.unit);
    if (!constant || constant->location.count != 1 || !constant->location.operations->bytes)
        return error ? refuse_name(callee, name, error) : FF_ERR_ARGUMENT;
    value_at_location(&(struct activation){.machine = &condition->machines->entry},
                      constant->location, constant->type, value);
    return FF_OK;
}

static const struct type *find_type(void *context, const char *name, bool is_tag)
{
    const struct callee *callee = ((const struct condition *)context)->callee;
    return type_named(callee->symbols, callee->match.module, name, is_tag,
                      callee->signature->scope.unit);
}

ff_status callee_test(const struct callee *callee, const char *where,
                      const struct call_machines *machines, bool *holds, ff_error *error)
{
    struct condition condition = {callee, machines};
    const struct environment environment = {find_value, find_type, &condition, &machines->entry};
    return expression_holds(where, &environment, holds, error);
}
