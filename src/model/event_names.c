#include "model/event_names.h"

#include <footfall/footfall.h>

const char *const access_names[] = {
    [FF_LOAD] = "load", [FF_STORE] = "store", [FF_MODIFY] = "modify"};

const char *const event_names[] = {
    [FF_EVENT_THREAD_START] = "thread_start",
    [FF_EVENT_THREAD_END] = "thread_end",
    [FF_EVENT_SYSCALL] = "syscall",
    [FF_EVENT_SYSCALL_RETURN] = "syscall_return",
    [FF_EVENT_SIGNAL] = "signal",
    [FF_EVENT_SIGNAL_RETURN] = "signal_return",
    [FF_EVENT_REGION_START] = "region_start",
    [FF_EVENT_REGION_END] = "region_end",
    [FF_EVENT_RENAME] = "rename",
    [FF_EVENT_SPAWN] = "spawn",
    [FF_EVENT_MAP] = "map",
    [FF_EVENT_MEMORY] = "memory",
};
