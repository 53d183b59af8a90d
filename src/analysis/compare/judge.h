/* What `compare` and the baseline of `check` share: two results into a roster, and a roster into
 * differences. `within` may be NULL. */
#pragma once

#include "analysis/compare/ledger.h"
#include "base/hostlist.h"

int roster_list_same_nodes(Roster *roster, const Result *later, const Result *earlier,
                           const Hostlist *within, Error *error);
/* Adds one more node to such a roster. */
int roster_add_pair(Roster *roster, const Node *later, const Node *earlier, Error *error);
/* Leaves the roster without members if no node is new. */
int roster_list_new_nodes(Roster *roster, const Result *result, const Result *baseline,
                          const Hostlist *within, Error *error);

/* Finishes the roster, and enters its differences in cells, hardware and software. */
int judge_roster(Roster *roster, Ledger *ledger, Error *error);
