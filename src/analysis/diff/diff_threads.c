/* diff_threads.c: step through two threads together, and bring them back together when they part.
 *
 * After a branch that went two ways, both skip to its post-dominator in the code that either run
 * executed. That needs no look-ahead, and keeps the rounds of an enclosing loop in step. */
#include "analysis/diff/diff_threads.h"

#include "symbols/disassemble.h"

#include <signal.h>

enum { PROGRESS_BITS = 22, WIDEST_VECTOR = 64 };

static struct diff_place place_in(const struct comparison *comparison, unsigned side,
                                  unsigned offset)
{
    const struct track *track = &comparison->tracks[side];
    const ff_block *block = track->run.block->original;
    return (struct diff_place){comparison->views[side], block->mapping,
                               &block->instructions[track->index + offset]};
}

static const ff_function *function_at(struct diff_place place)
{
    return ff_function_at(place.view->symbols, place.mapping, place.instruction->address);
}

/* Returns the site's entry, which lives until the next is made. */
static struct difference *report(struct comparison *comparison, const struct flow_node *node,
                                 const struct difference *difference)
{
    GArray *differences = comparison->result->differences;
    void *key = (char *)node + difference->cause; /* a node has more bytes than there are causes */
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(comparison->sites, key));
    if (!number) {
        number = g_array_append_vals(differences, difference, 1)->len;
        g_hash_table_insert(comparison->sites, key, GUINT_TO_POINTER(number));
    }
    struct difference *site = &g_array_index(differences, struct difference, number - 1);
    site->count++;
    return site;
}

/* At the instruction `offset` past where the tracks stand, as `side` has it. */
static struct difference difference_ahead(const struct comparison *comparison,
                                          enum difference_cause cause, unsigned side,
                                          unsigned offset)
{
    const struct track *tracks = comparison->tracks;
    return (struct difference){
        .cause = cause,
        .place = place_in(comparison, side, offset),
        .positions = {tracks[0].position + offset, tracks[1].position + offset},
        .side = side,
    };
}

static bool has_ended(const struct comparison *comparison)
{
    return comparison->tracks[0].ended || comparison->tracks[1].ended;
}

/* ---- Coming back together ---- */

/* If a longjmp or an exception took one past the target, the deeper one leaves its function until
 * they agree. Returns false if they never do. */
static bool rejoin(struct comparison *comparison, const struct flow_node *target)
{
    struct track *first = &comparison->tracks[0], *second = &comparison->tracks[1];
    track_skip_to(first, target);
    track_skip_to(second, target);
    while (!has_ended(comparison) && track_node(first) != track_node(second)) {
        int64_t higher =
            (int64_t)(second->stack_before - first->stack_before - comparison->matcher.stack_shift);
        if (first->resumed != second->resumed)
            higher = second->resumed ? 1 : -1;
        if (higher >= 0)
            track_skip_to(first, NULL);
        if (higher <= 0)
            track_skip_to(second, NULL);
    }
    comparison->latest = NULL;
    comparison->routine = (struct routine){0};
    return first->ended == second->ended;
}

/* ---- String routines ---- */

/* In a static program only its name tells that a function is the C library's. */
static bool is_from_c_library(const ff_function *function)
{
    static const char *const prefixes[] = {"__mem", "__str",  "__stp",
                                           "__wcs", "__wmem", "__rawmem"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(function->symbol, prefixes[i]))
            return true;
    return module_matches(function->module, "libc") || module_matches(function->module, "ld-linux");
}

/* The stack is shifted by parts of a page, and the C library's vector loops go by their buffers'
 * alignment. A difference in one is put down to that if it follows arithmetic on an address's low
 * bits, and if the call turns out to work on the stack. */
static bool may_be_alignment(struct comparison *comparison, struct flow_node *node,
                             const struct difference *difference)
{
    const struct routine *routine = &comparison->routine;
    return (routine->rounded_bits ||
            (routine->tested_bits && difference->cause == DIFFERENT_PATH)) &&
           is_from_c_library(function_at(difference->place)) &&
           !flow_graph_reaches_call(comparison->graph, node);
}

static void skip_routine(struct comparison *comparison, const struct flow_node *node,
                         const struct difference *difference)
{
    struct track *tracks = comparison->tracks;
    tracks[0].saw_wide_stack_access = comparison->routine.saw_wide_stack_access;
    tracks[1].saw_wide_stack_access = false;
    bool met = rejoin(comparison, NULL);
    bool may_use_stack = !comparison->result->compared_addresses ||
                         tracks[0].saw_wide_stack_access || tracks[1].saw_wide_stack_access;
    if (met && may_use_stack)
        comparison->result->skipped_routines++;
    else
        report(comparison, node, difference)->stays_apart |= !met;
}

