/* contest.c: pair the accesses to one cache line into conflicts. */
#include "analysis/sharing/contest.h"

static void free_party(void *party)
{
    g_array_unref(((struct party *)party)->instructions);
    g_free(party);
}

struct contest *contest_new(void)
{
    struct contest *contest = g_new(struct contest, 1);
    *contest = (struct contest){.parties = g_ptr_array_new_with_free_func(free_party),
                                .blocks = g_array_new(FALSE, FALSE, sizeof(struct heap_block))};
    return contest;
}

void contest_free(struct contest *contest)
{
    g_ptr_array_unref(contest->parties);
    g_array_unref(contest->blocks);
    g_free(contest);
}

static struct party *party_of(struct contest *contest, const ff_thread *thread, uint64_t address)
{
    if (contest->holder && contest->holder->thread == thread)
        return contest->holder;
    for (guint i = contest->parties->len; i-- > 0;)
        if (((struct party *)contest->parties->pdata[i])->thread == thread)
            return contest->parties->pdata[i];
    struct party *party = g_new0(struct party, 1);
    party->thread = thread;
    party->address = address - address % SHARING_LINE_SIZE;
    party->instructions = g_array_new(FALSE, FALSE, sizeof(struct instruction_use));
    g_ptr_array_add(contest->parties, party);
    return party;
}

/* Busy instructions move towards the front, where they are found soonest. */
static void count_instruction(GArray *instructions, struct instruction_use use)
{
    struct instruction_use *known = (struct instruction_use *)instructions->data;
    for (guint i = 0; i < instructions->len; i++) {
        if (known[i].block != use.block || known[i].index != use.index)
            continue;
        use = known[i];
        if (++use.accesses > known[i / 2].accesses) {
            known[i] = known[i / 2];
            i /= 2;
        }
        known[i] = use;
        return;
    }
    g_array_append_val(instructions, use);
}

static void forget_unpaired(struct unpaired *unpaired, uint64_t offsets)
{
    for (int writes = 0; writes < 2; writes++) {
        for (uint64_t left = unpaired->offsets[writes] & offsets; left; left &= left - 1)
            unpaired->counts[writes][__builtin_ctzll(left)] = 0;
        unpaired->offsets[writes] &= ~offsets;
    }
}

void contest_forget(struct contest *contest, unsigned start, unsigned end)
{
    uint64_t offsets = UINT64_MAX >> (SHARING_LINE_SIZE - (end - start)) << start;
    for (guint i = 0; i < contest->parties->len; i++)
        for (int pairing = 0; pairing < PAIRINGS; pairing++)
            forget_unpaired(&((struct party *)contest->parties->pdata[i])->unpaired[pairing],
                            offsets);
}

struct line_access {
    unsigned offset, size;
    bool writes;
};

/* A write takes a read if it can, as no other read could. */
static bool take_partner(struct party *other, enum pairing pairing, struct line_access access)
{
    struct unpaired *unpaired = &other->unpaired[pairing];
    for (int writes = !access.writes; writes < 2; writes++) {
        for (uint64_t left = unpaired->offsets[writes]; left; left &= left - 1) {
            unsigned its = (unsigned)__builtin_ctzll(left);
            if (pairing == PAIR_IN_BYTES &&
                (its >= access.offset + access.size || access.offset >= its + other->sizes[its]))
                continue;
            if (--unpaired->counts[writes][its] == 0)
                unpaired->offsets[writes] &= ~((uint64_t)1 << its);
            return true;
        }
    }
    return false;
}

static void pair_up(struct contest *contest, struct party *party, const struct runner *runner,
                    enum pairing pairing, struct line_access access)
{
    bool is_paired = false, is_handed_over = false;
    for (guint i = 0; i < contest->parties->len; i++) {
        struct party *other = contest->parties->pdata[i];
        if (other == party)
            continue;
        bool has_fought = access.writes || other->has_written;
        if (runner_comes_after(runner, other->latest)) {
            /* The line moves once, and the other's accesses can meet no more of these. */
            has_fought = other == contest->holder && take_partner(other, pairing, access);
            is_handed_over |= has_fought;
            forget_unpaired(&other->unpaired[pairing], UINT64_MAX);
        } else if (!is_paired) {
            is_paired = take_partner(other, pairing, access);
        }
        if (has_fought)
            party->has_fought = other->has_fought = true;
    }
    contest->conflicts[pairing] += is_paired || is_handed_over;
    if (!is_paired) {
        party->unpaired[pairing].counts[access.writes][access.offset]++;
        party->unpaired[pairing].offsets[access.writes] |= (uint64_t)1 << access.offset;
    }
}

void contest_add(struct contest *contest, const struct runner *runner, epoch when,
                 const ff_block *block, const ff_access *access)
{
    struct party *party = party_of(contest, runner->clock->thread, access->address);
    unsigned offset = access->address % SHARING_LINE_SIZE;
    unsigned size = MIN(access->size, SHARING_LINE_SIZE - offset);
    bool writes = access->kind != FF_LOAD;
    for (int pairing = 0; pairing < PAIRINGS; pairing++)
        pair_up(contest, party, runner, pairing, (struct line_access){offset, size, writes});
    if (!party->sizes[offset])
        party->positions[offset] = epoch_position(when);
    party->accesses[offset][writes]++;
    party->sizes[offset] = (uint8_t)MAX(party->sizes[offset], size);
    party->has_written |= writes;
    party->latest = when;
    contest->holder = party;
    count_instruction(
        party->instructions,
        (struct instruction_use){block->original, access->instruction, 1, epoch_position(when)});
}
