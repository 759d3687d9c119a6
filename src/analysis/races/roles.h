/* roles.h: what part a function's accesses play in ordering threads. */
#pragma once

#include "model/select.h"

/* A call into the C library or OpenMP has the role of its first function, until it returns or
 * calls the program back. */
enum role {
    ROLE_PROGRAM,
    ROLE_LIBC,     /* works for its caller; its own locks order nothing of the program's */
    ROLE_UNSEEN,   /* its accesses are passed over */
    ROLE_RWLOCK,   /* likewise, if its calls are followed with their arguments */
    ROLE_ORDERS,   /* every word that it uses is a synchronisation word */
    ROLE_ACQUIRES, /* the same, but it publishes nothing */
    ROLE_RELEASES, /* the same, but it learns nothing */
    ROLE_OPENMP,   /* as ROLE_ORDERS, also where the C library calls it */
    /* These are OpenMP's too. The last two promise no order, and so are like ROLE_LIBC. */
    ROLE_TASK_WAIT,
    ROLE_NUMBERS,    /* tells a thread its number */
    ROLE_DEALS_WORK, /* the next section, or chunk of a loop */
    ROLE_NO_WAIT,
    ROLE_NOT_LOOKED, /* private */
};

struct roles;

struct roles *roles_new(const struct view *view);
void roles_free(struct roles *roles);

enum role role_of(struct roles *roles, const ff_function *function, const ff_mapping *mapping);

/* Whether the C library is a part of the module, as it is of a static program. */
bool roles_module_has_libc(struct roles *roles, const ff_module *module);