/* With AVX-512, strcmp masks its loads from one string by the zero bytes of the other, even by
 * those past its end. So the lanes differ with whatever lies there. */
static bool may_be_stray_lanes(struct comparison *comparison, const struct difference *difference)
{
    if (!disassemble_is_masked_compare(difference->place.instruction) ||
        !is_from_c_library(function_at(difference->place)))
        return false;
    bool in_one_vector = difference->cause == DIFFERENT_EXTENT;
    for (int lanes = 1 - WIDEST_VECTOR; lanes < WIDEST_VECTOR && !in_one_vector; lanes++)
        in_one_vector = matcher_same(&comparison->matcher, difference->addresses[0],
                                     difference->addresses[1] + (uint64_t)lanes);
    return in_one_vector;
}

/* ---- Different paths ---- */

/* The loader sorts modules by address, and randomisation can change their order. */
static bool sorts_modules(const ff_function *function)
{
    return g_str_has_prefix(function->symbol, "_dlfo_sort_mappings");
}

static void part(struct comparison *comparison)
{
    struct flow_node *node = comparison->latest;
    struct difference difference = difference_ahead(comparison, DIFFERENT_PATH, 0, 0);
    difference.nexts[0] = place_in(comparison, 0, 0);
    difference.nexts[1] = place_in(comparison, 1, 0);
    if (!node) { /* they begin in different places */
        report(comparison, track_node(comparison->tracks), &difference)->stays_apart |=
            !rejoin(comparison, NULL);
        return;
    }
    difference.place = comparison->latest_place;
    memcpy(difference.positions, comparison->latest_positions, sizeof difference.positions);
    if (may_be_alignment(comparison, node, &difference)) {
        skip_routine(comparison, node, &difference);
        return;
    }
    if (sorts_modules(function_at(difference.place)) && rejoin(comparison, NULL))
        return;
    /* After a call the tracks are in different callees, and meet when those have returned. */
    bool met = rejoin(comparison,
                      flow_node_calls(node) ? NULL : flow_graph_meeting(comparison->graph, node));
    /* A stub goes to the loader in the run that has not yet bound it: an echo of what differed. */
    if (!met || comparison->result->differences->len == 0 || !function_at(difference.place)->plt)
        report(comparison, node, &difference)->stays_apart |= !met;
}

static bool is_fault(unsigned signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGTRAP;
}

/* One run has a signal that the other has not, at least not here. */
static void pass_signal(struct comparison *comparison)
{
    unsigned side = comparison->tracks[0].signal ? 0 : 1;
    struct track *track = &comparison->tracks[side];
    bool faulted = is_fault(track->signal);
    track_skip_handler(track);
    if (!faulted) {
        comparison->result->skipped_handlers++;
        return;
    }
    struct difference difference = difference_ahead(comparison, DIFFERENT_SIGNAL, !side, 0);
    difference.side = side;
    const struct track *other = &comparison->tracks[!side];
    struct difference *site = report(comparison, track_node(other), &difference);
    if (track->ended || track_node(track) != track_node(other))
        site->stays_apart |= !rejoin(comparison, NULL);
}

/* ---- Different accesses ---- */

/* Passes the rest of the instruction's accesses, so that each execution counts once. */
static void pass_accesses(struct track *track, unsigned offset)
{
    while (track_access(track, offset + 1))
        track_take_access(track);
}

/* Either access may be NULL. Returns false if the tracks have moved on. */
static bool report_accesses(struct comparison *comparison, const ff_access *const accesses[2])
{
    struct track *tracks = comparison->tracks;
    unsigned offsets[2];
    for (unsigned side = 0; side < 2; side++)
        offsets[side] =
            accesses[side] ? accesses[side]->instruction - tracks[side].index : UINT_MAX;
    unsigned side = offsets[1] < offsets[0], offset = offsets[side];
    bool is_pair = accesses[0] && accesses[1] && offsets[0] == offsets[1];
    struct difference difference =
        difference_ahead(comparison, is_pair ? DIFFERENT_ADDRESS : DIFFERENT_EXTENT, side, offset);
    for (unsigned i = 0; is_pair && i < 2; i++) {
        difference.addresses[i] = accesses[i]->address;
        difference.labels[i] = areas_label(comparison->matcher.areas[i], accesses[i]->address);
    }
    struct flow_node *node = tracks[0].block->nodes[tracks[0].index + offset];
    if (may_be_alignment(comparison, node, &difference)) {
        skip_routine(comparison, node, &difference);
        return false;
    }
    if (!may_be_stray_lanes(comparison, &difference))
        report(comparison, node, &difference);
    pass_accesses(&tracks[0], offset);
    pass_accesses(&tracks[1], offset);
    return true;
}

