/* Large components are tried before small ones, and of one size the worst first. A component is to
 * blame if each of its members shows the loss and hardly any cell is healthy. Its cells are then
 * set aside, so that its victims are not named. */
#include "analysis/attribute/parts.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/attribute/cuts.h"
#include "analysis/attribute/hypothesis.h"
#include "analysis/attribute/intermittent.h"
#include "analysis/attribute/node_pairs.h"
#include "analysis/attribute/rack_leaves.h"
#include "base/memory.h"

/* Tries the batches from the component `*next` on, until one begins with `until` or a smaller part.
 */
static int try_whole_parts(PartSearch *search, size_t *next, PartKind until, Error *error)
{
    const Components *components = search->residuals->components;
    while (*next < components->count && components->items[*next].kind < until) {
        size_t first = *next;
        *next = components_batch_end(components, first);
        size_t count = search_list_candidates(search, first, *next, true);
        bool found = false;
        for (size_t i = 0; i < count; i++) {
            Hypothesis hypothesis = hypothesis_about(search->candidates[i].part, WAY_BOTH);
            Evidence evidence;
            int outcome = hypothesis_find(search, &hypothesis, false, &evidence)
                              ? search_convict(search, &hypothesis, &evidence, error)
                              : 0;
            if (outcome < 0)
                return -1;
            found |= outcome;
        }
        if (found)
            search_tally(search);
    }
    return 0;
}

/* A known fault explains its cells in the same zone, and in another if it shows there too. */
static void extend_known(PartSearch *search, Culprit *known)
{
    const Residuals *residuals = search->residuals;
    Hypothesis hypothesis = {.part = {known->kind, .endpoints = culprit_endpoints(known)}};
    bool same_zone = known->zones >> residuals->zone & 1;
    bool shared = part_is_shared(known->kind);
    bool awaited = shared && known->proof == PROOF_AWAITED && known->severity == SEVERITY_FAULT;
    if (!(culprit_is_proven_fault(known) || awaited) || known->reference > BY_BASELINE ||
        known->reference == BY_ROUTE || known->kind > PART_NODE_PAIR ||
        known->improved != residuals->improved || known->endpoint_count == 0 ||
        (residuals->reference > BY_PEERS && known->reference == BY_PEERS &&
         !culprit_is_final(residuals->components, known)) ||
        (!same_zone && (known->kind == PART_UPLINK || known->kind == PART_SWITCH ||
                        known->kind == PART_NODE_PAIR)) ||
        (shared && (known->reference == BY_STATUS) != (residuals->reference == BY_STATUS)))
        return;
    Evidence evidence;
    bool shows = hypothesis_find(search, &hypothesis, true, &evidence);
    if (shows) {
        known->zones |= 1U << residuals->zone;
        culprit_add_metric(known, residuals->components->matrix, residuals->metric);
        if (!same_zone && known->reference == BY_STATUS && known->symptom == residuals->symptom)
            known->cells += evidence.cells - evidence.healthy;
    } else if (shared && same_zone && known->metric && known->symptom == residuals->symptom &&
               !residuals_are_tests(residuals)) {
        evidence = (Evidence){.loss = log(1 - known->loss)};
        shows = true;
    } else if (!same_zone || shared) {
        return;
    }
    search_explain(search, &hypothesis.part, hypothesis.way, shows ? &evidence : NULL, known);
}

/* Where the cells leave several parts to choose from, a rule that has faulted one decides. */
static int try_faulted_by_rules(PartSearch *search, size_t known, Error *error)
{
    for (size_t i = 0; i < known; i++) {
        const Culprit *rule = &search->culprits->items[i];
        Hypothesis hypothesis = {.part = {rule->kind, .endpoints = culprit_endpoints(rule)}};
        Evidence evidence;
        if (rule->reference != BY_RULE || !culprit_is_proven_fault(rule) || rule->stands_alone ||
            rule->kind == PART_CLUSTER || rule->kind > PART_PAIR || rule->endpoint_count == 0 ||
            !(rule->zones >> search->residuals->zone & 1))
            continue;
        int outcome =
            rule->kind != PART_PAIR && hypothesis_find(search, &hypothesis, true, &evidence)
                ? search_convict(search, &hypothesis, &evidence, error)
                : 0;
        if (outcome < 0)
            return -1;
        if (outcome == 0 && !residuals_are_tests(search->residuals) &&
            hypothesis.part.kind != PART_PAIR)
            search_explain(search, &hypothesis.part, WAY_BOTH, NULL, &search->culprits->items[i]);
    }
    return 0;
}

