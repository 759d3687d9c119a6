/* trail.c: go from a datum to its writer, and from that to its input, until there is none. */
#include "analysis/origin/trail.h"

#include "abi/syscalls.h"
#include "symbols/disassemble.h"

/* The work that one trail may take, which is some seconds. */
enum { MOST_LOADED = 1 << 25, MOST_ORDER = 1 << 23, MOST_HOPS = 1 << 13, MOST_SEARCHES = 500 };

static guint hash_hop(const void *key)
{
    const struct hop *hop = key;
    return (guint)(hop->callers ^ hop->callers >> 32 ^ hop->code->instruction.address);
}

static gboolean is_same_hop(const void *one, const void *other)
{
    const struct hop *a = one, *b = other;
    return a->code == b->code && a->callers == b->callers;
}

void trail_init(struct trail *trail, struct window *window)
{
    *trail = (struct trail){
        .state = window->state,
        .history = window->state->history,
        .window = window,
        .hops = g_ptr_array_new_with_free_func(g_free),
        .hop_set = g_hash_table_new(hash_hop, is_same_hop),
        .order = g_array_new(FALSE, FALSE, sizeof(guint)),
        .heap_reads = g_array_new(FALSE, FALSE, sizeof(struct heap_read)),
    };
}

void trail_clear(struct trail *trail)
{
    g_hash_table_unref(trail->hop_set);
    g_ptr_array_unref(trail->hops);
    g_array_unref(trail->order);
    g_array_unref(trail->heap_reads);
    g_free(trail->ending.description);
}

bool trail_end(struct trail *trail, ff_source_kind kind, struct mark blamed, const char *format,
               ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *description = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(trail->ending.description);
    trail->ending = (struct ending){kind, description, blamed, .offset = FF_UNKNOWN_OFFSET};
    return false;
}

bool trail_may_go_on(struct trail *trail)
{
    if (history_is_sound(trail->history) && !trail->is_too_long &&
        trail->window->loaded < MOST_LOADED && trail->order->len < MOST_ORDER &&
        trail->hops->len < MOST_HOPS && trail->searches < MOST_SEARCHES)
        return true;
    return trail_end(trail, FF_SOURCE_UNFINISHED, trail->reader,
                     "not reached: the chain is too long for one answer");
}

/* ---- Hops ---- */

static void add_hop(struct trail *trail, const struct instance *instance,
                    const struct datum *written, const struct datum_list *others)
{
    struct hop hop = {instance->code, instance->callers, instance->position, .written = *written};
    const struct hop *known = g_hash_table_lookup(trail->hop_set, &hop);
    if (!known) {
        hop.index = trail->hops->len;
        hop.other_count = MIN(others->count, MOST_OTHERS);
        memcpy(hop.others, others->items, hop.other_count * sizeof *hop.others);
        g_ptr_array_add(trail->hops, g_memdup2(&hop, sizeof hop));
        g_hash_table_add(trail->hop_set, trail->hops->pdata[hop.index]);
    }
    g_array_append_vals(trail->order, known ? &known->index : &hop.index, 1);
    trail->reader = (struct mark){written->thread, instance->position};
}

void trail_add_call(struct trail *trail, struct mark call, const struct datum *datum)
{
    const struct instance *instance = window_visit(trail->window, call.thread, call.position);
    if (instance)
        add_hop(trail, instance, datum, &(struct datum_list){0});
}

/* ---- Writers that are an end ---- */

bool trail_end_in_call(struct trail *trail, struct mark call, const char *what)
{
    const struct wait *wait =
        lives_wait(&trail->history->lives, call.thread, moment_after(call.position));
    const char *name = wait ? g_intern_string(syscall_label(wait->number).text) : NULL;
    trail_end(trail, FF_SOURCE_SYSCALL, call, "%s the system call %s()", what,
              name ? name : "syscall");
    trail->ending.syscall = name;
    return false;
}

/* For a kind from SOURCE_CHOICE on. */
static bool end_at_instruction(struct trail *trail, const struct instance *instance,
                               enum dataflow_kind kind)
{
    static const char *const words[] = {
        [SOURCE_CHOICE] = "unknown: the trace does not hold which input was taken by",
        [SOURCE_OUTSIDE] = "the processor's answer to",
        [SOURCE_UNDEFINED] = "unknown: it is left undefined by",
        [SOURCE_UNDESCRIBED] = "unknown: footfall has no description of",
    };
    char text[DISASSEMBLY_SIZE];
    disassemble(&instance->code->instruction, text);
    return trail_end(trail, kind == SOURCE_OUTSIDE ? FF_SOURCE_PROCESSOR : FF_SOURCE_UNKNOWN,
                     (struct mark){trail->window->thread, instance->position}, "%s '%s'",
                     words[kind], text);
}

