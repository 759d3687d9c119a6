/* observed_frames.c: make an .eh_frame from how the module's code was seen to use the stack.
 *
 * The stack model knows where each frame's return address lies, and the trace knows the registers.
 * So every instruction that ran gets a rule: the frame is at a fixed distance from rsp, or else
 * from rbp. Where neither held every time, the rule ends the backtrace. */
#include "gdb/stored/unwind_table.h"
#include "model/walk/stack_walk.h"

#include <dwarf.h>

enum {
    TRACE_RSP = 4,
    TRACE_RBP = 5,
    DWARF_RBX = 3,
    DWARF_RBP = 6,
    DWARF_RSP = 7,
    DWARF_R12 = 12,
    DWARF_RETURN = 16,
    PUSH_RBP = 0x55,
    WORD = 8,
    VARIES = -1,
};

/* Distances down from the top of the frame, which is just above its return address. */
struct rule {
    uint64_t address;
    int32_t rsp, rbp;  /* to where these point */
    int32_t saved_rbp; /* to where the caller's rbp is kept; 0 if it is still in the register */
    uint32_t length;   /* of the instruction; 0 until it has run */
};

struct observer {
    ff_symbolizer *symbols;
    const struct loaded_module *loaded;
    GHashTable *blocks; /* an array of struct rule for each `original` */
    GArray *rules;      /* at first only those of instructions that a signal interrupted */
};

static int32_t distance(uint64_t top, uint64_t address)
{
    return top >= WORD && top - address <= INT32_MAX ? (int32_t)(top - address) : VARIES;
}

static void merge(struct rule *rule, const struct rule *seen)
{
    if (!rule->length)
        *rule = *seen;
    rule->rsp = rule->rsp == seen->rsp ? rule->rsp : VARIES;
    rule->rbp = rule->rbp == seen->rbp ? rule->rbp : VARIES;
    rule->saved_rbp = rule->saved_rbp == seen->saved_rbp ? rule->saved_rbp : VARIES;
}

/* A stack's `user` is an array with the `saved_rbp` of each frame. */
static int32_t *saved_rbp_at(struct stack *stack, size_t depth)
{
    if (!stack->user)
        stack->user = g_array_new(FALSE, TRUE, sizeof(int32_t));
    GArray *saved = stack->user;
    if (saved->len <= depth)
        g_array_set_size(saved, (guint)depth + 1);
    return &g_array_index(saved, int32_t, depth);
}

static void enter(G_GNUC_UNUSED void *state, struct stack *stack)
{
    const struct frame *frame = stack_top(stack);
    int32_t saved = frame->kind == FRAME_PART ? *saved_rbp_at(stack, stack->depth - 1) : 0;
    *saved_rbp_at(stack, stack->depth) =
        frame->resumed || frame->kind == FRAME_FOUND ? VARIES : saved;
}

static void forget(G_GNUC_UNUSED void *state, struct stack *stack)
{
    if (stack->user)
        g_array_unref(stack->user);
}

static struct rule rule_now(struct stack *stack, const ff_registers *registers, uint32_t length)
{
    uint64_t top = stack_top(stack)->slot + WORD; /* below WORD if the slot is unknown */
    int32_t rsp = distance(top, registers->general[TRACE_RSP]);
    int32_t saved = *saved_rbp_at(stack, stack->depth);
    return (struct rule){registers->rip, rsp, distance(top, registers->general[TRACE_RBP]),
                         saved <= rsp ? saved : 0, length};
}

static void observe_run(struct observer *observer, struct stack *stack, const ff_run *run,
                        const ff_registers *registers)
{
    struct rule *rules = g_hash_table_lookup(observer->blocks, run->block->original);
    if (!rules) {
        rules = g_new0(struct rule, run->block->count);
        g_hash_table_insert(observer->blocks, (void *)run->block->original, rules);
    }
    for (unsigned i = run->first; i < run->first + run->count; i++) {
        const ff_instruction *instruction = &run->block->instructions[i];
        struct rule seen = rule_now(stack, registers++, instruction->length);
        merge(&rules[i], &seen);
        int32_t *saved = saved_rbp_at(stack, stack->depth);
        if (!*saved && instruction->bytes[0] == PUSH_RBP)
            *saved = seen.rsp == VARIES ? VARIES : seen.rsp + WORD;
    }
}

/* An instruction that faults has not run. If it is a function's first, that has no frame yet. */
static void observe_signal(struct observer *observer, struct stack *stack,
                           const ff_registers *registers)
{
    const struct loaded_module *loaded = observer->loaded;
    const ff_function *function = ff_function_at(observer->symbols, loaded->code, registers->rip);
    struct rule seen = rule_now(stack, registers, 1);
    if (function != stack_top(stack)->function)
        seen = (struct rule){registers->rip, VARIES, VARIES, VARIES, 1};
    if (function->address + loaded->bias == registers->rip && *function->symbol &&
        !strstr(function->symbol, ".cold"))
        seen = (struct rule){registers->rip, WORD, VARIES, 0, 1};
    g_array_append_val(observer->rules, seen);
}

