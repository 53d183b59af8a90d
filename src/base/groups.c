#include "base/groups.h"

void groups_reset(uint32_t *parents, uint32_t count)
{
    for (uint32_t unit = 0; unit < count; unit++)
        parents[unit] = unit;
}

uint32_t groups_find(uint32_t *parents, uint32_t unit)
{
    while (parents[unit] != unit)
        unit = parents[unit] = parents[parents[unit]];
    return unit;
}

bool groups_join(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = groups_find(parents, a);
    b = groups_find(parents, b);
    parents[b] = a;
    return a != b;
}
