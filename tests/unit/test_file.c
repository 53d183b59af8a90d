#include "support/unit.h"

#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static Error error;
static char scratch[PATH_MAX];

static int enter_scratch(void **state)
{
    (void)state;
    TEXT_COPY(scratch, P_tmpdir "/toposweep-test-XXXXXX");
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int remove_scratch(void **state)
{
    (void)state;
    return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void assert_holds(const char *path, const char *expected)
{
    char *text;
    size_t length;
    assert_ok(file_read(path, 1 << 20, &text, &length, &error), &error);
    assert_string_equal(text, expected);
    assert_int_equal(text[length], '\0');
    free(text);
}

static size_t entry_count(void)
{
    glob_t found = {0};
    size_t count = glob("*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void a_file_is_read_without_its_byte_order_mark(void **state)
{
    (void)state;
    assert_ok(file_write("marked", "\xEF\xBB\xBF{}", 5, &error), &error);
    assert_holds("marked", "{}");
    assert_ok(file_write("empty", "", 0, &error), &error);
    assert_holds("empty", "");
}

static void a_pipe_is_read_to_its_end_or_to_the_limit(void **state)
{
    (void)state;
    for (size_t limit = 19999; limit <= 20000; limit++) {
        int ends[2];
        char path[32];
        char *text = NULL;
        size_t length = 0;
        assert_int_equal(pipe(ends), 0);
        assert_int_equal(dprintf(ends[1], "%20000s", "end"), 20000);
        close(ends[1]);
        text_format(path, sizeof path, "/dev/fd/%d", ends[0]);
        assert_int_equal(file_read(path, limit, &text, &length, &error), limit == 20000 ? 0 : -1);
        assert_int_equal(length, limit == 20000 ? limit : 0);
        close(ends[0]);
        free(text);
    }
}

static void a_failed_read_names_the_file_and_the_cause(void **state)
{
    (void)state;
    char *text;
    size_t length;
    assert_int_equal(file_read("absent", 100, &text, &length, &error), -1);
    assert_string_equal(error.text, "absent: No such file or directory");
    assert_int_equal(file_read(".", 1 << 20, &text, &length, &error), -1);
    assert_contains(error.text, "Is a directory");
    assert_ok(file_write("huge", "", 0, &error), &error);
    assert_int_equal(truncate("huge", 3 << 20), 0);
    assert_int_equal(file_read("huge", 2 << 20, &text, &length, &error), -1);
    assert_string_equal(error.text, "huge: larger than the limit of 2 MiB");
}

static void a_write_appears_whole_or_not_at_all(void **state)
{
    (void)state;
    AtomicFile file;
    assert_ok(file_write("result", "old", 3, &error), &error);
    assert_ok(atomic_file_open(&file, "result", &error), &error);
    fputs("new", file.stream);
    fflush(file.stream);
    assert_holds("result", "old");
    assert_ok(atomic_file_commit(&file, &error), &error);
    assert_holds("result", "new");

    assert_ok(atomic_file_open(&file, "result", &error), &error);
    fputs("discarded", file.stream);
    atomic_file_discard(&file);
    assert_holds("result", "new");
    assert_int_equal(entry_count(), 1);
}

static void a_write_without_room_keeps_the_old_file(void **state)
{
    (void)state;
    static const char large[1 << 16];
    struct rlimit before;
    assert_ok(file_write("result", "old", 3, &error), &error);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, before.rlim_max}), 0);
    int status = file_write("result", large, sizeof large, &error);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(status, -1);
    assert_string_equal(error.text, "can't write result: File too large");
    assert_holds("result", "old");
    assert_int_equal(entry_count(), 1);
}

static void only_a_plain_file_is_replaced(void **state)
{
    (void)state;
    struct stat status;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_int_equal(file_write("pipe", "x", 1, &error), -1);
    assert_contains(error.text, "not a plain file");
    assert_true(stat("pipe", &status) == 0 && S_ISFIFO(status.st_mode));
    assert_int_equal(file_write("absent/file", "x", 1, &error), -1);
    assert_string_equal(error.text, "can't write absent/file: No such file or directory");
}

static void a_result_folder_must_be_new_or_empty(void **state)
{
    (void)state;
    assert_ok(file_claim_folder("a//b/c/", &error), &error);
    assert_ok(file_claim_folder("a/b/c", &error), &error);
    assert_ok(file_write("a/b/c/.hidden", "", 0, &error), &error);
    assert_int_equal(file_claim_folder("a/b/c", &error), -1);
    assert_contains(error.text, "a/b/c is not empty");
    assert_int_equal(file_claim_folder("a/b/c/.hidden", &error), -1);
    assert_contains(error.text, "can't make the folder a/b/c/.hidden");
    assert_int_equal(file_claim_folder("", &error), -1);
}

/* As the leaders of several nodes do on a shared file system. */
static void processes_may_make_the_same_folder_at_once(void **state)
{
    (void)state;
    pid_t child = fork();
    assert_true(child >= 0);
    int failures = 0;
    for (int i = 0; i < 500; i++) {
        char path[32];
        text_format(path, sizeof path, "%d/inventory", i);
        failures += file_make_folder(path, &error) < 0;
    }
    if (child == 0)
        _exit(failures > 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status + failures, 0);
}

#define in_scratch(test) cmocka_unit_test_setup_teardown(test, enter_scratch, remove_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        in_scratch(a_file_is_read_without_its_byte_order_mark),
        in_scratch(a_pipe_is_read_to_its_end_or_to_the_limit),
        in_scratch(a_failed_read_names_the_file_and_the_cause),
        in_scratch(a_write_appears_whole_or_not_at_all),
        in_scratch(a_write_without_room_keeps_the_old_file),
        in_scratch(only_a_plain_file_is_replaced),
        in_scratch(a_result_folder_must_be_new_or_empty),
        in_scratch(processes_may_make_the_same_folder_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
