/* demangle.h: turn C++ and Rust symbols into the names their authors wrote. */
#pragma once

#include <stdbool.h>

/* Other names come back as they are. Free with g_free. */
char *demangle(const char *symbol, bool with_parameters);
bool is_mangled(const char *symbol);
/* Where a compiler's suffix such as ".isra.0" begins in a name that is not mangled, or NULL. */
const char *clone_suffix(const char *name);
