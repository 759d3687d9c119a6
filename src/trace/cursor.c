/* cursor.c: walk the slices of a window in order, with a decoder for each chunk under way. */
#include "trace/cursor.h"

#include "trace/decoder.h"

#include <stdlib.h>

struct ff_cursor {
    ff_trace *trace;
    ZSTD_DCtx *decompressor;
    const ff_thread *only;
    uint64_t from, end;
    size_t next_slice;
    bool one_chunk;

    struct decoder **by_thread;
    struct decoder *spare;
    struct decoder *decoder; /* of the slice under way */
    uint64_t position, slice_end;

    struct moving_blocks *moving;
    ff_batch batch;
    ff_event event;
    struct output output;
};

static unsigned possible_wants(ff_level level, unsigned want)
{
    if (want & FF_WANT_EVENTS_ONLY)
        return want & (FF_WANT_EVENTS_ONLY | WANT_INPUTS);
    if (want & FF_WANT_VALUES)
        want |= FF_WANT_ACCESSES;
    return level == FF_LEVEL_FULL ? want : level == FF_LEVEL_MEMORY ? want & FF_WANT_ACCESSES : 0;
}

/* A recording has its events at hand, but once it is replayed they must be the replay's. */
static bool reads_log(const ff_trace *trace, unsigned want)
{
    bool is_whole_replayed =
        __atomic_load_n(&trace->expansion, __ATOMIC_ACQUIRE) && !trace->is_window;
    bool prefers_log = !is_whole_replayed || (want & WANT_LOG && !trace->fallbacks.size);
    return want & WANT_INPUTS ||
           (want & FF_WANT_EVENTS_ONLY && prefers_log && !trace_needs_replay_to_count(trace));
}

ff_status ff_cursor_open(ff_trace *trace, unsigned want, ff_cursor **cursor, ff_error *error)
{
    *cursor = NULL;
    ff_status status = reads_log(trace, want) ? FF_OK : trace_with_runs(trace, &trace, error);
    return status == FF_OK ? cursor_open_stored(trace, want, cursor, error) : status;
}

ff_status cursor_open_stored(ff_trace *trace, unsigned want, ff_cursor **cursor, ff_error *error)
{
    ff_cursor *opened = *cursor = calloc(1, sizeof *opened);
    if (!opened)
        return trace_out_of_memory(error);
    opened->trace = trace;
    opened->output.want = possible_wants(trace->summary.level, want);
    opened->output.address_mask = trace->summary.level == FF_LEVEL_FULL ? ~0ULL : ADDRESS_MASK;
    opened->end = UINT64_MAX;
    opened->decompressor = ZSTD_createDCtx();
    opened->by_thread = calloc(BUFFER_COUNT(trace->threads, void *) + 1, sizeof(struct decoder *));
    if (opened->decompressor && opened->by_thread)
        return FF_OK;
    ff_cursor_close(opened);
    *cursor = NULL;
    return trace_out_of_memory(error);
}

/* The newest is kept, because a debugger seeks into one chunk again and again. */
static void retire(ff_cursor *cursor, size_t thread)
{
    if (!cursor->by_thread[thread])
        return;
    decoder_free(cursor->spare);
    cursor->spare = cursor->by_thread[thread];
    cursor->by_thread[thread] = NULL;
}

static void retire_all(ff_cursor *cursor)
{
    for (size_t i = 0; cursor->by_thread && i < BUFFER_COUNT(cursor->trace->threads, void *); i++)
        retire(cursor, i);
    cursor->decoder = NULL;
    cursor->output.repetition.left.count = 0;
}

void ff_cursor_close(ff_cursor *cursor)
{
    if (!cursor)
        return;
    retire_all(cursor);
    decoder_free(cursor->spare);
    ZSTD_freeDCtx(cursor->decompressor);
    free(cursor->by_thread);
    moving_blocks_return(cursor->trace, cursor->moving);
    if (cursor->trace->source)
        stream_stop(cursor->trace);
    free(cursor);
}

static size_t first_slice(const ff_cursor *cursor)
{
    return cursor->from ? trace_find_slice(cursor->trace, cursor->from) : 0;
}

