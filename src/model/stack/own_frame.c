/* own_frame.c: tell the program's own frames from the system's, by where their files lie. */
#include "model/stack/own_frame.h"

#include <glib.h>

static bool is_of_system(const ff_frame *frame)
{
    const char *module = frame->mapping ? frame->mapping->module->path : "";
    return g_str_has_prefix(module, "/usr/lib") || g_str_has_prefix(module, "/lib") ||
           *module == '[';
}

bool frame_has_own_source(const ff_frame *frame)
{
    const char *file = frame->source.file;
    return file && !is_of_system(frame) && !g_str_has_prefix(file, "/rustc/") &&
           !(g_str_has_prefix(file, "/usr/") && strstr(file, "/include/"));
}

size_t stack_own_frame(const ff_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (frame_has_own_source(&stack->frames[i]))
            return i;
    for (size_t i = 0; i < stack->count; i++)
        if (!is_of_system(&stack->frames[i]) && stack->frames[i].function &&
            !stack->frames[i].function->plt)
            return i;
    return 0;
}
