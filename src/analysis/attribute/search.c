#include "analysis/attribute/search.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/residuals/noise.h"

double search_least_loss(const Residuals *residuals, Way way, size_t cells)
{
    return fmax(residuals->tolerance.note * (way == WAY_BOTH ? 1 : FEW_CELLS_FACTOR),
                noise_limit(&residuals->noise, cells));
}

void search_tally(PartSearch *search)
{
    const Residuals *residuals = search->residuals;
    size_t count = residuals->components->matrix->endpoint_count;
    float bad =
        (float)(-SAME_LOSS_SHARE * search_least_loss(residuals, WAY_BOTH, residuals->count));
    float notable = (float)(-FEW_CELLS_FACTOR * residuals->tolerance.note);
    float width = (float)residuals->tolerance.note / 2;
    for (size_t i = 0; i < count; i++)
        search->tallies[i] = (EndpointTally){.fastest = -INFINITY};
    for (const Residual *item = residuals->items; item < residuals->items + residuals->count;
         item++)
        for (int way = 0; way < 2 && residual_is_open(item); way++) {
            EndpointTally *tally = &search->tallies[way ? item->to : item->from];
            tally->cells[way]++;
            tally->bad[way] +=
                item->residual < (item->flags & RESIDUAL_UNSURE ? fmaxf(bad, notable) : bad);
            tally->sum += item->residual;
            if (item->expected > tally->fastest + width) {
                tally->fastest = item->expected;
                tally->fast_cells = tally->fast_bad = 0;
            }
            if (item->expected > tally->fastest - width) {
                tally->fast_cells++;
                tally->fast_bad += item->residual < bad;
            }
        }
    for (size_t i = 0; i < count; i++) {
        const EndpointTally *tally = &search->tallies[i];
        search->background.suspect[i] = false;
        for (int way = 0; way < 2; way++)
            search->background.suspect[i] |= tally->bad[way] > SUSPECT_SHARE * tally->cells[way];
    }
}

/* A quick look that spares most parts the full one. */
static bool may_be_bad(const EndpointTally *tally)
{
    return tally->cells[0] + tally->cells[1] == 0 || 2 * tally->bad[0] > tally->cells[0] ||
           2 * tally->bad[1] > tally->cells[1] || 2 * tally->fast_bad > tally->fast_cells;
}

static int by_order(const void *a, const void *b)
{
    const Candidate *x = a;
    const Candidate *y = b;
    return x->order != y->order ? (x->order > y->order) - (x->order < y->order)
                                : (x->part.endpoints.members[0] > y->part.endpoints.members[0]) -
                                      (x->part.endpoints.members[0] < y->part.endpoints.members[0]);
}

void search_sort_candidates(PartSearch *search, size_t count)
{
    qsort(search->candidates, count, sizeof(Candidate), by_order);
}

size_t search_list_candidates(PartSearch *search, size_t first, size_t end, bool only_bad)
{
    const Components *components = search->residuals->components;
    size_t count = 0;
    for (const Component *part = components->items + first; part < components->items + end;
         part++) {
        double sum = 0;
        double cells = 0;
        bool bad = part->zones >> search->residuals->zone & 1;
        for (size_t i = 0; bad && i < part->endpoints.count; i++) {
            const EndpointTally *tally = &search->tallies[part->endpoints.members[i]];
            sum += tally->sum;
            cells += tally->cells[0] + tally->cells[1];
            bad = !only_bad || part->kind < PART_NODE || may_be_bad(tally);
        }
        if (bad && cells > 0)
            search->candidates[count++] =
                (Candidate){*part, sum / cells * (part->kind == PART_UPLINK ? NOTABLE_GAP : 1)};
    }
    search_sort_candidates(search, count);
    return count;
}

size_t components_batch_end(const Components *components, size_t first)
{
    size_t end = first;
    while (end < components->count &&
           components->items[end].batch == components->items[first].batch)
        end++;
    return end;
}

/* In a sample, some cells that cross the marked uplink have no peers that don't. They show no loss,
 * but must not be held against their ends' ratings. */
static void convict_by_value(PartSearch *search, Group members, double limit)
{
    const Selection *selection = &search->selection;
    Residual *item;
    for (size_t i = 0; i < members.count; i++)
        for (size_t k = 0; (item = residuals_cell_of(search->residuals, members.members[i], k));
             k++)
            if (item->value < limit && selection->marks[item->from] != selection->marks[item->to])
                item->flags |= RESIDUAL_CONVICTED;
}

