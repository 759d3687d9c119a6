#include "engine/base/cpu.h"
#include "engine/log/code.h"
#include "engine/translate/translation.h"
#include "trace/bytes.h"

void describe_number(struct translation *t, uint64_t number)
{
    t->described = put_number(t->described, number);
}

static struct address next_word(const struct translation *t)
{
    return at_register(t->placement.second, (int32_t)t->word_bytes);
}

/* movw $slot, the word's last two bytes */
static unsigned finish_word(struct translation *t, struct address word, unsigned slot)
{
    t->word_bytes += raw_word_size(engine.level);
    word.displacement += (int32_t)raw_word_size(engine.level) - 2;
    EMIT(&t->at, 0x66);
    emit_memory(&t->at, OP_SET_32, 0, word);
    EMIT(&t->at, slot & 0xff, slot >> 8);
    return VALUE_WORDS + t->words++;
}

static unsigned finish_ordinary_word(struct translation *t, struct address word)
{
    *t->described++ = STEP_WORD;
    return finish_word(t, word, t->next_slot++);
}

/* mov %gs:word, scratch. Level flow logs so few words that their cursor has no register. */
static struct address fetch_word_cursor(struct translation *t)
{
    enum reg cursor = scratch_borrow(t);
    emit_restore(&t->at, cursor, FIELD(word));
    return at_register(cursor, 0);
}

/* movb $0, the next word's last byte */
void log_probe(struct translation *t)
{
    struct address word = fetch_word_cursor(t);
    word.displacement = (int32_t)raw_word_size(engine.level) - 1;
    emit_memory(&t->at, OP_SET_8, 0, word);
    EMIT(&t->at, 0);
}

/* mov reg, the next word. At level flow then: lea 8(scratch), scratch; mov scratch, %gs:word */
unsigned log_register(struct translation *t, enum reg reg)
{
    struct address word = t->logs_accesses ? next_word(t) : fetch_word_cursor(t);
    emit_memory(&t->at, OP_STORE, reg, word);
    unsigned value = finish_ordinary_word(t, word);
    if (!t->logs_accesses) {
        emit_advance(&t->at, word.base, (int32_t)t->word_bytes);
        emit_save(&t->at, word.base, FIELD(word));
        t->word_bytes = 0;
    }
    return value;
}

unsigned log_tally(struct translation *t, enum reg reg, enum tally slot)
{
    emit_memory(&t->at, OP_STORE, reg, next_word(t));
    *t->described++ = STEP_TALLY_WORD;
    describe_number(t, slot);
    return finish_word(t, next_word(t), slot);
}

/* movlps xmm, the next word; movhps xmm, the one after. VEX forms avoid a transition penalty. */
unsigned log_xmm(struct translation *t, unsigned xmm)
{
    static const uint8_t opcodes[] = {0x13, 0x17};
    unsigned first = VALUE_WORDS + t->words;
    for (size_t half = 0; half < COUNT_OF(opcodes); half++) {
        if (cpu.has_avx) {
            EMIT(&t->at, 0xc4, 0xe1 ^ (xmm >> 3) << 7 ^ (t->placement.second >> 3) << 5, 0x78,
                 opcodes[half]);
            emit_address(&t->at, xmm, next_word(t));
        } else {
            emit_memory(&t->at, 0x0f00 | opcodes[half], xmm, next_word(t));
        }
        finish_ordinary_word(t, next_word(t));
    }
    return first;
}

unsigned describe_derived(struct translation *t, struct formula formula, unsigned bits,
                          bool is_signed, unsigned shift)
{
    *t->described++ = STEP_DERIVE;
    t->described = put_formula(t->described, formula_relative_to(t->block->pc, formula));
    describe_number(t, 64 - bits);
    describe_number(t, shift * 2 + is_signed);
    return VALUE_DERIVED + t->derived++;
}

unsigned describe_value(struct translation *t, struct formula formula)
{
    return formula.index || formula.offset ? describe_derived(t, formula, 64, false, 0)
                                           : formula.base;
}

void describe_site(struct translation *t, enum step step, const struct operand *operand,
                   struct formula address)
{
    *t->described++ = step;
    describe_number(t, operand->kind);
    describe_number(t, operand->size);
    t->described = put_formula(t->described, formula_relative_to(t->block->pc, address));
}

void describe_assignment(struct translation *t, unsigned to, unsigned from)
{
    *t->described++ = STEP_ASSIGN;
    describe_number(t, to);
    describe_number(t, from);
}

void describe_stack(struct translation *t, struct formula formula)
{
    *t->described++ = STEP_STACK;
    describe_number(t, formula.base);
    t->described = put_signed(t->described, formula.offset);
}

void describe_instruction(struct translation *t, bool is_undescribed)
{
    if (is_undescribed)
        *t->described++ = STEP_UNDESCRIBED;
    *t->described++ = t->instruction->kind << 4 | t->instruction->decoded.length;
}
