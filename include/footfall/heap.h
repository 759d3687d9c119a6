/* heap.h: what one process has allocated: totals, the peak, and the blocks at a position.
 *
 *     ff_heap_open(trace, NULL, &heap, &error);
 *     for (size_t i = 0; (site = ff_heap_site_at(heap, i)); i++)
 *         printf("%s: %lu\n", site->stack.frames[0].name, site->total.bytes);
 *     ff_heap_close(heap);
 *
 * It needs a trace of level replay or full. Sizes are those that were asked for. realloc frees one
 * block and allocates another. A forked process starts with its parent's blocks and totals. */
#ifndef FOOTFALL_HEAP_H
#define FOOTFALL_HEAP_H

#include <footfall/symbols.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    FF_HEAP_BY_TOTAL, /* bytes */
    FF_HEAP_BY_PEAK,
    FF_HEAP_BY_LIVE,
    FF_HEAP_BY_COUNT, /* of all blocks */
} ff_heap_order;

/* All zero gives the defaults. */
typedef struct {
    const ff_image *image;         /* NULL for the last program that the first process ran */
    uint64_t before;               /* the position to look at; 0 for the end */
    uint64_t address;              /* if not 0, the blocks are those that ever held it */
    const char *const *allocators; /* each as --allocator takes it; the list ends with NULL */
    ff_heap_order order;           /* of the sites, most first */
} ff_heap_options;

typedef struct {
    uint64_t blocks, bytes;
} ff_heap_usage;

/* `peak` is what was live when the most bytes were, up to the position. */
typedef struct {
    const ff_image *image;
    uint64_t position;
    ff_heap_usage total, peak, live;
    uint64_t peak_position;
    uint64_t site_count, block_count;
} ff_heap_summary;

typedef struct {
    const ff_frame *frames; /* innermost first; the first is the allocator's */
    size_t count;
    bool is_cut; /* it has outer frames that are not known */
} ff_heap_stack;

/* One allocating stack's share of the summary. */
typedef struct {
    ff_heap_stack stack;
    ff_heap_usage total, peak, live;
} ff_heap_site;

typedef struct {
    const ff_thread *thread; /* NULL for the free of a block that is live */
    uint64_t position;       /* of the call's first instruction */
    ff_heap_stack stack;
} ff_heap_call;

typedef struct {
    uint64_t address, size;
    ff_heap_call allocated, freed;
} ff_heap_block;

/* One thread at a time may use one. */
typedef struct ff_heap ff_heap;

/* Follows the run up to the position. `options` may be NULL. FF_ERR_UNAVAILABLE if no allocator is
 * found. Close it before the trace. */
FF_API ff_status ff_heap_open(ff_trace *trace, const ff_heap_options *options, ff_heap **heap,
                              ff_error *error);
FF_API void ff_heap_close(ff_heap *heap); /* accepts NULL */

FF_API const ff_heap_summary *ff_heap_summarize(const ff_heap *heap);

/* These count from 0 and return NULL past the last. An answer lives until the next call, and its
 * frames as long as the heap. The blocks are the live ones by address, or an address's by age. */
FF_API const ff_heap_site *ff_heap_site_at(ff_heap *heap, size_t index);
FF_API const ff_heap_block *ff_heap_block_at(ff_heap *heap, size_t index);

#ifdef __cplusplus
}
#endif

#endif