static ff_status observe(void *state, struct stack *stack, const ff_batch *batch,
                         G_GNUC_UNUSED ff_error *error)
{
    struct observer *observer = state;
    const ff_registers *registers = batch->registers;
    if (!registers || !stack->depth)
        return FF_OK;
    if (batch->event && span_has(observer->loaded->span, registers->rip))
        observe_signal(observer, stack, registers);
    for (size_t i = 0; i < batch->run_count; registers += batch->runs[i++].count) {
        const ff_mapping *mapping = batch->runs[i].block->mapping;
        if (mapping && mapping->module == observer->loaded->module &&
            mapping->bias == observer->loaded->bias)
            observe_run(observer, stack, &batch->runs[i], registers);
    }
    return FF_OK;
}

/* ---- The table ---- */

static void put_byte(GByteArray *table, unsigned byte)
{
    g_byte_array_append(table, &(uint8_t){(uint8_t)byte}, 1);
}

/* An operation, a register and an unsigned LEB128. */
static void put_operation(GByteArray *table, unsigned operation, unsigned reg, uint32_t number)
{
    put_byte(table, operation);
    put_byte(table, reg);
    for (; number >= 0x80; number >>= 7)
        put_byte(table, number | 0x80);
    put_byte(table, number);
}

static void put_undefined(GByteArray *table, unsigned reg)
{
    put_byte(table, DW_CFA_undefined);
    put_byte(table, reg);
}

/* Pads the record that begins at `start`, and fills in its length. */
static void end_record(GByteArray *table, guint start)
{
    while (table->len % WORD)
        put_byte(table, DW_CFA_nop);
    uint32_t length = table->len - start - sizeof length;
    memcpy(table->data + start, &length, sizeof length);
}

/* Where a function keeps its caller's other registers is not followed. */
static void put_common_record(GByteArray *table)
{
    static const uint8_t head[] = {
        [8] = 1, 0, 1, 0x80 - WORD, DWARF_RETURN}; /* version and units */
    g_byte_array_append(table, head, sizeof head);
    put_operation(table, DW_CFA_offset_extended, DWARF_RETURN, 1);
    put_undefined(table, DWARF_RBX);
    for (unsigned reg = DWARF_R12; reg < DWARF_RETURN; reg++)
        put_undefined(table, reg);
    end_record(table, 0);
}

static void put_record(GByteArray *table, const struct rule *rule, uint64_t end)
{
    guint start = table->len;
    struct {
        uint32_t length, back_to_common;
        uint64_t address, size;
    } head = {0, start + sizeof head.length, rule->address, end - rule->address};
    g_byte_array_append(table, (const uint8_t *)&head, sizeof head);
    bool by_rbp = rule->rsp == VARIES && rule->rbp != VARIES;
    put_operation(table, DW_CFA_def_cfa, by_rbp ? DWARF_RBP : DWARF_RSP,
                  (uint32_t)MAX(by_rbp ? rule->rbp : rule->rsp, 0));
    if (rule->rsp == VARIES && !by_rbp)
        put_undefined(table, DWARF_RETURN);
    if (rule->saved_rbp == VARIES)
        put_undefined(table, DWARF_RBP);
    else if (rule->saved_rbp)
        put_operation(table, DW_CFA_offset_extended, DWARF_RBP, (uint32_t)rule->saved_rbp / WORD);
    end_record(table, start);
}

static void add_rules(void *block, void *rules, void *all)
{
    for (const struct rule *rule = rules; rule < (struct rule *)rules + ((ff_block *)block)->count;
         rule++)
        if (rule->length)
            g_array_append_vals(all, rule, 1);
}

static int compare_addresses(const void *left, const void *right)
{
    const struct rule *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static bool continues(const struct rule *open, uint64_t end, const struct rule *next)
{
    return end == next->address && open->rsp == next->rsp && open->saved_rbp == next->saved_rbp &&
           (open->rsp != VARIES || open->rbp == next->rbp);
}

/* One record for each stretch of adjacent instructions with the same rule. */
static void put_records(GByteArray *table, GArray *rules)
{
    g_array_sort(rules, compare_addresses);
    struct rule open = {0};
    uint64_t end = 0;
    for (guint i = 0; i < rules->len;) {
        struct rule rule = g_array_index(rules, struct rule, i);
        while (++i < rules->len && g_array_index(rules, struct rule, i).address == rule.address) {
            merge(&rule, &g_array_index(rules, struct rule, i));
            rule.length = MAX(rule.length, g_array_index(rules, struct rule, i).length);
        }
        if (!continues(&open, end, &rule)) {
            if (end)
                put_record(table, &open, end);
            open = rule;
        }
        end = rule.address + rule.length;
    }
    if (end)
        put_record(table, &open, end);
}

void unwind_table_observe(ff_state *state, const struct loaded_module *loaded, GByteArray *table)
{
    static const struct stack_visitor visitor = {.enter = enter, .batch = observe, .done = forget};
    struct view whole = *state->history->view;
    whole.selection = (struct selection){0};
    g_autoptr(GHashTable) blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) rules = g_array_new(FALSE, FALSE, sizeof(struct rule));
    struct observer observer = {whole.symbols, loaded, blocks, rules};
    ff_error error;
    history_check(state->history,
                  stack_walk(&whole, FF_WANT_REGISTERS, &visitor, &observer, &error), &error);
    g_hash_table_foreach(blocks, add_rules, rules);
    put_common_record(table);
    put_records(table, rules);
}
