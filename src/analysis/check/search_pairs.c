/* The bad cells that no whole part explains: pairs of nodes, links, and what they have in common.
 */
#include <math.h>
#include <stdlib.h>

#include "analysis/check/search.h"
#include "base/memory.h"
#include "base/random.h"
#include "model/statistics.h"

enum {
    NAMED_IN_NODE = 3, /* more bad links in one node are a trait of the node */
    NAMED_PAIRS = 12,  /* more that no retest confirms are scatter */
    NAMED_LIMIT = 256,
    COMMON_PART_LIMIT = 64,
    LOCAL_SAMPLES = 2048,
};

typedef struct {
    Unit unit;
    Way way;
    uint32_t ends[2]; /* endpoints; of a pair of nodes, any of each */
    bool confirmed;
} BadPair;

typedef struct {
    Search *search;
    uint32_t *low; /* positions of the unexplained cells below the floor */
    size_t low_count;
    BadPair *pairs;
    size_t count;
} Pairs;

/* The parts that a bad pair may have in common with others. */
enum { FIRST_END, SECOND_END, FIRST_NODE, SECOND_NODE, BOTH_NODES, PART_KINDS };

static Suspect suspect_of(const Cluster *cluster, const BadPair *pair)
{
    if (pair->unit == UNIT_LINK)
        return (Suspect){UNIT_LINK, pair->way, {&pair->ends[0], 1}, {&pair->ends[1], 1}};
    return (Suspect){UNIT_NODE_PAIR, pair->way,
                     node_group(cluster, cluster->node_of[pair->ends[0]]),
                     node_group(cluster, cluster->node_of[pair->ends[1]])};
}

/* One kind of path may be much noisier than the survey as a whole. */
static double local_noise(const Survey *survey, const Sample *typical)
{
    bool all = survey->count <= LOCAL_SAMPLES;
    size_t count = 0;
    for (size_t i = 0; i < (all ? survey->count : LOCAL_SAMPLES); i++) {
        const Sample *sample = &survey->samples[all ? i : random_mix(i) % survey->count];
        if (!isnan(sample->residual) && fabsf(sample->expected - typical->expected) < 0.05F)
            survey->scratch[count++] = sample->residual;
    }
    double noise = count >= 16 ? statistics_spread(survey->scratch, count, 0) : 0;
    return noise > 1.5 * survey->noise ? noise : survey->noise;
}

static bool is_bad(Search *search, const Suspect *suspect, Tally *tally)
{
    const Survey *survey = search->survey;
    *tally = search_tally(search, suspect, 0);
    if (tally->bad == 0)
        return false;
    size_t suspects = survey->count / tally->cells;
    bool enough = suspect->unit == UNIT_LINK
                      ? tally->bad == tally->cells
                      : tally->bad > 2 && tally->partners > 1 && 5 * tally->bad >= 4 * tally->cells;
    return enough && tally->median_loss >= standard_floor(search, suspect, &tally->typical) &&
           tally->median_loss >= standard_chance(survey, survey->noise, tally->cells, suspects);
}

/* Adds the pair in both directions or else in one, and claims its cells. */
static int try_pair(Pairs *pairs, Unit unit, const Sample *cell, Error *error)
{
    static const Way ways[] = {WAY_BOTH, WAY_OUT, WAY_IN};
    Search *search = pairs->search;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        BadPair pair = {unit, ways[i], {cell->from, cell->to}, false};
        Suspect suspect = suspect_of(search->survey->cluster, &pair);
        Tally tally;
        if (!is_bad(search, &suspect, &tally))
            continue;
        pair.confirmed = tally.confirmed > 0;
        suspect.way = WAY_BOTH;
        search_gather(search, &suspect);
        for (size_t k = 0; k < search->cell_count; k++)
            search->survey->samples[search->cells[k]].claimed = true;
        BadPair *added = APPEND(pairs->pairs, pairs->count, error);
        if (added)
            *added = pair;
        return added ? 0 : -1;
    }
    return 0;
}

static uint64_t node_pair_key(const void *context, size_t position)
{
    const Pairs *pairs = context;
    const Survey *survey = pairs->search->survey;
    const Sample *sample = &survey->samples[pairs->low[position]];
    return unordered_key(survey->cluster->node_of[sample->from],
                         survey->cluster->node_of[sample->to]);
}

