#include "engine/run/world/pass_on.h"

#include "engine/base/switch.h"
#include "engine/run/world/world.h"

long pass_on(struct thread *thread, const uint64_t *arguments)
{
    world_deactivate(thread);
    long result = guest_syscall((long)thread->registers[RAX], arguments);
    world_activate(thread);
    return result;
}
