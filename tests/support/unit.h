/* cmocka with the headers that it needs first, and an assertion that shows an Error's text. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

void unit_require_ok(int status, const Error *error, const char *file, int line);
void unit_require_text(const char *text, const char *part, const char *file, int line);

#define assert_ok(call, error) unit_require_ok((call), (error), __FILE__, __LINE__)
#define assert_contains(text, part) unit_require_text((text), (part), __FILE__, __LINE__)
