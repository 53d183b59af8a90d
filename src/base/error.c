#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* Formats into a copy, so that the arguments may point into the error itself. */
static void compose(Error *error, const char *cause, const char *format, va_list arguments)
{
    Error composed;
    size_t for_cause = *cause ? strnlen(cause, sizeof composed.text / 2) + strlen(": ") : 0;
    vsnprintf(composed.text, sizeof composed.text - for_cause, format, arguments);
    if (*cause)
        text_append(composed.text, sizeof composed.text, ": %s", cause);
    *error = composed;
}

void error_write(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, "", format, arguments);
    va_end(arguments);
}

void error_write_errno(Error *error, const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    compose(error, cause, format, arguments);
    va_end(arguments);
}

void error_write_prefix(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, error->text, format, arguments);
    va_end(arguments);
}