void ff_cursor_seek(ff_cursor *cursor, uint64_t from, uint64_t count)
{
    retire_all(cursor);
    cursor->one_chunk = false;
    cursor->from = from;
    cursor->end = count > UINT64_MAX - from ? UINT64_MAX : from + count;
    cursor->next_slice = count ? first_slice(cursor) : SIZE_MAX;
}

void ff_cursor_select_thread(ff_cursor *cursor, const ff_thread *thread)
{
    cursor->only = thread;
}

static void clear_output(struct output *output)
{
    output->run_count = output->access_count = output->register_count = output->value_size = 0;
}

/* Goes as far as the next event, or less when the batch is full. */
static ff_status advance(ff_cursor *cursor, uint64_t skip, uint64_t count, uint64_t *decoded,
                         ff_error *error)
{
    struct decoder *decoder = cursor->decoder;
    clear_output(&cursor->output);
    if (!(cursor->output.want & FF_WANT_EVENTS_ONLY))
        return decoder_runs(decoder, skip, count, &cursor->output, decoded, error);
    decoder->before_event -= skip + count;
    decoder->left -= skip + count;
    *decoded = count;
    return FF_OK;
}

static ff_status use_chunk(ff_cursor *cursor, const struct chunk *chunk, uint32_t slice,
                           ff_error *error)
{
    struct decoder **decoder = &cursor->by_thread[chunk->thread->index];
    bool under_way =
        *decoder && (*decoder)->chunk == chunk && (*decoder)->slices_begun <= slice + 1;
    if (!*decoder) {
        *decoder = cursor->spare ? cursor->spare : decoder_new(cursor->trace, cursor->decompressor);
        cursor->spare = NULL;
    }
    cursor->decoder = *decoder;
    if (!*decoder)
        return trace_out_of_memory(error);
    return under_way ? FF_OK : decoder_start(*decoder, chunk, error);
}

static ff_status enter_slice(ff_cursor *cursor, const struct slice *slice, ff_error *error)
{
    const struct chunk *chunk = &BUFFER_ITEMS(cursor->trace->chunks, struct chunk)[slice->chunk];
    if (cursor->only && chunk->thread != cursor->only)
        return FF_OK;
    ff_status status = use_chunk(cursor, chunk, slice->index_in_chunk, error);
    struct decoder *decoder = cursor->decoder;
    while (status == FF_OK && decoder->slices_begun <= slice->index_in_chunk) {
        uint64_t decoded;
        status = decoder->before_event ? advance(cursor, decoder->before_event, 0, &decoded, error)
                                       : decoder_event(decoder, &cursor->event, error);
    }
    cursor->position = slice->position;
    cursor->slice_end = slice->position + slice->instructions;
    return status;
}

static void start_batch(ff_cursor *cursor, ff_batch_kind kind, uint64_t position)
{
    const struct output *output = &cursor->output;
    bool has_runs = kind != FF_BATCH_EVENT;
    cursor->batch = (ff_batch){
        .kind = kind,
        .thread = cursor->decoder->chunk->thread,
        .position = position,
        .runs = output->runs,
        .run_count = has_runs ? output->run_count : 0,
        .accesses = output->accesses,
        .access_count = has_runs ? output->access_count : 0,
        .values = output->want & FF_WANT_VALUES ? output->values : NULL,
        .has_moved_blocks = has_runs && cursor->decoder->has_moved_code,
    };
}

/* Verifying, which takes one chunk at a time, looks at no address. */
static ff_status place_output(ff_cursor *cursor, ff_error *error)
{
    if (!cursor->decoder->has_moved_code || cursor->one_chunk)
        return FF_OK;
    return place_runs(cursor->trace, cursor->decoder->placements, &cursor->moving,
                      cursor->output.runs, cursor->output.run_count, error);
}

