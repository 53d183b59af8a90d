#include "support/test_server.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "support/unit.h"

static char root[PATH_MAX];

int test_server_set_up(void **state)
{
    (void)state;
    TEXT_COPY(root, P_tmpdir "/toposweep-server-XXXXXX");
    return !mkdtemp(root) || clearenv() || setenv("HWLOC_FSROOT", root, 1) ||
           setenv("HWLOC_COMPONENTS", "xml,stop", 1) ||
           setenv("HWLOC_XMLFILE", "tests/fixtures/two-sockets.xml", 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int test_server_tear_down(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void test_server_put(const char *path, const char *text)
{
    Error error;
    char file[PATH_MAX];
    char folder[PATH_MAX];
    assert_ok(file_join(file, root, path, &error), &error);
    text_format(folder, sizeof folder, "%.*s", (int)(strrchr(file, '/') - file), file);
    assert_ok(file_make_folder(folder, &error), &error);
    assert_ok(file_write(file, text, strlen(text), &error), &error);
}
