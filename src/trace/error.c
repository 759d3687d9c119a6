#include "trace/error.h"

#include <stdarg.h>
#include <stdio.h>

ff_status trace_fail(ff_error *error, ff_status status, const char *format, ...)
{
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(error->text, sizeof error->text, format, arguments);
        va_end(arguments);
    }
    return status;
}
