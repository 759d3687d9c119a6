/* call_list.c: there may be millions of calls, so this builds no JSON objects. */
#include "print/call_list.h"

#include "print/stack.h"

static void print_json(struct writer *out, const ff_call *call)
{
    writer_text(out, "{\"position\": ");
    writer_decimal(out, call->position);
    writer_text(out, ", \"pid\": ");
    writer_decimal(out, (uint64_t)call->thread->image->pid);
    writer_text(out, ", \"tid\": ");
    writer_decimal(out, (uint64_t)call->thread->tid);
    writer_text(out, ", \"function\": ");
    json_write_text(out, call->function);
    writer_text(out, ", \"arguments\": [");
    for (size_t i = 0; i < call->argument_count; i++) {
        writer_text(out, i ? ", {\"name\": " : "{\"name\": ");
        json_write_text(out, call->arguments[i].name);
        writer_text(out, ", \"value\": ");
        json_write_text(out, call->arguments[i].value);
        writer_char(out, '}');
    }
    writer_text(out, "], \"result\": ");
    json_write_text(out, call->result);
    writer_text(out, ", \"returned\": ");
    if (call->returned == FF_POSITION_END)
        writer_text(out, "null");
    else
        writer_decimal(out, call->returned);
    writer_text(out, ", \"stack\": ");
}

static void print_text(struct writer *out, const ff_call *call)
{
    writer_text(out, "Position ");
    writer_decimal(out, call->position);
    writer_text(out, ", thread ");
    writer_decimal(out, (uint64_t)call->thread->tid);
    writer_text(out, ": ");
    writer_safe(out, call->function);
    writer_text(out, " (");
    for (size_t i = 0; i < call->argument_count; i++) {
        const ff_argument *argument = &call->arguments[i];
        writer_text(out, i ? ", " : "");
        writer_safe(out, argument->name);
        writer_char(out, '=');
        writer_safe(out, argument->value ? argument->value : "?");
    }
    if (call->returned == FF_POSITION_END) {
        writer_text(out, ") did not return");
    } else {
        writer_text(out, call->is_void ? ")" : ") = ");
        writer_safe(out, call->is_void ? "" : call->result ? call->result : "?");
    }
    writer_char(out, '\n');
}

ff_status call_list_print(struct writer *out, const struct view *view, ff_calls *calls,
                          bool as_json, uint64_t *count, ff_error *error)
{
    struct stack_printer *stacks = stack_printer_new(view, as_json);
    const ff_call *call;
    ff_status status = FF_OK;
    for (*count = 0; !writer_failed(out) && (status = ff_calls_next(calls, &call, error)) == FF_OK;
         ++*count) {
        (as_json ? print_json : print_text)(out, call);
        stack_printer_print(stacks, out, call->stack_id, call->frames, call->count);
        writer_text(out, as_json ? "}\n" : "");
    }
    stack_printer_free(stacks);
    return status == FF_END ? FF_OK : status;
}