/* How the allocator comes by its result is no help. */
static bool end_in_allocator(struct trail *trail, const struct instance *ret)
{
    struct mark here = {trail->window->thread, ret->position};
    const char *name = ret->code->allocator->short_name;
    if (!ret->general[GENERAL_RAX])
        return trail_end(trail, FF_SOURCE_CONSTANT, here, "null, because %s failed", name);
    return trail_end(trail, FF_SOURCE_ALLOCATION, here, "the address of a new block, from %s",
                     name);
}

/* Nor is how the kernel's code in the process does. It also saves and restores its caller's. */
static bool is_work_of_vdso(const struct code *code)
{
    ZydisMnemonic mnemonic = code->flow.decoded.mnemonic;
    return code->mapping && module_is_vdso(code->mapping->module) &&
           mnemonic != ZYDIS_MNEMONIC_POP && mnemonic != ZYDIS_MNEMONIC_PUSH;
}

/* A compiler may give no line to the loading of a constant. Its use in the same call has one. */
static struct mark place_of_constant(const struct trail *trail, const struct instance *load)
{
    const GArray *order = trail->order;
    const struct hop *use =
        order->len ? trail->hops->pdata[g_array_index(order, guint, order->len - 1)] : NULL;
    return use && use->callers == load->callers && window_lacks_line(trail->window, load->code)
               ? trail->reader
               : (struct mark){trail->window->thread, load->position};
}

/* Moves the datum to before the instance. Returns false after ending the trail. */
static bool pass_instance(struct trail *trail, const struct instance *instance, struct datum *datum)
{
    struct mark here = {datum->thread, instance->position};
    if (instance->code->allocator && datum_general(datum) == GENERAL_RAX)
        return end_in_allocator(trail, instance);
    struct inputs inputs;
    inputs_find(trail->window, instance, datum, false, &inputs);
    trail->searches += instance->code->echo.kind == ECHO_EXTREME &&
                       echo_at(&instance->code->echo, instance->echo, datum->span) == ECHO_UNKNOWN;
    if (inputs.kind == SOURCE_UNCHANGED) {
        datum->when = moment_before(instance->position);
        return true;
    }
    if (instance_is(instance, FF_INSTRUCTION_SYSCALL))
        return trail_end_in_call(trail, here, "the result of");
    if (datum->in_memory && only_makes_room(trail->window, instance))
        return trail_end_in_frame(trail, here, window_function(trail->window, instance->code));
    if (is_work_of_vdso(instance->code))
        return trail_end(trail, FF_SOURCE_SYSCALL, here,
                         "the result of a system call that the vDSO answered");
    struct mark constant = inputs.data.count ? here : place_of_constant(trail, instance);
    struct datum_list others;
    unsigned chosen = choose_input(trail, instance, &inputs, &others);
    add_hop(trail, instance, &inputs.written, &others);
    if (inputs.kind >= SOURCE_CHOICE)
        return end_at_instruction(trail, instance, inputs.kind);
    if (!inputs.data.count)
        return trail_end(trail, FF_SOURCE_CONSTANT, constant, "a constant in the code");
    *datum = inputs.data.items[chosen];
    return datum_general(datum) != GENERAL_RSP ||
           trail_end(trail, FF_SOURCE_STACK, here, "an address on the stack");
}

static bool go_back(struct trail *trail, struct datum *datum)
{
    struct mark writer;
    if (!trail_may_go_on(trail) ||
        !(datum->in_memory ? find_memory_writer : find_register_writer)(trail, datum, &writer))
        return false;
    const struct instance *instance = window_visit(trail->window, writer.thread, writer.position);
    if (!instance || (datum->in_memory && !spans_overlap(instance->stored, datum->span)))
        return trail_end(trail, FF_SOURCE_UNKNOWN, trail->reader,
                         "unknown: an instruction wrote it and then faulted");
    datum->thread = writer.thread;
    return pass_instance(trail, instance, datum);
}

void trail_follow(struct trail *trail, struct datum datum)
{
    while (go_back(trail, &datum))
        continue;
    trail->ending.datum = datum;
}
