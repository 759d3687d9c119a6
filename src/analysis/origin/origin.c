/* origin.c: <footfall/origin.h>: a trail, its story and its source, and then the sender's. */
#include "analysis/origin/answer.h"

#include "analysis/origin/io_log.h"
#include "util/text.h"

enum { MOST_SENDERS = 16 };

const char *ff_source_kind_name(ff_source_kind kind)
{
    static const char *const names[] = {
        [FF_SOURCE_UNKNOWN] = "unknown",
        [FF_SOURCE_UNFINISHED] = "unfinished",
        [FF_SOURCE_CONSTANT] = "constant",
        [FF_SOURCE_SYSCALL] = "syscall",
        [FF_SOURCE_UNINITIALIZED] = "uninitialized",
        [FF_SOURCE_FREED] = "freed",
        [FF_SOURCE_ALLOCATION] = "allocation",
        [FF_SOURCE_STACK] = "stack",
        [FF_SOURCE_STARTUP] = "startup",
        [FF_SOURCE_SIGNAL] = "signal",
        [FF_SOURCE_PROCESSOR] = "processor",
    };
    return names[kind < G_N_ELEMENTS(names) ? kind : FF_SOURCE_UNKNOWN];
}

/* Some of the bytes that a system call moved. */
struct portion {
    const struct io_call *call;
    uint64_t index, size;
};

/* Without a call if the trail did not end in one that read. */
static struct portion portion_read(struct answer *answer, const struct ending *ending)
{
    if (!ending->syscall || !ending->datum.in_memory || ending->file ||
        spaces_are_partial(answer->state->history->spaces))
        return (struct portion){0};
    const struct io_call *call = io_call_at(answer_io(answer), ending->blamed);
    g_autoptr(GArray) buffers = call && call->from.file ? io_buffers(answer->state, call) : NULL;
    uint64_t index = 0;
    for (guint i = 0; buffers && i < buffers->len; i++) {
        struct span buffer = g_array_index(buffers, struct span, i);
        struct span common = span_common(buffer, ending->datum.span);
        if (spans_overlap(buffer, ending->datum.span))
            return (struct portion){call, index + common.start - buffer.start,
                                    MIN(span_size(common), DATUM_MOST_BYTES)};
        index += span_size(buffer);
    }
    return (struct portion){0};
}

/* Where a portion's first bytes lay in its call's memory. The span is empty if in none. */
static struct datum portion_datum(ff_state *state, struct portion portion, moment when)
{
    g_autoptr(GArray) buffers = io_buffers(state, portion.call);
    struct datum datum = {portion.call->mark.thread, when, {0, 0}, .in_memory = true};
    for (guint i = 0; i < buffers->len && !datum.span.end; i++) {
        struct span buffer = g_array_index(buffers, struct span, i);
        if (portion.index < span_size(buffer))
            datum.span = span_common(buffer, span_at(buffer.start + portion.index, portion.size));
        portion.index -= span_size(buffer);
    }
    return datum;
}

/* Something that was not recorded can write to a file or a pipe too. */
static bool arrived_as_sent(ff_state *state, struct portion read, const struct datum *sent)
{
    struct mark mark = read.call->mark;
    const struct wait *wait =
        lives_wait(&state->history->lives, mark.thread, moment_after(mark.position));
    read.size = span_size(sent->span);
    struct datum arrived = portion_datum(state, read, wait->end);
    uint8_t before[DATUM_MOST_BYTES], after[DATUM_MOST_BYTES];
    return !read.size || !arrived.span.end || !datum_read(state, sent, before) ||
           !datum_read(state, &arrived, after) || memcmp(before, after, read.size) == 0;
}

static void add_to_description(struct answer *answer, ff_source *source, const char *more)
{
    source->description = answer_keep(answer, g_strconcat(source->description, more, NULL));
}

/* Returns the portion of the recorded call that wrote those bytes, if there is one. */
static struct portion describe_input(struct answer *answer, struct portion read, ff_source *source)
{
    const struct io_end *from = &read.call->from;
    source->file = answer_keep(answer, g_strdup(from->file->name));
    if (from->offset != FF_UNKNOWN_OFFSET)
        source->offset = from->offset + read.index;
    g_autofree char *place =
        from->offset == FF_UNKNOWN_OFFSET
            ? g_strdup("")
            : g_strdup_printf(" at offset %s", text_count(source->offset).text);
    source->description =
        answer_keep(answer, g_strdup_printf("input from %s%s, through the system call %s()",
                                            source->file, place, source->syscall));
    bool is_unordered = false;
    const struct io_call *writer =
        from->offset == FF_UNKNOWN_OFFSET
            ? NULL
            : io_sender(answer_io(answer), read.call, source->offset, &is_unordered);
    if (is_unordered)
        add_to_description(answer, source, "; the trace does not show which write sent it");
    if (!writer)
        return (struct portion){0};
    uint64_t index = source->offset - writer->to.offset;
    return (struct portion){writer, index, MIN(read.size, writer->size - index)};
}

