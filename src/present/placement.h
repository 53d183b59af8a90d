/* Tiers and placements for the terminal. */
#pragma once

#include <stdio.h>

#include "analysis/place.h"

int tiers_print(FILE *stream, const Matrix *matrix, const Tiers *tiers, Error *error);
int placement_print(FILE *stream, const Matrix *matrix, const Tiers *tiers,
                    const Placement *placement, Error *error);
