/* story_options.h: the options that `origin` and `crash` share. */
#pragma once

#include "cli/cli.h"
#include "model/heap/heap.h"
#include "print/origin.h"

struct story_options {
    struct selection selection;
    const char *program;
    char **allocators;
    struct story_style style;
    bool json;
};

/* clang-format off */
#define OPTIONS_STORY(story)                                                                       \
    {"asm", 0, OPTION_FLAG, &(story)->style.has_instructions, NULL,                                \
     "Show the instructions of each step"},                                                        \
    {"stacks", 0, OPTION_FLAG, &(story)->style.has_stacks, NULL, "Show the stack of each step"},   \
    {"all", 0, OPTION_FLAG, &(story)->style.is_whole, NULL, "Leave out no step of a long story"},  \
    {"pid", 0, OPTION_ID, &(story)->selection.pid, "PID", "Look in this process"},                 \
    {"program", 0, OPTION_TEXT, &(story)->program, "NAME", "Or in the first that ran NAME"},       \
    {"allocator", 0, OPTION_TEXTS, &(story)->allocators, "FUNCTION=LIKE", HEAP_ALLOCATOR_HELP},    \
    OPTION_JSON(&(story)->json)
/* clang-format on */
