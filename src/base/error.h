/* Functions that can fail return 0 or -1 (or a pointer or NULL) and leave the cause in the
 * caller's Error, as one sentence for the user without a final full stop. */
#pragma once

typedef struct {
    char text[1024];
} Error;

#define PRINTF_LIKE(format_at, arguments_at)                                                       \
    __attribute__((format(printf, format_at, arguments_at)))

void error_write(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_write_errno(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_write_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_failure(void)
{
    return -1;
}

/* Each yields -1, where the static analyser can see it: `return error_set(error, ...)`. */
#define error_set(...) (error_write(__VA_ARGS__), error_failure())
/* Appends ": " and errno's text. */
#define error_errno(...) (error_write_errno(__VA_ARGS__), error_failure())
/* Puts the place in front of a cause that is already there: "PLACE: CAUSE". */
#define error_prefix(...) (error_write_prefix(__VA_ARGS__), error_failure())
