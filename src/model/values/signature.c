#include "model/values/signature.h"

#include <dwarf.h>
#include <string.h>

/* ---- The ABI's classes, one for each eight bytes. Later ones win where members overlap. ---- */

enum class { CLASS_NONE, CLASS_SSE_UPPER, CLASS_SSE, CLASS_X87, CLASS_INTEGER, CLASS_MEMORY };

enum { MOST_WORDS = 8, DEEPEST = 64 };

struct classes {
    enum class words[MOST_WORDS];
    bool is_unknown;
};

static void merge(struct classes *classes, uint64_t offset, uint64_t size, enum class class)
{
    for (uint64_t i = offset / 8; size && i <= (offset + size - 1) / 8 && i < MOST_WORDS; i++) {
        enum class low = MIN(classes->words[i], class), high = MAX(classes->words[i], class);
        classes->words[i] = high == CLASS_X87 && low && low != high ? CLASS_MEMORY : high;
    }
}

static void classify_at(struct classes *classes, const struct type *type, uint64_t offset,
                        unsigned depth)
{
    if ((type->kind == TYPE_OPAQUE && !type->size) || depth == DEEPEST) {
        classes->is_unknown = true;
    } else if (type->kind == TYPE_UNION && type->size == 8 && !type->member_count) {
        merge(classes, offset, 8,
              CLASS_INTEGER); /* gcc's form of a transparent union of pointers */
    } else if (type_is_record(type)) {
        for (const struct member *m = type->members; m < type->members + type->member_count; m++) {
            if (m->bit_size)
                merge(classes, offset + m->offset, (m->bit_offset + m->bit_size + 7U) / 8,
                      CLASS_INTEGER);
            else
                classify_at(classes, m->type, offset + m->offset, depth + 1);
        }
    } else if (type->kind == TYPE_FLOAT || type->is_vector) {
        merge(classes, offset, MIN(type->size, 8),
              offset % type->alignment ? CLASS_MEMORY : CLASS_SSE);
        merge(classes, offset + 8, MAX(type->size, 8) - 8, CLASS_SSE_UPPER);
    } else if (type->kind == TYPE_ARRAY || type->kind == TYPE_COMPLEX) {
        const struct type *element = type_target(type);
        for (uint64_t at = 0; at < MIN(type->size, 8 * MOST_WORDS); at += element->size)
            classify_at(classes, element, offset + at, depth + 1);
    } else {
        merge(classes, offset, type->size,
              offset % MAX(type->alignment, 1) ? CLASS_MEMORY
              : type->kind == TYPE_X87         ? CLASS_X87
                                               : CLASS_INTEGER);
    }
}

/* If any of it goes in memory all does, and the first word says so. */
static struct classes classify(const struct type *type)
{
    struct classes classes = {0};
    enum class *words = classes.words;
    classify_at(&classes, type, 0, 0);
    bool is_in_memory =
        type->size > 8 * MOST_WORDS || (words[0] == CLASS_X87) != (words[1] == CLASS_X87);
    for (uint64_t i = 0; i < MIN((type->size + 7) / 8, MOST_WORDS); i++)
        is_in_memory |= words[i] == CLASS_MEMORY ||
                        (type->size > 16 && words[i] != (i ? CLASS_SSE_UPPER : CLASS_SSE));
    if (words[0] != CLASS_SSE && words[1] == CLASS_SSE_UPPER)
        words[1] = CLASS_SSE;
    if (is_in_memory)
        words[0] = CLASS_MEMORY;
    return classes;
}

/* ---- Handing out registers and stack ---- */

struct supply {
    const uint8_t *integers;
    unsigned integer_count, used_integers, used_vectors;
    uint64_t stack; /* bytes of arguments so far */
};

static void add(struct passed *passed, uint8_t atom, uint64_t number, uint64_t number2)
{
    passed->location.operations = passed->room;
    passed->room[passed->location.count++] = (struct operation){atom, number, number2, NULL};
}

static void add_register(struct passed *passed, unsigned number, uint64_t size)
{
    add(passed, DW_OP_regx, number, 0);
    add(passed, DW_OP_piece, size, 0);
}

static bool take_registers(struct supply *supply, const enum class *words, struct passed *passed)
{
    unsigned integers = (words[0] == CLASS_INTEGER) + (words[1] == CLASS_INTEGER);
    unsigned vectors = (words[0] == CLASS_SSE) + (words[1] == CLASS_SSE);
    uint64_t size = passed->type->size;
    if (words[0] == CLASS_MEMORY || words[0] == CLASS_X87 ||
        supply->used_integers + integers > supply->integer_count ||
        supply->used_vectors + vectors > 8)
        return false;
    for (uint64_t i = 0; i < 2 && 8 * i < size; i++) {
        uint64_t length = words[1] == CLASS_SSE_UPPER ? size : MIN(size - 8 * i, 8);
        if (words[i] == CLASS_INTEGER)
            add_register(passed, supply->integers[supply->used_integers++], length);
        else if (words[i] == CLASS_SSE)
            add_register(passed, DWARF_XMM0 + supply->used_vectors++, length);
        else if (words[i] == CLASS_NONE)
            add(passed, DW_OP_piece, length, 0);
    }
    return true;
}