static void batch_repetition(ff_cursor *cursor)
{
    struct output *output = &cursor->output;
    const struct repetition *repetition = &output->repetition;
    bool faulted = repetition->left.instruction & REPEATED_FAULTED;
    clear_output(output);
    output->runs[output->run_count++] =
        (ff_run){&repetition->block->public, repetition->stack_pointer,
                 repetition->left.instruction & ~REPEATED_FAULTED, 0, 0};
    output_add_repetition(output);
    start_batch(cursor, faulted ? FF_BATCH_FAULTED_ACCESSES : FF_BATCH_ACCESSES,
                cursor->position - (!faulted && cursor->position));
}

static ff_status take_repetition(ff_cursor *cursor, ff_error *error)
{
    const ff_event *event = &cursor->event;
    struct repetition taken = {.stack_pointer = cursor->decoder->values[VALUE_STACK]};
    const struct repeated_accesses *left = memcpy(&taken.left, event->fields, sizeof taken.left);
    ff_status status = block_load(cursor->trace, (uint32_t)left->block, &taken.block, error);
    if (status != FF_OK)
        return status;
    bool full = cursor->trace->summary.level == FF_LEVEL_FULL,
         paired = left->kinds >> 2 < FF_MODIFY;
    uint64_t bytes = left->count * left->size;
    if ((left->instruction & ~REPEATED_FAULTED) >= taken.block->public.count ||
        left->size - 1 >= ACCESS_MAX_SIZE || left->count > ADDRESS_MASK ||
        (left->kinds & 3) > FF_STORE || (!paired && left->kinds >> 2 != NO_OPERAND) ||
        (left->stride != (int64_t)left->size && left->stride != -(int64_t)left->size) ||
        (full && event->data_size != bytes << paired))
        return decoder_corrupt(cursor->decoder, "malformed repeated accesses", error);
    if (full && bytes) {
        taken.values[0] = event->data + (left->stride < 0 ? bytes - left->size : 0);
        taken.values[1] = paired ? taken.values[0] + bytes : NULL;
    }
    cursor->output.repetition = taken;
    return FF_OK;
}

static void batch_event(ff_cursor *cursor)
{
    start_batch(cursor, FF_BATCH_EVENT, cursor->position);
    cursor->batch.event = &cursor->event;
    if (cursor->event.type == FF_EVENT_SIGNAL && cursor->output.want & FF_WANT_REGISTERS) {
        ff_registers *registers = cursor->output.registers;
        memcpy(registers, cursor->decoder->values + VALUE_GENERAL, REGISTER_FILE_SIZE);
        registers->rip = cursor->event.signal.interrupted_address;
        cursor->batch.registers = registers;
    }
}

static ff_status leave_slice(ff_cursor *cursor, bool chunk_ended, ff_error *error)
{
    struct decoder *decoder = cursor->decoder;
    if (cursor->position != cursor->slice_end)
        return decoder_corrupt(decoder, "a slice of the wrong length", error);
    if (chunk_ended)
        retire(cursor, decoder->chunk->thread->index);
    cursor->decoder = NULL;
    return FF_OK;
}

static ff_status step_event(ff_cursor *cursor, bool *batched, ff_error *error)
{
    if (!parser_has_more(&cursor->decoder->events))
        return leave_slice(cursor, true, error);
    ff_status status = decoder_event(cursor->decoder, &cursor->event, error);
    unsigned type = cursor->event.type;
    if (status != FF_OK)
        return status;
    if (type == EVENT_SLICE && !cursor->one_chunk)
        return leave_slice(cursor, false, error);
    if (cursor->from && cursor->position <= cursor->from)
        return FF_OK;
    if (type == EVENT_ACCESSES && cursor->output.want & FF_WANT_ACCESSES)
        return take_repetition(cursor, error);
    if ((*batched =
             type < EVENT_SLICE || (type >= INPUT_FIRST && cursor->output.want & WANT_INPUTS)))
        batch_event(cursor);
    return FF_OK;
}