static int find_bad_pairs(Pairs *pairs, Error *error)
{
    const Search *search = pairs->search;
    const Survey *survey = search->survey;
    double floor = standard_floor(search, &(Suspect){UNIT_LINK, .way = WAY_BOTH}, NULL);
    for (uint32_t i = 0; i < survey->count; i++)
        if (survey->samples[i].residual < -floor)
            pairs->low[pairs->low_count++] = i;
    Partition blocks = {0};
    int status = survey->zone == ZONE_NETWORK
                     ? partition_create(&blocks, pairs->low_count, node_pair_key, pairs, error)
                     : 0;
    for (size_t i = 0; i < blocks.count && status == 0; i++) {
        Group block = partition_group(&blocks, i);
        if (block.count > 2)
            status = try_pair(pairs, UNIT_NODE_PAIR, &survey->samples[pairs->low[block.members[0]]],
                              error);
    }
    partition_free(&blocks);
    /* The worse direction of a bad link has lost at least this. */
    double least = fmax(floor, standard_chance(survey, survey->noise, 2, survey->count / 2));
    for (size_t i = 0; i < pairs->low_count && status == 0; i++) {
        const Sample *sample = &survey->samples[pairs->low[i]];
        if (!sample->claimed && sample->residual <= -least)
            status = try_pair(pairs, UNIT_LINK, sample, error);
    }
    return status;
}

static void drop_explained(Pairs *pairs)
{
    size_t kept = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        Suspect suspect = suspect_of(pairs->search->survey->cluster, &pairs->pairs[i]);
        Tally tally;
        if (is_bad(pairs->search, &suspect, &tally))
            pairs->pairs[kept++] = pairs->pairs[i];
    }
    pairs->count = kept;
}

static uint64_t part_key(const void *context, size_t position)
{
    const Pairs *pairs = context;
    const BadPair *pair = &pairs->pairs[position / PART_KINDS];
    const uint32_t *node_of = pairs->search->survey->cluster->node_of;
    size_t kind = position % PART_KINDS;
    if (kind <= SECOND_END)
        return pair->ends[kind];
    if (kind <= SECOND_NODE)
        return UINT64_C(1) << 32 | node_of[pair->ends[kind - FIRST_NODE]];
    return UINT64_C(2) << 32 | unordered_key(node_of[pair->ends[0]], node_of[pair->ends[1]]);
}

/* How well a part explains the pairs that share it, or 0 if chance could. A smaller part is the
 * better explanation. `common` becomes that part. */
static double weigh_part(const Pairs *pairs, Group sharing, BadPair *common)
{
    const Search *search = pairs->search;
    const Survey *survey = search->survey;
    const Matrix *matrix = survey->cluster->matrix;
    size_t kind = sharing.members[0] % PART_KINDS;
    *common = pairs->pairs[sharing.members[0] / PART_KINDS];
    common->way = WAY_BOTH;
    common->unit = kind <= SECOND_END    ? UNIT_ENDPOINT
                   : kind <= SECOND_NODE ? UNIT_NODE
                                         : UNIT_NODE_PAIR;
    if (kind == SECOND_END || kind == SECOND_NODE)
        common->ends[0] = common->ends[1];
    double links = 0;
    for (size_t i = 0; i < sharing.count; i++)
        links += pairs->pairs[sharing.members[i] / PART_KINDS].unit == UNIT_LINK;
    double others = (double)sharing.count - links;
    if (survey->zone == ZONE_NODE && kind > SECOND_END)
        return kind == BOTH_NODES && links > NAMED_IN_NODE ? 0.6 * links : 0;

    double nodes = (double)matrix->node_count;
    double parts = kind <= SECOND_END    ? (double)matrix->endpoint_count
                   : kind <= SECOND_NODE ? nodes
                                         : nodes * (nodes - 1);
    double chance =
        2 * fmax(0, (double)(pairs->count - sharing.count) - fmin(parts / 2, 32)) / parts;
    double needed = 3 + chance + 6 * sqrt(chance);
    if (kind == BOTH_NODES)
        return links > needed + 1 ? 0.75 * links : 0;
    if (kind > SECOND_END)
        return others + (search->failures ? links : links / 2) >= needed ? 0.6 * links + others : 0;
    uint32_t endpoint = common->ends[0];
    double partners = search->row_starts[endpoint + 1] - search->row_starts[endpoint];
    return links >= needed && (links >= 2 * needed || 3 * links >= partners) ? links : 0;
}

static int convict_common_part(Pairs *pairs, BadPair *common, Error *error)
{
    Search *search = pairs->search;
    const Cluster *cluster = search->survey->cluster;
    uint32_t node = cluster->node_of[common->ends[0]];
    bool within = search->survey->zone == ZONE_NODE && common->unit == UNIT_NODE_PAIR;
    Suspect suspect = {UNIT_NODE, WAY_BOTH, node_group(cluster, node), {0}};
    if (common->unit == UNIT_ENDPOINT)
        suspect = (Suspect){UNIT_ENDPOINT, WAY_BOTH, {common->ends, 1}, {0}};
    else if (common->unit == UNIT_NODE_PAIR && !within)
        suspect = suspect_of(cluster, common);
    Tally tally = search_tally(search, &suspect, 0);
    Culprit *culprit = search_convict(search, &suspect, &tally, error);
    if (!culprit)
        return -1;
    /* Without a model it may be a node of another kind, such as one without bridges. */
    bool unlike_siblings = cluster->type_sizes[cluster->type_of[node]] > 2 && tally.loss > 0.25 &&
                           cluster->matrix->endpoints[common->ends[0]].model[0];
    if (within && !search->failures && !unlike_siblings && !culprit->remark) {
        culprit->severity = SEVERITY_NOTE;
        culprit->remark = "so many uneven links may be the node's design";
    }
    drop_explained(pairs);
    return 0;
}