static size_t owner_frame(const ff_stack *stack, const ff_function *owner)
{
    for (size_t i = 0; stack && owner && i < stack->count; i++)
        if (stack->frames[i].function == owner && !stack->frames[i].inlined)
            return i;
    return 0;
}

static void tell(struct answer *answer, struct trail *trail, ff_origin *origin)
{
    trail_judge_blocks(trail, answer->allocators);
    answer->passes_heap |= trail->heap_reads->len > 0;
    answer->reads_freed |= trail->reads_freed;
    struct ending *ending = &trail->ending;
    const ff_stack *stack =
        ending->blamed.thread ? answer_look_at_stack(answer, ending->blamed) : NULL;
    origin->source = (ff_source){
        .kind = ending->kind,
        .description = answer_keep(answer, g_steal_pointer(&ending->description)),
        .stack = answer_keep_stack(answer, stack, owner_frame(stack, ending->owner)),
        .syscall = ending->syscall,
        .file = answer_keep(answer, g_strdup(ending->file)),
        .offset = ending->offset,
    };
    if (ending->kind == FF_SOURCE_UNFINISHED) {
        ff_origin_input rest = answer_keep_input(answer, &ending->datum);
        origin->source.rest = answer_keep(answer, g_memdup2(&rest, sizeof rest));
    }
    story_tell(answer, trail, origin);
}

/* Fills in the origin of what a call wrote. Returns the portion_read() of its trail. */
static struct portion follow_sent(struct answer *answer, struct portion sent,
                                  const struct datum *datum, bool is_last, ff_origin *origin)
{
    struct trail trail;
    trail_init(&trail, &answer->window);
    origin->start = answer_keep_input(answer, datum);
    struct portion read = {0};
    if (datum->span.end) {
        origin->value = answer_keep(answer, datum_value(answer->state, datum));
        trail_add_call(&trail, sent.call->mark, datum);
        trail.is_too_long = is_last;
        trail_follow(&trail, *datum);
    } else {
        trail_end_in_call(&trail, sent.call->mark, "passed on by");
        read = sent.call->from.file && !is_last ? sent : read;
    }
    tell(answer, &trail, origin);
    read = read.call ? read : portion_read(answer, &trail.ending);
    trail_clear(&trail);
    return read;
}

void origin_follow(struct answer *answer, const struct datum *datum, bool is_bad_pointer,
                   ff_origin *origin)
{
    struct trail trail;
    trail_init(&trail, &answer->window);
    trail.is_bad_pointer = is_bad_pointer;
    origin->start = answer_keep_input(answer, datum);
    trail_follow(&trail, *datum);
    tell(answer, &trail, origin);
    struct portion read = portion_read(answer, &trail.ending);
    trail_clear(&trail);
    for (unsigned senders = 1; read.call; senders++) {
        struct portion sent = describe_input(answer, read, &origin->source);
        if (!sent.call)
            break;
        struct datum held =
            portion_datum(answer->state, sent, moment_before(sent.call->mark.position));
        if (!arrived_as_sent(answer->state, read, &held))
            break;
        ff_origin *sender = answer_keep(answer, g_new0(ff_origin, 1));
        origin->source.sender = sender;
        origin = sender;
        read = follow_sent(answer, sent, &held, senders == MOST_SENDERS, sender);
    }
}

struct kept_origin {
    ff_origin origin;
    GPtrArray *parts;
};

ff_status origin_find(ff_state *state, const char *expression, const char *const *allocators,
                      ff_origin **origin, ff_error *error)
{
    *origin = NULL;
    if (view_need_level(state->history->view, FF_LEVEL_FULL, "finding an origin", error) != FF_OK)
        return FF_ERR_UNAVAILABLE;
    struct answer answer;
    struct datum datum;
    char *value = NULL;
    struct kept_origin *kept = g_new0(struct kept_origin, 1);
    answer_begin(&answer, state, allocators);
    ff_status status = datum_find(state, expression, &datum, &value, error);
    kept->origin.value = answer_keep(&answer, value);
    if (status == FF_OK) {
        origin_follow(&answer, &datum, false, &kept->origin);
        kept->origin.start.expression = answer_keep(&answer, g_strdup(expression));
        status = history_status(state->history, error);
    }
    kept->parts = answer_end(&answer);
    if (status == FF_OK)
        *origin = &kept->origin;
    else
        ff_origin_free(&kept->origin);
    return status;
}

ff_status ff_origin_find(ff_state *state, const char *expression, ff_origin **origin,
                         ff_error *error)
{
    return origin_find(state, expression, NULL, origin, error);
}

void ff_origin_free(ff_origin *origin)
{
    if (origin)
        g_ptr_array_unref(((struct kept_origin *)origin)->parts);
    g_free(origin);
}
