/* leaks.c: find the blocks that nothing points to when a process exits.
 *
 * Tags alone mostly reach every block. Only if some are left is the memory itself read, to follow
 * the pointers that lost their tags too. */
#include "analysis/check/state.h"

#include "abi/general.h"
#include "util/fail.h"

#include <sys/mman.h>

enum { BELOW_STACK_POINTER = 1024, PIECE = 1 << 16 };

struct node {
    uint64_t address, size, number;
    struct heap_call allocated;
    struct node *leader; /* NULL until it is reached; of a lost one, the block that it hangs from */
    uint64_t lost_blocks, lost_bytes; /* that it leads */
};

struct leak_search {
    struct check *check;
    const struct memory *memory;
    GArray *nodes;     /* the live blocks, by address */
    GPtrArray *found;  /* those that have been reached and not yet scanned */
    size_t unreached;  /* by the program */
    struct node *from; /* what is being scanned hangs from this */
    struct node program;
    bool reads_values, lacks_values;
    ff_status status;
    ff_error *error;
};

static bool add_node(void *nodes, const struct heap_block *block)
{
    struct node node = {block->address, block->usable, block->number,
                        .allocated = block->allocated};
    g_array_append_val(nodes, node);
    return true;
}

static struct node *node_at(const struct leak_search *search, size_t index)
{
    return &g_array_index(search->nodes, struct node, index);
}

static struct node *node_holding(const struct leak_search *search, uint64_t address)
{
    if (address < node_at(search, 0)->address)
        return NULL;
    size_t low = 0;
    for (size_t high = search->nodes->len; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(node_at(search, middle)->address <= address ? &low : &high) = middle;
    }
    struct node *node = node_at(search, low);
    return address - node->address < MAX(node->size, 1) ? node : NULL;
}

/* A lost block that leads others may turn out to hang from another itself. */
static void reach(struct leak_search *search, struct node *node)
{
    if (!node || node == search->from || (node->leader && node->leader != node))
        return;
    if (!node->leader) {
        g_ptr_array_add(search->found, node);
        node->lost_blocks = 1;
        node->lost_bytes = node->size;
    }
    node->leader = search->from;
    search->from->lost_blocks += node->lost_blocks;
    search->from->lost_bytes += node->lost_bytes;
    search->unreached -= search->from == &search->program;
}

/* glibc points to a chunk by an address in the last word of the block before it. */
static bool may_name_next_chunk(const struct node *node, uint64_t value)
{
    return value % 16 == 0 && value != node->address && value + 8 >= node->address + node->size;
}

/* `value` is 0 if it is not known. A stale pointer does not keep its address's new block. */
static void follow_word(struct leak_search *search, tag pointer, uint64_t value)
{
    const struct identity *identity = &search->memory->identities.all[pointer];
    if (identity->end)
        reach(search, node_holding(search, identity->start));
    if (!value || (identity->freed && !identity->is_origin_of_distance))
        return;
    struct node *node = node_holding(search, value);
    if (node && !may_name_next_chunk(node, value))
        reach(search, node);
}

static void scan_piece(struct leak_search *search, uint64_t address, size_t size, bool is_block)
{
    struct shadow *shadow = search->memory->shadow;
    uint64_t values[PIECE / 8];
    bool known[PIECE];
    const bool reads_values = search->reads_values;
    if (reads_values) {
        ff_status status =
            ff_state_read(search->check->state, address, size, values, known, search->error);
        search->lacks_values |= is_block && status == FF_ERR_UNAVAILABLE;
        search->status = status == FF_ERR_UNAVAILABLE ? FF_OK : status;
    }
    for (size_t at = 0; at < size && search->status == FF_OK; at += 8)
        if (is_block || !shadow_begins_forbidden(shadow, address + at, 8))
            follow_word(search, shadow_load(shadow, address + at),
                        reads_values && known[at] ? values[at / 8] : 0);
}

static bool goes_on(const struct leak_search *search)
{
    return search->status == FF_OK && search->unreached;
}

static void scan_found(struct leak_search *search)
{
    while (search->found->len && goes_on(search)) {
        const struct node *node = g_ptr_array_steal_index(search->found, search->found->len - 1);
        uint64_t end = (node->address + node->size) & ~7UL;
        for (uint64_t at = (node->address + 7) & ~7UL; at < end && goes_on(search); at += PIECE)
            scan_piece(search, at, MIN(end - at, PIECE), true);
    }
}

static void scan_registers(struct leak_search *search, const struct follower *follower,
                           uint64_t position)
{
    ff_registers registers = {0};
    if (follower->is_exiting) { /* only those that a call preserves */
        for (unsigned i = SLOT_RBX; i < GENERAL_SLOTS; i++)
            if (i <= SLOT_RBP || i >= SLOT_R12)
                follow_word(search, follower->exit_tags[i], follower->exit_registers[i]);
        return;
    }
    if (search->reads_values &&
        check_seek(search->check, follower->thread, position, NULL) == FF_OK)
        ff_state_registers(search->check->state, &registers, NULL);
    for (unsigned i = 0; i < REGISTER_SLOTS; i++)
        follow_word(search, follower->slots[i], i < GENERAL_SLOTS ? registers.general[i] : 0);
}

static void forbid_stack(struct shadow *shadow, struct stack_extent stack, uint64_t below)
{
    if (stack.lowest <= below && below <= stack.top && stack.lowest > BELOW_STACK_POINTER)
        shadow_set_forbidden(shadow, stack.lowest - BELOW_STACK_POINTER,
                             below - stack.lowest + BELOW_STACK_POINTER, true);
}

