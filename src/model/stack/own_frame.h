/* own_frame.h: the frame of a stack that the program's author would look at first. */
#pragma once

#include <footfall/stacks.h>

/* Whether it has a source line that is not of the system's libraries or headers. */
bool frame_has_own_source(const ff_frame *frame);

/* The innermost such frame; or else the innermost outside those libraries; or else 0. */
size_t stack_own_frame(const ff_stack *stack);
