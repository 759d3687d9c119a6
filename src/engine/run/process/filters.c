#include "engine/run/process/filters.h"

#include <string.h>

static const struct stored_filter *stored(uint32_t chain)
{
    return &engine.channel->filter_store.filters[(chain - 1) % CHANNEL_MAX_FILTERS];
}

static struct sock_filter *code_of(const struct stored_filter *filter)
{
    return (struct sock_filter *)engine.channel->filter_store.instructions + filter->first;
}

/* A tree may start the same sandbox any number of times, so equal chains are kept once. */
uint32_t filters_add(uint32_t previous, const struct sock_filter *code, unsigned length)
{
    struct filter_store *store = &engine.channel->filter_store;
    uint32_t count = __atomic_load_n(&store->count, __ATOMIC_ACQUIRE);
    for (uint32_t chain = 1; chain <= count && chain <= CHANNEL_MAX_FILTERS; chain++) {
        const struct stored_filter *filter = stored(chain);
        if (__atomic_load_n(&filter->length, __ATOMIC_ACQUIRE) == length &&
            filter->previous == previous &&
            memcmp(code_of(filter), code, length * sizeof *code) == 0)
            return chain;
    }
    uint32_t index = __atomic_fetch_add(&store->count, 1, __ATOMIC_SEQ_CST);
    uint32_t first = __atomic_fetch_add(&store->instructions_used, length, __ATOMIC_SEQ_CST);
    if (index >= CHANNEL_MAX_FILTERS || first > CHANNEL_FILTER_INSTRUCTIONS - length)
        return 0;
    struct stored_filter *filter = &store->filters[index];
    filter->previous = previous;
    filter->first = first;
    memcpy(code_of(filter), code, length * sizeof *code);
    __atomic_store_n(&filter->length, length, __ATOMIC_RELEASE);
    return index + 1;
}

unsigned filters_get(uint32_t chain, struct sock_filter *code)
{
    memcpy(code, code_of(stored(chain)), stored(chain)->length * sizeof *code);
    return stored(chain)->length;
}

uint32_t filters_previous(uint32_t chain)
{
    return stored(chain)->previous;
}

struct machine {
    uint32_t a, x, memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine *machine, struct sock_filter step,
                     const struct seccomp_data *call)
{
    uint32_t word = step.k;
    if (BPF_MODE(step.code) == BPF_ABS)
        memcpy(&word, (const char *)call + step.k % sizeof *call, sizeof word);
    else if (BPF_MODE(step.code) == BPF_MEM)
        word = machine->memory[step.k % BPF_MEMWORDS];
    else if (BPF_MODE(step.code) == BPF_LEN)
        word = sizeof *call;
    return word;
}

static uint32_t compute(unsigned operation, uint32_t a, uint32_t operand)
{
    switch (operation) {
    case BPF_ADD:
        return a + operand;
    case BPF_SUB:
        return a - operand;
    case BPF_MUL:
        return a * operand;
    case BPF_DIV:
        return a / operand;
    case BPF_AND:
        return a & operand;
    case BPF_OR:
        return a | operand;
    case BPF_XOR:
        return a ^ operand;
    case BPF_LSH:
        return a << operand % 32;
    case BPF_RSH:
        return a >> operand % 32;
    default:
        return -a;
    }
}

static uint32_t distance(struct sock_filter step, uint32_t a, uint32_t operand)
{
    switch (BPF_OP(step.code)) {
    case BPF_JEQ:
        return a == operand ? step.jt : step.jf;
    case BPF_JGT:
        return a > operand ? step.jt : step.jf;
    case BPF_JGE:
        return a >= operand ? step.jt : step.jf;
    case BPF_JSET:
        return a & operand ? step.jt : step.jf;
    default:
        return step.k;
    }
}

uint32_t filter_run(const struct sock_filter *code, unsigned length,
                    const struct seccomp_data *call)
{
    struct machine machine = {0};
    for (uint64_t at = 0; at < length; at++) {
        struct sock_filter step = code[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            machine.a = load(&machine, step, call);
            break;
        case BPF_LDX:
            machine.x = load(&machine, step, call);
            break;
        case BPF_ST:
        case BPF_STX:
            machine.memory[step.k % BPF_MEMWORDS] = step.code == BPF_ST ? machine.a : machine.x;
            break;
        case BPF_ALU:
            if (BPF_OP(step.code) == BPF_DIV && !operand)
                return SECCOMP_RET_KILL_THREAD;
            machine.a = compute(BPF_OP(step.code), machine.a, operand);
            break;
        case BPF_JMP:
            at += distance(step, machine.a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(step.code) == BPF_A ? machine.a : step.k;
        default:
            machine.a = machine.x = BPF_MISCOP(step.code) == BPF_TAX ? machine.a : machine.x;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}

uint32_t filters_run(uint32_t chain, const struct seccomp_data *call)
{
    uint32_t strictest = SECCOMP_RET_ALLOW;
    for (; chain; chain = filters_previous(chain)) {
        uint32_t verdict = filter_run(code_of(stored(chain)), stored(chain)->length, call);
        if ((int32_t)(verdict & SECCOMP_RET_ACTION_FULL) <
            (int32_t)(strictest & SECCOMP_RET_ACTION_FULL))
            strictest = verdict;
    }
    return strictest;
}
