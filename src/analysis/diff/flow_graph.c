/* flow_graph.c: build the graph of executed code, and find post-dominators in it on demand. */
#include "analysis/diff/flow_graph.h"

#include "model/select.h"
#include "model/space/moment.h"
#include "symbols/disassemble.h"

enum { MODULE_SHIFT = 40, PAGE_BITS = 12, LEAST_ROUNDED_BITS = 3 };
#define ANONYMOUS_CODE (1ULL << 63)
#define OFF_PATH UINT32_MAX

struct flow_graph {
    GHashTable *nodes;   /* a set, by key */
    GHashTable *modules; /* numbers from 1, by build ID or else by file name */
    GPtrArray *traces;
    GPtrArray *queue, *successors; /* for searches */
    uint32_t visit;
};

struct flow_trace {
    struct flow_graph *graph;
    uint32_t block_count;
    struct flow_block **blocks;
    struct flow_node **latest; /* of each thread; NULL if the next is not its successor */
};

static void free_node(void *data)
{
    struct flow_node *node = data;
    g_clear_pointer(&node->far, g_hash_table_unref);
    g_free(node);
}

static void free_trace(void *data)
{
    struct flow_trace *trace = data;
    for (uint32_t i = 0; i < trace->block_count; i++)
        g_free(trace->blocks[i]);
    g_free(trace->blocks);
    g_free(trace->latest);
    g_free(trace);
}

struct flow_graph *flow_graph_new(void)
{
    struct flow_graph *graph = g_new(struct flow_graph, 1);
    *graph = (struct flow_graph){
        .nodes = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_node, NULL),
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .traces = g_ptr_array_new_with_free_func(free_trace),
        .queue = g_ptr_array_new(),
        .successors = g_ptr_array_new(),
    };
    return graph;
}

void flow_graph_free(struct flow_graph *graph)
{
    g_hash_table_unref(graph->nodes);
    g_hash_table_unref(graph->modules);
    g_ptr_array_unref(graph->traces);
    g_ptr_array_unref(graph->queue);
    g_ptr_array_unref(graph->successors);
    g_free(graph);
}

struct flow_trace *flow_graph_add_trace(struct flow_graph *graph, const ff_trace *trace)
{
    uint32_t block_count = ff_trace_block_count(trace);
    struct flow_trace *added = g_new(struct flow_trace, 1);
    *added = (struct flow_trace){graph, block_count, g_new0(struct flow_block *, block_count),
                                 g_new0(struct flow_node *, trace_thread_count(trace))};
    g_ptr_array_add(graph->traces, added);
    return added;
}

struct flow_block *const *flow_trace_blocks(const struct flow_trace *trace)
{
    return trace->blocks;
}

/* ---- Building ---- */

static uint64_t module_number(struct flow_graph *graph, const ff_module *module)
{
    char *name = module->build_id_size ? g_base64_encode(module->build_id, module->build_id_size)
                                       : g_strdup(module_name(module));
    gsize number = GPOINTER_TO_SIZE(g_hash_table_lookup(graph->modules, name));
    if (!number)
        number = g_hash_table_size(graph->modules) + 1;
    g_hash_table_insert(graph->modules, name, GSIZE_TO_POINTER(number));
    return number;
}

/* Generated code is known by its opcode, its length and its place in a page. The rest of its bytes
 * may be addresses. */
static uint64_t anonymous_key(const ff_instruction *instruction)
{
    uint64_t shape =
        (uint64_t)instruction->kind << 16 | instruction->length << 8 | instruction->bytes[0];
    return ANONYMOUS_CODE | shape << PAGE_BITS | instruction->address % SPACE_PAGE;
}

static bool is_low_mask(uint64_t bits)
{
    return bits < SPACE_PAGE && bits >= (1 << LEAST_ROUNDED_BITS) - 1 && !(bits & (bits + 1));
}

