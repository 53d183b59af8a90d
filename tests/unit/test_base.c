/* Text, errors, memory, the clock and random numbers. */
#include "support/unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"

static Error error;

static void text_that_does_not_fit_is_cut_between_characters(void **state)
{
    (void)state;
    static const char *const kept[] = {"", "a", "a", "aé", "aé", "aé", "aé€"};
    for (size_t size = 1; size <= COUNT_OF(kept); size++) {
        char *buffer = memory_array(size, 1, &error);
        assert_int_equal(text_format(buffer, size, "a%s", "é€"), size == COUNT_OF(kept));
        assert_string_equal(buffer, kept[size - 1]);
        free(buffer);
    }
    char buffer[6] = "ab";
    assert_true(text_append(buffer, sizeof buffer, "%d", 12));
    assert_false(text_append(buffer, sizeof buffer, "xyz"));
    assert_false(text_append(buffer, sizeof buffer, "!"));
    assert_string_equal(buffer, "ab12x");
}

static void names_are_in_natural_order(void **state)
{
    (void)state;
    static const char *const names[] = {"",
                                        "n",
                                        "n-1",
                                        "n0",
                                        "n01",
                                        "n1",
                                        "n1a2",
                                        "n1a10",
                                        "n2",
                                        "n010",
                                        "n10",
                                        "n99999999999999999999",
                                        "n100000000000000000000",
                                        "na",
                                        "né"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t k = 0; k < COUNT_OF(names); k++) {
            int order = text_compare_natural(names[i], names[k]);
            assert_int_equal((order > 0) - (order < 0), (i > k) - (i < k));
        }
}

static void a_name_is_found_whole_and_in_any_case(void **state)
{
    (void)state;
    static const char *const names[] = {"gpu", NULL, "host"};
    assert_int_equal(text_find(names, COUNT_OF(names), "HOST"), 2);
    assert_int_equal(text_find(names, COUNT_OF(names), "hos"), -1);
}

static void an_error_gathers_its_place_and_cause(void **state)
{
    (void)state;
    errno = ENOENT;
    assert_int_equal(error_errno(&error, "line %d", 3), -1);
    assert_int_equal(error_prefix(&error, "a.log"), -1);
    error_write(&error, "(%s)", error.text);
    assert_string_equal(error.text, "(a.log: line 3: No such file or directory)");
}

static void a_long_place_does_not_crowd_out_the_cause(void **state)
{
    (void)state;
    errno = ENOENT;
    error_write_errno(&error, "%3000s", "a.log");
    assert_contains(error.text, "No such file or directory");
}

static void an_array_grows_by_zeroed_items(void **state)
{
    (void)state;
    size_t *items = NULL;
    size_t count = 0;
    for (size_t i = 0; i < 1000; i++) {
        size_t *item = APPEND(items, count, &error);
        assert_true(item && *item == 0);
        *item = ~i;
    }
    size_t *copy = memory_copy(items, count, sizeof *items, &error);
    assert_int_equal(count, 1000);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(copy[i], ~i);
    free(copy);
    free(items);
}

static void an_empty_array_is_no_failure_and_an_impossible_one_is(void **state)
{
    (void)state;
    void *empty = memory_copy(NULL, 0, 8, &error);
    assert_non_null(empty);
    free(empty);
    assert_null(memory_array(SIZE_MAX / 2, 8, &error));
    assert_contains(error.text, "out of memory");
}

static void a_sleep_lasts_its_time_and_a_past_one_none(void **state)
{
    (void)state;
    double began = clock_now();
    clock_sleep(0.01);
    assert_true(clock_now() - began >= 0.01);
    /* Taken as fractions of a second, these would add up to over a minute. */
    for (int i = 0; i < 100; i++)
        clock_sleep(-0.01);
    assert_true(clock_now() - began < 30);

    char stamp[TIMESTAMP_SIZE];
    clock_timestamp(stamp);
    assert_true(strlen(stamp) == 20 && stamp[10] == 'T' && stamp[19] == 'Z');
}

/* Both ends of a pair derive its payload from these, perhaps on unlike machines. */
static void random_numbers_are_splitmix64(void **state)
{
    (void)state;
    uint64_t seed = 0;
    assert_int_equal(random_next(&seed), 0xE220A8397B1DCDAFU);
    assert_int_equal(random_next(&seed), 0x6E789E6AA1B965F4U);
    int counts[10] = {0};
    for (int i = 0; i < 10000; i++)
        counts[(int)(10 * random_unit(&seed))]++;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_in_range(counts[i], 880, 1120);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_that_does_not_fit_is_cut_between_characters),
        cmocka_unit_test(names_are_in_natural_order),
        cmocka_unit_test(a_name_is_found_whole_and_in_any_case),
        cmocka_unit_test(an_error_gathers_its_place_and_cause),
        cmocka_unit_test(a_long_place_does_not_crowd_out_the_cause),
        cmocka_unit_test(an_array_grows_by_zeroed_items),
        cmocka_unit_test(an_empty_array_is_no_failure_and_an_impossible_one_is),
        cmocka_unit_test(a_sleep_lasts_its_time_and_a_past_one_none),
        cmocka_unit_test(random_numbers_are_splitmix64),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
