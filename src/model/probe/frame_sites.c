#include "model/probe/frame_sites.h"

#include "symbols/call_sites.h"
#include "symbols/unwind.h"
#include "trace/recording/recording.h"

struct site {
    const ff_image *image;
    const ff_mapping *mapping; /* or NULL */
    uint64_t address;
    bool is_return_address; /* then `address` is the byte before it */
    bool is_signal_frame;
    /* Its frames, as they were last worked out, for this callee. */
    const ff_function *callee;
    GArray *frames;
};

static void clear_site(void *site)
{
    g_clear_pointer(&((struct site *)site)->frames, g_array_unref);
}

void frame_sites_init(struct frame_sites *sites, const struct view *view)
{
    sites->view = view;
    g_mutex_init(&sites->lock);
    sites->all = g_array_new(FALSE, FALSE, sizeof(struct site));
    g_array_set_clear_func(sites->all, clear_site);
    sites->numbers =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

void frame_sites_clear(struct frame_sites *sites)
{
    g_mutex_clear(&sites->lock);
    g_array_unref(sites->all);
    g_hash_table_unref(sites->numbers);
}

/* Libraries may take turns at one address, so the replayer says whose code it has there. */
static const ff_mapping *find_mapping(const ff_trace *trace, const ff_image *image,
                                      const struct probe_record *question)
{
    const ff_mapping *mapping;
    for (uint32_t i = 0; (mapping = ff_trace_mapping(trace, i)); i++)
        if (mapping->start <= question->address && question->address < mapping->end &&
            trace_original_of(mapping)->index + 1 == question->subject &&
            image_has_mapping(image, mapping))
            break;
    return mapping;
}

static uint32_t number_of(struct frame_sites *sites, const struct site *site)
{
    const uint64_t key[] = {(uintptr_t)site->mapping, site->address, site->is_return_address};
    g_autoptr(GBytes) bytes = g_bytes_new(key, sizeof key);
    void *number;
    if (g_hash_table_lookup_extended(sites->numbers, bytes, NULL, &number))
        return GPOINTER_TO_UINT(number);
    g_hash_table_insert(sites->numbers, g_steal_pointer(&bytes), GUINT_TO_POINTER(sites->all->len));
    return g_array_append_vals(sites->all, site, 1)->len - 1;
}

struct probe_answer frame_sites_answer(struct frame_sites *sites, const ff_image *image,
                                       const struct probe_record *question)
{
    ff_symbolizer *symbols = sites->view->symbols;
    struct site site = {.image = image,
                        .mapping = find_mapping(sites->view->trace, image, question),
                        .address = question->address,
                        .is_return_address = question->is_return_address};
    struct probe_answer answer = {0};
    if (!symbolizer_unwind_rule(symbols, site.mapping, site.address, &answer.rule)) {
        const ff_function *function = ff_function_at(symbols, site.mapping, site.address);
        answer.rule = unwind_rule_at_entry(); /* in code without tables, as musl's */
        if (site.is_return_address || function_offset(function, site.mapping, site.address))
            answer.rule.frame_address.base = UNWIND_LOST;
    }
    site.is_signal_frame = answer.rule.is_signal_frame;
    g_mutex_lock(&sites->lock);
    answer.site = number_of(sites, &site);
    g_mutex_unlock(&sites->lock);
    return answer;
}

static const GArray *frames_of(ff_symbolizer *symbols, struct site *site, const ff_function *callee)
{
    if (site->frames && site->callee == callee)
        return site->frames;
    clear_site(site);
    site->callee = callee;
    site->frames = g_array_new(FALSE, FALSE, sizeof(ff_frame));
    if (site->is_return_address && callee)
        symbolizer_append_caller(symbols, site->image, callee, site->mapping, site->address + 1,
                                 site->frames);
    else
        symbolizer_append_frames(symbols, site->mapping, site->address, site->frames, NULL);
    return site->frames;
}

GArray *frame_sites_describe(struct frame_sites *sites, const uint32_t *numbers, size_t count)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(ff_frame));
    const ff_function *callee = NULL;
    g_mutex_lock(&sites->lock);
    for (size_t i = 0; i < count; i++) {
        struct site *site = &g_array_index(sites->all, struct site, numbers[i]);
        const GArray *own = frames_of(sites->view->symbols, site, callee);
        const ff_function *function = g_array_index(own, ff_frame, own->len - 1).function;
        /* As in the stack model, a stub and the return from a handler get no frame. */
        if (callee && (site->is_signal_frame || function_is_stub(function)))
            continue;
        g_array_append_vals(frames, own->data, own->len);
        callee = function;
    }
    g_mutex_unlock(&sites->lock);
    return frames;
}