static void note_bit_use(struct flow_node *node, const ff_instruction *instruction)
{
    uint64_t constant = 0;
    enum bit_operation operation = disassemble_bit_operation(instruction, &constant);
    if (operation == BIT_AND && is_low_mask(~constant)) {
        node->bit_use = BITS_ROUNDED;
        node->alignment_bits = __builtin_ctzll(constant);
    } else if (operation == BIT_OR && is_low_mask(constant)) {
        node->bit_use = BITS_ROUNDED;
    } else if ((operation == BIT_AND && is_low_mask(constant | (constant - 1)) &&
                constant & (constant - 1)) ||
               (operation == BIT_SHIFT_LEFT && constant == 32 - PAGE_BITS)) {
        node->bit_use = BITS_TESTED;
    }
}

static struct flow_node *node_of(struct flow_graph *graph, uint64_t key,
                                 const ff_instruction *instruction)
{
    struct flow_node *node = g_hash_table_lookup(graph->nodes, &key);
    if (node)
        return node;
    node = g_new(struct flow_node, 1);
    *node =
        (struct flow_node){.key = key, .kind = instruction->kind, .length = instruction->length};
    note_bit_use(node, instruction);
    g_hash_table_add(graph->nodes, node);
    return node;
}

static void link_nodes(struct flow_node *from, struct flow_node *to)
{
    if ((from->near[0] == to) | (from->near[1] == to))
        return;
    if (!from->near[1]) {
        from->near[from->near[0] != NULL] = to;
        return;
    }
    if (!from->far)
        from->far = g_hash_table_new(NULL, NULL);
    g_hash_table_add(from->far, to);
}

static void extend_block(struct flow_trace *trace, const ff_block *block, unsigned count)
{
    if (!trace->blocks[block->id])
        trace->blocks[block->id] =
            g_malloc0(sizeof(struct flow_block) + block->count * sizeof(struct flow_node *));
    struct flow_block *known = trace->blocks[block->id];
    const ff_mapping *mapping = block->mapping;
    uint64_t base =
        mapping ? (module_number(trace->graph, mapping->module) << MODULE_SHIFT) - mapping->bias
                : 0;
    for (; known->count < count; known->count++) {
        const ff_instruction *instruction = &block->instructions[known->count];
        uint64_t key = mapping ? base + instruction->address : anonymous_key(instruction);
        struct flow_node *node = known->nodes[known->count] =
            node_of(trace->graph, key, instruction);
        known->uses_bits |= node->bit_use != BITS_UNUSED;
        if (known->count > 0)
            link_nodes(known->nodes[known->count - 1], node);
    }
}

static bool interrupts_flow(const ff_event *event)
{
    return event->type == FF_EVENT_SIGNAL || event->type == FF_EVENT_SIGNAL_RETURN ||
           event->type == FF_EVENT_REGION_END;
}

void flow_trace_add(struct flow_trace *trace, const ff_batch *batch)
{
    struct flow_node *latest = trace->latest[batch->thread->index];
    for (size_t i = 0; batch->kind == FF_BATCH_RUNS && i < batch->run_count; i++) {
        const ff_run *run = &batch->runs[i];
        unsigned end = run->first + run->count;
        if (!trace->blocks[run->block->id] || trace->blocks[run->block->id]->count < end)
            extend_block(trace, run->block, end);
        struct flow_node *const *nodes = trace->blocks[run->block->id]->nodes;
        if (latest)
            link_nodes(latest, nodes[run->first]);
        latest = nodes[end - 1];
        if (flow_node_calls(latest) || latest->kind == FF_INSTRUCTION_RETURN)
            latest = NULL;
    }
    trace->latest[batch->thread->index] =
        batch->event && interrupts_flow(batch->event) ? NULL : latest;
}

/* ---- Searching ---- */

