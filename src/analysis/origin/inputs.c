/* inputs.c: ask the table of instructions about each byte, and join its answers. */
#include "analysis/origin/inputs.h"

struct question {
    const struct window *window;
    const struct instance *instance;
    struct dataflow_values values;
    bool asks_state;
    struct span chosen; /* the bytes that are a copy of one input or another */
};

static struct datum datum_before(const struct question *question, struct span span, bool in_memory)
{
    return (struct datum){question->window->thread, moment_before(question->instance->position),
                          span, in_memory};
}

static bool read_register(void *context, struct dataflow_span places, void *bytes)
{
    const struct question *question = context;
    struct datum datum = datum_before(question, span_at(places.place, places.size), false);
    if (places.place == PLACE_SEGMENT_BASE)
        return memcpy(bytes, &question->instance->fs_base, places.size);
    return (question->asks_state || places.place < PLACE_VECTOR) &&
           window_read(question->window, &datum, bytes);
}

static bool read_memory(void *context, uint64_t address, size_t size, void *bytes)
{
    const struct question *question = context;
    struct datum datum = datum_before(question, span_at(address, size), true);
    return question->asks_state && window_read(question->window, &datum, bytes);
}

static bool joins(const struct datum *one, const struct datum *other)
{
    return one->in_memory == other->in_memory && datum_general(one) == datum_general(other) &&
           one->span.start <= other->span.end && other->span.start <= one->span.end;
}

static void list_add(struct datum_list *list, struct datum datum)
{
    unsigned i = 0;
    while (i < list->count && !joins(&list->items[i], &datum))
        i++;
    if (i < list->count)
        span_include(&list->items[i].span, datum.span);
    else if (i < MOST_INPUTS)
        list->items[list->count++] = datum;
}

static bool locate(const struct question *question, struct dataflow_span input, int64_t shift,
                   struct datum *datum)
{
    uint64_t start = input.place;
    bool in_memory = dataflow_is_memory(input.place);
    if (in_memory &&
        !dataflow_address(&question->instance->code->flow, input.place, &question->values, &start))
        return false;
    *datum =
        datum_before(question, span_at(start + (in_memory ? shift : 0), input.size), in_memory);
    return true;
}

/* For a byte that the instruction stored. A rep that overlaps itself copies what its earlier rounds
 * wrote, and the answer is then of the first of those. */
static int64_t ask_about_memory(const struct question *question, uint64_t address,
                                struct dataflow_source *source)
{
    const struct dataflow_instruction *flow = &question->instance->code->flow;
    int64_t shift, earlier;
    dataflow_place place = dataflow_stored_place(flow, address, &question->values, &shift);
    if (place == PLACE_NONE) {
        *source = (struct dataflow_source){.kind = SOURCE_UNDESCRIBED};
        return 0;
    }
    dataflow_source(flow, place, &question->values, source);
    for (struct datum from; flow->is_repeated && source->kind == SOURCE_COPY &&
                            locate(question, source->data[0], shift, &from) && from.in_memory &&
                            span_has(question->instance->stored, from.span.start);
         shift = earlier) {
        place = dataflow_stored_place(flow, from.span.start, &question->values, &earlier);
        if (ABS(earlier) >= ABS(shift))
            break;
        dataflow_source(flow, place, &question->values, source);
    }
    /* The trace shows the store, so a mask did not leave the byte as it was. */
    if (source->kind == SOURCE_CHOICE && source->data_count == 2 &&
        !question->instance->has_holes && source->data[1].place == place) {
        source->kind = SOURCE_COPY;
        source->data_count = 1;
    }
    return shift;
}

