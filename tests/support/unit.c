#include "support/unit.h"

#include <string.h>

void unit_require_ok(int status, const Error *error, const char *file, int line)
{
    if (status < 0) {
        print_error("%s\n", error->text);
        _fail(file, line);
    }
}

void unit_require_text(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part)) {
        print_error("\"%s\" is not in \"%s\"\n", part, text);
        _fail(file, line);
    }
}
