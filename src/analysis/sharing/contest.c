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

static void forget_unpaired(struct party *party, unsigned start, unsigned end)
{
    for (unsigned offset = start; offset < end; offset++) {
        for (int writes = 0; writes < 2; writes++) {
            party->unpaired[offset][writes] = 0;
            party->unpaired_offsets[writes] &= ~((uint64_t)1 << offset);
        }
    }
}

void contest_forget(struct contest *contest, unsigned start, unsigned end)
{
    for (guint i = 0; i < contest->parties->len; i++)
        forget_unpaired(contest->parties->pdata[i], start, end);
}

static bool overlaps(const struct party *party, unsigned its, unsigned offset, unsigned size)
{
    return its < offset + size && offset < its + party->sizes[its];
}

/* An unpaired access of another thread. */
struct partner {
    struct party *party;
    unsigned offset;
    bool writes, overlaps;
};

/* Prefers one that overlaps, and for a write one that reads, which nothing else could use. */
static void choose_partner(struct party *other, unsigned offset, unsigned size, bool writes,
                           struct partner *best)
{
    for (int its_kind = writes ? 0 : 1; its_kind < 2; its_kind++) {
        for (uint64_t left = other->unpaired_offsets[its_kind]; left && !best->overlaps;
             left &= left - 1) {
            unsigned its = (unsigned)__builtin_ctzll(left);
            bool is_same = overlaps(other, its, offset, size);
            if (is_same || !best->party)
                *best = (struct partner){other, its, its_kind, is_same};
        }
    }
}

static struct partner find_partner(struct contest *contest, struct party *party,
                                   const struct runner *runner, unsigned offset, unsigned size,
                                   bool writes)
{
    struct partner best = {0};
    for (guint i = 0; i < contest->parties->len; i++) {
        struct party *other = contest->parties->pdata[i];
        if (other == party)
            continue;
        if (!runner_comes_after(runner, other->latest)) {
            if (writes || other->has_written)
                party->has_fought = other->has_fought = true;
            choose_partner(other, offset, size, writes, &best);
        } else if (other->unpaired_offsets[0] || other->unpaired_offsets[1]) {
            /* It has handed the line over, which moves it once. */
            if (other == contest->holder)
                choose_partner(other, offset, size, writes, &best);
            forget_unpaired(other, 0, SHARING_LINE_SIZE);
        }
    }
    return best;
}

void contest_add(struct contest *contest, const struct runner *runner, epoch when,
                 const ff_block *block, const ff_access *access)
{
    struct party *party = party_of(contest, runner->clock->thread, access->address);
    unsigned offset = access->address % SHARING_LINE_SIZE;
    unsigned size = MIN(access->size, SHARING_LINE_SIZE - offset);
    bool writes = access->kind != FF_LOAD;
    struct partner partner = find_partner(contest, party, runner, offset, size, writes);
    if (partner.party) {
        uint64_t *unpaired = &partner.party->unpaired[partner.offset][partner.writes];
        if (*unpaired && --*unpaired == 0)
            partner.party->unpaired_offsets[partner.writes] &= ~((uint64_t)1 << partner.offset);
        party->has_fought = partner.party->has_fought = true;
        ++*(partner.overlaps ? &contest->true_conflicts : &contest->false_conflicts);
    }
    if (!partner.party || runner_comes_after(runner, partner.party->latest)) {
        party->unpaired[offset][writes]++;
        party->unpaired_offsets[writes] |= (uint64_t)1 << offset;
    }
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
