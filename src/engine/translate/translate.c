/* translate.c: choose a block's instructions, translate each, and publish the result.
 *
 * A block runs on through conditional branches, so code that falls through pays for one entry. */
#include "engine/translate/translate.h"

#include "engine/base/switch.h"
#include "engine/cache/cache.h"
#include "engine/cache/code_map.h"
#include "engine/cache/entries.h"
#include "engine/cache/routines.h"
#include "engine/cache/space.h"
#include "engine/cache/stops.h"
#include "engine/log/code.h"
#include "engine/translate/reuse.h"
#include "engine/translate/translation.h"

#define MAX_CODE_SIZE 256
#define MAX_BRANCHES 6        /* what follows each is translated before it is known to run */
#define MAX_CALLS_AHEAD 2     /* likewise */
#define MAX_EXITS_WITH_CALL 4 /* with more, it too often does not run */
#define FUNCTION_ALIGNMENT 32

struct stretch {
    struct code_window window;
    uint8_t bytes[MAX_CODE_SIZE];
    size_t fetched, size;
    struct instruction instructions[BLOCK_MAX_INSTRUCTIONS];
    unsigned count, branches;
    uint16_t used;
};

/* Too large for a thread's stack, and `cache_lock` allows one translation at a time. */
static struct stretch stretch;
static struct translation translation;

/* Not by guest_read: code in a shadow must be what the log has. */
static size_t fetch(struct stretch *code, uint64_t pc)
{
    size_t size = code->window.executable_end - pc, in_page = PAGE - pc % PAGE;
    if (size > MAX_CODE_SIZE)
        size = MAX_CODE_SIZE;
    if (guarded_copy(code->bytes, (const void *)pc, size))
        return size;
    return in_page < size && guarded_copy(code->bytes, (const void *)pc, in_page) ? in_page : 0;
}

/* With --chaos, the dispatcher must see the first time that the program goes each way. */
static bool works_ahead(void)
{
    return !engine.channel->settings.has_chaos;
}

static bool may_go_on(const struct stretch *code, uint64_t pc, unsigned variant)
{
    const struct instruction *last = &code->instructions[code->count - 1];
    /* A store may have changed what follows, which only a block's entry checks. */
    return !last->ends_block && !(variant & VARIANT_ONE_STEP) &&
           code->count < BLOCK_MAX_INSTRUCTIONS && pc < code->window.range_end &&
           !(code->window.can_change && last->stores) &&
           (last->control != CONTROL_BRANCH || works_ahead()) &&
           (variant & VARIANT_IN_FUNCTION || !code_map_entry_point(pc));
}

/* A block that ends with a conditional branch logs more, so it stops before one instead. */
static bool has_room_for(const struct stretch *code, const struct instruction *instruction)
{
    return instruction->control != CONTROL_BRANCH ||
           (code->branches < MAX_BRANCHES && code->count + 1 < BLOCK_MAX_INSTRUCTIONS);
}

static void stop_after_stack_load(struct instruction *instruction)
{
    instruction->stack_load = stack_load_of(instruction->bytes, instruction->decoded.length);
    if (!instruction->stack_load)
        return;
    instruction->exit = EXIT_POLL;
    instruction->ends_block = true;
}

/* Whether only the dispatcher may lead to it. */
static bool begins_visit(const struct instruction *instruction)
{
    return instruction->stores_x87_state || stop_at(instruction->pc)->entry_of ||
           (instruction->kind == FF_INSTRUCTION_CALL_INDIRECT &&
            stop_at(instruction->pc + instruction->decoded.length)->is_return_address);
}

static enum decode_result choose_instructions(struct stretch *code, uint64_t pc, unsigned variant)
{
    bool needs_operands = variant_logs_accesses(variant) || engine.checked_count;
    code->size = code->count = code->branches = code->used = 0;
    do {
        struct instruction *instruction = &code->instructions[code->count];
        enum decode_result result = (needs_operands ? decode : decode_briefly)(
            code->bytes + code->size, code->fetched - code->size, pc + code->size, instruction);
        if (result != DECODED)
            return result;
        if (engine.channel->settings.by_function)
            stop_after_stack_load(instruction);
        if (code->count && (begins_visit(instruction) || stop_at(instruction->pc)->is_brief ||
                            !has_room_for(code, instruction)))
            break;
        code->size += instruction->decoded.length;
        code->branches += instruction->control == CONTROL_BRANCH;
        code->used |= instruction->used;
        code->count++;
    } while (may_go_on(code, pc + code->size, variant));
    return DECODED;
}

