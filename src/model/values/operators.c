#include "model/values/operators.h"

#include "model/values/literal.h"
#include "util/fail.h"
#include "util/nearest.h"

#include <string.h>

static void lose(struct operand *operand, const struct type *type, const struct operand *cause,
                 const char *reason)
{
    operand->culprit = cause->loss ? cause->culprit : cause->part;
    operand->loss = cause->loss ? cause->loss : reason;
    operand->value = (struct value){.type = type, .machine = operand->value.machine};
}

static void lose_unknown(struct operand *operand, const struct type *type,
                         const struct operand *cause)
{
    lose(operand, type, cause,
         value_is_optimized_out(&cause->value) ? "is optimized out here" : "is not known here");
}

static void set_integer(struct operand *operand, const struct type *type, __int128 number)
{
    operand->loss = NULL;
    operand->is_string = false;
    value_of_integer(operand->value.machine, type, number, &operand->value);
}

static ff_status refuse(const struct operand *operand, const char *wanted, ff_error *error)
{
    if (operand->value.type->kind == TYPE_OPAQUE && !operand->value.type->name)
        return FAIL(error, FF_ERR_ARGUMENT,
                    "the type of '%.*s' is not known; build with -g, or cast it",
                    PART(operand->part));
    return FAIL(error, FF_ERR_ARGUMENT, "'%.*s' is not %s", PART(operand->part), wanted);
}

static bool is_pointer(const struct operand *operand)
{
    return operand->value.type->kind == TYPE_POINTER;
}

static bool is_scalar(const struct type *type)
{
    return type_is_integral(type) || type_is_real(type) || type->kind == TYPE_POINTER;
}

static void follow_pointer(struct operand *operand)
{
    const struct type *target = type_target(operand->value.type);
    uint64_t address;
    if (!value_read(&operand->value, sizeof address, &address))
        lose_unknown(operand, target, operand);
    else if (!address)
        lose(operand, target, operand, "is a null pointer");
    else
        value_in_memory(operand->value.machine, target, address, &operand->value);
}

void operand_follow_reference(struct operand *operand)
{
    if (operand->value.type->kind == TYPE_REFERENCE)
        follow_pointer(operand);
}

static void point_to(struct operand *operand, const struct type *target)
{
    uint64_t address;
    if (value_address(&operand->value, &address) && !operand->value.bit_size)
        set_integer(operand, type_pointer_to(target), address);
    else
        lose(operand, type_pointer_to(target), operand, "has no address here");
}

/* An array stands for the address of its first element. */
static void decay(struct operand *operand)
{
    if (operand->value.type->kind == TYPE_ARRAY)
        point_to(operand, type_target(operand->value.type));
}

static const struct type *integer_type(uint64_t size, bool is_signed)
{
    if (size <= 4)
        return type_builtin(is_signed || size < 4 ? "int" : "unsigned int");
    if (size == 8)
        return type_builtin(is_signed ? "long" : "unsigned long");
    return type_builtin(is_signed ? "__int128" : "unsigned __int128");
}

/* C's usual arithmetic conversions. */
static const struct type *common_type(const struct type *a, const struct type *b)
{
    if (type_is_real(a) || type_is_real(b))
        return !type_is_real(b) || (type_is_real(a) && a->size >= b->size) ? a : b;
    a = integer_type(a->size, a->is_signed);
    b = integer_type(b->size, b->is_signed);
    return a->size > b->size || (a->size == b->size && !a->is_signed) ? a : b;
}

static void convert(struct operand *operand, const struct type *type)
{
    struct value *value = &operand->value;
    bool is_real = type_is_real(type) || type_is_real(value->type);
    long double real;
    __int128 integer;
    if (is_real ? !value_real(value, &real) : !value_integer(value, &integer))
        lose_unknown(operand, type, operand);
    else if (is_real)
        value_of_real(value->machine, type, real, value);
    else
        value_of_integer(value->machine, type, integer, value);
}

ff_status operate_cast(struct operand *operand, const struct type *type, ff_error *error)
{
    const struct type *own = operand->value.type;
    decay(operand);
    if (is_scalar(operand->value.type) && is_scalar(type))
        convert(operand, type);
    else if (own->kind == TYPE_OPAQUE || (type_is_record(own) && type_is_record(type)))
        value_part(&operand->value, type, 0, &operand->value);
    else
        return refuse(operand, "of a type that can be cast to that one", error);
    return FF_OK;
}

/* ---- Two operands ---- */

static bool is_comparison(int op)
{
    return op == '<' || op == '>' || (op >= OP_EQUAL && op <= OP_AT_LEAST);
}

