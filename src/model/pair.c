#include "model/pair.h"

#include "base/memory.h"

int pairs_add(Pairs *pairs, Pair pair, Error *error)
{
    Pair *added = APPEND(pairs->items, pairs->count, error);
    if (added)
        *added = pair;
    return added ? 0 : -1;
}
