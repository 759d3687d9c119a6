/* probe_hits.c: print each hit of a probe as a line of JSON.
 *
 *     probe_hits TRACE FUNCTION...
 *
 * `text` is the string behind the first argument, and `inner` that behind the pointer there. */
#include "abi/general.h"
#include "model/probe/probe.h"
#include "print/stack.h"

#include <stdio.h>

static const struct peek peeks[] = {
    {PEEK_REGISTER, GENERAL_RDI, .string = 1, .size = 100},
    {PEEK_REGISTER, GENERAL_RDI, .size = sizeof(uint64_t)},
    {PEEK_POINTER, 1, .string = 1, .size = 100},
};

static json_t *string_json(const struct peeked *peeked)
{
    if (peeked->is_cut || !peeked->size)
        return peeked->is_unmapped ? json_false() : json_null();
    g_autofree char *text = g_strndup((const char *)peeked->bytes, peeked->size);
    return json_from_text(text);
}

static void print_hit(struct writer *out, const struct probe_hit *hit)
{
    const struct probe_call *call = hit->call;
    size_t count;
    const ff_frame *frames = probe_stack_frames(call->stack, &count);
    json_write_line(
        out,
        json_pack("{ss sb si sI sI sI sI so so so so sb}", "name", call->point->user, "is_return",
                  hit->is_return, "tid", hit->thread->tid, "position", hit->position, "call",
                  call->position, "outer", call->outer, "rax", hit->registers.general[GENERAL_RAX],
                  "registers",
                  json_from_bytes((const uint8_t *)&hit->registers, offsetof(ff_registers, xmm[8])),
                  "text", string_json(&hit->peeked[0]), "inner", string_json(&hit->peeked[2]),
                  "stack", stack_json(frames, count), "is_cut", call->stack->is_cut));
}

int main(int argc, char **argv)
{
    g_autoptr(view_t) view = NULL;
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct probe_point));
    struct probe_point like = {
        .wants = PROBE_STACK | PROBE_VECTORS, .peeks = peeks, .peek_count = G_N_ELEMENTS(peeks)};
    struct probe *probe = NULL;
    struct writer *out = NULL;
    const struct probe_hit *hit;
    ff_error error;
    ff_status status = view_open(argv[1], NULL, &view, &error);
    for (int i = 2; status == FF_OK && i < argc; i++) {
        like.user = argv[i];
        probe_points_add(points, view, argv[i], like);
    }
    if (status == FF_OK)
        status = writer_open(NULL, &out, &error);
    if (status == FF_OK)
        status = probe_open(view, (struct probe_point *)points->data, points->len, &probe, &error);
    while (status == FF_OK && (status = probe_next(probe, &hit, &error)) == FF_OK)
        print_hit(out, hit);
    probe_close(probe);
    status = writer_finish(out, status == FF_END ? FF_OK : status, &error);
    if (status != FF_OK)
        fprintf(stderr, "%s\n", error.text);
    return status != FF_OK;
}