/* Valid until the next call. Empty where a function ends. */
static const GPtrArray *successors_of(struct flow_graph *graph, const struct flow_node *node)
{
    GPtrArray *successors = graph->successors;
    g_ptr_array_set_size(successors, 0);
    uint64_t next = node->key + node->length;
    struct flow_node *returned_to =
        flow_node_calls(node) ? g_hash_table_lookup(graph->nodes, &next) : NULL;
    if (returned_to)
        g_ptr_array_add(successors, returned_to);
    for (unsigned i = 0; i < G_N_ELEMENTS(node->near) && node->near[i]; i++)
        g_ptr_array_add(successors, node->near[i]);
    if (node->far) {
        GHashTableIter iterator;
        void *far;
        g_hash_table_iter_init(&iterator, node->far);
        while (g_hash_table_iter_next(&iterator, &far, NULL))
            g_ptr_array_add(successors, far);
    }
    return successors;
}

static void enqueue(struct flow_graph *graph, struct flow_node *node, struct flow_node *parent)
{
    node->visit = graph->visit;
    node->parent = parent;
    node->path_index = OFF_PATH;
    g_ptr_array_add(graph->queue, node);
}

/* Breadth first, to the nearest end of the function, or to the nearest call. NULL if none. */
static struct flow_node *search(struct flow_graph *graph, struct flow_node *start, bool for_call)
{
    graph->visit++;
    g_ptr_array_set_size(graph->queue, 0);
    enqueue(graph, start, NULL);
    for (guint next = 0; next < graph->queue->len; next++) {
        struct flow_node *node = graph->queue->pdata[next];
        const GPtrArray *successors = successors_of(graph, node);
        if (for_call ? flow_node_calls(node) : successors->len == 0)
            return node;
        for (guint i = 0; i < successors->len; i++)
            if (((struct flow_node *)successors->pdata[i])->visit != graph->visit)
                enqueue(graph, successors->pdata[i], node);
    }
    return NULL;
}

/* The furthest node of the path that `from` reaches by nodes off it; `length` for the end. */
static uint32_t furthest_detour(struct flow_graph *graph, struct flow_node *from, uint32_t length)
{
    uint32_t furthest = 0;
    g_ptr_array_set_size(graph->queue, 0);
    g_ptr_array_add(graph->queue, from);
    for (guint next = 0; next < graph->queue->len; next++) {
        const GPtrArray *successors = successors_of(graph, graph->queue->pdata[next]);
        if (successors->len == 0)
            return length;
        for (guint i = 0; i < successors->len; i++) {
            struct flow_node *node = successors->pdata[i];
            if (node->visit != graph->visit)
                enqueue(graph, node, NULL);
            else if (node->path_index != OFF_PATH)
                furthest = MAX(furthest, node->path_index);
        }
    }
    return furthest;
}

/* It lies on any one path to the end, and is the first node there that no detour gets past. */
static struct flow_node *post_dominator(struct flow_graph *graph, struct flow_node *start)
{
    struct flow_node *end = search(graph, start, false);
    if (!end)
        return start;
    uint32_t length = 0;
    for (const struct flow_node *node = end; node; node = node->parent)
        length++;
    struct flow_node **path = g_new0(struct flow_node *, length + 1);
    graph->visit++;
    uint32_t index = length;
    for (struct flow_node *node = end; node; node = node->parent) {
        node->visit = graph->visit;
        node->path_index = --index;
        path[index] = node;
    }
    uint32_t furthest = 0;
    do {
        uint32_t reached = furthest_detour(graph, path[index++], length);
        furthest = MAX(furthest, reached);
    } while (index < furthest && furthest < length);
    struct flow_node *meeting = path[furthest];
    g_free(path);
    return meeting;
}

static const struct flow_node *explored(struct flow_graph *graph, struct flow_node *node)
{
    if (!node->is_explored) {
        node->meeting = post_dominator(graph, node);
        node->reaches_call = search(graph, node, true) != NULL;
        node->is_explored = true;
    }
    return node;
}

struct flow_node *flow_graph_meeting(struct flow_graph *graph, struct flow_node *node)
{
    return explored(graph, node)->meeting;
}

bool flow_graph_reaches_call(struct flow_graph *graph, struct flow_node *node)
{
    return explored(graph, node)->reaches_call;
}
