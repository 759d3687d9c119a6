/* location.c: evaluate a DWARF location, to the pieces that a value lies in.
 *
 * A piece that needs what is not known, or an operation that is not followed here, is missing. */
#include "model/values/activation.h"

#include <dwarf.h>
#include <string.h>

enum { STACK_SIZE = 64, MOST_STEPS = 4096, MOST_CALLERS = 4 };

struct evaluation {
    const struct activation *activation;
    uint64_t stack[STACK_SIZE];
    unsigned depth;
    unsigned callers; /* between the activation and the one that was asked about */
    bool has_failed;
    bool has_piece; /* else it lies in memory, at the address on top of the stack */
    struct piece piece;
};

static void push(struct evaluation *e, uint64_t number)
{
    e->has_failed |= e->depth == STACK_SIZE;
    if (!e->has_failed)
        e->stack[e->depth++] = number;
}

static uint64_t peek(struct evaluation *e, uint64_t below_top)
{
    e->has_failed |= below_top >= e->depth;
    return e->has_failed ? 0 : e->stack[e->depth - 1 - below_top];
}

static uint64_t pop(struct evaluation *e)
{
    uint64_t top = peek(e, 0);
    e->depth -= !e->has_failed;
    return top;
}

static uint64_t read_number(struct evaluation *e, struct piece piece, size_t size)
{
    uint64_t number = 0;
    e->has_failed = e->has_failed || !activation_read(e->activation, piece, size, &number);
    return number;
}

static uint64_t read_register(struct evaluation *e, uint64_t number)
{
    return read_number(e, activation_register(e->activation, number), 8);
}

static uint64_t frame_address(struct evaluation *e)
{
    e->has_failed |= !e->activation->frame_address;
    return e->activation->frame_address;
}

/* clang names rbp even where the prologue has not yet set it. It always lies next to the return
 * address. */
static uint64_t frame_base(struct evaluation *e)
{
    const struct scope *scope = e->activation->scope;
    struct location base = scope ? scope->frame_base : (struct location){0};
    uint8_t atom = base.count == 1 ? base.operations->atom : 0;
    if (atom == DW_OP_reg6 && e->activation->frame_address)
        return frame_address(e) - 16;
    if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31)
        return read_register(e, atom - DW_OP_reg0);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return read_register(e, atom - DW_OP_breg0) + base.operations->number;
    e->has_failed |= atom != DW_OP_call_frame_cfa;
    return frame_address(e);
}

static void evaluate(const struct activation *activation, struct location location,
                     const struct type *type, unsigned callers, struct value *value);

/* What the function was given in a register, or for a parameter that optimization took away. The
 * caller may say how to work that out again. */
static uint64_t ask_caller(struct evaluation *e, uint64_t key)
{
    const struct activation *own = e->activation;
    struct activation found, caller;
    struct piece saved[UNWIND_REGISTERS];
    /* The return address comes first, for a machine that notes what is read. */
    read_number(e, (struct piece){PIECE_MEMORY, .size = 8, .address = frame_address(e) - 8}, 8);
    if (!e->has_failed && !own->mapping && activation_innermost(own->machine, &found)) {
        found.is_at_entry = own->is_at_entry;
        own = &found;
    }
    if (e->has_failed || e->callers == MOST_CALLERS || !own->scope ||
        own->scope->may_call_itself_last || !activation_caller(own, saved, &caller) ||
        !caller.scope || g_strcmp0(caller.scope->callee, own->scope->function) != 0) {
        e->has_failed = true;
        return 0;
    }
    struct value value = {0};
    uint64_t number = 0;
    for (size_t i = 0; i < caller.scope->given_count; i++)
        if (caller.scope->given[i].key == key)
            evaluate(&caller, caller.scope->given[i].value, type_builtin("long"), e->callers + 1,
                     &value);
    e->has_failed = !value_address(&value, &number);
    return number;
}

static bool combine(uint8_t atom, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t left = (int64_t)a, right = (int64_t)b;
    switch (atom) {
        // clang-format off
    case DW_OP_plus:  *result = a + b; return true;
    case DW_OP_minus: *result = a - b; return true;
    case DW_OP_mul:   *result = a * b; return true;
    case DW_OP_div:   *result = b ? (uint64_t)((__int128)left / right) : 0; return b;
    case DW_OP_mod:   *result = b ? a % b : 0; return b;
    case DW_OP_and:   *result = a & b; return true;
    case DW_OP_or:    *result = a | b; return true;
    case DW_OP_xor:   *result = a ^ b; return true;
    case DW_OP_shl:   *result = b < 64 ? a << b : 0; return true;
    case DW_OP_shr:   *result = b < 64 ? a >> b : 0; return true;
    case DW_OP_shra:  *result = (uint64_t)(left >> MIN(b, 63)); return true;
    case DW_OP_eq:    *result = left == right; return true;
    case DW_OP_ne:    *result = left != right; return true;
    case DW_OP_lt:    *result = left < right; return true;
    case DW_OP_le:    *result = left <= right; return true;
    case DW_OP_gt:    *result = left > right; return true;
    case DW_OP_ge:    *result = left >= right; return true;
    default:          return false;
        // clang-format on
    }
}

