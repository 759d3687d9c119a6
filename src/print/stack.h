/* stack.h: call stacks as every command shows them. Frames are innermost first. */
#pragma once

#include "model/select.h"
#include "render/json.h"

json_t *frame_json(const ff_frame *frame);
json_t *stack_json(const ff_frame *frames, size_t count);

/* A line for each frame. Of a very deep stack, the outer ones are only counted. */
void stack_print(struct writer *out, const struct view *view, const ff_frame *frames, size_t count);

/* Prints as stack_print() or stack_json() would, and keeps the text for stacks that come again.
 * Equal stacks have equal ids, which count from 0. */
struct stack_printer *stack_printer_new(const struct view *view, bool as_json);
void stack_printer_print(struct stack_printer *printer, struct writer *out, uint32_t id,
                         const ff_frame *frames, size_t count);
void stack_printer_free(struct stack_printer *printer);
