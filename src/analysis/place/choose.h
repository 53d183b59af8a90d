#pragma once

#include "analysis/place/grow.h"

/* The compact set of grow.h, unless a search through all sets finds a clearly stronger one. */
int choose_set(const Pool *pool, Quota quota, Choice *choice, Error *error);
