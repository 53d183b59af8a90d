#include "format/result/files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/merge.h"
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "format/journal/journal.h"
#include "format/result/inventory_json.h"
#include "format/result/matrix_json.h"

#define INVENTORY_FOLDER "inventory"

enum { INVENTORY_FILE_LIMIT = 16 << 20, STEM_LIMIT = 200 };

static int load_matrix(const char *path, Matrix *matrix, Error *error)
{
    char *text;
    size_t length;
    if (file_read(path, MATRIX_FILE_LIMIT, &text, &length, error) < 0)
        return -1;
    int status = matrix_json_parse(text, length, matrix, error);
    free(text);
    return status < 0 ? error_prefix(error, "%s", path) : 0;
}

static int load_inventory(const char *folder, const char *name, Result *result, Error *error)
{
    char path[PATH_MAX];
    char *text;
    size_t length;
    if (file_join(path, folder, name, error) < 0 ||
        file_read(path, INVENTORY_FILE_LIMIT, &text, &length, error) < 0)
        return -1;
    Inventory *inventory = inventory_json_parse(text, length, error);
    free(text);
    if (!inventory)
        return error_prefix(error, "%s", path);
    if (result_inventory(result, inventory->node)) {
        error_write(error, "%s: a second inventory of node %s", path, inventory->node);
        inventory_destroy(inventory);
        return -1;
    }
    return result_add_inventory(result, inventory, error);
}

/* Hidden files are editors' and archivers' own, such as macOS's ._n1.json. */
static int is_inventory_file(const struct dirent *entry)
{
    const char *extension = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && extension && strcmp(extension, ".json") == 0;
}