/* Afterwards, the roots are the words that the process has touched and that are not forbidden. */
static void forbid_all_but_roots(const struct leak_search *search)
{
    const struct memory *memory = search->memory;
    for (guint i = 0; i < memory->dead_stacks->len; i++) {
        struct stack_extent stack = g_array_index(memory->dead_stacks, struct stack_extent, i);
        forbid_stack(memory->shadow, stack, stack.top);
    }
    for (guint i = 0; i < memory->threads->len; i++) {
        const struct follower *follower = memory->threads->pdata[i];
        const struct stack_extent *stack = &follower->stack;
        /* It may have the stack of one that ended. */
        shadow_set_forbidden(memory->shadow, stack->lowest - RED_ZONE,
                             stack->top - stack->lowest + RED_ZONE, false);
        forbid_stack(memory->shadow, *stack,
                     follower->is_exiting ? follower->exit_registers[SLOT_RSP]
                                          : follower->stack_pointer - RED_ZONE);
    }
    for (guint i = 0; i < search->nodes->len; i++)
        shadow_set_forbidden(memory->shadow, node_at(search, i)->address, node_at(search, i)->size,
                             true);
}

/* It holds no pointers, and its bytes can be costly to find. */
static bool is_read_only_file(const ff_state *state, uint64_t address)
{
    struct spot spot = state_spot(state, span_at(address, 1));
    struct origin origin = spot_origin(state->history->spaces, &spot);
    return (origin_is(origin, FF_MAP_FILE) || origin_is(origin, FF_MAP_SHARED)) &&
           origin.change->protection == PROT_READ &&
           spot_protection(state->history->spaces, &spot) == PROT_READ;
}

static void reach_from_roots(struct leak_search *search, const GArray *pages, uint64_t position)
{
    const GPtrArray *threads = search->memory->threads;
    for (guint i = 0; i < threads->len; i++)
        scan_registers(search, threads->pdata[i], position);
    if (search->reads_values)
        search->status =
            check_seek(search->check, search->check->follower->thread, position, search->error);
    for (guint i = 0; i < pages->len && goes_on(search); i++) {
        uint64_t start = g_array_index(pages, uint64_t, i);
        if (shadow_page_is_forbidden(search->memory->shadow, start))
            continue;
        for (uint64_t at = start; at < start + SHADOW_PAGE_SIZE && goes_on(search);
             at += SPACE_PAGE)
            if (!search->reads_values || !is_read_only_file(search->check->state, at))
                scan_piece(search, at, SPACE_PAGE, false);
    }
    scan_found(search);
}

static int compare_ages(const void *left, const void *right)
{
    const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
    return (a->number > b->number) - (a->number < b->number);
}

/* One finding stands for a lost block and all that hang from it. What a forked child has in common
 * with its parent is reported once. */
static void report_lost(struct leak_search *search)
{
    g_autoptr(GPtrArray) lost = g_ptr_array_new();
    for (guint i = 0; i < search->nodes->len; i++)
        if (!node_at(search, i)->leader)
            g_ptr_array_add(lost, node_at(search, i));
    g_ptr_array_sort(lost, compare_ages);
    for (guint i = 0; i < lost->len; i++) {
        struct node *node = search->from = lost->pdata[i];
        if (node->leader)
            continue;
        *node = (struct node){node->address,           node->size,     node->number,
                              node->allocated,         .leader = node, .lost_blocks = 1,
                              .lost_bytes = node->size};
        g_ptr_array_add(search->found, node);
        scan_found(search);
    }
    for (guint i = 0; i < lost->len && search->status == FF_OK; i++) {
        const struct node *node = lost->pdata[i];
        if (node->leader != node ||
            !g_hash_table_add(search->check->leaked, GSIZE_TO_POINTER(node->number)))
            continue;
        const struct finding_key key = {{FF_FINDING_LEAK, (uintptr_t)node->allocated.stack}};
        findings_add(search->check->findings, &key,
                     &(ff_finding){.kind = FF_FINDING_LEAK,
                                   .count = node->lost_blocks,
                                   .address = node->address,
                                   .size = node->lost_bytes,
                                   .block_address = node->address,
                                   .block_size = node->size,
                                   .allocated = stack_of_call(&node->allocated)});
    }
}

ff_status leaks_find(struct check *check, uint64_t position, ff_error *error)
{
    const struct memory *memory = check->follower->memory;
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(struct node));
    g_autoptr(GArray) pages = shadow_page_addresses(memory->shadow);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    heap_each_live_block(check->heap, memory->image, add_node, nodes);
    struct leak_search search = {check,      memory,          nodes,         found,
                                 nodes->len, &search.program, .error = error};
    if (!nodes->len)
        return FF_OK;
    forbid_all_but_roots(&search);
    reach_from_roots(&search, pages, position);
    if (!search.unreached)
        return FF_OK;

    ff_status status = check_seek(check, check->follower->thread, position, error);
    if (status != FF_OK)
        return status;
    state_spare_checkpoints(check->state, true);
    search.reads_values = true;
    for (guint i = 0; i < nodes->len; i++)
        if (node_at(&search, i)->leader)
            g_ptr_array_add(found, node_at(&search, i));
    reach_from_roots(&search, pages, position);
    if (goes_on(&search) && search.lacks_values)
        describe_failure(
            &check->gap,
            "%s (process %d) was not checked for leaks, as the trace does not hold all "
            "that its blocks held in the end",
            memory->image->path, memory->image->pid);
    else if (goes_on(&search))
        report_lost(&search);
    state_spare_checkpoints(check->state, false);
    return search.status;
}
