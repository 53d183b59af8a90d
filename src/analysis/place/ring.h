#pragma once

#include "analysis/place/pool.h"

/* Fills `order` with the pool's numbers as a ring. In falling importance it avoids faulty links,
 * enters each node and each group of a tier once, avoids unmeasured links, and has the strongest
 * weakest link, with a small preference for staying on a rail. */
int ring_order(const Pool *pool, uint32_t *order, Error *error);