/* A NIC that receives well from its own leaf and badly from all others is innocent: the route to it
 * crosses a bad spine. */
static int try_routes(PartSearch *search, Error *error)
{
    const Residuals *residuals = search->residuals;
    if (residuals->zone != ZONE_NETWORK || !residuals->directed || residuals_are_tests(residuals) ||
        (tiers_network_count(&residuals->components->tiers) == 0 &&
         !residuals->components->leaves.cabling))
        return 0;
    Culprits *culprits = search->culprits;
    size_t first = culprits->count;
    for (uint32_t i = 0; i < residuals->components->matrix->endpoint_count; i++) {
        Hypothesis route =
            hypothesis_about((Component){PART_FABRIC, .endpoints = {&i, 1}}, WAY_RECEIVING);
        Evidence evidence;
        route.least_tier = 1;
        selection_focus(&search->selection, route.part.endpoints);
        if (search->tallies[i].bad[1] >= LEAST_REPEATS &&
            hypothesis_holds(search, &route, false, &evidence) &&
            search_convict(search, &route, &evidence, error) < 0)
            return -1;
    }
    /* They are one fault, which the retests of all confirm together. */
    size_t retested = 0;
    for (Culprit *route = culprits->items + first; route < culprits->items + culprits->count;
         route++) {
        const Leaves *leaves = &residuals->components->leaves;
        retested += route->retested;
        route->at_switch =
            leaves->cabling ? leaves_switch(leaves, leaves->leaf_of[*route->endpoints]) : NULL;
    }
    for (size_t i = first; retested >= 2 * RETESTS_OF_FABRIC && i < culprits->count; i++)
        if (culprits->items[i].proof == PROOF_AWAITED)
            culprits->items[i].proof = PROOF_SUFFICIENT;

    return 0;
}

static int run(PartSearch *search, Error *error)
{
    size_t known = search->culprits->count;
    search_tally(search);
    for (size_t i = 0; i < known; i++)
        extend_known(search, &search->culprits->items[i]);
    if (known > 0)
        search_tally(search);
    background_measure(&search->background, search->residuals);
    size_t next = 0;
    bool failed =
        try_whole_parts(search, &next, PART_UPLINK, error) < 0 ||
        search_rack_leaves(search, error) < 0 ||
        try_whole_parts(search, &next, PART_NIC, error) < 0 || search_cuts(search, error) < 0 ||
        try_faulted_by_rules(search, known, error) < 0 || search_node_pairs(search, error) < 0 ||
        try_whole_parts(search, &next, PART_KIND_COUNT, error) < 0 ||
        try_routes(search, error) < 0 || search_intermittent(search, error) < 0;
    return failed ? -1 : 0;
}

int attribute_to_parts(Residuals *residuals, Culprits *culprits, Error *error)
{
    if (residuals->count == 0 || isinf(residuals->tolerance.note))
        return 0;
    const Components *components = residuals->components;
    size_t endpoints = components->matrix->endpoint_count;
    PartSearch search = {.residuals = residuals,
                         .culprits = culprits,
                         .background.suspect = memory_array(endpoints, sizeof(bool), error),
                         .caps = memory_array(endpoints, sizeof(float), error),
                         .tallies = memory_array(endpoints, sizeof(EndpointTally), error),
                         .candidates = memory_array(components->count, sizeof(Candidate), error)};
    int status = selection_create(&search.selection, residuals, error);
    if (status == 0)
        status = search.background.suspect && search.caps && search.tallies && search.candidates
                     ? run(&search, error)
                     : -1;
    selection_free(&search.selection);
    free(search.background.suspect);
    free(search.tallies);
    free(search.caps);
    free(search.candidates);
    return status;
}
