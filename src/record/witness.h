/* witness.h: tell a signal to the recorder from one to its whole process group.
 *
 * The two look alike, but the second has reached the program already. So an idle process stands in
 * the group, and is asked whether it got the signal too. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid;
    int socket;
};

/* The caller has one thread, and has blocked the signals. If this fails, the witness sees nothing.
 */
void witness_start(struct witness *witness);
/* Each signal that it got is reported once. */
bool witness_got(const struct witness *witness, int signal);
void witness_stop(const struct witness *witness);
