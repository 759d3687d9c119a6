#include "abi/table/rules.h"

#include <footfall/footfall.h>

static void report(struct syscall_inquiry *call, place where, uint64_t size, bool is_certain)
{
    if (!where.address || where.address >= FF_ALL_MEMORY || !size)
        return;
    where.size = least(size, FF_ALL_MEMORY - where.address);
    where.is_certain = is_certain;
    if (!is_certain && call->precision == SYSCALL_EXACT)
        call->precision = SYSCALL_BOUNDED;
    call->report(call->context, &where);
}

void wrote(struct syscall_inquiry *call, place where, uint64_t size)
{
    report(call, where, size, !call->is_bound);
}

void perhaps_wrote(struct syscall_inquiry *call, place where, uint64_t size)
{
    report(call, where, size, false);
}

void wrote_on_success(struct syscall_inquiry *call, place where, uint64_t size)
{
    if (may_succeed(call))
        wrote(call, where, size);
}

void wrote_anywhere(struct syscall_inquiry *call)
{
    call->precision = SYSCALL_UNKNOWN;
}

bool fetch(struct syscall_inquiry *call, void *into, place from, size_t size)
{
    if (!from.address)
        return false;
    if (call->read(call->context, into, from.address, size))
        return true;
    if (!call->system || (!call->is_bound && call->result >= 0))
        wrote_anywhere(call);
    return false;
}

bool recall(struct syscall_inquiry *call, uint32_t *value)
{
    if (call->is_before) {
        if (call->kept_count < SYSCALL_KEPT_LENGTHS)
            call->kept[call->kept_count++] = *value;
        return true;
    }
    if (call->next_kept == call->kept_count)
        return false;
    *value = call->kept[call->next_kept++];
    return true;
}
