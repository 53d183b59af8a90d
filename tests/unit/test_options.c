#include "support/unit.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/options.h"

static struct {
    bool quick;
    const char *output;
    long count;
    size_t size;
    double budget;
} given;

static const Option options[] = {
    {"quick", 'q', OPTION_FLAG, &given.quick, NULL, ""},
    {"output", 'o', OPTION_TEXT, &given.output, "DIR", ""},
    {"count", 0, OPTION_COUNT, &given.count, "N", ""},
    {"size", 0, OPTION_BYTES, &given.size, "BYTES", ""},
    {"budget", 0, OPTION_DURATION, &given.budget, "TIME", ""},
};
static const Usage usage = {"try A [B]", "", options, COUNT_OF(options), 1, 2};
static Operands operands;
static Error error;

/* The arguments are separated by bars. */
static ParseOutcome parse(const char *line)
{
    static char text[256];
    static char *argv[16];
    int argc = 0;
    text_format(text, sizeof text, "try|%s", line);
    for (char *rest = text; (argv[argc] = strsep(&rest, "|"));)
        argc++;
    memset(&given, 0, sizeof given);
    return options_parse(&usage, argc, argv, &operands, &error);
}

static ParseOutcome parse_value(const char *option, const char *value)
{
    char line[64];
    text_format(line, sizeof line, "a|--%s|%s", option, value);
    return parse(line);
}

static void options_and_operands_come_in_any_order(void **state)
{
    (void)state;
    assert_ok(parse("a|-qoout|--count=12|--|--size"), &error);
    assert_true(given.quick && given.count == 12 && operands.count == 2);
    assert_string_equal(given.output, "out");
    assert_string_equal(operands.items[0], "a");
    assert_string_equal(operands.items[1], "--size");
    assert_int_equal(parse("--quick|-h"), PARSE_HELP);
}

static void each_mistake_gets_its_own_message(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"-q", "an argument is missing; usage: toposweep try A [B]"},
        {"a|b|c", "unexpected argument 'c'"},
        {"a|--fast", "unknown option --fast; see 'toposweep try --help'"},
        {"a|-qx", "unknown option -x"},
        {"a|--quick=yes", "--quick takes no value"},
        {"a|--count", "--count needs a value"},
        {"a|-o|", "--output: the value is empty"},
        {"a|--count|3x", "--count: '3x' is not a whole number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parse(cases[i][0]), PARSE_FAILED);
        assert_contains(error.text, cases[i][1]);
    }
}

typedef struct {
    const char *text;
    double value;
} Spelling;

static void sizes_and_times_are_read_as_people_write_them(void **state)
{
    (void)state;
    static const Spelling sizes[] = {{"1", 1},          {"8 B", 8},        {"1.5k", 1536},
                                     {"16MiB", 0x1p24}, {"16 mb", 0x1p24}, {"1G", 0x1p30}};
    static const Spelling times[] = {{"90", 90},    {"1.5s", 1.5},    {"200ms", 0.2},
                                     {"5m", 300},   {"5 min", 300},   {"2H", 7200},
                                     {"00:30", 30}, {"1:02:03", 3723}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_ok(parse_value("size", sizes[i].text), &error);
        assert_true((double)given.size == sizes[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        assert_ok(parse_value("budget", times[i].text), &error);
        assert_true(fabs(given.budget - times[i].value) < 1e-9);
    }
}

static void what_is_no_count_size_or_time_is_refused(void **state)
{
    (void)state;
    static const char *const for_all[] = {
        "", "0", "-1", "nan", "inf", "x", "1,5", "1 2", "99999999999999999999"};
    static const char *const cases[][2] = {
        {"count", "1.5"},    {"count", "4K"},       {"size", "0.5"},    {"size", "K"},
        {"size", "2000G"},   {"budget", "1:"},      {"budget", ":30"},  {"budget", "1:30m"},
        {"budget", "-1:90"}, {"budget", "1:2:3:4"}, {"budget", "1:75"}, {"budget", "1-00:00:00"},
    };
    for (size_t i = 0; i < 3 * COUNT_OF(for_all); i++)
        assert_int_equal(parse_value(options[2 + i % 3].name, for_all[i / 3]), PARSE_FAILED);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parse_value(cases[i][0], cases[i][1]), PARSE_FAILED);
        assert_contains(error.text, cases[i][1]);
    }
}

static void a_wrong_choice_lists_the_right_ones(void **state)
{
    (void)state;
    static const char *const choices[] = {"gpu", "host"};
    assert_int_equal(options_choose("device", "Host", choices, 2, &error), 1);
    assert_int_equal(options_choose("device", "cpu", choices, 2, &error), -1);
    assert_string_equal(error.text, "--device: 'cpu' is not one of gpu, host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_and_operands_come_in_any_order),
        cmocka_unit_test(each_mistake_gets_its_own_message),
        cmocka_unit_test(sizes_and_times_are_read_as_people_write_them),
        cmocka_unit_test(what_is_no_count_size_or_time_is_refused),
        cmocka_unit_test(a_wrong_choice_lists_the_right_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
