/* choice.c: where several inputs meet, choose the one to follow.
 *
 * A literal is never the interesting one, but compilers load literals into registers first, and
 * lift them out of loops. So each input is followed a little way, within the window, to see what it
 * is made of. */
#include "analysis/origin/trail.h"

enum {
    LOOK_HOPS = 48,
    LOOK_BACK = 1 << 15, /* instructions */
    MOST_JUDGED = 64,    /* times for one instruction; a loop then goes on as before */
};

/* From the least interesting. */
enum rank {
    RANK_FILLING,  /* the zeros of an extension or a shift */
    RANK_LITERAL,  /* a constant of the same source line */
    RANK_LIFTED,   /* one that the same function put in a register */
    RANK_CONSTANT, /* any other */
    RANK_DISTANT,  /* a register that was set long before */
    RANK_OPEN,
};

struct outlook {
    enum rank rank;
    uint64_t computed; /* the position at which it last changed, or 0 */
    unsigned stores;   /* how often it went through memory */
};

struct look {
    const struct trail *trail;
    const struct instance *meeting;
    unsigned hops;
};

/* The least that an input is, if this instance wrote it on the way. */
static enum rank rank_of_writer(const struct look *look, const struct instance *writer,
                                const struct datum *datum)
{
    ff_source_line line = window_line(look->trail->window, writer->code);
    ff_source_line own = window_line(look->trail->window, look->meeting->code);
    if (writer->callers != look->meeting->callers)
        return RANK_CONSTANT;
    if (line.line && line.line == own.line && line.file == own.file)
        return RANK_LITERAL;
    return datum->in_memory ? RANK_CONSTANT : RANK_LIFTED;
}

static struct outlook look_at(struct look *look, struct datum datum)
{
    const struct window *window = look->trail->window;
    uint64_t floor = look->meeting->position - MIN(look->meeting->position, LOOK_BACK);
    if (datum_general(&datum) == GENERAL_RSP || datum_is_read_only(look->trail->state, &datum))
        return (struct outlook){.rank = RANK_LITERAL};
    if (look->hops++ >= LOOK_HOPS)
        return (struct outlook){.rank = RANK_OPEN};
    const struct instance *writer =
        (datum.in_memory ? near_memory_writer : near_register_writer)(window, &datum, floor);
    if (!writer)
        return (struct outlook){.rank = datum.in_memory ? RANK_OPEN : RANK_DISTANT};
    struct inputs inputs;
    inputs_find(window, writer, &datum, true, &inputs);
    if (inputs.kind == SOURCE_UNCHANGED) {
        datum.when = moment_before(writer->position);
        return look_at(look, datum);
    }
    if (inputs.kind >= SOURCE_OUTSIDE)
        return (struct outlook){RANK_OPEN, .computed = writer->position};
    bool is_filling = inputs.kind == SOURCE_ZERO && !inputs.data.count;
    struct outlook outlook = {.rank = is_filling ? RANK_FILLING : RANK_LITERAL};
    for (unsigned i = 0; i < inputs.data.count && outlook.rank < RANK_OPEN; i++) {
        struct outlook input = look_at(look, inputs.data.items[i]);
        if (i == 0 || input.rank > outlook.rank)
            outlook = input;
    }
    if (inputs.kind >= SOURCE_COMPUTED || !inputs.data.count)
        outlook.computed = writer->position;
    outlook.stores += datum.in_memory;
    if (outlook.rank != RANK_FILLING)
        outlook.rank = MAX(outlook.rank, rank_of_writer(look, writer, &datum));
    return outlook;
}

static struct outlook outlook_of(const struct trail *trail, const struct instance *meeting,
                                 const struct datum *input)
{
    return look_at(&(struct look){trail, meeting, 0}, *input);
}

/* Of two constants, a literal that was passed as an argument has been in fewer variables. */
static bool is_better(struct outlook one, struct outlook other)
{
    if (one.rank != other.rank)
        return one.rank > other.rank;
    if (one.rank == RANK_CONSTANT)
        return one.stores != other.stores ? one.stores > other.stores
                                          : one.computed < other.computed;
    return one.computed > other.computed;
}

