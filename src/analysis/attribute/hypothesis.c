#include "analysis/attribute/hypothesis.h"

#include <math.h>

/* The median loss of the member that shows the least, or 0 if one is innocent. */
static double least_member_loss(PartSearch *search, const Hypothesis *hypothesis, double *worst)
{
    Group members = hypothesis->part.endpoints;
    double mildest = -INFINITY;
    size_t silent = 0;
    size_t suspects = 0;
    for (size_t i = 0; members.count > 1 && i < members.count; i++) {
        selection_pick(&search->selection, hypothesis, (Group){members.members + i, 1});
        Evidence own = selection_weigh(&search->selection);
        suspects += search->background.suspect[members.members[i]];
        silent += own.cells == 0;
        if (own.cells == 0)
            continue;
        Noise lenient = {2 * search->residuals->noise.cell, 0};
        if (own.loss > -search->residuals->tolerance.note / 3 ||
            !evidence_is_unanimous(&own, &lenient))
            return 0;
        mildest = fmax(mildest, own.loss);
        *worst = fmin(*worst, own.loss);
    }
    /* Some paths may be slow for want of a few members that are slow on all. */
    bool some_paths = hypothesis->least_expected || !isnan(hypothesis->most_expected);
    if (some_paths && (2 * silent > members.count || (hypothesis->part.kind == PART_NODE &&
                                                      suspects > 0 && suspects < members.count)))
        return 0;
    return mildest;
}

/* With one partner, a part can't be told from its link. */
static bool has_enough_partners(const Residuals *residuals, PartKind kind, const Evidence *evidence)
{
    if (residuals->zone == ZONE_OWN || evidence->typical->from == evidence->typical->to)
        return residuals_are_tests(residuals) || evidence->partners > 1;
    if (kind < PART_NODE || kind == PART_NODE_PAIR)
        return evidence->partners > 2 || (evidence->partners == 2 &&
                                          (kind == PART_NODE_PAIR || residuals->zone == ZONE_NODE));
    return (kind == PART_NODE && residuals->zone != ZONE_NODE ? evidence->partner_nodes
                                                              : evidence->partners) > 1;
}

/* Some of a part's paths, like one direction, are picked from several. Where a small loss can only
 * be a note, less is asked of it. */
static double least_loss(const Residuals *residuals, const Hypothesis *hypothesis,
                         const Evidence *evidence)
{
    double least = search_least_loss(
        residuals, hypothesis->least_expected ? WAY_SENDING : hypothesis->way, evidence->cells);
    double of_note = fmax(FEW_CELLS_FACTOR * residuals->tolerance.note,
                          AGREEING_DEVIATIONS * residuals->noise.part);
    bool only_note = evidence->unsure == evidence->cells && evidence->loss > -log(LEAST_HOST_LOSS);
    return only_note ? fmin(least, of_note) : least;
}

static bool has_two_nodes(const Components *components, Group on_leaf)
{
    const Leaves *leaves = &components->leaves;
    return leaves_nodes_on(leaves, components->matrix, leaves_find(leaves, on_leaf, 0)) == 2;
}

bool hypothesis_holds(PartSearch *search, const Hypothesis *hypothesis, bool named,
                      Evidence *evidence)
{
    const Residuals *residuals = search->residuals;
    const Component *part = &hypothesis->part;
    double worst = 0;
    double mildest = least_member_loss(search, hypothesis, &worst);
    if (mildest == 0)
        return false;
    Evidence inside = {0};
    if (part->kind == PART_UPLINK) {
        selection_pick(&search->selection, &(Hypothesis){*part, WAY_BOTH, true, 0, NULL, NAN},
                       part->endpoints);
        inside = selection_weigh(&search->selection);
    }
    selection_pick(&search->selection, hypothesis, part->endpoints);
    *evidence = selection_weigh(&search->selection);
    double agreeing = AGREEING_DEVIATIONS * residuals->noise.cell;
    return evidence->cells > 0 && evidence->loss < -least_loss(residuals, hypothesis, evidence) &&
           !(part_is_shared(part->kind) && part->kind != PART_FABRIC && evidence->on_one_node &&
             !named) &&
           evidence_is_unanimous(evidence, &residuals->noise) &&
           mildest < healthy_above(evidence->loss) && inside.loss > evidence->loss / 2 &&
           !(part->guessed && part->kind == PART_UPLINK &&
             (inside.cells == 0 ||
              !residual_clears(residuals, inside.typical, evidence->typical))) &&
           /* Two nodes that lose unlike amounts have a fault each. */
           !(part->kind == PART_SWITCH && !named && !residuals_are_tests(residuals) &&
             mildest - worst > loss_scatter(residuals, evidence->loss) &&
             has_two_nodes(residuals->components, part->endpoints)) &&
           !(part->guessed && part->kind == PART_NIC &&
             (mildest - worst > agreeing || evidence->partners < LEAST_REPEATS)) &&
           (named || has_enough_partners(residuals, part->kind, evidence));
}

