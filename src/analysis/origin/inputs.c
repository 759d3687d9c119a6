/* inputs.c: ask the table of instructions about each byte, and join its answers. */
#include "analysis/origin/inputs.h"

#include "analysis/origin/bits.h"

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
                          span, .in_memory = in_memory};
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

static bool read_operand(const struct question *question, unsigned index, uint64_t *number)
{
    const struct dataflow_instruction *flow = &question->instance->code->flow;
    const struct dataflow_operand *operand = &flow->operands[index];
    struct datum datum;
    *number = index < flow->named_count ? 0 : flow->literal;
    return index >= flow->named_count ||
           (operand->size <= sizeof *number &&
            locate(question, (struct dataflow_span){operand->place, operand->size}, 0, &datum) &&
            window_read(question->window, &datum, number));
}

/* A stored trace has no flags, but it has the operands of the instruction that set them. */
static bool work_out_flag(const struct question *question, const struct datum *flag, uint8_t *value)
{
    struct question setter = *question;
    setter.values.context = &setter;
    do
        setter.instance = window_previous(setter.window, setter.instance);
    while (setter.instance && !setter.instance->precedes_other &&
           !code_may_write(setter.instance->code, flag));
    uint64_t first, second;
    unsigned flags;
    if (!setter.instance || setter.instance->precedes_other || span_size(flag->span) != 1 ||
        !read_operand(&setter, 0, &first) || !read_operand(&setter, 1, &second) ||
        !bits_of_flags(&setter.instance->code->flow, first, second, &flags))
        return false;
    *value = flags >> (flag->span.start - PLACE_FLAGS) & 1;
    return true;
}

