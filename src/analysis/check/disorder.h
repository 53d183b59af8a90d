/* Tells a matrix that shows no design, and so no like to hold a part against. */
#pragma once

#include "analysis/check/culprit.h"

/* True if hardly any two endpoints read alike, and the other cells differ among themselves about as
 * much as the culprit's do from them. */
bool disorder_explains(const Survey *survey, const Culprit *culprit);
