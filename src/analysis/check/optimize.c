/* optimize.c: drop dead operations, write results straight to their registers, and join each check
 * to its load or store. */
#include "analysis/check/optimize.h"

static struct op *op_at(GArray *ops, guint index)
{
    return &g_array_index(ops, struct op, index);
}

static bool gives_value(const struct op *op)
{
    return op->code == OP_LOAD || op->code == OP_COPY || op->code == OP_SUM ||
           op->code == OP_EITHER;
}

static void append_copy(GArray *ops, unsigned to, uint16_t from)
{
    struct op copy = {.code = OP_COPY, .to = (uint16_t)to, .from = from, .pointer = SLOT_NONE};
    g_array_append_val(ops, copy);
}

/* Registers change all at once, so one that takes another's tag goes through a temporary slot. */
static void save_moved_registers(GArray *ops, uint16_t *results, uint16_t *unused)
{
    for (unsigned lane = 0; lane < REGISTER_SLOTS; lane++) {
        if (results[lane] == lane || results[lane] >= REGISTER_SLOTS)
            continue;
        append_copy(ops, *unused, results[lane]);
        results[lane] = (*unused)++;
    }
}

/* A load may go past its block in code that scans. Elsewhere, what is copied is wanted. */
static void settle_overreads(GArray *ops, bool scans)
{
    for (guint i = 0; i < ops->len; i++) {
        struct op *check = op_at(ops, i);
        if (check->code != OP_CHECK || check->overread == OVERREAD_NEVER)
            continue;
        if (scans)
            check->overread = OVERREAD_SCAN;
        const struct op *load = i + 1 < ops->len ? check + 1 : check;
        for (guint later = i + 2; !scans && load->code == OP_LOAD && later < ops->len; later++)
            if (op_at(ops, later)->code == OP_STORE && op_at(ops, later)->from == load->to)
                check->overread = OVERREAD_NEVER;
    }
}

/* Goes backwards. Dead operations become OP_END. A temporary slot gets the name of the register
 * that it ends up in, if that register's old tag is not read after it is written. */
static void choose_slots(GArray *ops, const uint16_t *results, uint16_t *names, uint16_t count)
{
    bool is_read[SLOTS];
    uint16_t homes[SLOTS];
    for (uint16_t slot = 0; slot < count; slot++) {
        is_read[slot] = false;
        names[slot] = homes[slot] = slot;
    }
    for (unsigned lane = 0; lane < REGISTER_SLOTS; lane++) {
        if (results[lane] < FIRST_TEMPORARY_SLOT)
            continue;
        is_read[results[lane]] = true;
        homes[results[lane]] = (uint16_t)lane;
    }
    for (guint i = ops->len; i-- > 0;) {
        struct op *op = op_at(ops, i);
        if (gives_value(op) && !is_read[op->to]) {
            op->code = OP_END;
            continue;
        }
        if (gives_value(op) && !is_read[homes[op->to]])
            names[op->to] = homes[op->to];
        is_read[op->from] = is_read[op->pointer] = true;
    }
}

static bool joins(const struct op *check, const struct op *op)
{
    return check->code == OP_CHECK && check->access == op->access &&
           (op->code == OP_LOAD || op->code == OP_STORE || op->code == OP_CLEAR);
}

static void compact(GArray *ops, const uint16_t *names)
{
    guint kept = 0;
    for (guint i = 0; i < ops->len; i++) {
        struct op op = *op_at(ops, i);
        if (op.code == OP_END)
            continue;
        op.to = names[op.to];
        op.from = names[op.from];
        op.pointer = names[op.pointer];
        if (kept && joins(op_at(ops, kept - 1), &op)) {
            const struct op *check = op_at(ops, --kept);
            op.code--;
            op.pointer = check->pointer;
            op.overread = check->overread;
        }
        *op_at(ops, kept++) = op;
    }
    g_array_set_size(ops, kept);
}

static void append_idle(GArray *ops, enum op_code code)
{
    struct op forget = {.code = code, .slots = {SLOT_NONE, SLOT_NONE, SLOT_NONE, SLOT_NONE}};
    g_array_append_val(ops, forget);
}

/* Takes the lanes that lose their tags `width` at a time, and marks them as done. */
static void append_forgets(GArray *ops, uint16_t *results, enum op_code code, unsigned width)
{
    unsigned used = 4;
    for (unsigned lane = width == 2 ? GENERAL_SLOTS : 0; lane < REGISTER_SLOTS; lane += width) {
        unsigned last = lane + width - 1;
        if (results[lane] != SLOT_NONE || results[last] != SLOT_NONE)
            continue;
        results[lane] = (uint16_t)lane;
        results[last] = (uint16_t)last;
        if (used == 4) {
            append_idle(ops, code);
            used = 0;
        }
        op_at(ops, ops->len - 1)->slots[used++] = (uint16_t)lane;
    }
}

void ops_finish(GArray *ops, uint16_t results[REGISTER_SLOTS], uint16_t unused, bool scans)
{
    uint16_t names[SLOTS];
    settle_overreads(ops, scans);
    save_moved_registers(ops, results, &unused);
    choose_slots(ops, results, names, unused);
    compact(ops, names);
    for (unsigned lane = 0; lane < REGISTER_SLOTS; lane++)
        if (results[lane] != SLOT_NONE && names[results[lane]] != lane)
            append_copy(ops, lane, names[results[lane]]);
    append_forgets(ops, results, OP_FORGET_PAIRS, 2);
    append_forgets(ops, results, OP_FORGET, 1);
    if (!ops->len || op_at(ops, ops->len - 1)->code != OP_FORGET)
        append_idle(ops, OP_FORGET);
    op_at(ops, ops->len - 1)->code = OP_END;
}