static bool read_register(void *context, struct dataflow_span places, void *bytes)
{
    const struct question *question = context;
    struct datum datum = datum_before(question, span_at(places.place, places.size), false);
    if (places.place == PLACE_SEGMENT_BASE)
        return memcpy(bytes, &question->instance->fs_base, places.size);
    if (places.place >= PLACE_VECTOR && !question->asks_state)
        return false;
    return window_read(question->window, &datum, bytes) ||
           (datum_is_flag(&datum) && work_out_flag(question, &datum, bytes));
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

/* Its bits, counted from the start of a span of up to 8 bytes that holds it. */
static uint64_t bits_within(const struct datum *datum, struct span whole)
{
    uint64_t size = span_size(datum->span);
    uint64_t bits = ~datum->ignored & (size < 8 ? (1ULL << 8 * size) - 1 : UINT64_MAX);
    return bits << 8 * (datum->span.start - whole.start);
}

static void join(struct datum *datum, const struct datum *more)
{
    struct span whole = datum->span;
    span_include(&whole, more->span);
    datum->ignored =
        span_size(whole) > 8 ? 0 : ~(bits_within(datum, whole) | bits_within(more, whole));
    datum->span = whole;
}

static void list_add(struct datum_list *list, struct datum datum)
{
    unsigned i = 0;
    while (i < list->count && !joins(&list->items[i], &datum))
        i++;
    if (i < list->count)
        join(&list->items[i], &datum);
    else if (i < MOST_INPUTS)
        list->items[list->count++] = datum;
}

/* For a byte that the instruction stored; returns its place. A rep that overlaps itself copies what
 * its earlier rounds wrote, and the answer is then of the first of those. */
static dataflow_place ask_about_memory(const struct question *question, uint64_t address,
                                       struct dataflow_source *source, int64_t *round)
{
    const struct dataflow_instruction *flow = &question->instance->code->flow;
    int64_t shift, earlier;
    dataflow_place place = dataflow_stored_place(flow, address, &question->values, &shift);
    if (place == PLACE_NONE) {
        *source = (struct dataflow_source){.kind = SOURCE_UNDESCRIBED};
        return place;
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
    /* The trace shows each lane that was stored, so the mask is not needed. */
    if (source->kind == SOURCE_CHOICE && source->data_count == 2 &&
        source->data[1].place == place) {
        bool is_stored = question->instance->stored_bytes >> address % 64 & 1;
        source->kind = is_stored ? SOURCE_COPY : SOURCE_UNCHANGED;
        source->data_count = 1;
    }
    *round = shift;
    return place;
}

/* Returns the kind, which masks and shifts may turn into a constant. */
static enum dataflow_kind add_data(const struct question *question, dataflow_place place,
                                   uint8_t bits, const struct dataflow_source *source,
                                   int64_t shift, struct datum_list *data)
{
    /* What a setcc gives is its condition. */
    bool is_condition = source->kind == SOURCE_COMPUTED && !source->data_count;
    const struct dataflow_span *spans = is_condition ? source->conditions : source->data;
    unsigned count = is_condition ? MIN(source->condition_count, 1) : source->data_count;
    bool is_fed = !count;
    for (unsigned i = 0; i < count; i++) {
        struct datum input;
        if (!locate(question, spans[i], shift, &input))
            return SOURCE_CHOICE; /* as of a gather whose indices are not known */
        if (source->kind == SOURCE_COMPUTED)
            input.ignored = ~bits_feeding(&question->instance->code->flow, place, bits, spans[i]);
        else if (source->kind == SOURCE_COPY)
            input.ignored = (uint8_t)~bits;
        if (span_size(input.span) <= 8 && !bits_within(&input, input.span))
            continue;
        is_fed = true;
        if (!datum_is_flag(&input) || !data->count)
            list_add(data, input);
    }
    return is_fed                              ? source->kind
           : source->operation == OPERATION_OR ? SOURCE_CONSTANT
                                               : SOURCE_ZERO;
}

/* Each element of a minimum or maximum is a copy of one input, and the values show of which. */
static void settle_extreme(const struct instance *instance, dataflow_place place,
                           struct dataflow_source *source)
{
    unsigned size = source->data[0].size, at = (place - PLACE_VECTOR) % size;
    unsigned echoes = echo_at(&instance->code->echo, instance->echo, span_at(place - at, size));
    for (unsigned i = 0; i < 2; i++)
        source->data[i] = (struct dataflow_span){source->data[i].place + at, 1};
    source->kind = SOURCE_CHOICE;
    if (echoes == ECHO_UNKNOWN)
        return;
    source->data[0] = source->data[!(echoes & ECHOES_FIRST)];
    source->kind = source->data[0].place == place ? SOURCE_UNCHANGED : SOURCE_COPY;
    source->data_count = 1;
}

static void add_byte(struct question *question, struct datum byte, struct inputs *inputs)
{
    const struct code *code = question->instance->code;
    struct dataflow_source source;
    dataflow_place place = (dataflow_place)byte.span.start;
    int64_t shift = 0;
    if (!code->is_decoded)
        source = (struct dataflow_source){.kind = SOURCE_UNDESCRIBED};
    else if (byte.in_memory)
        place = ask_about_memory(question, byte.span.start, &source, &shift);
    else
        dataflow_source(&code->flow, place, &question->values, &source);
    if (code->echo.kind == ECHO_EXTREME && source.kind == SOURCE_COMPUTED)
        settle_extreme(question->instance, place, &source);
    if (source.kind == SOURCE_UNCHANGED) {
        list_add(&inputs->kept, byte);
        return;
    }
    span_include(&inputs->written.span, byte.span);
    if (source.kind == SOURCE_CHOICE)
        span_include(&question->chosen, byte.span);
    enum dataflow_kind kind =
        add_data(question, place, ~byte.ignored, &source, shift, &inputs->data);
    inputs->kind = MAX(inputs->kind, kind);
    inputs->is_sum |= kind == SOURCE_COMPUTED && source.operation == OPERATION_ADD;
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
    for (uint64_t at = span.start; at < span.end; at++) {
        struct datum byte = datum_before(question, span_at(at, 1), datum->in_memory);
        uint64_t offset = at - datum->span.start;
        byte.ignored = offset < 8 ? datum->ignored >> 8 * offset & 0xff : 0;
        if (byte.ignored != 0xff)
            add_byte(question, byte, inputs);
    }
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
