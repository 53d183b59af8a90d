#include "present/terminal.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ESCAPE_WIDTH = sizeof "\\xNN" - 1 };

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x200E || code == 0x200F ||
           (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

/* The bytes of the character at `text`, or 0 if its first byte must be escaped. */
static size_t printable_length(const char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)*text;
    size_t length = lead < 0x80 ? 1 : lead < 0xC0 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    uint32_t code = length > 1 ? lead & (0xFFU >> length) : lead;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3F);
    }
    return code < smallest[length] || code > 0x10FFFF || is_control(code) ? 0 : length;
}

size_t terminal_width(const char *text)
{
    size_t width = 0;
    for (size_t length; *text; text += length ? length : 1) {
        length = printable_length(text);
        width += length ? 1 : ESCAPE_WIDTH;
    }
    return width;
}

static bool terminal_has_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    return !(refusal && *refusal) && !(kind && strcmp(kind, "dumb") == 0) && isatty(fileno(stream));
}

static void put_escaped(FILE *stream, const char *text, const char *end)
{
    for (size_t length; text < end; text += length ? length : 1) {
        length = printable_length(text);
        if (length)
            fwrite(text, 1, length, stream);
        else
            fprintf(stream, "\\x%02x", (unsigned char)*text);
    }
}

void terminal_print(FILE *stream, Style style, const char *format, ...)
{
    static const char *const codes[] = {[STYLE_BOLD] = "1",
                                        [STYLE_DIM] = "2",
                                        [STYLE_GOOD] = "32",
                                        [STYLE_WARNING] = "33",
                                        [STYLE_BAD] = "1;31"};
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        fputs("(out of memory)\n", stream);
        return;
    }
    size_t leading = strspn(format, "\n");
    const char *tail = format + strlen(format);
    while (tail > format + leading && tail[-1] == '\n')
        tail--;
    bool styled = style != STYLE_PLAIN && terminal_has_colour(stream);
    fwrite(format, 1, leading, stream);
    if (styled)
        fprintf(stream, "\033[%sm", codes[style]);
    put_escaped(stream, text + leading, text + length - strlen(tail));
    if (styled)
        fputs("\033[0m", stream);
    fputs(tail, stream);
    free(text);
}
