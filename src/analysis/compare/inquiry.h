/* The search for culprits among one reach of one metric. */
#pragma once

#include "analysis/compare/culprit.h"

typedef struct {
    CulpritKind kind;
    End end;
} Level;

typedef struct {
    const Survey *survey;
    Reach reach;
    Observation *cells;
    size_t count;
    double endpoint_noise;
    Level level;
    double *scratch;
    Ledger *ledger;
} Inquiry;

typedef struct {
    Culprit culprit;
    float shift; /* the typical cell's, before any is discounted */
} Accused;

typedef struct {
    Accused *items;
    size_t count;
} Accusations;

const Member *inquiry_member(const Inquiry *inquiry, uint32_t id);
size_t inquiry_member_number(const Inquiry *inquiry, uint32_t id);
/* For the median of so many cells, of one of so many suspects. */
bool inquiry_is_beyond_noise(const Inquiry *inquiry, const Observation *median, size_t cells,
                             size_t suspects);
const Observation *inquiry_median_cell(const Inquiry *inquiry, const uint32_t *cells, size_t count);
/* The typical one of cells that changed together, beyond the floor; else NULL. A smaller common
 * change is noted in the cells, or noise would carry some of them over the floor one by one. */
const Observation *inquiry_common_change(const Inquiry *inquiry, const uint32_t *cells,
                                         size_t count, size_t suspects);
Culprit inquiry_culprit(const Inquiry *inquiry, const uint32_t *cells, size_t count,
                        const Observation *typical);
int accusations_add(Accusations *accusations, Culprit culprit, Error *error);
/* All are entered before any is discounted, because they share cells. */
int inquiry_convict(const Inquiry *inquiry, const Accusations *accusations, Error *error);
size_t inquiry_suspect_count(const Inquiry *inquiry);
/* For buckets_fill: puts each unexplained cell into the bucket of the lower of its two members. */
size_t inquiry_choose_lower_node(const void *context, size_t item, size_t buckets[2]);
size_t inquiry_higher_node(const Inquiry *inquiry, uint32_t cell);
int inquiry_try_groups(const Inquiry *inquiry, Error *error);
int inquiry_try_node_pairs(Inquiry *inquiry, Error *error);
int inquiry_try_cells(Inquiry *inquiry, Error *error);