static void set_comparison(struct operand *result, int op, bool is_less, bool is_equal,
                           bool is_greater)
{
    bool holds = op == OP_UNEQUAL ? !is_equal
                                  : (is_less && (op == '<' || op == OP_AT_MOST)) ||
                                        (is_greater && (op == '>' || op == OP_AT_LEAST)) ||
                                        (is_equal && op != '<' && op != '>');
    set_integer(result, type_builtin("int"), holds);
}

static void calculate_reals(struct operand *left, int op, const struct operand *right)
{
    long double a = 0, b = 0;
    value_real(&left->value, &a);
    value_real(&right->value, &b);
    if (is_comparison(op))
        return set_comparison(left, op, (a < b), a == b, (a > b));
    long double result = op == '+' ? a + b : op == '-' ? a - b : op == '*' ? a * b : a / b;
    value_of_real(left->value.machine, left->value.type, result, &left->value);
}

static void calculate_integers(struct operand *left, int op, const struct operand *right)
{
    const struct type *type = left->value.type;
    __int128 signed_a = 0, signed_b = 0;
    value_integer(&left->value, &signed_a);
    value_integer(&right->value, &signed_b);
    unsigned __int128 a = signed_a, b = signed_b;
    bool is_less = type->is_signed ? signed_a < signed_b : a < b;
    if (is_comparison(op))
        return set_comparison(left, op, is_less, a == b, !is_less && a != b);
    if ((op == '/' || op == '%') && !b)
        return lose(left, type, right, "is zero, and cannot be divided by");
    if (op == '/' || op == '%') {
        unsigned __int128 quotient = !type->is_signed ? a / b
                                     : signed_b == -1 ? -a
                                                      : (unsigned __int128)(signed_a / signed_b);
        return set_integer(left, type, op == '/' ? quotient : a - quotient * b);
    }
    if (op == OP_RIGHT && type->is_signed)
        return set_integer(left, type, signed_a >> MIN(b, 127));
    if (op == OP_LEFT || op == OP_RIGHT)
        return set_integer(left, type, b > 127 ? 0 : op == OP_LEFT ? a << b : a >> b);
    set_integer(left, type,
                op == '+'   ? a + b
                : op == '-' ? a - b
                : op == '*' ? a * b
                : op == '&' ? a & b
                : op == '|' ? a | b
                            : a ^ b);
}

static void calculate(struct operand *left, int op, struct operand *right, const struct type *type)
{
    convert(left, type);
    convert(right, type);
    if (left->loss || right->loss)
        lose(left, is_comparison(op) ? type_builtin("int") : type, left->loss ? left : right, NULL);
    else if (type_is_real(type))
        calculate_reals(left, op, right);
    else
        calculate_integers(left, op, right);
}

static ff_status calculate_with_pointer(struct operand *left, int op, struct operand *right,
                                        ff_error *error)
{
    const struct type *type = (is_pointer(left) ? left : right)->value.type;
    const struct type *offset = type_builtin("long"), *target = type_target(type);
    struct operand stride = {.value.machine = left->value.machine};
    if (!target->size && target->kind != TYPE_VOID)
        return FAIL(error, FF_ERR_ARGUMENT, "the size of what '%.*s' points to is not known",
                    PART((is_pointer(left) ? left : right)->part));
    set_integer(&stride, offset, MAX(target->size, 1));
    if (is_pointer(left) && is_pointer(right)) {
        if (op == '+')
            return refuse(right, "an integer", error);
        calculate(left, op, right, offset);
        calculate(left, '/', &stride, offset);
        return FF_OK;
    }
    if (is_pointer(right))
        left->value.machine = right->value.machine;
    calculate(is_pointer(left) ? right : left, '*', &stride, offset);
    calculate(left, op, right, offset);
    convert(left, type);
    return FF_OK;
}

/* Either side can settle it, even if the other is lost. */
static void combine_conditions(struct operand *left, int op, struct operand *right)
{
    struct operand *sides[] = {left, right};
    for (unsigned i = 0; i < 2; i++) {
        __int128 truth;
        convert(sides[i], type_builtin("bool"));
        if (value_integer(&sides[i]->value, &truth) && truth == (op == OP_OR))
            return set_integer(left, type_builtin("int"), truth);
    }
    calculate(left, '&', right, type_builtin("int"));
}

