#include "format/import/sources.h"

#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Other endings stay, because job.o123.1 and job.o123.2 are two nodes. */
static void name_node(Source *source, const char *tail)
{
    static const char *const endings[] = {".txt", ".text", ".log", ".out", ".json", ".md"};
    TEXT_COPY(source->node, tail);
    char *dot = strrchr(source->node, '.');
    if (dot && dot > source->node && text_find(endings, COUNT_OF(endings), dot) >= 0)
        *dot = '\0';
    for (char *slash = source->node; (slash = strchr(slash, '/'));)
        *slash = '-';
}

static int add_source(Sources *sources, const char *path, bool named, Error *error)
{
    Source *source = APPEND(sources->items, sources->count, error);
    if (!source || !(source->path = memory_format(error, "%s", path)))
        return -1;
    source->named = named;
    name_node(source, file_name(path));
    return 0;
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return text_compare_natural((*a)->fts_name, (*b)->fts_name);
}

static int add_folder(Sources *sources, char *folder, Error *error)
{
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_LOGICAL, compare_entries);
    if (!walk)
        return error_errno(error, "%s", folder);
    size_t before = sources->count;
    int status = 0;
    for (FTSENT *entry; status == 0 && (entry = fts_read(walk));) {
        int kind = entry->fts_info;
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (kind == FTS_F)
            status = add_source(sources, entry->fts_path, false, error);
        else if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
            status = error_set(error, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
    }
    fts_close(walk);
    if (status == 0 && sources->count == before)
        return error_set(error, "%s has no files", folder);
    return status;
}

static int compare_nodes(const void *a, const void *b)
{
    return strcmp((*(Source *const *)a)->node, (*(Source *const *)b)->node);
}

/* Names each by its path below the deepest folder that they share. */
static void tell_apart(Source *const *namesakes, size_t count)
{
    const char *first = namesakes[0]->path;
    size_t shared = (size_t)(file_name(first) - first);
    for (size_t i = 1; i < count; i++)
        while (shared > 0 &&
               (first[shared - 1] != '/' || strncmp(first, namesakes[i]->path, shared) != 0))
            shared--;
    for (size_t i = 0; i < count; i++) {
        const char *tail = namesakes[i]->path + shared;
        const char *plain = tail + strspn(tail, "./");
        name_node(namesakes[i], *plain ? plain : tail);
    }
}

int sources_find(char *const *paths, size_t count, Sources *sources, Error *error)
{
    for (size_t i = 0; i < count; i++)
        if ((file_is_folder(paths[i]) ? add_folder(sources, paths[i], error)
                                      : add_source(sources, paths[i], true, error)) < 0)
            return -1;
    Source **sorted = memory_array(sources->count, sizeof(Source *), error);
    if (!sorted)
        return -1;
    for (size_t i = 0; i < sources->count; i++)
        sorted[i] = &sources->items[i];
    qsort(sorted, sources->count, sizeof(Source *), compare_nodes);
    for (size_t first = 0, end; first < sources->count; first = end) {
        for (end = first + 1; end < sources->count && !compare_nodes(&sorted[first], &sorted[end]);)
            end++;
        if (end - first > 1)
            tell_apart(sorted + first, end - first);
    }
    free(sorted);
    return 0;
}

void sources_free(Sources *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        free(sources->items[i].path);
    free(sources->items);
    *sources = (Sources){0};
}