static void take_stack(struct supply *supply, uint64_t size, uint64_t alignment,
                       struct passed *passed)
{
    alignment = MAX(alignment, 8);
    supply->stack = (supply->stack + alignment - 1) / alignment * alignment;
    add(passed, DW_OP_bregx, DWARF_RSP, 8 + supply->stack);
    supply->stack += size;
}

/* One word, which holds the address of the value if `is_address` is set. */
static void take_word(struct supply *supply, bool is_address, struct passed *passed)
{
    bool is_on_stack = supply->used_integers == supply->integer_count;
    if (is_on_stack)
        take_stack(supply, 8, 8, passed);
    else
        add(passed, is_address ? DW_OP_bregx : DW_OP_regx,
            supply->integers[supply->used_integers++], 0);
    if (is_on_stack || !is_address)
        add(passed, is_address ? DW_OP_deref : DW_OP_piece, 8, 0);
}

/* Returns whether it is in memory, whose address the caller passes first. */
static bool place_result(struct passed *result, struct classes classes)
{
    static const uint8_t integers[] = {DWARF_RAX, DWARF_RDX};
    const struct type *type = result->type;
    if (type->kind == TYPE_COMPLEX && type_target(type)->kind == TYPE_X87) {
        add_register(result, DWARF_ST0, 16);
        add_register(result, DWARF_ST0 + 1, 16);
    } else if (type->is_nontrivial || classes.words[0] == CLASS_MEMORY) {
        add(result, DW_OP_bregx, DWARF_RAX, 0);
        return true;
    } else if (!take_registers(&(struct supply){integers, .integer_count = 2}, classes.words,
                               result)) {
        add_register(result, DWARF_ST0, 16);
    }
    return false;
}

static bool is_constant(struct location location)
{
    uint8_t first = location.count ? location.operations->atom : 0;
    if (location.count == 1)
        return first == DW_OP_implicit_value;
    return location.count == 2 && location.operations[1].atom == DW_OP_stack_value &&
           (first <= DW_OP_consts || (first >= DW_OP_lit0 && first <= DW_OP_lit31));
}

/* gcc declares these two for every constructor and destructor, but passes them to few. */
static bool is_left_out(const struct declaration *parameter, bool is_specialized)
{
    if (parameter->location.count)
        return is_specialized && is_constant(parameter->location);
    return g_strcmp0(parameter->name, "__in_chrg") == 0 ||
           g_strcmp0(parameter->name, "__vtt_parm") == 0;
}

/* A type that is not known leaves the places of all that follow it unknown too. */
static void place_by_abi(struct signature *signature, const struct prototype *prototype,
                         bool is_specialized)
{
    static const uint8_t integers[] = {DWARF_RDI, DWARF_RSI, DWARF_RDX,
                                       DWARF_RCX, DWARF_R8,  DWARF_R9};
    struct supply supply = {integers, .integer_count = G_N_ELEMENTS(integers)};
    struct classes classes = classify(prototype->result);
    if (classes.is_unknown)
        return;
    supply.used_integers = place_result(&signature->result, classes);
    for (size_t i = 0; i < signature->count; i++) {
        struct passed *passed = &signature->arguments[i];
        const struct type *type = passed->type;
        classes = classify(type);
        if (classes.is_unknown)
            return;
        if (is_left_out(&prototype->parameters.variables[i], is_specialized))
            continue;
        if (type->is_nontrivial) {
            take_word(&supply, true, passed);
        } else if (type->kind == TYPE_INTEGER && type->size == 16 && prototype->clang_version &&
                   prototype->clang_version < 18) { /* it passes the halves apart */
            take_word(&supply, false, passed);
            take_word(&supply, false, passed);
        } else if (!take_registers(&supply, classes.words, passed)) {
            take_stack(&supply, type->size, type->alignment, passed);
        }
    }
}

/* ---- What the debug information says ---- */

/* The register that an operation reads, or -1. */
static int64_t register_of(const struct operation *op)
{
    if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_breg31)
        return (op->atom - DW_OP_reg0) % 32;
    bool has_one =
        op->atom == DW_OP_regx || op->atom == DW_OP_bregx || op->atom == DW_OP_entry_value;
    return has_one ? (int64_t)op->number : -1;
}