/* The expected value below which paths can't show that the endpoint is capped; INFINITY if it is
 * not. */
static float cap_of(PartSearch *search, const Hypothesis *hypothesis, const uint32_t *endpoint)
{
    Selection *selection = &search->selection;
    const EndpointTally *tally = &search->tallies[*endpoint];
    Hypothesis fast = *hypothesis;
    if (4 * tally->fast_bad <= tally->fast_cells)
        return INFINITY;
    search->caps[*endpoint] = tally->fastest - (float)search->residuals->tolerance.note / 2;
    fast.least_expected = search->caps;
    selection_pick(selection, &fast, (Group){endpoint, 1});
    Evidence evidence = selection_weigh(selection);
    if (evidence.cells == 0 || evidence.loss > -search->residuals->tolerance.note / 2)
        return INFINITY;
    /* A cell that beats the cap disproves it. */
    double cap = evidence.typical->value;
    selection_pick(selection, hypothesis, (Group){endpoint, 1});
    size_t faster = 0;
    for (size_t i = 0; i < selection->count; i++)
        faster += selection_at(selection, i)->value > cap - evidence.loss * 2 / 3;
    return 10 * faster > selection->count ? INFINITY : (float)(cap - evidence.loss / 2);
}

/* False unless each member is capped or, for a minority, has no path as fast as the others'. */
static bool find_caps(PartSearch *search, Hypothesis *hypothesis)
{
    Group members = hypothesis->part.endpoints;
    float fastest = -INFINITY;
    size_t capped = 0;
    if (search->residuals->improved || hypothesis->part.kind == PART_UPLINK)
        return false;
    for (size_t i = 0; i < members.count; i++)
        fastest = fmaxf(fastest, search->tallies[members.members[i]].fastest);
    for (const uint32_t *member = members.members; member < members.members + members.count;
         member++) {
        search->caps[*member] = cap_of(search, hypothesis, member);
        capped += isfinite(search->caps[*member]) != 0;
        if (isinf(search->caps[*member]) &&
            search->tallies[*member].fastest > fastest - search->residuals->tolerance.note)
            return false;
    }
    hypothesis->least_expected = search->caps;
    return 2 * capped > members.count;
}

bool hypothesis_find(PartSearch *search, Hypothesis *hypothesis, bool named, Evidence *evidence)
{
    enum { ALL_PATHS, FAST_PATHS, PCIE_PATHS, CHOICES };
    const Residuals *residuals = search->residuals;
    Component part = hypothesis->part;
    selection_focus(&search->selection, part.endpoints);
    /* What is slow only towards some NICs of a rail is a route that is chosen by destination. */
    bool directed = residuals->directed && part.kind != PART_CLUSTER &&
                    !(part.kind == PART_UPLINK && part.guessed);
    bool rates = residuals->symptom == SYMPTOM_SLOW && !residuals_are_tests(residuals);
    for (Way way = WAY_BOTH; way < (directed ? WAY_COUNT : 1); way++)
        for (int paths = ALL_PATHS; paths < (rates ? CHOICES : 1); paths++) {
            *hypothesis = hypothesis_about(part, way);
            if (paths == FAST_PATHS && !find_caps(search, hypothesis))
                continue;
            if (paths == PCIE_PATHS && residuals->zone != ZONE_NODE)
                continue;
            if (paths == PCIE_PATHS)
                hypothesis->most_expected =
                    search->tallies[part.endpoints.members[0]].fastest - (float)log(FAR_GAP);
            if (hypothesis_holds(search, hypothesis, named, evidence))
                return true;
        }
    *hypothesis = hypothesis_about(part, WAY_BOTH);
    return false;
}