static bool moves_stack_by_constant(const struct instruction *instruction)
{
    switch (instruction->decoded.meta.category) {
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
        return true;
    case ZYDIS_CATEGORY_POP:
        return argument_register(&instruction->arguments[0]) != RSP;
    default:
        return (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_ADD ||
                instruction->decoded.mnemonic == ZYDIS_MNEMONIC_SUB) &&
               instruction->decoded.operand_width == 64 &&
               instruction->arguments[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
               instruction->arguments[1].imm.value.u + (1 << 24) < 1 << 25;
    }
}

static bool may_log_stack(const struct instruction *instruction)
{
    return instruction->written >> RSP & 1 && !instruction->is_brief &&
           !moves_stack_by_constant(instruction);
}

static bool may_log_words(const struct translation *t, const struct stretch *code)
{
    for (unsigned i = 0; i < code->count && t->logs_accesses; i++) {
        const struct instruction *instruction = &code->instructions[i];
        if (t->logs_values || may_log_stack(instruction))
            return true;
        for (unsigned k = 0; k < instruction->operand_count; k++) {
            const struct operand *operand = &instruction->operands[k];
            if (operand->shape != SHAPE_PLAIN || operand->is_32_bit || operand->index != NO_REG ||
                (operand->base != RSP && operand->base != NO_REG))
                return true;
        }
    }
    return false;
}

static struct block *new_block(const struct stretch *code, const struct translate_request *request)
{
    struct block *block = space_allocate(sizeof *block + code->count * sizeof(struct recovery));
    enum control last = code->instructions[code->count - 1].control;
    unsigned exits = code->branches + 1 + code->window.can_change +
                     !(request->variant & VARIANT_RECORDING) +
                     (last == CONTROL_COUNTED_BRANCH || last == CONTROL_CALL);
    block->exits = space_allocate(exits * sizeof(struct exit));
    block->pc = request->pc;
    block->size = code->size;
    block->variant = request->variant;
    block->placement = request->placement;
    block->begins_visit = begins_visit(&code->instructions[0]);
    block->is_probed_return = stop_at(request->pc)->is_return_address;
    block->pushes_flags = code->instructions[0].pushes_flags;
    block->pops_flags = code->instructions[0].pops_flags;
    return block;
}

static void start(struct translation *t, const struct stretch *code, struct block *block)
{
    t->block = block;
    t->logs_stack = block->variant & VARIANT_RECORDING;
    t->logs_accesses = variant_logs_accesses(block->variant);
    t->logs_values = t->logs_stack && engine.level == FF_LEVEL_FULL;
    t->at = space.hot.next;
    t->described = t->description;
    t->word_bytes = t->words = t->derived = 0;
    t->exits_for_accesses = false;
    t->lands = false;
    memset(t->accesses, 0, sizeof t->accesses);
    t->first_slot = t->next_slot = code_first_slot(code->window.mapping, block->pc, block->variant);
    t->first = code->instructions;
    t->end = code->instructions + code->count;
    t->placement = block->placement;
    t->used = code->used;
    t->scratch = NO_REG;
    if (t->logs_stack)
        knowledge_start(t);
    space_add_fragment(t->at, block, block->placement.progress);
}

/* mov %rsp, %gs:before_load; movl $kind, %gs:load */
static void note_stack_load(struct translation *t)
{
    emit_save(&t->at, RSP, FIELD(function.before_load));
    emit_set_field(&t->at, FIELD(function.load), t->instruction->stack_load);
}

static void translate_instruction(struct translation *t, struct access_plan *plan, bool is_last)
{
    struct block *block = t->block;
    const struct instruction *instruction = t->instruction;
    unsigned words_before = t->words;
    brief_entry_note(t);
    registers_make_way(t);
    if (control_is_paired_return(t))
        registers_go_home(t);
    progress_before(t);
    t->recovery = &block->recoveries[block->count];
    *t->recovery = (struct recovery){.run_before = raw_run(block->count, t->accesses, false),
                                     .guest_offset = instruction->pc - block->pc,
                                     .start = t->at - block->entry,
                                     .word_bytes = t->word_bytes,
                                     .scratch = NO_REG,
                                     .counted = t->counted,
                                     .placement = t->placement};
    if (t->logs_stack && !t->logs_accesses && may_log_stack(instruction))
        log_probe(t);
    if (instruction->stack_load)
        note_stack_load(t);
    watch_check(t);
    accesses_before(t, plan);
    t->recovery->own_start = t->at - block->entry;
    if (instruction->control == CONTROL_NONE)
        copy_instruction(t);
    else
        control_perform(t);
    if (!t->recovery->own_end)
        t->recovery->own_end = t->at - block->entry;
    accesses_after(t, plan);
    scratch_return(t);
    describe_instruction(t, t->logs_accesses && instruction->is_undescribed);
    block->last_word_bytes = (t->words - words_before) * raw_word_size(engine.level);
    block->count++;
    control_leave(t, is_last);
    t->recovery->host_end = t->at - block->entry;
}

static void translate_instructions(struct translation *t, const struct stretch *code)
{
    for (unsigned i = 0; i < code->count; i++) {
        struct access_plan plan;
        t->instruction = &code->instructions[i];
        if (!accesses_plan(t, &plan) && i > 0) {
            t->instruction--;
            control_cut(t);
            break;
        }
        translate_instruction(t, &plan, i + 1 == code->count);
    }
}

static uint32_t publish(const struct translation *t, const struct stretch *code)
{
    _Static_assert(DESCRIPTION_MAX_SIZE + MAX_CODE_SIZE <= CODE_MAX_DESCRIPTION_SIZE, "it fits");
    const struct instruction *last = &code->instructions[t->block->count - 1];
    return code_announce_block(
        &(struct code_block){.source = code->window.mapping,
                             .pc = t->block->pc,
                             .variant = t->block->variant,
                             .first_slot = t->first_slot,
                             .slot_count = t->next_slot - t->first_slot,
                             .bytes = code->bytes,
                             .size = last->pc + last->decoded.length - t->block->pc,
                             .steps = t->description,
                             .steps_size = (size_t)(t->described - t->description)});
}

static bool read_stretch(struct stretch *code, uint64_t pc, unsigned variant,
                         struct translate_error *error)
{
    enum decode_result result = choose_instructions(code, pc, variant);
    if (code->count)
        return true;
    if (result == DECODE_INVALID) {
        error->failure = TRANSLATE_INVALID;
    } else {
        error->address = pc + code->fetched;
        if (error->address < code->window.executable_end)
            error->failure = TRANSLATE_UNREADABLE;
    }
    return false;
}

/* This saves a visit to the dispatcher for each. Code that records waits until an exit is taken,
 * since its links go into the trace. */
static void link_to_known_blocks(struct block *block)
{
    for (struct exit *exit = block->exits; exit < block->exits + block->exit_count; exit++) {
        bool is_free = !(block->variant & VARIANT_RECORDING) || exit->approach & APPROACH_CHECK;
        struct block *target = exit->kind == EXIT_BRANCH && is_free
                                   ? cache_find(exit->target, block->variant, exit->placement)
                                   : NULL;
        if (target)
            cache_link(exit, target);
    }
}

/* Makes the first entry and the body. `reuse` is NULL if no other process is to have them. */
static struct block *translate_anew(const struct translate_request *request,
                                    const struct reuse *reuse, struct translate_error *error)
{
    struct stretch *code = &stretch;
    struct translation *t = &translation;
    if (!read_stretch(code, request->pc, request->variant, error))
        return NULL;

    struct block *block = new_block(code, request);
    uint8_t *data_end = space.data.next;
    start(t, code, block);
    progress_plan(t, request->distance);
    if (request->approach)
        entries_emit(&t->at, block, request->approach);
    struct body_start body = portable_start(data_end);
    entry_emit(t, &(struct entry_plan){code->window.can_change ? code->bytes : NULL,
                                       may_log_words(t, code)});
    translate_instructions(t, code);
    if (t->logs_stack)
        block->id = publish(t, code);
    entry_finish(t);
    if (reuse)
        reuse_offer(reuse, block, &body, t->at, t->lands);
    return block;
}

static struct block *translate_one(const struct translate_request *request,
                                   struct translate_error *error)
{
    struct stretch *code = &stretch;
    struct translation *t = &translation;
    *error = (struct translate_error){TRANSLATE_NOT_EXECUTABLE, request->pc};
    if (!code_map_window(request->pc, MAX_CODE_SIZE, &code->window))
        return NULL;
    code->fetched = fetch(code, request->pc);

    struct reuse reuse;
    bool is_shared = reuse_prepare(&reuse, request, &code->window, code->bytes, code->fetched);
    t->block = is_shared ? reuse_take(&reuse, request, &t->at, &t->lands) : NULL;
    if (!t->block && !translate_anew(request, is_shared ? &reuse : NULL, error))
        return NULL;
    t->landing = t->lands ? control_land(t) : NULL;
    space.hot.next = t->at;
    cache_add(t->block);
    return t->block;
}

/* The landing of the block just made, if what follows it should be translated now. */
static struct exit *open_landing(unsigned variant)
{
    struct exit *landing = translation.landing;
    return landing && landing->from->exit_count <= MAX_EXITS_WITH_CALL &&
                   landing->target < stretch.window.range_end &&
                   !code_map_entry_point(landing->target) && space_has_room() &&
                   !cache_find(landing->target, variant, HOME)
               ? landing
               : NULL;
}

/* Most calls return, and the code after one is best placed right behind it. */
struct block *translate(struct translate_request request, struct translate_error *error)
{
    struct block *blocks[1 + MAX_CALLS_AHEAD];
    struct translate_error ignored;
    unsigned count = 0;
    routines_prepare(request.variant);
    if (request.approach & APPROACH_CALL)
        space.hot.next += -(uintptr_t)space.hot.next % FUNCTION_ALIGNMENT;
    while ((blocks[count] = translate_one(&request, count ? &ignored : error)) &&
           ++count < COUNT_OF(blocks) && works_ahead()) {
        const struct exit *landing = open_landing(request.variant);
        if (!landing)
            break;
        request = (struct translate_request){landing->target, request.variant, HOME,
                                             landing->approach, landing->distance};
    }
    for (unsigned i = 0; i < count && !(request.variant & VARIANT_ONE_STEP) && works_ahead(); i++)
        link_to_known_blocks(blocks[i]);
    return blocks[0];
}