/* ---- Bad pointers ---- */

static bool is_mapped(const struct spaces *spaces, const struct datum *holder, uint64_t address)
{
    struct spot spot = {image_space(holder->thread->image), holder->when, span_at(address, 1)};
    return origin_is_mapped(spot_origin(spaces, &spot));
}

unsigned choose_culprit(const struct window *window, const struct datum terms[2], bool *is_pointer)
{
    const struct spaces *spaces = window->state->history->spaces;
    uint64_t values[2] = {0, 0};
    bool points[2];
    for (unsigned i = 0; i < 2; i++) {
        if (span_size(terms[i].span) <= sizeof *values)
            window_read(window, &terms[i], &values[i]);
        points[i] = is_mapped(spaces, &terms[i], values[i]);
        values[i] = (int64_t)values[i] < 0 ? -values[i] : values[i];
    }
    *is_pointer = !points[0] && !points[1];
    if (!*is_pointer)
        return points[0] && !points[1];
    if (MAX(values[0], values[1]) > UINT32_MAX)
        return values[1] > values[0];
    return values[1] < values[0];
}

/* ---- The choice ---- */

/* Masks and zeros that are literals say nothing, and a sum goes by the ranks first. */
static bool heeds_echo(const struct code *code, const struct outlook outlooks[2])
{
    return MIN(outlooks[0].rank, outlooks[1].rank) >= RANK_CONSTANT &&
           (code->echo.kind == ECHO_MASK || outlooks[0].rank == outlooks[1].rank);
}

/* The input that the result only repeats, if there is just one such; or else `otherwise`. */
static unsigned echoed_input(const struct trail *trail, const struct instance *instance,
                             const struct inputs *inputs, unsigned otherwise)
{
    const struct code *code = instance->code;
    if (!code->heeds_echo || trail->is_bad_pointer || inputs->data.count != 2)
        return otherwise;
    struct span places = inputs->written.span;
    if (inputs->written.in_memory)
        places = span_shifted(places, PLACE_MEMORY - instance->stored.start);
    unsigned echoes = echo_at(&code->echo, instance->echo, places);
    return echoes == ECHOES_FIRST ? 0 : echoes == ECHOES_SECOND ? 1 : otherwise;
}

unsigned choose_input(struct trail *trail, const struct instance *instance,
                      const struct inputs *inputs, struct datum_list *others)
{
    const struct datum_list *data = &inputs->data;
    struct code *code = instance->code;
    others->count = 0;
    if (data->count < 2 && !inputs->kept.count)
        return 0;
    if (code->meetings++ >= MOST_JUDGED && code->choice < MAX(data->count, 1))
        return echoed_input(trail, instance, inputs, code->choice);
    struct outlook outlooks[MOST_INPUTS];
    unsigned best = 0;
    for (unsigned i = 0; i < data->count; i++) {
        outlooks[i] = outlook_of(trail, instance, &data->items[i]);
        best = is_better(outlooks[i], outlooks[best]) ? i : best;
    }
    if (trail->is_bad_pointer && inputs->is_sum && data->count == 2 &&
        outlooks[!best].rank > RANK_LITERAL)
        best = choose_culprit(trail->window, data->items, &trail->is_bad_pointer);
    code->choice = best;
    code->heeds_echo = data->count == 2 && heeds_echo(code, outlooks);
    best = echoed_input(trail, instance, inputs, best);
    for (unsigned i = 0; i < data->count; i++)
        if (inputs->kind == SOURCE_CHOICE || (i != best && outlooks[i].rank > RANK_LITERAL))
            others->items[others->count++] = data->items[i];
    for (unsigned i = 0; i < inputs->kept.count && others->count < MOST_INPUTS; i++)
        others->items[others->count++] = inputs->kept.items[i];
    return best;
}