static void set_piece(struct evaluation *e, struct piece piece)
{
    e->has_piece = true;
    e->piece = piece;
}

static void perform(struct evaluation *e, const struct operation *op)
{
    uint64_t top, second, third;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(e, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(e, op->number);
    case DW_OP_addr:
        return push(e, op->number + e->activation->bias);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push(e, read_register(e, op->atom - DW_OP_breg0) + op->number);
    case DW_OP_bregx:
        return push(e, read_register(e, op->number) + op->number2);
    case DW_OP_fbreg:
        return push(e, frame_base(e) + op->number);
    case DW_OP_call_frame_cfa:
        return push(e, frame_address(e));
    case DW_OP_entry_value:
        return push(e, (e->activation->is_at_entry ? read_register : ask_caller)(e, op->number));
    case DW_OP_GNU_parameter_ref:
        return push(e, ask_caller(e, op->number));
    case DW_OP_deref:
    case DW_OP_deref_size:
        top = op->atom == DW_OP_deref ? 8 : op->number;
        return push(
            e, read_number(e, (struct piece){PIECE_MEMORY, .size = top, .address = pop(e)}, top));
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        return push(e, peek(e, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
    case DW_OP_drop:
        pop(e);
        return;
    case DW_OP_swap:
    case DW_OP_rot:
        top = pop(e);
        second = pop(e);
        third = op->atom == DW_OP_rot ? pop(e) : 0;
        push(e, top);
        if (op->atom == DW_OP_rot)
            push(e, third);
        return push(e, second);
    case DW_OP_plus_uconst:
        return push(e, pop(e) + op->number);
    case DW_OP_neg:
        return push(e, -pop(e));
    case DW_OP_not:
        return push(e, ~pop(e));
    case DW_OP_convert:
        top = pop(e) << (64 - op->number);
        return push(e, op->number2 ? (uint64_t)((int64_t)top >> (64 - op->number))
                                   : top >> (64 - op->number));
    case DW_OP_abs:
        top = pop(e);
        return push(e, (int64_t)top < 0 ? -top : top);
    case DW_OP_reg0 ... DW_OP_reg31:
        return set_piece(e, activation_register(e->activation, op->atom - DW_OP_reg0));
    case DW_OP_regx:
        return set_piece(e, activation_register(e->activation, op->number));
    case DW_OP_stack_value: /* the word shares its place with the first of the number's bytes */
        return set_piece(e, (struct piece){PIECE_NUMBER, .size = 8, .address = pop(e)});
    case DW_OP_implicit_value:
        return set_piece(e, (struct piece){PIECE_BYTES, .size = op->number, .bytes = op->bytes});
    case DW_OP_nop:
    case DW_OP_GNU_uninit:
        return;
    default:
        top = pop(e);
        e->has_failed |= !combine(op->atom, pop(e), top, &top);
        return push(e, top);
    }
}

static void add_piece(struct value *value, struct piece piece)
{
    if (value->count < MOST_PIECES)
        value->pieces[value->count++] = piece;
}

static void finish_piece(struct evaluation *e, uint64_t size, struct value *value)
{
    struct piece piece =
        e->has_piece ? e->piece : (struct piece){PIECE_MEMORY, .size = size, .address = pop(e)};
    piece.size = e->has_failed ? 0 : MIN(piece.size, size);
    if (piece.size || (!size && !e->has_failed))
        add_piece(value, piece);
    if (piece.size < size)
        add_piece(value, (struct piece){PIECE_MISSING, .size = size - piece.size});
    e->depth = 0;
    e->has_failed = e->has_piece = false;
}

static void evaluate(const struct activation *activation, struct location location,
                     const struct type *type, unsigned callers, struct value *value)
{
    struct evaluation e;
    e.callers = callers;
    e.activation = activation;
    e.depth = 0;
    e.has_failed = e.has_piece = false;
    value->type = type;
    value->machine = activation->machine;
    value->count = value->bit_offset = value->bit_size = 0;
    uint64_t rest = type->size;
    for (size_t next = 0, steps = 0; next < location.count; steps++) {
        const struct operation *op = &location.operations[next++];
        if (op->atom == DW_OP_bit_piece || steps == MOST_STEPS) {
            e.has_failed = true;
            break;
        }
        if (op->atom == DW_OP_piece) {
            finish_piece(&e, op->number, value);
            rest -= MIN(rest, op->number);
        } else if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
            next = op->atom == DW_OP_skip || pop(&e) ? op->number : next;
        } else {
            perform(&e, op);
        }
    }
    if (rest || !value->count)
        finish_piece(&e, rest, value);
}

void value_at_location(const struct activation *activation, struct location location,
                       const struct type *type, struct value *value)
{
    evaluate(activation, location, type, 0, value);
}
