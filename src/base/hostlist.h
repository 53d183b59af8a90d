/* Slurm's host lists: n[01-04,7],login. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum { HOSTLIST_LIMIT = 1 << 20 };

typedef struct {
    char **names; /* in natural order, each once */
    size_t count;
} Hostlist;

/* Items are separated by commas or white space; a name may hold several ranges. */
int hostlist_parse(const char *text, Hostlist *list, Error *error);
bool hostlist_contains(const Hostlist *list, const char *name);
void hostlist_free(Hostlist *list);

/* The names, in the given order, with runs folded into ranges. The caller frees the text. */
char *hostlist_format(const char *const *names, size_t count, Error *error);