/* A part can be bad on some of its paths only: a narrow PCIe link spares NVLink, a slow NIC is
 * hidden by a slower tier, and a node may die in mid-sweep. */
static int convict_common_parts(Pairs *pairs, Error *error)
{
    for (int round = 0; round < COMMON_PART_LIMIT && pairs->count >= 3; round++) {
        Partition parts;
        int status = partition_create(&parts, PART_KINDS * pairs->count, part_key, pairs, error);
        BadPair best = {0};
        double most = 0;
        for (size_t i = 0; i < parts.count; i++) {
            BadPair common;
            double weight = weigh_part(pairs, partition_group(&parts, i), &common);
            best = weight > most ? common : best;
            most = fmax(most, weight);
        }
        partition_free(&parts);
        if (status < 0 || most == 0)
            return status;
        if (convict_common_part(pairs, &best, error) < 0)
            return -1;
    }
    return 0;
}

static int convict_scatter(Pairs *pairs, Error *error)
{
    Search *search = pairs->search;
    const Cluster *cluster = search->survey->cluster;
    uint32_t *members = memory_array(cluster->matrix->endpoint_count, sizeof *members, error);
    if (!members)
        return -1;
    Suspect scatter = {UNIT_SCATTER, WAY_BOTH, {members, 0}, {0}};
    for (size_t i = 0; i < 2 * pairs->count; i++) {
        uint32_t endpoint = pairs->pairs[i / 2].ends[i % 2];
        if (!search->inside[endpoint])
            members[scatter.own.count++] = endpoint;
        search->inside[endpoint] = true;
    }
    search_mark(search, scatter.own, false);
    Suspect example = suspect_of(cluster, &pairs->pairs[0]);
    Tally tally = search_tally(search, &example, 0);
    tally.bad = tally.cells = pairs->count;
    Culprit *culprit = search_convict(search, &scatter, &tally, error);
    if (culprit && !search->failures && !culprit->remark) {
        culprit->severity = SEVERITY_NOTE;
        culprit->remark = "noise or other traffic can do that";
    }
    free(members);
    return culprit ? 0 : -1;
}

/* The part of a one-way loss that the way back shares, as when a pair was put on the wrong level.
 */
static double shared_loss(const Survey *survey, const BadPair *pair, const Sample *cell)
{
    const Sample *back = survey_find(survey, cell->to, cell->from);
    if (pair->unit != UNIT_LINK || pair->way == WAY_BOTH || !back)
        return 0;
    double loss = cell->expected - back->score;
    return loss > 1.5 * survey->noise && back->score > cell->score - 3 * survey->noise ? loss : 0;
}

static int convict_pairs(Pairs *pairs, Error *error)
{
    Search *search = pairs->search;
    const Survey *survey = search->survey;
    size_t named = 0;
    size_t left = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        BadPair pair = pairs->pairs[i];
        bool proven = pair.confirmed || pairs->count <= NAMED_PAIRS ||
                      (survey->zone == ZONE_NODE && pair.way == WAY_BOTH && !search->failures);
        if (!proven || named == NAMED_LIMIT) {
            pairs->pairs[left++] = pair;
            continue;
        }
        Suspect suspect = suspect_of(survey->cluster, &pair);
        Tally tally = search_tally(search, &suspect, 0);
        double noise = search->failures ? 0 : local_noise(survey, &tally.typical);
        double shared = search->failures ? 0 : shared_loss(survey, &pair, &tally.typical);
        if (tally.median_loss - shared <
            standard_chance(survey, noise, tally.cells, survey->count / tally.cells))
            continue;
        if (!search_convict(search, &suspect, &tally, error))
            return -1;
        named++;
    }
    pairs->count = left;
    return left ? convict_scatter(pairs, error) : 0;
}

int search_pairs(Search *search, Error *error)
{
    Pairs pairs = {search, .low = memory_array(search->survey->count, sizeof(uint32_t), error)};
    int status = pairs.low ? find_bad_pairs(&pairs, error) : -1;
    if (status == 0)
        status = convict_common_parts(&pairs, error);
    if (status == 0)
        status = convict_pairs(&pairs, error);
    free(pairs.low);
    free(pairs.pairs);
    return status;
}
