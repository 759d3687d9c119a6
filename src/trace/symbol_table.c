/* symbol_table.c: load a module's stored symbols when they are first asked for. */
#include "trace/bytes.h"
#include "trace/trace.h"

#define MIN_SYMBOL_SIZE 5

static ff_status parse_symbols(ff_trace *trace, struct module *module, const struct buffer *plain,
                               ff_error *error)
{
    size_t count = module->symbol_count;
    if (count > plain->size / MIN_SYMBOL_SIZE)
        return trace_corrupt(trace, error, "too many symbols", module->body.offset);
    ff_symbol *symbols = trace_allocate(trace, count * sizeof *symbols + plain->size);
    if (!symbols)
        return trace_out_of_memory(error);

    struct parser parser =
        parser_over(memcpy(symbols + count, plain->data, plain->size), plain->size);
    uint64_t address = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t step = get_number(&parser);
        parser.bad |= __builtin_add_overflow(address, step, &address);
        symbols[i].address = address;
        symbols[i].size = get_number(&parser);
        symbols[i].kind = get_below(&parser, FF_SYMBOL_TLS + 1);
    }
    for (size_t i = 0; i < count; i++)
        symbols[i].name = get_string(&parser, NULL);
    if (parser.bad)
        return trace_corrupt(trace, error, "malformed symbols", module->body.offset);
    module->symbols = symbols;
    return FF_OK;
}

ff_status ff_trace_symbols(ff_trace *trace, const ff_module *module, const ff_symbol **symbols,
                           size_t *count, ff_error *error)
{
    struct module *stored = BUFFER_ITEMS(trace->modules, struct module *)[module->index];
    ff_status status = FF_OK;
    pthread_mutex_lock(&trace->lock);
    if (!stored->symbols) {
        struct buffer plain = {0};
        status = trace_load_body(trace, stored->body, &plain, error);
        if (status == FF_OK)
            status = parse_symbols(trace, stored, &plain, error);
        buffer_free(&plain);
    }
    *symbols = stored->symbols;
    *count = status == FF_OK ? stored->symbol_count : 0;
    pthread_mutex_unlock(&trace->lock);
    return status;
}