static ff_status step_runs(ff_cursor *cursor, bool *batched, ff_error *error)
{
    uint64_t position = cursor->position, available = cursor->decoder->before_event;
    if (available > cursor->slice_end - position)
        return decoder_corrupt(cursor->decoder, "a slice of the wrong length", error);
    uint64_t stop = position + available < cursor->end ? position + available : cursor->end;
    uint64_t start = position > cursor->from ? position : cursor->from < stop ? cursor->from : stop;
    uint64_t decoded = 0;
    ff_status status = advance(cursor, start - position, stop - start, &decoded, error);
    cursor->position = start + decoded;
    if (status == FF_OK && (*batched = cursor->output.run_count > 0)) {
        start_batch(cursor, FF_BATCH_RUNS, start);
        cursor->batch.instruction_count = decoded;
        if (cursor->output.want & FF_WANT_REGISTERS)
            cursor->batch.registers = cursor->output.registers;
        status = place_output(cursor, error);
    }
    /* The window ended with instructions still to come, so no event follows it. */
    if (cursor->position == cursor->end && cursor->end < position + available)
        cursor->decoder->before_event = 1;
    return status;
}

/* A stream's next chunk takes the place of the last, so no decoder may think that it has it. */
static ff_status await_chunk(ff_cursor *cursor, ff_error *error)
{
    if (cursor->trace->chunks.size)
        retire(cursor, BUFFER_ITEMS(cursor->trace->chunks, struct chunk)->thread->index);
    ff_status status = stream_next_chunk(cursor->trace, error);
    if (status != FF_OK)
        return status;
    if (cursor->spare)
        cursor->spare->chunk = NULL;
    cursor->next_slice = first_slice(cursor);
    return FF_OK;
}

static ff_status step(ff_cursor *cursor, bool *batched, ff_error *error)
{
    if (cursor->output.repetition.left.count) {
        batch_repetition(cursor);
        *batched = true;
        return place_output(cursor, error);
    }
    if (!cursor->decoder) {
        const struct slice *slices = BUFFER_ITEMS(cursor->trace->slices, struct slice);
        size_t count = BUFFER_COUNT(cursor->trace->slices, struct slice);
        if (cursor->next_slice == count && cursor->trace->source)
            return await_chunk(cursor, error);
        if (cursor->next_slice >= count || slices[cursor->next_slice].position > cursor->end)
            return FF_END;
        const struct slice *slice = &slices[cursor->next_slice++];
        ff_status status = enter_slice(cursor, slice, error);
        cursor->event = (ff_event){.type = (ff_event_type)EVENT_SLICE, .fields = {slice->order}};
        if ((*batched = status == FF_OK && cursor->decoder && cursor->output.want & WANT_INPUTS))
            batch_event(cursor);
        return status;
    }
    if (!cursor->decoder->before_event)
        return step_event(cursor, batched, error);
    return cursor->position < cursor->end ? step_runs(cursor, batched, error) : FF_END;
}

ff_status ff_cursor_next(ff_cursor *cursor, const ff_batch **batch, ff_error *error)
{
    ff_status status = FF_OK;
    for (bool batched = false; status == FF_OK && !batched;)
        status = step(cursor, &batched, error);
    *batch = status == FF_OK ? &cursor->batch : NULL;
    if (status != FF_OK)
        ff_cursor_seek(cursor, 0, 0);
    return status;
}

ff_status cursor_seek_chunk(ff_cursor *cursor, const struct chunk *chunk, ff_error *error)
{
    ff_cursor_seek(cursor, 0, UINT64_MAX);
    cursor->next_slice = SIZE_MAX;
    cursor->one_chunk = true;
    cursor->position = 0;
    cursor->slice_end = chunk->counts.instructions;
    ff_status status = use_chunk(cursor, chunk, 0, error);
    return status == FF_OK ? decoder_start_runs(cursor->decoder, error) : status;
}

void cursor_count_repetition(ff_cursor *cursor, struct counts *counts)
{
    count_repeated(counts, &cursor->output.repetition.left);
    cursor->output.repetition.left.count = 0;
}

bool cursor_used_whole_chunk(const ff_cursor *cursor)
{
    const struct decoder *decoder = cursor->spare;
    const struct buffer *paths = &decoder->streams[STREAM_PATHS];
    const struct buffer *words = &decoder->streams[STREAM_WORDS];
    return decoder->slices_begun == decoder->chunk->slice_count &&
           decoder->path == paths->data + paths->size && decoder->word == words->data + words->size;
}
