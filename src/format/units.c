#include "format/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static double microseconds_in(const char *unit)
{
    static const char *const names[] = {
        "ns",           "nsec", "nanoseconds", "\u00B5s",      "\u03BCs", "us",  "usec",
        "microseconds", "ms",   "msec",        "milliseconds", "s",       "sec", "seconds"};
    static const double factors[] = {1e-3, 1e-3, 1e-3, 1, 1, 1, 1, 1, 1e3, 1e3, 1e3, 1e6, 1e6, 1e6};
    int position = text_find(names, COUNT_OF(names), unit);
    return position < 0 ? NAN : factors[position];
}

/* B is a byte and b a bit, but "gb/s" was typed without regard to case and could be either. */
static double bytes_a_second_in(const char *unit)
{
    static const char prefixes[] = "KMGT";
    static const char *const bytes[] = {"B/s", "B/sec", "Bps", "byte/s", "bytes/s"};
    static const char *const bits[] = {"bit/s", "bits/s", "bit/sec", "bits/sec"};
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    bool binary = prefix && toupper((unsigned char)unit[1]) == 'I';
    double scale = prefix ? pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1)) : 1;
    const char *rest = unit + (prefix != NULL) + binary;
    if (text_find(bits, COUNT_OF(bits), rest) >= 0)
        return scale / 8;
    int position = text_find(bytes, COUNT_OF(bytes), rest);
    if (position < 0)
        return NAN;
    if (*rest == 'B' || bytes[position][0] == 'b')
        return scale;
    return isupper((unsigned char)*unit) ? scale / 8 : NAN;
}

double unit_factor(const char *unit, const char *wanted)
{
    if (strcmp(unit, wanted) == 0)
        return 1;
    double time = microseconds_in(unit) / microseconds_in(wanted);
    return isnan(time) ? bytes_a_second_in(unit) / bytes_a_second_in(wanted) : time;
}

bool unit_is_positive(const char *unit)
{
    return !isnan(microseconds_in(unit)) || !isnan(bytes_a_second_in(unit));
}
