#include "print/heap.h"

#include "print/stack.h"
#include "render/table.h"
#include "util/text.h"

#include <inttypes.h>

static uint64_t item_count(const struct heap_answer *answer)
{
    const ff_heap_summary *summary = ff_heap_summarize(answer->heap);
    return answer->lists_blocks ? summary->block_count : summary->site_count;
}

/* The index of the first to show. Of an address's blocks, the latest matter most. */
static uint64_t first_item(const struct heap_answer *answer)
{
    return answer->address ? item_count(answer) - MIN(item_count(answer), answer->most) : 0;
}

static uint64_t end_of_items(const struct heap_answer *answer)
{
    return first_item(answer) + MIN(item_count(answer), answer->most);
}

/* ---- Text ---- */

static void print_stack(struct writer *out, const struct view *view, const ff_heap_stack *stack)
{
    stack_print(out, view, stack->frames, stack->count);
    if (stack->is_cut)
        writer_text(out, "  from frames that are not known\n");
}

static void print_summary(struct writer *out, const ff_heap_summary *summary)
{
    const struct {
        const char *name;
        ff_heap_usage usage;
        uint64_t position;
    } rows[] = {{"total", summary->total, summary->position},
                {"peak", summary->peak, summary->peak_position},
                {"live", summary->live, summary->position}};
    struct table *table = table_new("<|BYTES|BLOCKS|AT POSITION");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        table_text(table, rows[i].name);
        table_count(table, rows[i].usage.bytes);
        table_count(table, rows[i].usage.blocks);
        table_count(table, rows[i].position);
    }
    table_finish(table, out);
}

static void print_site(struct writer *out, const struct view *view, const ff_heap_site *site)
{
    writer_printf(out, "%s bytes in %s block%s; %s bytes at the peak, %s live\n",
                  text_count(site->total.bytes).text, text_count(site->total.blocks).text,
                  site->total.blocks == 1 ? "" : "s", text_count(site->peak.bytes).text,
                  text_count(site->live.bytes).text);
    print_stack(out, view, &site->stack);
}

static void print_call(struct writer *out, const struct view *view, const char *verb,
                       const ff_heap_call *call)
{
    writer_printf(out, " %s at position %s by thread %d\n", verb, text_count(call->position).text,
                  call->thread->tid);
    print_stack(out, view, &call->stack);
}

static void print_block(struct writer *out, const struct heap_answer *answer,
                        const ff_heap_block *block)
{
    writer_printf(out, "%s block of %s bytes at 0x%" PRIx64, block->freed.thread ? "freed" : "live",
                  text_count(block->size).text, block->address);
    if (answer->address > block->address)
        writer_printf(out, ", with 0x%" PRIx64 " at offset %s", answer->address,
                      text_count(answer->address - block->address).text);
    writer_text(out, "\n");
    print_call(out, answer->view, "allocated", &block->allocated);
    if (block->freed.thread)
        print_call(out, answer->view, "freed", &block->freed);
}

void heap_print_text(struct writer *out, const struct heap_answer *answer)
{
    uint64_t first = first_item(answer), end = end_of_items(answer);
    if (!answer->address)
        print_summary(out, ff_heap_summarize(answer->heap));
    if (first)
        writer_printf(out, "%s earlier blocks are left out; --all shows them\n",
                      text_count(first).text);
    for (uint64_t i = first; i < end; i++) {
        writer_text(out, i || !answer->address ? "\n" : "");
        if (answer->lists_blocks)
            print_block(out, answer, ff_heap_block_at(answer->heap, i));
        else
            print_site(out, answer->view, ff_heap_site_at(answer->heap, i));
    }
    if (end < item_count(answer))
        writer_printf(out, "\nand %s more; --all shows them\n",
                      text_count(item_count(answer) - end).text);
}

/* ---- JSON ---- */

static void put_stack(json_t *object, const ff_heap_stack *stack)
{
    json_object_set_new(object, "stack", stack_json(stack->frames, stack->count));
    if (stack->is_cut)
        json_object_set_new(object, "stack_is_cut", json_true());
}

static json_t *put_usage(json_t *object, const char *key, ff_heap_usage usage)
{
    json_t *member = json_object();
    json_put_number(member, "bytes", usage.bytes);
    json_put_number(member, "blocks", usage.blocks);
    json_object_set_new(object, key, member);
    return member;
}

static json_t *site_json(const ff_heap_site *site)
{
    json_t *object = json_object();
    put_usage(object, "total", site->total);
    put_usage(object, "peak", site->peak);
    put_usage(object, "live", site->live);
    put_stack(object, &site->stack);
    return object;
}

static json_t *call_json(const ff_heap_call *call)
{
    if (!call->thread)
        return json_null();
    json_t *object = json_object();
    json_put_number(object, "position", call->position);
    json_put_number(object, "tid", (uint64_t)call->thread->tid);
    put_stack(object, &call->stack);
    return object;
}

static json_t *block_json(const ff_heap_block *block)
{
    json_t *object = json_object();
    json_put_address(object, "address", block->address);
    json_put_number(object, "size", block->size);
    json_object_set_new(object, "allocated", call_json(&block->allocated));
    json_object_set_new(object, "freed", call_json(&block->freed));
    return object;
}

void heap_print_json(struct writer *out, const struct heap_answer *answer)
{
    const ff_heap_summary *summary = ff_heap_summarize(answer->heap);
    json_t *object = json_object(), *items = json_array();
    json_put_number(object, "pid", (uint64_t)summary->image->pid);
    json_put_number(object, "position", summary->position);
    put_usage(object, "total", summary->total);
    json_put_number(put_usage(object, "peak", summary->peak), "position", summary->peak_position);
    put_usage(object, "live", summary->live);
    for (uint64_t i = first_item(answer); i < end_of_items(answer); i++)
        json_array_append_new(items, answer->lists_blocks
                                         ? block_json(ff_heap_block_at(answer->heap, i))
                                         : site_json(ff_heap_site_at(answer->heap, i)));
    json_object_set_new(object, answer->lists_blocks ? "blocks" : "sites", items);
    json_write(out, object);
}
