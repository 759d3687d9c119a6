/* frees.c: judge what is given to free, realloc and delete. */
#include "analysis/check/state.h"

#include "model/values/values.h"

#include <inttypes.h>

static const char *const allocating[] = {
    [HEAP_MALLOC] = "malloc", [HEAP_NEW] = "new", [HEAP_NEW_ARRAY] = "new[]"};
static const char *const freeing[] = {
    [HEAP_MALLOC] = "free", [HEAP_NEW] = "delete", [HEAP_NEW_ARRAY] = "delete[]"};

/* A program may define new and delete by malloc and free, and the compiler then inline just one. */
static bool has_own_operators(const struct heap_call *of_c, const struct heap_call *of_cpp)
{
    ff_stack c = stack_of_call(of_c), cpp = stack_of_call(of_cpp);
    if (c.count < 2 || !cpp.count)
        return false;
    const ff_module *module = cpp.frames[0].function->module;
    return g_str_has_prefix(c.frames[1].name, "operator ") ||
           (!c.frames[1].source.file && module == c.frames[1].function->module &&
            module != c.frames[0].function->module);
}

static bool is_mismatched(const struct heap_call *allocated, const struct heap_call *freed)
{
    if (allocated->family == freed->family || allocated->family == HEAP_ANY_FAMILY ||
        freed->family == HEAP_ANY_FAMILY)
        return false;
    if (allocated->family == HEAP_MALLOC)
        return !has_own_operators(allocated, freed);
    return freed->family != HEAP_MALLOC || !has_own_operators(freed, allocated);
}

/* The global or local that lies at an address which is not in the heap, or NULL. */
static char *variable_at(struct check *check, const struct heap_call *call, uint64_t address)
{
    struct data_name name = {0};
    if (check_seek(check, call->thread, call->position, NULL) != FF_OK)
        return NULL;
    const struct loaded_module *loaded =
        modules_find(check->state->modules, check->state->now, address);
    bool is_named = loaded ? data_name_of_global(check->view->symbols, loaded->module,
                                                 address - loaded->bias, 1, &name)
                           : data_name_of_local(check->state, address, 1, &name);
    if (is_named)
        name.text[name.variable_length] = '\0';
    return is_named ? name.text : NULL;
}

static char *describe(const ff_finding *finding, const struct heap_block *block,
                      const struct heap_event *event)
{
    struct short_text size = finding_bytes(finding->block_size);
    if (finding->kind == FF_FINDING_MISMATCHED_FREE)
        return g_strdup_printf("A block of %s from %s is released by %s, not by %s", size.text,
                               allocating[block->allocated.family], freeing[event->call->family],
                               freeing[block->allocated.family]);
    if (finding->kind == FF_FINDING_DOUBLE_FREE)
        return g_strdup_printf(
            "A block of %s is freed again%s", size.text,
            event->kind == HEAP_FREE ? "; the address now belongs to another block" : "");
    if (finding->variable)
        return g_strdup_printf("The program frees a pointer to the variable %s, which is not in "
                               "the heap",
                               finding->variable);
    if (!block)
        return g_strdup_printf("The program frees 0x%" PRIx64 ", which is not in the heap",
                               finding->address);
    return g_strdup_printf("The program frees a pointer to offset %" PRId64 " of a block of %s%s",
                           (int64_t)(finding->address - block->address), size.text,
                           finding->freed.thread ? " that was freed" : ", not to its start");
}

static void report(struct check *check, const struct heap_event *event, ff_finding_kind kind,
                   const struct heap_block *block)
{
    const struct finding_key key = {
        {kind, (uintptr_t)event->call->stack, block ? (uintptr_t)block->allocated.stack : 0}};
    if (findings_repeat(check->findings, &key))
        return;
    ff_finding finding = {
        .kind = kind, .address = event->address, .stack = stack_of_call(event->call)};
    if (block)
        finding_set_block(&finding, block);
    if (kind == FF_FINDING_MISMATCHED_FREE)
        finding.freed = (ff_stack){0};
    g_autofree char *variable = block ? NULL : variable_at(check, event->call, event->address);
    finding.variable = variable;
    g_autofree char *message = describe(&finding, block, event);
    finding.message = message;
    findings_add(check->findings, &key, &finding);
}

/* new[] puts a count before objects that have destructors, and delete[] expects one. */
static bool is_off_by_count(const struct heap_event *event, const struct heap_block *block)
{
    enum { WIDEST_COUNT = 64 };
    int64_t offset = (int64_t)(event->address - block->address);
    return heap_block_is_live(block) && is_mismatched(&block->allocated, event->call) &&
           offset % 8 == 0 && ABS(offset) <= WIDEST_COUNT &&
           (offset > 0 ? block->allocated.family : event->call->family) == HEAP_NEW_ARRAY;
}

void judge_free(struct check *check, const struct heap_event *event)
{
    const struct follower *follower = check->followers[event->thread->index];
    tag pointer = follower->given_address == event->address ? follower->given : 0;
    const struct identity *identity = &follower->memory->identities.all[pointer];
    const struct heap_block *block = event->block;
    if (identity->freed && identity->start == event->address && !identity->may_be_rebased) {
        report(check, event, FF_FINDING_DOUBLE_FREE, identity->freed);
        return;
    }
    if (event->kind == HEAP_FREE) {
        if (is_mismatched(&block->allocated, event->call))
            report(check, event, FF_FINDING_MISMATCHED_FREE, block);
        return;
    }
    if (identity->end && !identity->is_origin_of_distance)
        block = heap_block_at(check->heap, event->thread->image, identity->start);
    if (block && block->address == event->address)
        report(check, event, FF_FINDING_DOUBLE_FREE, block);
    else if (block && is_off_by_count(event, block))
        report(check, event, FF_FINDING_MISMATCHED_FREE, block);
    else
        report(check, event, FF_FINDING_INVALID_FREE, block);
}
