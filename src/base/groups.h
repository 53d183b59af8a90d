/* Union-find over `parents`, which starts as the identity. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void groups_reset(uint32_t *parents, uint32_t count);
uint32_t groups_find(uint32_t *parents, uint32_t unit);
/* The joined group keeps the root of `a`. False if they were one already. */
bool groups_join(uint32_t *parents, uint32_t a, uint32_t b);
