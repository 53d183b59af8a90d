/* Text for a terminal. Names come from files and from other machines, and must stay text: a control
 * character, a direction override or a byte that is not UTF-8 is shown as \xNN. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
} Style;

/* Formats, and prints the outcome as text. The only control character let through is a newline in
 * `format` itself that begins or ends it. A style shows only on a terminal, and not if
 * NO_COLOR is set or TERM is dumb. */
void terminal_print(FILE *stream, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
/* The columns that terminal_print takes for the text. */
size_t terminal_width(const char *text);
