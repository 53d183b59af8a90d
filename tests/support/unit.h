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

/* A failed assertion ends the test, which cmocka's header does not tell the static analyser. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#undef assert_ok
#define assert_true(condition) ((condition) ? (void)0 : __builtin_trap())
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_ok(call, error) assert_true((call) >= 0 && (error))
#endif
