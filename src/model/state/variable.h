/* variable.h: the bytes that a user names as SYMBOL[+OFFSET][:SIZE] or ADDRESS[:SIZE]. */
#pragma once

#include "model/state/state.h"

struct variable {
    char *name;      /* without offset and size */
    GArray *matches; /* of ff_match; NULL for an address */
    uint64_t offset; /* or the address */
    uint64_t size;   /* 0 if none was given */
};

/* Clear the variable even if this fails. */
ff_status variable_parse(const struct view *view, const char *text, struct variable *variable,
                         ff_error *error);
void variable_clear(struct variable *variable);

/* `usual` if it has the symbol; else the first selected image that does, if any. */
const ff_image *variable_home(const struct view *view, const struct variable *variable,
                              const ff_image *usual);

/* Where it lies at the state's moment; a thread-local one, in `thread`. An address without a size
 * is one byte. */
ff_status variable_locate(struct state *state, const struct variable *variable,
                          const ff_thread *thread, struct span *span, ff_error *error);
