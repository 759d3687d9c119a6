/* syscall_table.h: what is known of each system call. The rows are in syscalls.def.
 *
 * The engine uses this folder inside the traced process, so it needs no GLib, heap or errno. */
#pragma once

#include "abi/table/inquiry.h"

#define SYSCALL_ARGUMENTS 6

/* How much a call reads or writes where an argument points. A null pointer stands for nothing. */
enum buffer_shape {
    BUFFER_NONE,
    BUFFER_FIXED,       /* `unit` bytes, on success */
    BUFFER_ALWAYS,      /* `unit` bytes, on failure too */
    BUFFER_FOUND,       /* `unit` bytes, if the result is above 0 */
    BUFFER_ON_ERROR,    /* `unit` bytes, if it fails with the error in `count` */
    BUFFER_COUNTED,     /* `unit` bytes for each that argument `count`, an int, counts */
    BUFFER_UP_TO,       /* any of those, whatever the result */
    BUFFER_ITEMS,       /* `unit` bytes for each that the result counts, up to argument `count` */
    BUFFER_RECEIVED,    /* the same, for bytes from the descriptor in argument 0 */
    BUFFER_VECTOR,      /* the result's worth of bytes, in as many iovecs as `count` says */
    BUFFER_MESSAGE,     /* the parts of a msghdr */
    BUFFER_WITH_LENGTH, /* argument `count` points to its length, which the kernel updates */
    BUFFER_COUNTDOWN,   /* a timeout, which is updated unless it was zero */
};

struct syscall_buffer {
    uint8_t shape, pointer, count;
    uint16_t unit;
};

/* What a call does when its first path ends in a symbolic link. */
enum link_use { LINK_KEPT, LINK_FOLLOWED, LINK_OPENED, LINK_READ };

struct syscall_row {
    char name[24]; /* "" if the number is not known */
    /* One for each argument: `d` an int, `f` a descriptor, `l` a long, `u` a size, `x` flags or an
     * address, `o` a mode, `p` a path. */
    char letters[SYSCALL_ARGUMENTS + 1];
    /* As LTTng has them, with spaces between and `>` before an output. Only the calls whose
     * arguments viewers look for by name have these. */
    const char *argument_names;

    /* Memory; see syscall_memory.h. Paths are read too. Mappings are not described here. */
    struct syscall_buffer reads[2], writes[3];
    void (*rule)(struct syscall_inquiry *inquiry); /* for writes that have no plain shape */
    bool is_undescribed;                           /* it may write anywhere */
    bool is_asynchronous; /* what it starts may write after it has returned */

    /* It may wait for another thread or process. Any other call that takes a path or a descriptor
     * may still wait for its file system. */
    bool may_block;
    struct syscall_argument wait_mask; /* points to the signal mask to wait with */
    bool wait_mask_is_indirect;        /* or to a pointer to it */

    uint8_t link_use;
    struct syscall_argument link_flags; /* may hold AT_SYMLINK_NOFOLLOW */

    /* The result is a new descriptor: for the path if `link_use` is LINK_OPENED, for something of
     * this kind, or for what `original` stands for. */
    const char *opened_kind;
    struct syscall_argument original;
    struct syscall_argument directory;  /* that a relative path starts from */
    struct syscall_argument open_flags; /* with the value of O_CLOEXEC for close-on-exec */
    struct syscall_argument closed;
    /* The result is a count of bytes, moved from and to these descriptors. */
    struct syscall_argument from, to;
    struct syscall_argument file_offset; /* where in the file; if it is -1 or none, the position */
};

/* Never NULL. A number that is not known has six arguments, may block and is undescribed. */
const struct syscall_row *syscall_row(uint64_t number);

/* Every known number is below this. */
uint64_t syscall_limit(void);

static inline bool syscall_never_writes(const struct syscall_row *row)
{
    return !row->writes[0].shape && !row->rule && !row->is_undescribed && !row->is_asynchronous;
}

static inline bool syscall_opens(const struct syscall_row *row)
{
    return row->link_use == LINK_OPENED || row->opened_kind || row->original.exists;
}