int result_load_inventories(const char *result_folder, Result *result, Error *error)
{
    char folder[PATH_MAX];
    if (file_join(folder, result_folder, INVENTORY_FOLDER, error) < 0)
        return -1;
    struct dirent **entries;
    int count = scandir(folder, &entries, is_inventory_file, versionsort);
    if (count < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : error_errno(error, "%s", folder);
    int status = 0;
    for (int i = 0; i < count; i++) {
        if (status == 0)
            status = load_inventory(folder, entries[i]->d_name, result, error);
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

bool result_find_folder(const char *path, char *folder)
{
    const char *slash = strrchr(path, '/');
    char copy[PATH_MAX];
    if (file_is_folder(path))
        return text_format(folder, PATH_MAX, "%s", path);
    return strcmp(slash ? slash + 1 : path, MATRIX_NAME) == 0 && TEXT_COPY(copy, path) &&
           text_format(folder, PATH_MAX, "%s", dirname(copy));
}

bool result_find_journal(const char *path, char *folder)
{
    char journal[PATH_MAX];
    return result_find_folder(path, folder) &&
           text_format(journal, sizeof journal, "%s/" JOURNAL_NAME, folder) && file_exists(journal);
}

static int load_journal(const char *path, Matrix *matrix, Error *error)
{
    char folder[PATH_MAX];
    if (!result_find_journal(path, folder))
        return error_set(error, "%s is not a result: it has no " MATRIX_NAME, path);
    JournalHistory history;
    int status = journal_read(folder, JOURNAL_WHOLE, matrix, &history, error);
    journal_history_free(&history);
    return status;
}

static int load_folder(const char *folder, Result *result, Error *error)
{
    char path[PATH_MAX];
    if (file_join(path, folder, MATRIX_NAME, error) < 0)
        return -1;
    bool interrupted = !file_exists(path) && errno == ENOENT;
    if ((interrupted ? load_journal(folder, &result->matrix, error)
                     : load_matrix(path, &result->matrix, error)) < 0)
        return -1;
    return result_load_inventories(folder, result, error);
}

static int load_file(const char *path, Result *result, Error *error)
{
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    if (strcmp(slash ? slash + 1 : path, JOURNAL_NAME) == 0)
        return error_set(error, "%s is a journal; name its folder", path);
    if (!file_exists(path) && result_find_journal(path, folder))
        return error_set(error, "there is no %s, as the sweep has not ended; name its folder",
                         path);
    if (load_matrix(path, &result->matrix, error) < 0)
        return -1;
    return result_find_folder(path, folder) ? result_load_inventories(folder, result, error) : 0;
}

int result_load_whole(const char *path, Result *result, Error *error)
{
    *result = (Result){0};
    int status = (file_is_folder(path) ? load_folder : load_file)(path, result, error);
    if (status < 0)
        result_free(result);
    return status;
}

int result_load(const char *path, Result *result, Error *error)
{
    if (result_load_whole(path, result, error) < 0)
        return -1;
    int status = merge_review(result, error);
    if (status < 0)
        result_free(result);
    return status;
}

static bool peek_run(const char *path, RunInfo *run)
{
    char file[PATH_MAX];
    char start[16 << 10];
    FILE *stream =
        text_format(file, sizeof file, file_is_folder(path) ? "%s/" MATRIX_NAME : "%s", path)
            ? fopen(file, "rbe")
            : NULL;
    if (!stream)
        return false;
    size_t length = fread(start, 1, sizeof start - 1, stream);
    fclose(stream);
    start[length] = '\0';
    return matrix_json_peek_run(start, length, run);
}

int result_load_time(const char *path, double *time, Error *error)
{
    Result result = {0};
    if (!peek_run(path, &result.matrix.run) && result_load(path, &result, error) < 0)
        return -1;
    *time = run_time(&result.matrix.run);
    result_free(&result);
    return 0;
}

int result_node_path(char *path, const char *folder, const char *node, const char *extension,
                     Error *error)
{
    char stem[STEM_LIMIT] = "";
    bool whole = true;
    uint64_t hash = 0;
    for (const char *at = node; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        bool safe = isalnum(byte) || byte == '_' || (at > node && (byte == '.' || byte == '-'));
        whole &= text_append(stem, sizeof stem, safe ? "%c" : "%%%02X", byte);
        hash = random_mix(hash + byte);
    }
    char suffix[24] = ""; /* keeps apart the names that had to be cut */
    if (!whole)
        text_format(suffix, sizeof suffix, "~%016llx", (unsigned long long)hash);
    if (!text_format(path, PATH_MAX, "%s/" INVENTORY_FOLDER "/%s%s.%s", folder, stem, suffix,
                     extension))
        return error_set(error, "the path is too long: %s", folder);
    return 0;
}

int result_remove_node_file(const char *folder, const char *node, const char *extension,
                            Error *error)
{
    char path[PATH_MAX];
    if (result_node_path(path, folder, node, extension, error) < 0)
        return -1;
    return remove(path) < 0 && errno != ENOENT ? error_errno(error, "can't remove %s", path) : 0;
}

static int finish_file(AtomicFile *file, int status, Error *error)
{
    if (status == 0)
        return atomic_file_commit(file, error);
    atomic_file_discard(file);
    return error_prefix(error, "%s", file->path);
}

int result_save_matrix(const char *folder, const Matrix *matrix, Error *error)
{
    char path[PATH_MAX];
    AtomicFile file;
    if (file_join(path, folder, MATRIX_NAME, error) < 0 || atomic_file_open(&file, path, error) < 0)
        return -1;
    return finish_file(&file, matrix_json_write(file.stream, matrix, error), error);
}

int result_save_inventory(const char *folder, const Inventory *inventory, const char *xml,
                          Error *error)
{
    char path[PATH_MAX];
    if (file_join(path, folder, INVENTORY_FOLDER, error) < 0 || file_make_folder(path, error) < 0)
        return -1;
    if (xml && (result_node_path(path, folder, inventory->node, "xml", error) < 0 ||
                file_write(path, xml, strlen(xml), error) < 0))
        return -1;
    AtomicFile file;
    if (result_node_path(path, folder, inventory->node, "json", error) < 0 ||
        atomic_file_open(&file, path, error) < 0)
        return -1;
    return finish_file(&file, inventory_json_write(file.stream, inventory, error), error);
}

int result_save(const char *folder, const Result *result, Error *error)
{
    for (size_t i = 0; i < result->inventory_count; i++)
        if (result_save_inventory(folder, result->inventories[i], NULL, error) < 0)
            return -1;
    return result_save_matrix(folder, &result->matrix, error);
}

int result_save_new(const char *folder, const Result *result, Error *error)
{
    if (file_claim_folder(folder, error) < 0)
        return -1;
    if (result_save(folder, result, error) == 0)
        return 0;
    char path[PATH_MAX];
    Error ignored; /* the first failure is the one to report */
    for (size_t i = 0; i < result->inventory_count; i++)
        result_remove_node_file(folder, result->inventories[i]->node, "json", &ignored);
    if (file_join(path, folder, INVENTORY_FOLDER, &ignored) == 0)
        remove(path);
    return -1;
}