static void add_byte(struct question *question, struct datum byte, struct inputs *inputs)
{
    const struct code *code = question->instance->code;
    struct dataflow_source source;
    int64_t shift = 0;
    if (!code->is_decoded)
        source = (struct dataflow_source){.kind = SOURCE_UNDESCRIBED};
    else if (byte.in_memory)
        shift = ask_about_memory(question, byte.span.start, &source);
    else
        dataflow_source(&code->flow, (dataflow_place)byte.span.start, &question->values, &source);
    if (source.kind == SOURCE_UNCHANGED) {
        list_add(&inputs->kept, byte);
        return;
    }
    span_include(&inputs->written.span, byte.span);
    if (source.kind == SOURCE_CHOICE)
        span_include(&question->chosen, byte.span);
    inputs->kind = MAX(inputs->kind, source.kind);
    inputs->is_sum |= source.kind == SOURCE_COMPUTED && source.operation == OPERATION_ADD;
    /* What a setcc gives is its condition. */
    bool is_condition = source.kind == SOURCE_COMPUTED && !source.data_count;
    const struct dataflow_span *spans = is_condition ? source.conditions : source.data;
    for (unsigned i = 0; i < (is_condition ? MIN(source.condition_count, 1) : source.data_count);
         i++) {
        struct datum input;
        if (!locate(question, spans[i], shift, &input))
            inputs->kind = SOURCE_UNDESCRIBED;
        else if (!datum_is_flag(&input) || !inputs->data.count)
            list_add(&inputs->data, input);
    }
}

static void gather(struct question *question, const struct datum *datum, struct inputs *inputs)
{
    const struct instance *instance = question->instance;
    struct span span = datum->in_memory ? span_common(datum->span, instance->stored) : datum->span;
    span.end = MIN(span.end, span.start + DATUM_MOST_BYTES);
    question->chosen = (struct span){0};
    inputs->kind = SOURCE_UNCHANGED;
    inputs->is_sum = false;
    inputs->data.count = inputs->kept.count = 0;
    inputs->written = datum_before(question, (struct span){0}, datum->in_memory);
    inputs->written.when = moment_after(instance->position);
    const struct span around[] = {{datum->span.start, span.start}, {span.end, datum->span.end}};
    for (size_t i = 0; i < G_N_ELEMENTS(around); i++)
        if (span_size(around[i]))
            list_add(&inputs->kept, datum_before(question, around[i], true));
    for (uint64_t at = span.start; at < span.end; at++)
        add_byte(question, datum_before(question, span_at(at, 1), datum->in_memory), inputs);
    if (datum->in_memory || inputs->kind == SOURCE_UNCHANGED)
        return;
    /* A register holds one value, as when cltq keeps its low half. */
    inputs->written.span = span;
    for (; inputs->kept.count; inputs->kept.count--)
        list_add(&inputs->data, inputs->kept.items[inputs->kept.count - 1]);
}

/* Without the flags, a conditional move still shows which input it took, unless they are equal. */
static bool choose_by_value(const struct question *question, struct inputs *inputs)
{
    const struct dataflow_operand *target = &question->instance->code->flow.operands[0];
    struct datum result = inputs->written;
    struct span chosen = result.span = question->chosen;
    if (datum_general(&result) != GENERAL_COUNT && target->place / 8 == chosen.start / 8)
        result.span = span_at(target->place, target->size);
    uint8_t wanted[DATUM_MOST_BYTES], offered[DATUM_MOST_BYTES];
    if (inputs->data.count != 2 || !window_read(question->window, &result, wanted))
        return false;
    bool matches[2];
    for (unsigned i = 0; i < 2; i++) {
        struct datum whole = inputs->data.items[i];
        if (span_size(whole.span) != span_size(chosen))
            return false;
        whole.span = span_shifted(result.span, whole.span.start - chosen.start);
        if (!window_read(question->window, &whole, offered))
            return false;
        matches[i] = memcmp(wanted, offered, span_size(result.span)) == 0;
    }
    if (matches[0] == matches[1])
        return false;
    struct datum taken = inputs->data.items[matches[1]];
    bool stays = taken.in_memory == result.in_memory && taken.span.start == chosen.start;
    inputs->data = (struct datum_list){{taken}, 1};
    inputs->kind = stays ? SOURCE_UNCHANGED : SOURCE_COPY;
    return true;
}

void inputs_find(const struct window *window, const struct instance *instance,
                 const struct datum *datum, bool is_quick, struct inputs *inputs)
{
    struct question question = {.window = window, .instance = instance};
    question.values = (struct dataflow_values){read_register, read_memory, &question};
    gather(&question, datum, inputs);
    bool is_choice = inputs->kind == SOURCE_CHOICE;
    if (is_quick || (!is_choice && inputs->kind != SOURCE_UNDESCRIBED) ||
        (is_choice && choose_by_value(&question, inputs)))
        return;
    question.asks_state = true;
    gather(&question, datum, inputs);
}
