/* demangle.h: turn C++ and Rust symbols into the names their authors wrote. */
#pragma once

#include <stdbool.h>

/* Other names come back as they are. Free with g_free. */
char *demangle(const char *symbol, bool with_parameters);
bool is_mangled(const char *symbol);
/* A demangled name less what compilers add to copies and parts, like ".isra.0". Free with g_free.
 */
char *name_without_clone(const char *name);