void search_explain(PartSearch *search, const Component *part, Way way, const Evidence *evidence,
                    const Culprit *culprit)
{
    Selection *selection = &search->selection;
    const Residuals *residuals = search->residuals;
    Proof proof = culprit->proof;
    bool final = culprit_is_final(residuals->components, culprit);
    bool partly = evidence && (part_is_shared(part->kind) || proof == PROOF_WITHDRAWN) &&
                  !residuals_are_tests(residuals);
    double loss = evidence ? evidence->loss : 0;
    double cap = partly && evidence->typical && !residuals->improved && part->kind != PART_CLUSTER
                     ? evidence->typical->value
                     : INFINITY;
    /* What a node loses in its healthy direction is left to its partners. */
    Hypothesis all = hypothesis_about(*part, partly || part->kind == PART_NODE ? way : WAY_BOTH);
    selection_focus(selection, part->endpoints);
    if (part->kind == PART_UPLINK && final && isfinite(cap))
        convict_by_value(search, part->endpoints, cap - healthy_above(loss));
    selection_pick(selection, &all, part->endpoints);
    for (size_t i = 0; i < selection->count; i++) {
        Residual *item = selection_at(selection, i);
        bool twice = (part->kind == PART_SLOT || part->kind == PART_SWITCH) &&
                     item->from != item->to &&
                     selection->marks[item->from] == selection->marks[item->to];
        if (proof != PROOF_WITHDRAWN &&
            item->residual < fmin(loss / 3, -residuals->tolerance.note / 2))
            item->flags |= RESIDUAL_FAULTY;
        if (partly)
            item->residual =
                (float)fmax(item->residual - (twice ? 2 : 1) * loss, item->value - cap);
        if (!partly)
            item->flags |= RESIDUAL_EXPLAINED;
        else if (part->kind != PART_CLUSTER)
            item->residual = fminf(item->residual, 0);
        if (final && item->flags & (RESIDUAL_EXPLAINED | RESIDUAL_FAULTY))
            item->flags |= RESIDUAL_CONVICTED;
    }
}

static Severity severity_of(const Residuals *residuals, const Hypothesis *hypothesis,
                            const Evidence *evidence)
{
    const Component *part = &hypothesis->part;
    double least = residuals->tolerance.fault;
    if (2 * evidence->unsure > evidence->cells)
        least = fmax(least, log(LEAST_HOST_LOSS) *
                                (residuals->symptom == SYMPTOM_LATE ? LATENCY_FACTOR : 1));
    /* Between two large groups that no figure sets apart otherwise, a modest loss may be a tier. */
    if (part->kind == PART_UPLINK && !part->within_domain && residuals->reference == BY_PEERS &&
        !residuals->components->tiers.cabling &&
        residuals->components->tiers.items[residuals->components->tiers.node_tier + 1]
                .group_count == 2 &&
        (double)part->endpoints.count >
            LARGEST_UPLINK_SHARE * (double)residuals->components->matrix->endpoint_count)
        least = fmax(least, log(MOST_TIER_LOSS));
    /* Without latencies, the node may be the only one of its switch that is fast enough to show
     * what the next tier costs. */
    if (part->kind == PART_NODE && residuals->zone == ZONE_NETWORK &&
        residuals->reference == BY_PEERS && (hypothesis->least_expected || evidence->masked > 0) &&
        isnan(residuals->components->tiers.items[residuals->components->tiers.count - 1].latency))
        least = fmax(least, log(MOST_HOP_LOSS));
    if (residual_may_be_a_hop(residuals, evidence->typical))
        return SEVERITY_NOTE;
    return evidence->loss < -least ? SEVERITY_FAULT : SEVERITY_NOTE;
}

int search_convict(PartSearch *search, const Hypothesis *hypothesis, const Evidence *evidence,
                   Error *error)
{
    const Component *part = &hypothesis->part;
    Proof proof;
    if (!proof_of_part(&search->selection, &search->background, part->kind, evidence, &proof))
        return 0;
    if (proof_ask_for_retests(&search->selection, evidence, proof, search->culprits, error) < 0)
        return -1;
    Culprit *culprit = culprits_add(search->culprits, part->kind, part->endpoints, error);
    if (!culprit)
        return -1;
    culprit_set_evidence(culprit, search->residuals, evidence->typical);
    culprit->severity = severity_of(search->residuals, hypothesis, evidence);
    culprit->proof = proof;
    culprit->way = hypothesis->way;
    culprit->within_domain = part->within_domain;
    culprit->uneven = evidence->spread > loss_scatter(search->residuals, evidence->loss);
    culprit->cells = evidence->cells;
    culprit->retested = evidence->retested - evidence->recovered;
    search_explain(search, part, hypothesis->way, evidence, culprit);
    return 1;
}
