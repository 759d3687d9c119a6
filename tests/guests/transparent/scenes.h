// Helpers for guests that play each scene in a child of its own.
#pragma once
#include "check.h"
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

// Returns what the scene returns, or minus the signal that killed it.
static inline int in_child(int (*scene)(void))
{
    pid_t child = fork();
    if (child == 0)
        _exit(scene());
    return wait_for(child);
}

// Waits until a thread sleeps ('S') or is stopped ('T').
static inline void await_state(pid_t id, char state)
{
    char path[32], text[256];
    snprintf(path, sizeof path, "/proc/%d/stat", id);
    for (;; usleep(200)) {
        int file = open(path, O_RDONLY);
        ssize_t size = read(file, text, sizeof text - 1);
        close(file);
        REQUIRE(size > 0);
        text[size] = 0;
        if (strrchr(text, ')')[2] == state)
            return;
    }
}

static inline void copy_file(const char *from, const char *to)
{
    unlink(to);
    int in = open(from, O_RDONLY), out = open(to, O_WRONLY | O_CREAT, 0755);
    char bytes[1 << 16];
    for (ssize_t size; (size = read(in, bytes, sizeof bytes)) > 0;)
        REQUIRE(write(out, bytes, size) == size);
    close(in);
    close(out);
}
