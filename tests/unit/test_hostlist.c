#include "support/unit.h"

#include <stdlib.h>

#include "base/hostlist.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"

static char *fold(const Hostlist *list)
{
    Error error;
    char *text = hostlist_format((const char *const *)list->names, list->count, &error);
    assert_non_null(text);
    return text;
}

static void lists_are_expanded_sorted_and_folded(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t count;
        const char *folded;
    } cases[] = {
        {"", 0, ""},
        {"n[01-04,7],login", 6, "login,n[01-04,7]"},
        {" n10 n9,\r\n\tn9,,n11 ", 3, "n[9-11]"},
        {"n[098-101]", 4, "n[098-101]"},
        {"n[1, 3]", 2, "n[1,3]"},
        {"r[1-2]n[1-2]", 4, "r1n[1-2],r2n[1-2]"},
        {"n[1-2]-ib", 2, "n1-ib,n2-ib"},
        {"n,n1,12,13", 4, "12,13,n,n1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        Hostlist list;
        assert_ok(hostlist_parse(cases[i].text, &list, &error), &error);
        assert_int_equal(list.count, cases[i].count);
        assert_false(hostlist_contains(&list, "n001"));
        char *folded = fold(&list);
        assert_string_equal(folded, cases[i].folded);
        free(folded);
        hostlist_free(&list);
    }
}

static void bad_lists_are_refused_with_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a,n[1-4", "\"n[1-4\": the brackets"},
        {"n1]", "brackets do not"},
        {"n[[1]]", "brackets do not"},
        {"n[]", "numbers and ranges"},
        {"n[1-]", "numbers and ranges"},
        {"n[a-c]", "numbers and ranges"},
        {"n[4-1]", "backwards"},
        {"n[0-99999999999]", "limit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        Hostlist list;
        assert_int_equal(hostlist_parse(cases[i][0], &list, &error), -1);
        assert_contains(error.text, cases[i][1]);
    }
}

static void folding_keeps_every_name(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < 500; trial++) {
        char text[512] = "";
        for (int i = 0; i < 20; i++)
            text_append(text, sizeof text, "%s%0*d,", random_below(&seed, 4) ? "n" : "r1n",
                        (int)random_below(&seed, 4), (int)random_below(&seed, 14));
        Error error;
        Hostlist before;
        Hostlist after;
        assert_ok(hostlist_parse(text, &before, &error), &error);
        char *folded = fold(&before);
        assert_ok(hostlist_parse(folded, &after, &error), &error);
        assert_int_equal(after.count, before.count);
        for (size_t i = 0; i < before.count; i++)
            assert_true(hostlist_contains(&after, before.names[i]));
        free(folded);
        hostlist_free(&before);
        hostlist_free(&after);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_expanded_sorted_and_folded),
        cmocka_unit_test(bad_lists_are_refused_with_the_cause),
        cmocka_unit_test(folding_keeps_every_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