static ff_status compare_strings(struct operand *left, int op, struct operand *right,
                                 ff_error *error)
{
    struct operand *other = left->is_string ? right : left;
    struct part literal = (left->is_string ? left : right)->part;
    const struct type *type = other->value.type;
    bool is_text =
        (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY) && type_target(type)->size == 1;
    if (!is_text || (op != OP_EQUAL && op != OP_UNEQUAL))
        return FAIL(error, FF_ERR_ARGUMENT,
                    "%.*s can only be compared with a string, by == or !=", PART(literal));
    g_autoptr(GString) parsed = literal_parse(literal.start, (size_t)literal.length);
    const char *wanted = parsed->str;
    size_t size = strlen(wanted) + 1, known = 0;
    g_autoptr(GString) found = g_string_sized_new(size);
    char *bytes = found->str;
    const struct machine *machine = other->value.machine;
    uint64_t address = 1;
    if (type->kind == TYPE_ARRAY && type->size) {
        size = MIN(size, type->size);
        known = value_read(&other->value, size, bytes) ? size : 0;
    } else {
        decay(other);
        if (value_read(&other->value, sizeof address, &address) && address)
            known = machine->read(machine->context, address, size, 1, bytes);
    }
    bool differs = !address || memcmp(bytes, wanted, known) != 0 || size < strlen(wanted);
    if (differs || known == size)
        set_comparison(left, op, differs, !differs, false);
    else
        lose_unknown(left, type_builtin("int"), other);
    left->is_string = false;
    return FF_OK;
}

ff_status operate_binary(struct operand *left, int op, struct operand *right, ff_error *error)
{
    if (left->is_string || right->is_string)
        return compare_strings(left, op, right, error);
    bool is_logical = op == OP_OR || op == OP_AND;
    bool takes_reals = is_logical || is_comparison(op) || (op < OP_OR && strchr("+-*/", op));
    struct operand *sides[] = {left, right};
    for (unsigned i = 0; i < 2; i++) {
        decay(sides[i]);
        if (!is_scalar(sides[i]->value.type))
            return refuse(sides[i], "a number or a pointer", error);
    }
    bool is_offset =
        (op == '+' && is_pointer(right)) || ((op == '+' || op == '-') && is_pointer(left));
    for (unsigned i = 0; i < 2; i++)
        if (type_is_real(sides[i]->value.type) && (is_offset || !takes_reals))
            return refuse(sides[i], "an integer", error);
    if (is_offset)
        return calculate_with_pointer(left, op, right, error);
    bool is_shift = op == OP_LEFT || op == OP_RIGHT;
    if (is_logical)
        combine_conditions(left, op, right);
    else
        calculate(left, op, right,
                  common_type(left->value.type, (is_shift ? left : right)->value.type));
    return FF_OK;
}

/* ---- One operand ---- */

ff_status operate_unary(struct operand *operand, int op, ff_error *error)
{
    if (op == '&') {
        point_to(operand, operand->value.type);
        return FF_OK;
    }
    struct operand constant = {.value.machine = operand->value.machine};
    set_integer(&constant, type_builtin("int"), op == '!' ? 0 : op == '+' ? 1 : -1);
    if (op != '*')
        return operate_binary(operand,
                              op == '!'   ? OP_EQUAL
                              : op == '~' ? '^'
                                          : '*',
                              &constant, error);
    decay(operand);
    if (!is_pointer(operand))
        return refuse(operand, "a pointer", error);
    follow_pointer(operand);
    return FF_OK;
}

ff_status operate_index(struct operand *array, struct operand *index, ff_error *error)
{
    const struct type *type = array->value.type;
    __int128 number;
    if (type->kind != TYPE_ARRAY && type->kind != TYPE_POINTER)
        return refuse(array, "an array or a pointer", error);
    if (!type_is_integral(index->value.type))
        return refuse(index, "an integer", error);
    const struct type *element = type_target(type);
    if (!element->size)
        return FAIL(error, FF_ERR_ARGUMENT, "the size of the elements of '%.*s' is not known",
                    PART(array->part));
    if (type->kind == TYPE_POINTER)
        follow_pointer(array);
    if (array->loss || !value_integer(&index->value, &number))
        lose_unknown(array, element, array->loss ? array : index);
    else
        value_part(&array->value, element, (uint64_t)number * element->size, &array->value);
    return FF_OK;
}

static void offer_members(struct nearest *nearest, const struct type *type, unsigned depth)
{
    for (size_t i = 0; depth && type_is_record(type) && i < type->member_count; i++) {
        if (type->members[i].name)
            nearest_offer(nearest, type->members[i].name);
        else
            offer_members(nearest, type->members[i].type, depth - 1);
    }
}

ff_status operate_member(struct operand *record, const char *name, ff_error *error)
{
    decay(record);
    if (is_pointer(record))
        follow_pointer(record);
    const struct type *type = record->value.type;
    if (type->kind == TYPE_OPAQUE && type->name)
        return FAIL(error, FF_ERR_ARGUMENT, "the members of '%s' are not known", type->name);
    if (!type_is_record(type))
        return refuse(record, "a structure, or a pointer to one", error);
    if (value_member_named(&record->value, name, &record->value))
        return FF_OK;
    struct nearest nearest = {.wanted = name};
    offer_members(&nearest, type, 8);
    g_autofree char *hint = nearest_hint(&nearest);
    return FAIL(error, FF_ERR_ARGUMENT, "'%.*s' has no member '%s'%s", PART(record->part), name,
                hint);
}