static int64_t first_register(struct location location)
{
    return location.count ? register_of(location.operations) : -1;
}

/* Only gcc's lists allow for the prologue. Other locations hold at the entry if they name nothing
 * but what the caller sets. */
static bool holds_at_entry(const struct prototype *prototype, const struct declaration *parameter)
{
    struct location location = parameter->location, base = prototype->parameters.frame_base;
    bool counts_from_caller = base.count && base.operations->atom == DW_OP_call_frame_cfa;
    if (prototype->compiler == COMPILER_GCC && parameter->is_listed)
        return true;
    for (const struct operation *op = location.operations;
         op < location.operations + location.count; op++) {
        int64_t number = register_of(op);
        if (number == DWARF_RAX || number == DWARF_RBX || number == DWARF_RBP ||
            number == DWARF_RSP || (number > DWARF_R9 && number < DWARF_XMM0) ||
            (op->atom == DW_OP_fbreg && (!counts_from_caller || (int64_t)op->number < 0)))
            return false;
    }
    return true;
}

/* clang's callers may leave out what a function never uses, or a constant that it knows. */
static bool is_passed_whole(const struct declaration *parameter)
{
    struct location location = parameter->location;
    if (!location.count)
        return parameter->is_listed;
    return location.operations[location.count - 1].atom != DW_OP_piece &&
           (first_register(location) >= 0 || location.operations->atom == DW_OP_fbreg);
}

static bool contradicts_abi(const struct prototype *prototype, const struct declaration *parameter,
                            struct location by_abi, bool is_specialized)
{
    int64_t declared = first_register(parameter->location);
    if (!holds_at_entry(prototype, parameter) ||
        (prototype->compiler == COMPILER_GCC && !parameter->is_listed && !is_specialized))
        return false;
    if (declared >= 0)
        return declared != first_register(by_abi);
    return is_specialized && by_abi.count && !is_passed_whole(parameter);
}

/* A *specialized* function may have lost parameters, which shows in where the others are. So does
 * an attribute such as ms_abi. gcc's other clones have new parameters in place of old ones. */
static bool keeps_abi(const struct signature *signature, const struct prototype *prototype,
                      const char *symbol, bool is_specialized)
{
    if (prototype->compiler == COMPILER_OTHER || prototype->is_unusual ||
        strstr(symbol, ".isra.") || strstr(symbol, ".part."))
        return false;
    for (size_t i = 0; i < signature->count; i++)
        if (contradicts_abi(prototype, &prototype->parameters.variables[i],
                            signature->arguments[i].location, is_specialized))
            return false;
    return true;
}

struct signature *signature_new(const struct prototype *prototype, const char *symbol)
{
    const struct scope *parameters = &prototype->parameters;
    struct signature *signature =
        g_malloc0(sizeof *signature + parameters->count * sizeof(struct passed));
    signature->result.type = prototype->result;
    signature->scope = (struct scope){parameters->unit, .frame_base = parameters->frame_base};
    signature->count = parameters->count;
    for (size_t i = 0; i < parameters->count; i++)
        signature->arguments[i] =
            (struct passed){parameters->variables[i].name, .type = parameters->variables[i].type};
    bool is_specialized = prototype->compiler == COMPILER_GCC
                              ? strstr(symbol, ".constprop.") != NULL
                              : !prototype->is_external;
    place_by_abi(signature, prototype, is_specialized);
    bool has_abi = keeps_abi(signature, prototype, symbol, is_specialized);
    for (size_t i = 0; i < parameters->count; i++) {
        struct location *location = &signature->arguments[i].location;
        bool trusts_abi =
            has_abi && location->count &&
            (prototype->compiler == COMPILER_GCC || is_passed_whole(&parameters->variables[i]));
        if (!trusts_abi && holds_at_entry(prototype, &parameters->variables[i]))
            *location = parameters->variables[i].location;
        else if (!has_abi)
            location->count = 0;
    }
    bool is_plain = type_is_integral(prototype->result) || type_is_real(prototype->result) ||
                    prototype->result->kind == TYPE_POINTER;
    if (prototype->is_unusual || (prototype->compiler != COMPILER_GCC && !has_abi && !is_plain))
        signature->result.location.count = 0;
    return signature;
}

void signature_value(const struct signature *signature, const struct passed *passed,
                     const struct machine *machine, uint64_t bias, struct value *value)
{
    struct activation activation = {machine, bias, &signature->scope, .is_at_entry = true};
    if (machine->read_register(machine->context, DWARF_RSP, 0, 8, &activation.frame_address))
        activation.frame_address += 8;
    value_at_location(&activation, passed->location, passed->type, value);
}
