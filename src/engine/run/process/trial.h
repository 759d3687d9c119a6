/* trial.h: find out what some bytes do on this machine, in a process that is thrown away. */
#pragma once

#include "engine/base/thread.h"

struct trial {
    int signal; /* that ended them: SIGTRAP if they ran to their end, 0 if it is not known */
    bool at_first_byte; /* the first instruction faulted */
};

/* `size` is at most a page. The program notices nothing. */
struct trial trial_run(const uint8_t *code, size_t size);
