/* Explains a survey's bad cells by the fewest culprits. Larger parts are tried first, and the cells
 * of a culprit are then set aside, so that its victims look sound. */
#pragma once

#include "analysis/check/culprit.h"

typedef struct {
    Survey *survey;
    Culprits *culprits;
    bool failures;  /* the survey is of failed cells, not of figures */
    bool congested; /* company may have slowed the cells that have no retest */

    uint32_t *row_starts; /* by endpoint, into the samples */
    uint32_t *column_starts;
    uint32_t *columns; /* positions of samples, by `to` */
    bool *inside;      /* by endpoint: all false between uses */
    uint32_t *cells;   /* positions of the samples last gathered */
    size_t cell_count;
} Search;

/* Adds to `culprits`. Those that are there already explain their cells in this survey too. */
int search_run(Survey *survey, bool failures, bool congested, Culprits *culprits, Error *error);

/* What follows is shared by the steps of the search. */

void search_mark(Search *search, Group endpoints, bool inside);
/* Fills `cells` with the suspect's cells that are not yet explained. */
void search_gather(Search *search, const Suspect *suspect);
/* Gathers and tallies them, as if each read `offset` better. */
Tally search_tally(Search *search, const Suspect *suspect, double offset);
/* Records the culprit and sets its cells aside. */
Culprit *search_convict(Search *search, const Suspect *suspect, const Tally *tally, Error *error);

int search_swapped_rails(Search *search, Error *error);
/* Nodes, endpoints, and groups of either. */
int search_parts(Search *search, Error *error);
int search_pairs(Search *search, Error *error);

/* The least loss that counts as damage, however quiet the figures. Without a `typical` cell, the
 * least for any cell of the survey. */
double standard_floor(const Search *search, const Suspect *suspect, const Sample *typical);
/* The loss that noise gives the median of so many cells in none of so many suspects. */
double standard_chance(const Survey *survey, double noise, size_t cells, size_t suspects);

/* Lowers a culprit to a note, with a remark, where its figures prove no fault. */
void standard_weigh(Search *search, Culprit *culprit);
