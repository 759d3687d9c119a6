/* program.h: find the program to record, and start it under the engine. */
#pragma once

#include "launch/launch.h"

#include <footfall/footfall.h>
#include <signal.h>

struct program {
    struct launch_plan plan;
    char *const *argv;
    pid_t pid;
    int go_ahead; /* the child waits for a byte from this before it execs */
};

/* These return 0, or one of record.h's statuses with its cause in `error`. */
int program_find(char *const *argv, struct program *program, ff_error *error);
/* A program of libexec/footfall. */
int program_find_helper(const char *name, char path[PATH_MAX], ff_error *error);

/* The child gets `mask` and `child_action`, which are what the recorder itself inherited. */
int program_fork(struct program *program, const char *engine, int channel_id, const sigset_t *mask,
                 const struct sigaction *child_action, ff_error *error);
void program_release(struct program *program, bool run);
