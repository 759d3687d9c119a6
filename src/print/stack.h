/* stack.h: call stacks as every command shows them. Frames are innermost first. */
#pragma once

#include "model/select.h"
#include "render/json.h"

json_t *frame_json(const ff_frame *frame);
json_t *stack_json(const ff_frame *frames, size_t count);

/* A line for each frame. Of a very deep stack, the outer ones are only counted. */
void stack_print(struct writer *out, const struct view *view, const ff_frame *frames, size_t count);