/* Of the next `count` instructions. Returns false if the tracks have moved on. */
static bool compare_accesses(struct comparison *comparison, unsigned count)
{
    struct track *first = &comparison->tracks[0], *second = &comparison->tracks[1];
    for (;;) {
        const ff_access *one = track_access(first, count), *other = track_access(second, count);
        if (!one && !other)
            return true;
        if (one && other && one->instruction - first->index == other->instruction - second->index &&
            matcher_same(&comparison->matcher, one->address, other->address)) {
            comparison->routine.tested_bits = false;
            comparison->routine.saw_wide_stack_access |= track_is_wide_stack_access(first, one);
            track_take_access(first);
            track_take_access(second);
        } else if (!report_accesses(comparison, (const ff_access *[]){one, other})) {
            return false;
        }
    }
}

/* ---- The same path ---- */

/* How far both runs go on, but no further than the next use of an address's low bits. */
static unsigned shared_count(const struct track *first, const struct track *second)
{
    unsigned count = MIN(first->end - first->index, second->end - second->index);
    for (unsigned i = 0; first->block->uses_bits && i < count; i++)
        if (first->block->nodes[first->index + i]->bit_use != BITS_UNUSED)
            return i + 1;
    return count;
}

static void note_latest(struct comparison *comparison, unsigned offset)
{
    const struct track *first = &comparison->tracks[0], *second = &comparison->tracks[1];
    struct flow_node *node = comparison->latest = first->block->nodes[first->index + offset];
    comparison->latest_place = place_in(comparison, 0, offset);
    comparison->latest_positions[0] = first->position + offset;
    comparison->latest_positions[1] = second->position + offset;

    struct routine *routine = &comparison->routine;
    routine->tested_bits |= node->bit_use == BITS_TESTED;
    routine->rounded_bits |= node->bit_use == BITS_ROUNDED;
    if (flow_node_calls(node) || node->kind == FF_INSTRUCTION_RETURN)
        *routine = (struct routine){0};
    if (node->alignment_bits)
        matcher_allow_rounding(&comparison->matcher, 1U << node->alignment_bits,
                               first->stack_before);
}

static void count_compared(struct comparison *comparison, unsigned count)
{
    const struct view *view = comparison->views[0];
    uint64_t before = comparison->result->compared, after = comparison->result->compared += count;
    if ((before ^ after) >> PROGRESS_BITS && view->progress)
        view->progress(after, view->summary->instructions);
}

static void step_together(struct comparison *comparison)
{
    struct track *first = &comparison->tracks[0], *second = &comparison->tracks[1];
    struct matcher *matcher = &comparison->matcher;
    if (first->resumed || first->signal)
        matcher_set_stack(matcher, first->stack_before, second->stack_before,
                          first->stack_before + sizeof(uint64_t));
    matcher_advance(matcher, first->position, second->position);
    unsigned count = shared_count(first, second);
    if (!compare_accesses(comparison, count))
        return;
    note_latest(comparison, count - 1);
    if (first->index + count == first->end && second->index + count == second->end)
        matcher_set_stack(matcher, first->run.stack_pointer, second->run.stack_pointer,
                          first->stack_before);
    count_compared(comparison, count);
    track_advance(first, count);
    track_advance(second, count);
}

void compare_threads(struct comparison *comparison)
{
    const struct track *first = &comparison->tracks[0], *second = &comparison->tracks[1];
    comparison->latest = NULL;
    bool is_in_step = true;
    while (!has_ended(comparison)) {
        is_in_step = first->signal == second->signal && track_node(first) == track_node(second);
        if (is_in_step) {
            step_together(comparison);
        } else if (first->signal != second->signal) {
            is_in_step = !is_fault(first->signal) && !is_fault(second->signal);
            pass_signal(comparison);
        } else {
            if (first->resumed && second->resumed)
                comparison->latest = NULL;
            part(comparison);
        }
    }
    if (is_in_step && first->ended != second->ended) {
        unsigned side = first->ended;
        struct difference difference = difference_ahead(comparison, DIFFERENT_END, side, 0);
        report(comparison, track_node(&comparison->tracks[side]), &difference);
    }
}
