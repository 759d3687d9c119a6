/* who.c: print writes with their values and call stacks. */
#include "print/who.h"

#include "abi/syscalls.h"
#include "print/stack.h"

#include <inttypes.h>

static const struct {
    const char *key, *words;
} kinds[] = {
    [FF_WRITE_UNKNOWN] = {"unknown", NULL},
    [FF_WRITE_STORE] = {"store", "wrote"},
    [FF_WRITE_LOAD] = {"load", "read"},
    [FF_WRITE_SYSCALL] = {"syscall", "the kernel wrote"},
    [FF_WRITE_SIGNAL_FRAME] = {"signal-frame", "the kernel wrote a signal frame"},
    [FF_WRITE_THREAD_EXIT] = {"thread-exit", "the kernel wrote as the thread ended"},
    [FF_WRITE_MAP] = {"map", "mapped anew"},
    [FF_WRITE_UNMAP] = {"unmap", "unmapped"},
    [FF_WRITE_DISCARD] = {"discard", "discarded"},
    [FF_WRITE_MOVE] = {"move", "moved here"},
};

/* ---- JSON ---- */

/* Who did it, and where. */
static json_t *actor_json(const ff_write *write, const GArray *stack)
{
    const ff_thread *thread = write->thread;
    json_t *object = thread ? json_pack("{sI si si}", "position", (json_int_t)write->position,
                                        "pid", thread->image->pid, "tid", thread->tid)
                            : json_pack("{sn sn sn}", "position", "pid", "tid");
    const ff_frame *frames = stack ? (const ff_frame *)stack->data : &(ff_frame){0};
    json_object_update_new(object, frame_json(frames));
    if (write->syscall >= 0)
        json_put_text(object, "syscall", syscall_label((uint64_t)write->syscall).text);
    json_object_set_new(object, "stack", stack_json(frames, stack ? stack->len : 0));
    return object;
}

/* It has every key of a write, but the suspect is kept apart, so that nobody takes it for one. */
static json_t *doubt_json(const ff_write *write, const GArray *stack)
{
    static const char *const causes[] = {
        [FF_DOUBT_SYSCALL] = "syscall", [FF_DOUBT_INSTRUCTION] = "instruction",
        [FF_DOUBT_ASYNC] = "async",     [FF_DOUBT_PROCESS] = "process",
        [FF_DOUBT_ORDER] = "order",     [FF_DOUBT_GAP] = "gap",
        [FF_DOUBT_CHANGED] = "changed",
    };
    json_t *object = actor_json(&(ff_write){.syscall = -1}, NULL);
    json_put_text(object, "function", "[unknown]");
    json_put_text(object, "cause", causes[write->doubt]);
    json_put_text(object, "reason", write->reason);
    json_object_set_new(object, "suspect", write->thread ? actor_json(write, stack) : json_null());
    return object;
}

static json_t *write_json(const ff_write *write, const GArray *stack)
{
    json_t *object = write->doubt ? doubt_json(write, stack) : actor_json(write, stack);
    g_autofree char *old = text_hex_number(write->old_bytes, write->size);
    g_autofree char *new = text_hex_number(write->new_bytes, write->size);
    json_put_text(object, "kind", kinds[write->kind].key);
    json_put_address(object, "address", write->address);
    json_put_number(object, "size", write->size);
    json_put_text(object, "value", new);
    json_object_set_new(object, "bytes",
                        new ? json_from_bytes(write->new_bytes, write->size) : json_null());
    if (write->kind != FF_WRITE_LOAD)
        json_put_text(object, "old_value", old);
    if (write->kind == FF_WRITE_SIGNAL_FRAME)
        json_object_set_new(object, "signal_frame", json_true());
    return object;
}

/* One entry at a time, since there may be a million. */
static void print_json_list(struct writer *out, const struct who_answer *answer, bool reads)
{
    writer_printf(out, ",\n\"%s\": [\n", reads ? "reads" : "writes");
    bool any = false;
    const ff_write *write;
    for (size_t i = 0; (write = ff_writes_at(answer->writes, i)); i++) {
        if ((write->kind == FF_WRITE_LOAD) != reads)
            continue;
        writer_text(out, any ? "," : " ");
        json_write_line(out, write_json(write, answer->stacks->pdata[i]));
        any = true;
    }
    writer_char(out, ']');
}

void who_print_json(struct writer *out, const struct who_answer *answer, bool with_reads)
{
    const ff_summary *summary = answer->view->summary;
    bool covers_kernel = summary->level == FF_LEVEL_FULL || summary->format_version > 1;
    writer_printf(out,
                  "{\"pid\": %d, \"address\": \"0x%" PRIx64 "\", \"size\": %" PRIu64
                  ", \"covers_kernel\": %s",
                  answer->image->pid, answer->range.address, answer->range.size,
                  covers_kernel ? "true" : "false");
    print_json_list(out, answer, false);
    if (with_reads)
        print_json_list(out, answer, true);
    writer_text(out, "}\n");
}

/* ---- Text ---- */

static void print_deed(struct writer *out, const struct who_answer *answer, const ff_write *write)
{
    writer_text(out, kinds[write->kind].words);
    if (write->syscall >= 0)
        writer_printf(out, " in %s()", syscall_label((uint64_t)write->syscall).text);
    else if (write->kind == FF_WRITE_DISCARD)
        writer_text(out, " at the fork");
    if (write->address != answer->range.address || write->size != answer->range.size)
        writer_printf(out, " 0x%" PRIx64 ":%" PRIu64, write->address, write->size);
    if (answer->view->summary->level != FF_LEVEL_FULL || write->kind == FF_WRITE_UNMAP)
        return;
    g_autofree char *old = text_hex_number(write->old_bytes, write->size);
    g_autofree char *new = text_hex_number(write->new_bytes, write->size);
    if (write->kind == FF_WRITE_LOAD || write->kind == FF_WRITE_MOVE)
        writer_printf(out, ": %s", new ? new : "unavailable");
    else
        writer_printf(out, ": %s -> %s", old ? old : "unavailable", new ? new : "unavailable");
}

static void print_write(struct writer *out, const struct who_answer *answer, const ff_write *write,
                        const GArray *stack)
{
    writer_char(out, '\n');
    if (write->doubt)
        writer_printf(out, "The last writer is unknown: %s.\n", write->reason);
    if (!write->thread)
        return;
    writer_printf(out, "Position %" PRIu64 ", thread %d", write->position, write->thread->tid);
    if (write->thread->image->pid != answer->image->pid)
        writer_printf(out, " of process %d", write->thread->image->pid);
    writer_text(out, ": ");
    if (write->doubt)
        writer_text(out, "may have been the last");
    else
        print_deed(out, answer, write);
    writer_char(out, '\n');
    if (stack)
        stack_print(out, answer->view, (const ff_frame *)stack->data, stack->len);
}

void who_print_text(struct writer *out, const struct who_answer *answer)
{
    writer_safe(out, answer->name);
    writer_printf(out, " is 0x%" PRIx64 ":%" PRIu64 " in process %d", answer->range.address,
                  answer->range.size, answer->image->pid);
    if (answer->range.until != FF_POSITION_END)
        writer_printf(out, ", and exists until position %" PRIu64, answer->range.until);
    writer_text(out, ". Newest first:\n");
    const ff_write *write;
    for (size_t i = 0; (write = ff_writes_at(answer->writes, i)); i++)
        print_write(out, answer, write, answer->stacks->pdata[i]);
}
